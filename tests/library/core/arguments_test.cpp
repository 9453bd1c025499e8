// Values, keys and sources, on every path that a scope can take.
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "fresh_process.hpp"

namespace {

std::vector<double> numbers_in(const json& list) {
  std::vector<double> numbers;
  for (const json& element : list.items) numbers.push_back(element.number());
  return numbers;
}

template <class Value>
struct convolution {
  convolution() { TICKLINE_FUNCTION(); }
  std::vector<Value>* run(int /*rows*/) const {
    TICKLINE_FUNCTION();
    return nullptr;
  }
  bool operator<(const convolution& /*other*/) const {
    TICKLINE_FUNCTION();
    return false;
  }
};

void nest(int depth, const std::string& text) {
  TICKLINE_SCOPE("number", "depth", depth);
  TICKLINE_SCOPE_DYNAMIC(text, "depth", depth, "text", text);
  if (depth < 100) nest(depth + 1, text);
}

}  // namespace

TEST_CASE("pointers and ranges of numbers are values") {
  if (!in_fresh_process()) return;
  const std::int64_t shape[4] = {1, -3, 224, 200};
  const std::array<std::int8_t, 2> offsets{-128, 127};
  const std::vector<float> scales{0.5F, -2};
  const std::vector<unsigned> none;
  TICKLINE_SCOPE("literal", "shape", shape, "offsets", offsets, "scales", scales, "none", none, "at", &shape[0]);
  TICKLINE_SCOPE("variable", std::string("shape"), shape, "offsets", offsets, "scales", scales, "none", none, "at",
                 &shape[0]);
  const trace loaded = snapshot();
  for (const char* name : {"literal", "variable"}) {
    const json& values = loaded.only(name).args;
    CHECK(numbers_in(values["shape"]) == std::vector<double>{1, -3, 224, 200});
    CHECK(numbers_in(values["offsets"]) == std::vector<double>{-128, 127});
    CHECK(numbers_in(values["scales"]) == std::vector<double>{0.5, -2});
    CHECK(values["none"].items.empty());
    CHECK(std::stoull(values["at"].string(), nullptr, 16) == reinterpret_cast<std::uintptr_t>(&shape[0]));
  }
}

#if defined(__x86_64__) && defined(__FLT16_MAX__)
TEST_CASE("16-bit floats keep their values") {
  if (!in_fresh_process()) return;
  __extension__ using half = _Float16;
  const std::vector<double> values{0, -1.5, 65504, 0x1p-14, 0x1p-24, -0x1.8p-20};
  std::vector<half> halves;
  halves.reserve(values.size());
  for (const double value : values) halves.push_back(static_cast<half>(value));
  TICKLINE_SCOPE("halves", "one", halves[1], "all", halves);
  const trace loaded = snapshot();
  CHECK(loaded.only("halves").args["one"].number() == -1.5);
  const std::vector<double> found = numbers_in(loaded.only("halves").args["all"]);
  for (std::size_t index = 0; index < values.size(); ++index)
    CHECK(static_cast<float>(found.at(index)) == static_cast<float>(values[index]));
}
#endif

