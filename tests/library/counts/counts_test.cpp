// What a scope costs in instructions and bytes. Unlike times, these are the same on every run.
#include <doctest/doctest.h>

#include <map>
#include <sstream>

#include <support/process.hpp>

using namespace tickline::test;

namespace {

run_options without_output(const std::string& variable) {
  run_options options;
  options.environment = {"TICKLINE_OUTPUT=", variable};
  return options;
}

double total_instructions(const char* program, const char* function, long calls, const std::string& variable) {
  const std::string report =
      run({"valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", program, function, std::to_string(calls)},
          without_output(variable))
          .err;
  const std::string label = "Collected : ";
  REQUIRE_MESSAGE(contains(report, label), report);
  return std::stod(report.substr(report.find(label) + label.size()));
}

// Beyond those of calling an empty function. Changing chunks is included; start-up is not.
double instructions_a_call(const char* program, const char* function,
                           const std::string& variable = "TICKLINE_ENABLED=1") {
  constexpr long calls = 100'000;
  const auto further = [&](const char* called) {
    return total_instructions(program, called, 2 * calls, variable) -
           total_instructions(program, called, calls, variable);
  };
  static std::map<std::string, double> empty_calls;
  double& empty = empty_calls[program + variable];
  if (empty == 0) empty = further("nothing");
  const double instructions = (further(function) - empty) / calls;
  MESSAGE(std::string(function), " with ", variable, ": ", instructions, " instructions");
  return instructions;
}

// QEMU logs a line for each instruction. Start-up varies with the time that takes, by a few instructions a call.
double aarch64_instructions(const char* function) {
  constexpr long calls = 2032;
  const auto total = [](const char* called, long count) {
    const std::string script = R"(qemu-aarch64 -singlestep -d exec,nochain "$0" "$1" "$2" 2>&1 | grep -c ^Trace)";
    const std::string digits = std::to_string(count);
    return std::stod(run({"sh", "-c", script, AARCH64, called, digits}, without_output("TICKLINE_ENABLED=1")).out);
  };
  static const double empty = total("nothing", 2 * calls) - total("nothing", calls);
  return (total(function, 2 * calls) - total(function, calls) - empty) / calls;
}

double ring_bytes(const char* function) {
  constexpr long calls = 400'000;
  const auto bytes_after = [&](long count) {
    return std::stod(run({ALONE, function, std::to_string(count)}, without_output("TICKLINE_BUFFER_MB=64")).out);
  };
  return (bytes_after(2 * calls) - bytes_after(calls)) / calls;
}

// With the part that the compiler moved away as cold.
long code_bytes(const std::string& function) {
  std::istringstream lines(run({"nm", "--print-size", "--radix=d", ALONE}).out);
  long total = 0;
  for (std::string line; std::getline(lines, line);) {
    std::string address;
    std::string type;
    std::string name;
    long size = 0;
    std::istringstream(line) >> address >> size >> type >> name;
    if (name == function || name == function + ".cold") total += size;
  }
  REQUIRE(total > 0);
  return total;
}

}  // namespace

TEST_CASE("a scope takes at most 30 instructions") {
  const double instructions = instructions_a_call(ALONE, "one_scope");
  CHECK(instructions <= 30);
  CHECK(instructions > 10);
}

TEST_CASE("a scope that is off takes at most 4 instructions") {
  CHECK(instructions_a_call(ALONE, "one_scope", "TICKLINE_ENABLED=0") < 4.01);
}

TEST_CASE("a scope in a shared library takes at most 40 instructions") {
  CHECK(instructions_a_call(SHARED, "one_scope") <= 40);
}

TEST_CASE("a scope takes at most 16 bytes and 1% of memory") {
  constexpr long calls = 2'000'000;
  const auto bytes_after = [](long count) {
    return std::stod(run({ALONE, "one_scope", std::to_string(count)}, without_output("TICKLINE_BUFFER_MB=64")).out);
  };
  const double bytes = (bytes_after(2 * calls) - bytes_after(calls)) / calls;
  MESSAGE(bytes, " bytes a scope");
  CHECK(bytes <= 16 * 1.01);
  CHECK(bytes >= 16);
}

TEST_CASE("events with values keep to their instructions and bytes") {
  struct limits {
    const char* function;
    double instructions;
    double aarch64;
    double bytes;
  };
  for (const limits& most : {limits{"one_integer", 60, 105, 32},
                             {"three_numbers", 85, 110, 48},
                             {"integer_and_text", 110, 155, 64},
                             {"run_time_name", 100, 145, 48},
                             {"counter", 30, 47, 16},
                             {"instant", 30, 47, 16}}) {
    INFO(std::string(most.function));
    CHECK(instructions_a_call(ALONE, most.function) <= most.instructions);
    CHECK(instructions_a_call(BY_CLANG, most.function) <= most.instructions);
    const double on_aarch64 = aarch64_instructions(most.function);
    const double bytes = ring_bytes(most.function);
    MESSAGE(on_aarch64, " instructions on AArch64; ", bytes, " bytes");
    CHECK(on_aarch64 <= most.aarch64);
    CHECK(on_aarch64 > 10);
    CHECK(bytes == doctest::Approx(most.bytes).epsilon(0.03));  // Chunks have a header, and some slots to spare.
  }
}

TEST_CASE("C's macros and functions keep to their instructions") {
  CHECK(instructions_a_call(IN_C, "one_scope") <= 50);
  CHECK(instructions_a_call(IN_C, "one_scope", "TICKLINE_ENABLED=0") < 4.01);
  CHECK(instructions_a_call(IN_C, "one_integer") <= 70);
  CHECK(instructions_a_call(IN_C, "one_integer", "TICKLINE_ENABLED=0") < 4.01);
  CHECK(instructions_a_call(IN_C, "begin_macro") <= 90);
  CHECK(instructions_a_call(IN_C, "begin_and_end") <= 130);
}

TEST_CASE("a device's span takes at most 400 instructions to add and to place") {
  const double instructions = instructions_a_call(IN_C, "device_span");
  CHECK(instructions <= 400);
  CHECK(instructions > 100);
}

TEST_CASE("the portable steps of an empty scope keep to their instructions") {
  CHECK(instructions_a_call(BY_CLANG, "one_scope") <= 40);
  const double on_aarch64 = aarch64_instructions("one_scope");
  MESSAGE(on_aarch64, " instructions on AArch64");
  CHECK(on_aarch64 <= 70);
}

TEST_CASE("a call site with one integer takes at most 256 bytes of code") {
  const long bytes = code_bytes("one_integer") - code_bytes("nothing");
  MESSAGE(bytes, " bytes a site");
  CHECK(bytes <= 256);
}

TEST_CASE("a scope that is compiled out leaves no code in a file that has no TICKLINE_NEXT") {
  CHECK(code_bytes("compiled_out") == code_bytes("nothing"));
}

TEST_CASE("a call site takes at most 160 bytes of code") {
  const long bytes = code_bytes("one_scope") - code_bytes("nothing");
  MESSAGE(bytes, " bytes a site");
  CHECK(bytes <= 160);
}
