#include "json_values.hpp"

// simdjson's assertions are about the use of its iterators, not about the JSON, and take a third of the time.
#ifndef NDEBUG
#define NDEBUG
#endif
#include <simdjson.h>

#include <tickline/output/json_list.hpp>

#include "saved_sites.hpp"

namespace tickline::command {

static_assert(json_parser::padding >= simdjson::SIMDJSON_PADDING);

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

/// simdjson's tree would hold doubles, which can't hold a time since 1970 to the nanosecond. Its iterators give the
/// spelling, and let NaN and 1e400 pass.
class json_parser::walker {
 public:
  [[gnu::flatten]] error_code walk_list(text list, const std::function<void(const json_value&)>& take) {
    has_escapes_ = view_of(list).find('\\') != std::string_view::npos;
    ondemand::document document;
    ondemand::array elements;
    if (const error_code error = parser_.iterate(list.data, list.size, list.size + padding).get(document)) return error;
    if (const error_code error = document.get_array().get(elements)) return error;
    for (auto element : elements) {
      next_ = values_.data();
      if (const error_code error = element.error()) return error;
      if (const error_code error = walk<inlined_levels>(element.value_unsafe(), {}, 0)) return error;
      take(values_[0]);
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
  }

 private:
  using kind = json_value::kind;

  /// An event and its arguments. simdjson is several times faster where its iterators stay in registers.
  static constexpr int inlined_levels = 2;
  static constexpr size_t part_limit = size_t{1} << 20U;

  template <int Levels>
  error_code walk(ondemand::value& value, text key, size_t depth) {
    const std::string_view token = value.raw_json_token();
    if (TICKLINE_DETAIL_UNLIKELY(next_ == &values_.back())) grow();
    json_value& added = *next_++;
    added.key = key;
    added.extent = 1;
    if (token.empty()) return simdjson::TAPE_ERROR;
    if (token[0] != '{' && token[0] != '[') return read_scalar(value, token, added);
    added.type = token[0] == '{' ? kind::object : kind::array;
    added.spelled = {};
    if constexpr (Levels != 0) {
      if (token[0] == '{') return walk_object<Levels - 1>(value, depth + 1);
    }
    return walk_container(value, depth + 1);
  }

  template <int Levels>
  error_code walk_object(ondemand::value& value, size_t depth) {
    const size_t index = count() - 1;
    ondemand::object members;
    if (const error_code error = value.get_object().get(members)) return error;
    for (auto found : members) {
      if (const error_code error = found.error()) return error;
      ondemand::field& member = found.value_unsafe();
      const char* key_end = member.value().raw_json_token().data() - 2;
      while (*key_end != '"') --key_end;
      std::string_view key(member.key().raw(), static_cast<size_t>(key_end - member.key().raw()));
      if (is_escaped(key) && member.unescaped_key().get(key) != simdjson::SUCCESS) return simdjson::STRING_ERROR;
      if (const error_code error = walk<Levels>(member.value(), {key.data(), key.size()}, depth)) return error;
    }
    values_[index].extent = low_half(count() - index);
    return simdjson::SUCCESS;
  }

  [[gnu::noinline, gnu::flatten]] error_code walk_container(ondemand::value value, size_t depth) {
    if (depth > json_nesting_limit) refuse_deep_nesting();
    const size_t index = count() - 1;
    if (values_[index].type == kind::object) return walk_object<0>(value, depth);
    ondemand::array elements;
    if (const error_code error = value.get_array().get(elements)) return error;
    for (auto element : elements) {
      if (const error_code error = element.error()) return error;
      if (const error_code error = walk<0>(element.value_unsafe(), {}, depth)) return error;
    }
    values_[index].extent = low_half(count() - index);
    return simdjson::SUCCESS;
  }

  error_code read_scalar(ondemand::value& value, std::string_view token, json_value& target) const {
    while (static_cast<uint8_t>(token.back()) <= ' ' && token.size() > 1) token.remove_suffix(1);
    if (token[0] == '"') {
      token = {token.data() + 1, token.size() - 2};
      if (is_escaped(token) && value.get_string().get(token) != simdjson::SUCCESS) return simdjson::STRING_ERROR;
      target.type = kind::string;
    } else if ((token[0] >= '0' && token[0] <= '9') || token[0] == '-' || token == "NaN" || token == "Infinity" ||
               token == "Inf") {
      target.type = kind::number;
    } else if (token == "true" || token == "false" || token == "null") {
      target.type = token[0] == 'n' ? kind::null : kind::boolean;
    } else {
      return simdjson::TAPE_ERROR;
    }
    target.spelled = {token.data(), token.size()};
    return simdjson::SUCCESS;
  }

  [[nodiscard]] bool is_escaped(std::string_view raw) const noexcept {
    return has_escapes_ && raw.find('\\') != std::string_view::npos;
  }
  [[nodiscard]] size_t count() const noexcept { return static_cast<size_t>(next_ - values_.data()); }

  [[gnu::noinline]] void grow() {
    const size_t used = count();
    if (values_.size() == part_limit) throw past_limit("a value in it has more than the limit of 1,048,576 parts");
    values_.resize(2 * values_.size());
    next_ = &values_[used];
  }

  ondemand::parser parser_;
  std::vector<json_value> values_{64};
  json_value* next_ = nullptr;
  bool has_escapes_ = false;
};

json_parser::json_parser() : walker_(std::make_unique<walker>()) {}
json_parser::~json_parser() = default;

const char* json_parser::parse_list(text list, const std::function<void(const json_value&)>& take) {
  switch (walker_->walk_list(list, take)) {
    case simdjson::SUCCESS:
      return nullptr;
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::STRING_ERROR:
      return "a string has a bad escape";
    case simdjson::UNESCAPED_CHARS:
      return "a string has a control character";
    default:
      return "a value or a separator is missing or misspelt";
  }
}

void refuse_deep_nesting() { throw past_limit("it is nested deeper than the limit of 128 levels"); }

bool is_utf8(text bytes) noexcept { return simdjson::validate_utf8(bytes.data, bytes.size); }

const json_value& json_value::operator[](text wanted) const noexcept {
  for (const json_value& member : *this) {
    if (member.key == wanted) return member;
  }
  return absent;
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

}  // namespace tickline::command
