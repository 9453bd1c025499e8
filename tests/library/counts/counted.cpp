// `counted FUNCTION COUNT` calls a function of sites.cpp that often, and prints its own private memory in bytes.
#include <cstdio>
#include <fstream>
#include <map>
#include <string>

#include "sites.hpp"

int main(int /*count*/, char** arguments) {
  const std::map<std::string, void (*)()> functions{{"nothing", &nothing},
                                                    {"one_scope", &one_scope},
                                                    {"one_integer", &one_integer},
                                                    {"three_numbers", &three_numbers},
                                                    {"integer_and_text", &integer_and_text},
                                                    {"run_time_name", &run_time_name},
                                                    {"counter", &counter},
                                                    {"instant", &instant}};
  void (*const function)() = functions.at(arguments[1]);
  for (long left = std::stol(arguments[2]); left > 0; --left) function();

  // Unlike the process's peak, this figure is counted page by page.
  std::ifstream memory("/proc/self/smaps_rollup");
  std::string word;
  while (memory >> word && word != "Anonymous:") {
  }
  long kib = 0;
  memory >> kib;
  std::printf("%ld\n", kib * 1024);
}
