#include <climits>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

int main(int count, char** arguments) {
  const std::string_view fault = count == 2 ? arguments[1] : "";
  volatile int value = INT_MAX;
  if (fault == "overflow") value = value + count;
  if (fault == "overrun") value = std::vector<int>(fault.size())[fault.size()];
  if (fault == "race") {
    std::thread other([&] { value = 1; });
    value = 2;
    other.join();
  }
  std::puts("survived");
}
