#include <map>
#include <string>

#include "scenario.hpp"

namespace {

auto& scenarios() {
  static std::map<std::string, void (*)(long)> by_name;
  return by_name;
}

}  // namespace

bool add_scenario(const char* name, void (*body)(long count)) noexcept {
  return scenarios().emplace(name, body).second;
}

int main(int count, char** arguments) {
  scenarios().at(count > 1 ? arguments[1] : "")(count > 2 ? std::atol(arguments[2]) : 0);
}
