#include "json_values.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <utility>
#include <tickline/output/json_list.hpp>

#include "saved_process.hpp"

namespace tickline::command {
namespace {

constexpr size_t block_bytes = size_t{64} * 1024;
constexpr uint64_t value_byte_limit = uint64_t{64} << 20U;
constexpr size_t member_limit = size_t{1} << 20U;
constexpr size_t nesting_limit = 128;

/// The file after any byte order mark, a block at a time.
class text_blocks {
 public:
  explicit text_blocks(byte_source& source) : source_(source) {
    char mark[3];
    if (source.head().first(3) == "\xEF\xBB\xBF") offset = source.read(mark, sizeof mark);
  }

  /// Never empty: past the end it is one zero.
  text next() {
    offset += block_.size();
    if (offset - value_offset > value_byte_limit) throw past_limit("a value in it is larger than the limit of 64 MiB");
    block_.resize(has_ended ? 0 : block_bytes);
    block_.resize(source_.read(block_.data(), block_.size()));
    has_ended = block_.empty();
    return {block_.data(), larger<size_t>(block_.size(), 1)};
  }

  [[nodiscard]] uint64_t offset_of(const char* at) const noexcept { return offset + static_cast<size_t>(at - block_.data()); }

  uint64_t offset = 0;
  uint64_t value_offset = 0;
  bool has_ended = false;

 private:
  byte_source& source_;
  std::string block_;
};

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): RapidJSON's concepts.
struct block_stream {
  using Ch = char;

  [[nodiscard]] char Peek() const noexcept { return *at; }
  TICKLINE_DETAIL_INLINE char Take() {
    const char taken = *at++;
    if (TICKLINE_DETAIL_UNLIKELY(at == end)) fill();
    return taken;
  }
  [[nodiscard]] size_t Tell() const noexcept { return 0; }

  // Only parsing in place calls these.
  char* PutBegin() { return nullptr; }
  void Put(char /*byte*/) {}
  size_t PutEnd(char* /*begin*/) { return 0; }

  TICKLINE_DETAIL_INLINE void fill() {
    const text block = blocks->next();
    at = block.begin();
    end = block.end();
  }

  text_blocks* blocks;
  const char* at = nullptr;
  const char* end = nullptr;
};

class value_builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, value_builder> {
 public:
  using kind = json_value::kind;

  void clear() {
    values.clear();
    open_.clear();
    key_ = {};
    if (texts_.size() != 1) texts_.assign(1, std::vector<char>(block_bytes));
    free_ = texts_[0].data();
    room_ = block_bytes;
  }

  bool Null() { return add(kind::null, "null"); }
  bool Bool(bool value) { return add(kind::boolean, value ? "true" : "false"); }
  bool RawNumber(const char* digits, size_t size, bool /*copy*/) { return add(kind::number, keep(digits, size)); }
  bool String(const char* bytes, size_t size, bool /*copy*/) { return add(kind::string, keep(bytes, size)); }
  bool Key(const char* bytes, size_t size, bool /*copy*/) {
    key_ = keep(bytes, size);
    return true;
  }
  bool StartObject() { return open(kind::object); }
  bool StartArray() { return open(kind::array); }
  bool EndObject(size_t /*count*/) { return close(); }
  bool EndArray(size_t /*count*/) { return close(); }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  std::vector<json_value> values;

 private:
  TICKLINE_DETAIL_INLINE text keep(const char* bytes, size_t size) {
    if (TICKLINE_DETAIL_UNLIKELY(size > room_)) add_room(size);
    char* const kept = std::exchange(free_, free_ + size);
    room_ -= size;
    copy_bytes(kept, bytes, size);
    return {kept, size};
  }

  TICKLINE_DETAIL_NOINLINE void add_room(size_t size) {
    room_ = larger(size, block_bytes);
    free_ = texts_.emplace_back(room_).data();
  }

  TICKLINE_DETAIL_INLINE bool add(kind type, text spelled) {
    if (TICKLINE_DETAIL_UNLIKELY(values.size() == member_limit))
      throw past_limit("a value in it has more than the limit of 1,048,576 parts");
    json_value& added = values.emplace_back();
    added.key = std::exchange(key_, {});
    added.spelled = spelled;
    added.type = type;
    return true;
  }

  bool open(kind type) {
    if (open_.size() == nesting_limit) throw past_limit("it is nested deeper than the limit of 128 levels");
    open_.push_back(values.size());
    return add(type, {});
  }

  bool close() {
    values[open_.back()].extent = low_half(values.size() - open_.back());
    open_.pop_back();
    return true;
  }

  std::vector<size_t> open_;
  text key_;
  std::vector<std::vector<char>> texts_;
  char* free_ = nullptr;
  size_t room_ = 0;
};

}  // namespace
}  // namespace tickline::command

/// The parser may then keep the stream in registers.
template <>
struct rapidjson::StreamTraits<tickline::command::block_stream> {
  enum { copyOptimization = 1 };  // NOLINT(readability-identifier-naming)
};

namespace tickline::command {

const json_value& json_value::operator[](text wanted) const noexcept {
  static constexpr json_value missing;
  for (const json_value& member : *this) {
    if (member.key == wanted) return member;
  }
  return missing;
}

void json_value::write_to(std::string& json, size_t limit) const {
  if (!is_container()) {
    json += type == kind::string ? json_list::quoted(spelled.first(limit)) : std::string(view_of(spelled));
    return;
  }
  json += type == kind::array ? '[' : '{';
  for (const json_value& member : *this) {
    if (json.size() > limit) return;
    if (&member != this + 1) json += ',';
    if (type == kind::object) json += json_list::quoted(member.key.first(limit)) + ':';
    member.write_to(json, limit);
  }
  json += type == kind::array ? ']' : '}';
}

struct json_reader::state {
  explicit state(byte_source& source) : blocks(source) { stream.fill(); }

  text_blocks blocks;
  block_stream stream{&blocks};
  value_builder builder;
  rapidjson::Reader parser;
};

json_reader::json_reader(byte_source& source) : state_(std::make_unique<state>(source)) {}
json_reader::~json_reader() = default;

char json_reader::peek() {
  rapidjson::SkipWhitespace(state_->stream);
  return state_->stream.Peek();
}

bool json_reader::take(char expected) { return peek() == expected && state_->stream.Take() == expected; }

const json_value* json_reader::read_value() {
  constexpr unsigned flags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag |
                             rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  state_->builder.clear();
  if (state_->parser.Parse<flags>(state_->stream, state_->builder).IsError()) return nullptr;
  state_->blocks.value_offset = state_->blocks.offset;
  return state_->builder.values.data();
}

void json_reader::skip_to_fresh_line() {
  block_stream& stream = state_->stream;
  while (!is_at_end() && (stream.Take() != '\n' || (stream.Peek() != '{' && stream.Peek() != ']'))) {
  }
}

bool json_reader::is_at_end() const noexcept { return state_->blocks.has_ended; }

std::string json_reader::describe_mistake() const {
  std::string cause = "it is not valid JSON at byte " + std::to_string(state_->blocks.offset_of(state_->stream.at));
  if (!state_->parser.HasParseError()) return cause;
  cause = cause + ": " + rapidjson::GetParseError_En(state_->parser.GetParseErrorCode());
  cause.pop_back();  // A full stop.
  return cause;
}

}  // namespace tickline::command
