#include "json_values.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <tickline/output/json_list.hpp>
#include <utility>

#include "saved_process.hpp"

namespace tickline::command {
namespace {

constexpr size_t block_bytes = size_t{64} * 1024;
constexpr size_t value_byte_limit = size_t{64} << 20U;
constexpr size_t member_limit = size_t{1} << 20U;
constexpr size_t nesting_limit = 128;
constexpr size_t head_byte_limit = 256;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chose the names.
class value_builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, value_builder> {
 public:
  using kind = json_value::kind;

  /// Leaves room for so many parts before the value.
  void clear(size_t spare) noexcept {
    next_ = &values_[spare];
    next_->key = {};
    depth_ = 0;
  }
  [[nodiscard]] const json_value* value() const noexcept { return values_.data(); }

  /// The object that has been read gets the members of `head` before its own, in the room that clear() has left.
  void prepend(const std::vector<json_value>& head) noexcept {
    std::copy(head.begin(), head.end(), values_.begin());
    values_[0].extent = low_half(count());
  }

  bool Null() { return add(kind::null, "null"); }
  bool Bool(bool value) { return add(kind::boolean, value ? "true" : "false"); }
  bool RawNumber(const char* digits, size_t size, bool /*copy*/) { return add(kind::number, {digits, size}); }
  bool String(const char* bytes, size_t size, bool /*copy*/) { return add(kind::string, {bytes, size}); }
  bool Key(const char* bytes, size_t size, bool /*copy*/) {
    next_->key = {bytes, size};
    return true;
  }
  bool StartObject() { return open(kind::object); }
  bool StartArray() { return open(kind::array); }
  bool EndObject(size_t /*count*/) { return close(); }
  bool EndArray(size_t /*count*/) { return close(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  [[nodiscard]] size_t count() const noexcept { return static_cast<size_t>(next_ - values_.data()); }

  TICKLINE_DETAIL_INLINE bool add(kind type, text spelled) {
    next_->spelled = spelled;
    next_->extent = 1;
    next_->type = type;
    if (TICKLINE_DETAIL_UNLIKELY(next_++ == &values_.back())) grow();
    next_->key = {};
    return true;
  }

  TICKLINE_DETAIL_COLD void grow() {
    const size_t size = values_.size();
    if (size == member_limit) throw past_limit("a value in it has more than the limit of 1,048,576 parts");
    values_.resize(2 * size);
    next_ = &values_[size];
  }

  bool open(kind type) {
    if (depth_ == nesting_limit) throw past_limit("it is nested deeper than the limit of 128 levels");
    open_[depth_++] = count();
    return add(type, {});
  }

  bool close() noexcept {
    const size_t first = open_[--depth_];
    values_[first].extent = low_half(count() - first);
    return true;
  }

  std::vector<json_value> values_{2 * head_byte_limit};
  json_value* next_ = nullptr;
  size_t open_[nesting_limit] = {};
  size_t depth_ = 0;
};

}  // namespace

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

void kept_json::assign(const json_value& source) {
  values_.assign(&source, &source + source.extent);
  texts_.clear();
  for (json_value& part : values_) {
    part.key = texts_.emplace_back(view_of(part.key));
    part.spelled = texts_.emplace_back(view_of(part.spelled));
  }
}

struct json_reader::parser {
  /// The members with which an object starts.
  struct head {
    std::string bytes;
    std::string parsed_bytes;
    std::vector<json_value> values;  // Empty if the bytes are not whole members.
  };

  /// Returns how many bytes it has passed over.
  [[gnu::flatten, gnu::noinline]] size_t parse(char* bytes, size_t spare) {
    constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                               rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
                               rapidjson::kParseTrailingCommasFlag;
    builder.clear(spare);
    rapidjson::InsituStringStream stream(bytes);
    reader.Parse<flags>(stream, builder);
    return stream.Tell();
  }