TEST_CASE("a range past the limit is cut, says so, and spares the values after it") {
  if (!in_fresh_process()) return;
  const std::vector<std::int64_t> longest(128, 7);
  const std::vector<std::int64_t> huge(100'000, 9);
  { TICKLINE_SCOPE("ranges", "longest", longest, "huge", huge, "b", huge, "c", huge, "d", huge, "last", 5); }
  const trace loaded = snapshot();
  const json& values = loaded.only("ranges").args;
  CHECK(numbers_in(values["longest"]) == std::vector<double>(128, 7));
  CHECK(values["huge"].items.size() == 129);
  CHECK(values["huge"].items.back().string() == "\xE2\x80\xA6");
  CHECK(!values.contains("d"));
  CHECK(values["arguments_cut"].boolean());
  CHECK(values["last"].integer() == 5);
}

namespace user {
enum class kind { first = 7 };
struct label : std::string {};
void typed(kind) = delete;
void text_of(const label&) = delete;
void typed_range(const kind*, std::size_t) = delete;
}  // namespace user

TEST_CASE("a user's functions are not taken for the library's") {
  if (!in_fresh_process()) return;
  const user::kind kinds[] = {user::kind::first};
  TICKLINE_SCOPE_DYNAMIC(user::label{{"label"}}, "kind", kinds[0], "kinds", kinds, "letter", "r");
  CHECK(snapshot().only("label").args["kind"].integer() == 7);
}

TEST_CASE("keys that change at run time are read each time") {
  if (!in_fresh_process()) return;
  struct {
    char key[2] = "a";
  } holder;
  const char(&constant)[2] = holder.key;
  for (const char* pointer : {"a", "b"}) {
    holder.key[0] = pointer[0];
    { TICKLINE_SCOPE("pointer", pointer, 1); }
    { TICKLINE_SCOPE("array", "first", ',', constant, 1); }
    { TICKLINE_SCOPE("chosen", "a"[0] == pointer[0] ? "a" : "b", 1); }
    { TICKLINE_SCOPE("template", "first", std::pair<int, int>(1'000, 2).second, constant, 1); }
    { TICKLINE_SCOPE("quoted", "first", "\",\"", constant, 1); }
  }
  const trace loaded = snapshot();
  REQUIRE(loaded.spans.size() == 10);
  for (std::size_t index = 0; index < 10; ++index)
    CHECK(loaded.spans[index].args[index < 5 ? "a" : "b"].integer() == 1);
}

TEST_CASE("text of every length comes back, at every depth") {
  if (!in_fresh_process()) return;
  std::mt19937 random(13);
  std::vector<std::string> texts;
  for (std::size_t size = 0; size < 300; ++size) {
    std::string& text = texts.emplace_back(size, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
    { TICKLINE_SCOPE("text", "text", text, "size", size); }
    TICKLINE_INSTANT("mark", "size", size, "text", text);
  }
  nest(1, texts[40]);
  const trace loaded = snapshot();
  CHECK(loaded.named("text").size() == 300);
  for (const span* found : loaded.named("text"))
    CHECK(found->args["text"].string() == texts.at(static_cast<std::size_t>(found->args["size"].integer())));
  const auto marks = loaded.with_phase("i", "mark");
  REQUIRE(marks.size() == 300);
  for (std::size_t size = 0; size < 300; ++size) CHECK((*marks[size])["args"]["text"].string() == texts[size]);
  std::int64_t depth = 0;
  for (const span* found : loaded.named(texts[40])) {
    CHECK(found->args["depth"].integer() == ++depth);
    CHECK(found->parent->args["depth"].integer() == depth);
    CHECK(found->args["text"].string() == texts[40]);
  }
  CHECK(depth == 100);
}

TEST_CASE("a counter keeps values on both sides of what fits a short record") {
  if (!in_fresh_process()) return;
  const std::vector<std::int64_t> values{0, -1, INT32_MAX, INT32_MIN, INT32_MAX + 1LL, INT32_MIN - 1LL};
  for (const std::int64_t value : values) TICKLINE_COUNTER("signed", value);
  for (const std::uint32_t value : {1U, UINT32_MAX}) TICKLINE_COUNTER("unsigned", value);
  const trace loaded = snapshot();
  std::vector<std::int64_t> found;
  for (const json* mark : loaded.with_phase("C", "signed")) found.push_back((*mark)["args"]["value"].integer());
  CHECK(found == values);
  CHECK((*loaded.with_phase("C", "unsigned").at(1))["args"]["value"].integer() == UINT32_MAX);
}

TEST_CASE("sites on one line, and in one template, keep their own names and types") {
  if (!in_fresh_process()) return;
  // clang-format off
  { TICKLINE_SCOPE("a", "value", 1); TICKLINE_SCOPE("b", "value", 2.5); }
  // clang-format on
  const auto generic = [](auto value) { TICKLINE_SCOPE("generic", "value", value); };
  generic(-3);
  generic("text");
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "a a/b generic generic");
  CHECK(loaded.spans.at(1).args["value"].number() == 2.5);
  CHECK(loaded.spans.at(2).args["value"].integer() == -3);
  CHECK(loaded.spans.at(3).args["value"].string() == "text");
}

TEST_CASE("a function's span is named with its class, and the trace gives each site's source once") {
  if (!in_fresh_process()) return;
  const convolution<int> layer;
  layer.run(1);
  CHECK(!(layer < layer));
  const int line = __LINE__ + 1;
  for (int turn = 0; turn < 3; ++turn) TICKLINE_SCOPE("turn");
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "convolution::convolution convolution::run convolution::operator< turn turn turn");
  const std::vector<json>& sources = loaded.other_data["sources"].items;
  REQUIRE(sources.size() == 4);
  CHECK(contains(sources[1]["function"].string(), "::run(int) const"));
  CHECK(sources[3]["shown_as"].string() == "cpu: turn");
  CHECK(sources[3]["source"].string() == __FILE__ ":" + std::to_string(line));
}

TEST_CASE("every macro can be the body of an if without braces") {
  if (!in_fresh_process()) return;
  for (const bool chosen : {false, true, false}) {
    if (chosen) TICKLINE_SCOPE("scope", "key", 1);
    if (chosen) TICKLINE_SCOPE_DYNAMIC("dynamic");
    if (chosen) TICKLINE_SCOPE_IN(tickline::detail::cpu_category, "category");
    if (chosen) TICKLINE_LOOP("loop");
    if (chosen) TICKLINE_INVOCATION(token, "invocation");
    if (chosen) TICKLINE_ADOPT(7);
    if (chosen)
      TICKLINE_WAIT("wait");
    else
      TICKLINE_INSTANT("otherwise");
  }
  const trace loaded = snapshot();
  CHECK(outline(loaded) == "scope dynamic category loop invocation wait");
  CHECK(loaded.with_phase("i", "otherwise").size() == 2);
}
