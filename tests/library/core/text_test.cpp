#include <clocale>
#include <cmath>
#include <filesystem>
#include <limits>
#include <random>

#include "fresh_process.hpp"

namespace {

const std::string replacement = "\xEF\xBF\xBD";
const std::string ellipsis = "\xE2\x80\xA6";

std::string repeated(const std::string& part, int count) {
  std::string result;
  while (count-- > 0) result += part;
  return result;
}

}  // namespace

TEST_CASE("awkward text comes back as it was, and broken UTF-8 as U+FFFD") {
  if (!in_fresh_process()) return;
  const std::pair<std::string, std::string> cases[] = {
      {"\"quoted\" \\ back", "\"quoted\" \\ back"},
      {std::string("a\0b\n\x1F\x7F", 6), std::string("a\0b\n\x1F\x7F", 6)},
      {"", ""},
      {"\xE6\x97\xA5\xF0\x9F\x99\x82", "\xE6\x97\xA5\xF0\x9F\x99\x82"},
      {"cut \xE6\x97", "cut " + repeated(replacement, 2)},
      {"\xC0\xAF", repeated(replacement, 2)},          // overlong
      {"\xED\xA0\x80", repeated(replacement, 3)},      // a surrogate
      {"\xF4\x90\x80\x80", repeated(replacement, 4)},  // beyond U+10FFFF
  };
  for (const auto& each : cases) {
    TICKLINE_SCOPE_DYNAMIC(each.first, "value", each.first);
  }
  const trace loaded = snapshot();
  REQUIRE(loaded.spans.size() == std::size(cases));
  for (std::size_t index = 0; index < std::size(cases); ++index) {
    CHECK(loaded.spans[index].name == cases[index].second);
    CHECK(loaded.spans[index].args["value"].string() == cases[index].second);
  }
}

TEST_CASE("null text and awkward literals") {
  if (!in_fresh_process()) return;
  const char* const missing = nullptr;
  tickline::set_thread_name("a \"thread\"\n");
  { TICKLINE_SCOPE_DYNAMIC(missing, "value", missing); }
  { TICKLINE_SCOPE("a \"literal\"\t", "a \"key\"", 1); }
  const trace loaded = snapshot();
  CHECK(loaded.only("(null)").args["value"].string() == "(null)");
  CHECK(loaded.only("a \"literal\"\t").args["a \"key\""].integer() == 1);
  CHECK(loaded.track_name(loaded.spans[0]) == "a \"thread\"\n");
}

#ifndef _WIN32
TEST_CASE("a std::filesystem::path is text") {
  if (!in_fresh_process()) return;
  const std::filesystem::path path = "trace.json";
  { TICKLINE_SCOPE("read", "file", path); }
  REQUIRE(tickline::dump(path));
  CHECK(load_trace(path).only("read").args["file"].string() == "trace.json");
}
#endif

TEST_CASE("text past the limit is cut at a character and marked") {
  if (!in_fresh_process()) return;
  const std::string wide = "\xE6\x97\xA5";
  const std::string huge = repeated(wide, 1'000'000);
  const std::string longest(1024, 'x');
  { TICKLINE_SCOPE_DYNAMIC(huge, "value", huge, "longest", longest); }
  { TICKLINE_SCOPE("many", "a", huge, "b", huge, "c", huge, "d", huge, "e", huge); }
  const trace loaded = snapshot();
  const std::string cut = repeated(wide, 340) + ellipsis;
  CHECK(loaded.spans.at(0).name == cut);
  CHECK(loaded.spans.at(0).args["value"].string() == cut);
  CHECK(loaded.spans.at(0).args["longest"].string() == longest);
  CHECK(loaded.only("many").args["arguments_cut"].boolean());
}

TEST_CASE("a key that is given twice, or is one of the library's, keeps every value") {
  if (!in_fresh_process()) return;
  TICKLINE_SCOPE("scope", "size", 1, "size", 2, "unfinished", 3);
  const trace loaded = snapshot();
  const span& scope = loaded.only("scope");
  CHECK(scope.args["size"].integer() == 1);
  CHECK(scope.args["size#2"].integer() == 2);
  CHECK(scope.args["unfinished#3"].integer() == 3);
  CHECK(scope.unfinished());
}

TEST_CASE("any bytes give strict JSON") {
  if (!in_fresh_process()) return;
  std::mt19937 random(1);
  const auto bytes = [&random] {
    std::string result(random() % 8 == 0 ? random() % 3000 : random() % 5, '\0');
    for (char& byte : result) byte = static_cast<char>(random());
    return result;
  };
  for (int index = 0; index < 1000; ++index) {
    TICKLINE_SCOPE_DYNAMIC(bytes(), bytes(), bytes(), bytes(), bytes());
  }
  CHECK(snapshot().spans.size() == 1000);
}

TEST_CASE("numbers are exact, or strings where JSON would round or refuse them") {
  if (!in_fresh_process()) return;
#ifdef HAS_LOCALE
  REQUIRE(std::setlocale(LC_ALL, "de_DE.UTF-8") != nullptr);
#endif
  enum class colour : std::uint8_t { blue = 200 };
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  {
    TICKLINE_SCOPE("numbers", "exact", -exact, "beyond", exact + 1, "least", INT64_MIN, "most", UINT64_MAX, "tenth",
                   0.1, "float", 0.1F, "huge", 1e300, "nan", std::nan(""), "infinite", -infinity, "yes", true, "enum",
                   colour::blue);
  }
  TICKLINE_COUNTER("counter", infinity);
  TICKLINE_COUNTER("counter", UINT64_MAX);
  const temporary_folder folder;
  REQUIRE(tickline::dump(folder / "trace.json"));
  std::setlocale(LC_ALL, "C");
  const trace loaded = load_trace(folder / "trace.json");
  const json& args = loaded.only("numbers").args;
  CHECK(args["exact"].integer() == -exact);
  CHECK(args["beyond"].string() == "9007199254740993");
  CHECK(args["least"].string() == "-9223372036854775808");
  CHECK(args["most"].string() == "18446744073709551615");
  CHECK(args["tenth"].literal == "0.1");
  CHECK(args["float"].literal == "0.1");
  CHECK(args["huge"].literal == "1e+300");
  CHECK(args["nan"].string() == "nan");
  CHECK(args["infinite"].string() == "-inf");
  CHECK(args["yes"].boolean());
  CHECK(args["enum"].integer() == 200);
  CHECK((*loaded.with_phase("i", "counter").at(0))["args"]["value"].string() == "inf");
  CHECK((*loaded.with_phase("C", "counter").at(0))["args"]["value"].number() == 18446744073709551615.0);
}
