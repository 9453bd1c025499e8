#include <doctest/doctest.h>

#include <sstream>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

void check_readings(const std::vector<std::string>& command, const std::string& clock, std::int64_t tolerance_ns) {
  const temporary_folder folder;
  run_options options;
  options.environment = {"TICKLINE_OUTPUT=" + folder / "trace.json"};
  std::istringstream readings(run(command, options).out);
  const trace loaded = load_trace(folder / "trace.json");
  if (!clock.empty()) CHECK(loaded.other_data["clock"].string() == clock);
  const std::int64_t origin_ns = std::stoll(loaded.other_data["origin_ns"].string());
  CHECK(origin_ns > 31'000'000'000'000'000);
  REQUIRE(loaded.spans.size() == 4);
  for (const span* first : loaded.named("first")) {
    std::int64_t before_ns = 0;
    std::int64_t after_ns = 0;
    readings >> before_ns >> after_ns;
    CHECK(origin_ns + first->begin_ns >= before_ns - tolerance_ns);
    CHECK(first->duration_ns() >= 2'000'000);
    CHECK(origin_ns + first[1].end_ns <= after_ns + tolerance_ns);
  }
}

// The compiler's complaint about a function with this body.
std::string errors_of(const std::string& body) {
  const temporary_folder folder;
  write_file(folder / "misuse.cpp",
             "#include <tickline/tickline.hpp>\nusing guard = tickline::basic_scope<tickline::os_clock>;\n"
             "struct thing {};\nvoid f(const char* name) { " +
                 body + " }\n");
  const std::string errors = run({COMPILER, "-std=c++17", "-fsyntax-only", "-DTICKLINE_SEPARATE_RUNTIME", "-I", INCLUDE,
                                  folder / "misuse.cpp"})
                                 .err;
  const std::size_t first = errors.find("error: ");
  return first == std::string::npos ? "" : errors.substr(first, errors.find('\n', first) - first);
}

}  // namespace

TEST_CASE("times are right after a year of uptime") { check_readings({MACHINE}, "", 5000); }

TEST_CASE("a processor whose counter is not invariant gets the OS clock") {
  check_readings({"qemu-x86_64", "-cpu", "qemu64", MACHINE}, "os", 1);
}

TEST_CASE("recording makes no system call, even as the ring wraps") {
  run_options options;
  options.environment = {"TICKLINE_BUFFER_MB=1"};
  const run_result result = run({MACHINE, "no_system_calls"}, options);
  CHECK(result.signal == 0);
  CHECK(result.exit_status == 0);
}

TEST_CASE("the library refers to no allocator, mutex or exception") {
  const std::string symbols = run({"nm", "--undefined-only", "--demangle", MACHINE}).out;
  CHECK(contains(symbols, "mmap"));
  for (const char* forbidden :
       {"malloc", "calloc", "realloc", "_alloc", "operator new", "mutex", "__cxa_throw", "__cxa_guard", "abort"}) {
    CHECK_MESSAGE(!contains(symbols, forbidden), std::string(forbidden));
  }
}

TEST_CASE("misuse is a compile error whose first line says what to do") {
  CHECK(errors_of(R"(TICKLINE_SCOPE("a" "b", "key", name);)").empty());
  CHECK(contains(errors_of("TICKLINE_SCOPE(name);"), "use TICKLINE_SCOPE_DYNAMIC"));
  CHECK(contains(errors_of(R"(char buffer[] = "a"; TICKLINE_SCOPE(buffer);)"), "use TICKLINE_SCOPE_DYNAMIC"));
  CHECK(contains(errors_of("TICKLINE_COUNTER(name, 1);"), "must be a string literal"));
  CHECK(contains(errors_of(R"(TICKLINE_SCOPE("a", "key");)"), "arguments come in pairs"));
  CHECK(contains(errors_of(R"(TICKLINE_SCOPE("a", "key", thing{});)"), "must be an integer, a float, a bool or text"));
  CHECK(contains(errors_of(R"(TICKLINE_COUNTER("a", "text");)"), "must be an integer, a float or a bool"));
  CHECK(contains(errors_of("TICKLINE_FLOW_OUT(1.5);"), "an id must be an integer or a pointer"));
  CHECK(contains(errors_of("new guard(name);"), "deleted"));
  CHECK(contains(errors_of("guard one(name); guard two(one);"), "deleted"));
}