  /// Two thirds of an event stand before its time, and are the same for each event of a site and a track. Null if the
  /// value has no such start.
  const head* find_head(std::string_view bytes) {
    const size_t size = bytes.substr(0, head_byte_limit).find("s\":");
    if (size == std::string_view::npos || size < 4 || bytes.substr(size - 3, 3) != ",\"t") return nullptr;
    bytes = bytes.substr(0, size - 3);
    head& found = heads[std::hash<std::string_view>()(bytes) % heads.size()];
    if (found.bytes != bytes) {
      found.bytes = bytes;
      found.parsed_bytes = found.bytes + '}';
      const bool is_whole = parse(found.parsed_bytes.data(), 0) == bytes.size() + 1 && !reader.HasParseError();
      found.values.assign(builder.value(), builder.value() + (is_whole ? builder.value()->extent : 0));
    }
    return found.values.empty() ? nullptr : &found;
  }

  /// `scratch` is a copy of the bytes.
  size_t parse_value(std::string_view bytes, char* scratch) {
    const head* const known = find_head(bytes);
    if (known == nullptr) return parse(scratch, 0);
    char* const rest = scratch + known->bytes.size();
    *rest = '{';
    const size_t size = known->bytes.size() + parse(rest, known->values.size() - 1);
    builder.prepend(known->values);
    return size;
  }

  value_builder builder;
  rapidjson::Reader reader;
  std::vector<head> heads{4096};
};

json_reader::json_reader(byte_source& source) : source_(source), parser_(std::make_unique<parser>()) {
  read_more();
  if (text(window_).first(3) == "\xEF\xBB\xBF") at_ = 3;
}

json_reader::~json_reader() = default;

bool json_reader::read_more() {
  offset_ += at_;
  window_.erase(0, std::exchange(at_, 0));
  const size_t kept = window_.size();
  if (kept >= value_byte_limit || offset_ - value_offset_ > value_byte_limit)
    throw past_limit("a value in it is larger than the limit of 64 MiB");
  window_.resize(smaller(kept + larger(kept, block_bytes), value_byte_limit));
  window_.resize(kept + source_.read(window_.data() + kept, window_.size() - kept));
  scratch_ = window_;
  return window_.size() != kept;
}

char json_reader::peek() {
  for (; at_ != window_.size() || read_more(); ++at_) {
    const char next = window_[at_];
    if (next != '\n' && next != ' ' && next != '\r' && next != '\t') return next;
  }
  return '\0';
}

bool json_reader::take(char expected) {
  const bool is_there = peek() == expected;
  at_ += is_there ? 1 : 0;
  return is_there;
}

const json_value* json_reader::read_value() {
  constexpr size_t longest_token = 16;  // That the parser may find wrong before it has reached its end.
  for (bool may_have_more = true;; may_have_more = read_more()) {
    const size_t end = at_ + parser_->parse_value(std::string_view(window_).substr(at_), scratch_.data() + at_);
    if (may_have_more && end + longest_token > window_.size()) continue;
    at_ = smaller(end, window_.size());
    if (parser_->reader.HasParseError()) return nullptr;
    value_offset_ = offset_ + at_;
    return parser_->builder.value();
  }
}

bool json_reader::skip_to_object() {
  for (char previous = 0; !is_at_end(); previous = window_[at_++]) {
    if (window_[at_] == '{') return true;
    if (previous == '\n' && window_[at_] == ']') break;
  }
  return false;
}

bool json_reader::is_at_end() { return at_ == window_.size() && !read_more(); }

std::string json_reader::describe_mistake() const {
  std::string cause = "it is not valid JSON at byte " + std::to_string(offset_ + at_);
  if (!parser_->reader.HasParseError()) return cause;
  cause = cause + ": " + rapidjson::GetParseError_En(parser_->reader.GetParseErrorCode());
  cause.pop_back();  // A full stop.
  return cause;
}

}  // namespace tickline::command
