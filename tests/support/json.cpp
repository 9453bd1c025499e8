#include <support/json.hpp>

#include <algorithm>
#include <charconv>
#include <iterator>

namespace tickline::test {
namespace {

template <class Number>
bool read_whole(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

template <class Item>
std::vector<Item> take_from(std::vector<Item>& stack, std::ptrdiff_t first) {
  std::vector<Item> taken(std::make_move_iterator(stack.begin() + first), std::make_move_iterator(stack.end()));
  stack.erase(stack.begin() + first, stack.end());
  return taken;
}

bool is_surrogate(std::uint32_t code) { return code >= 0xd800 && code <= 0xdfff; }

void append_utf8(std::string& out, std::uint32_t code) {
  const int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr std::uint32_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(lead[continuations] | code >> 6 * continuations);
  for (int i = continuations - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

class parser {
 public:
  parser(std::string_view text, std::string_view streamed_key, const std::function<void(json&)>& take_item)
      : text_(text), streamed_key_(streamed_key), take_item_(take_item) {}

  json document() {
    json root = value(take_item_ ? place::outermost : place::kept);
    if (at_ != text_.size()) fail("text after the value");
    return root;
  }

 private:
  enum class place { outermost, streamed, kept };

  [[noreturn]] void fail(const std::string& what) const {
    const std::size_t from = at_ < 40 ? 0 : at_ - 40;
    throw breach("not strict JSON: " + what + " at byte " + std::to_string(at_) + ", near " +
                 std::string(text_.substr(from, 60)));
  }

  unsigned char next() {
    if (at_ == text_.size()) fail("an early end");
    return static_cast<unsigned char>(text_[at_++]);
  }

  bool take(char wanted) {
    if (at_ == text_.size() || text_[at_] != wanted) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view word) {
    if (text_.substr(at_, word.size()) != word) return false;
    at_ += word.size();
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) fail(std::string("no ") + wanted);
  }

  void skip_space() {
    while (take(' ') || take('\n') || take('\r') || take('\t')) {
    }
  }

  json value(place at) {
    skip_space();
    json result;
    const std::size_t begin = at_;
    if (take('"')) {
      result.type = json::kind::string;
      result.literal = rest_of_string();
    } else if (take('{')) {
      result.type = json::kind::object;
      members(result, at);
    } else if (take('[')) {
      result.type = json::kind::array;
      items(result, at);
    } else if (!take("null")) {
      result.type = take("true") || take("false") ? json::kind::boolean : number();
      result.literal = text_.substr(begin, at_ - begin);
    }
    skip_space();
    return result;
  }

  void items(json& array, place at) {
    skip_space();
    if (take(']')) return;
    do {
      json item = value(place::kept);
      if (at == place::kept) {
        array.items.push_back(std::move(item));
      } else {
        take_item_(item);
      }
    } while (take(','));
    expect(']');
  }

  void members(json& object, place at) {
    skip_space();
    if (take('}')) return;
    const auto first = static_cast<std::ptrdiff_t>(keys_.size());
    do {
      std::string key = new_key(first);
      json member = value(at == place::outermost && key == streamed_key_ ? place::streamed : place::kept);
      keys_.push_back(std::move(key));
      values_.push_back(std::move(member));
    } while (take(','));
    expect('}');
    object.keys = take_from(keys_, first);
    object.items = take_from(values_, first);
  }

  std::string new_key(std::ptrdiff_t first) {
    skip_space();
    expect('"');
    std::string key = rest_of_string();
    if (std::find(keys_.begin() + first, keys_.end(), key) != keys_.end()) fail("a repeated key");
    skip_space();
    expect(':');
    return key;
  }

  void digits() {
    const std::size_t begin = at_;
    while (at_ < text_.size() && text_[at_] >= '0' && text_[at_] <= '9') ++at_;
    if (at_ == begin) fail("no value");
  }

  json::kind number() {
    take('-');
    const std::size_t begin = at_;
    if (!take('0')) digits();
    const std::size_t integer_end = at_;
    if (take('.')) digits();
    if (take('e') || take('E')) {
      if (!take('+')) take('-');
      digits();
    }
    std::uint64_t magnitude = 0;
    if (at_ == integer_end && (!read_whole(text_.substr(begin, at_ - begin), magnitude) || magnitude > 1ULL << 53)) {
      fail("an integer beyond 2^53");
    }
    return json::kind::number;
  }

  std::string rest_of_string() {
    std::string out;
    for (unsigned char byte = next(); byte != '"'; byte = next()) {
      if (byte < 0x20) fail("a raw control character");
      if (byte == '\\') {
        append_utf8(out, escape());
      } else if (byte >= 0x80) {
        append_utf8(out, rest_of_character(byte));
      } else {
        out += static_cast<char>(byte);
      }
    }
    return out;
  }

  std::uint32_t rest_of_character(unsigned char lead) {
    if (lead < 0xc0 || lead > 0xf4) fail("broken UTF-8");
    const int continuations = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    std::uint32_t code = lead & 0x3fU >> continuations;
    for (int i = 0; i < continuations; ++i) {
      const unsigned char byte = next();
      if ((byte & 0xc0) != 0x80) fail("broken UTF-8");
      code = code << 6 | (byte & 0x3fU);
    }
    constexpr std::uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    if (code < smallest[continuations] || code > 0x10ffff || is_surrogate(code)) fail("broken UTF-8");
    return code;
  }

  std::uint32_t escape() {
    const char letter = static_cast<char>(next());
    if (letter != 'u') {
      const std::size_t index = std::string_view("\"\\/bfnrt").find(letter);
      if (index == std::string_view::npos) fail("an unknown escape");
      return static_cast<std::uint32_t>("\"\\/\b\f\n\r\t"[index]);
    }
    const std::uint32_t high = code_unit();
    if (!is_surrogate(high)) return high;
    const std::uint32_t low = take("\\u") ? code_unit() : 0;
    if (high >= 0xdc00 || low < 0xdc00 || low > 0xdfff) fail("a lone surrogate");
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
  }

  std::uint32_t code_unit() {
    const std::string_view hex = text_.substr(at_, 4);
    std::uint32_t unit = 0;
    if (std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr - hex.data() != 4) fail("a bad \\u escape");
    at_ += 4;
    return unit;
  }

  std::string_view text_;
  std::string_view streamed_key_;
  const std::function<void(json&)>& take_item_;
  // The members of the objects that are open. Each object then allocates once, not at every growth.
  std::vector<std::string> keys_;
  std::vector<json> values_;
  std::size_t at_ = 0;
};

template <class Number>
Number number_in(const json& value, const char* what) {
  Number number{};
  if (value.type != json::kind::number || !read_whole(value.literal, number)) {
    throw breach("'" + value.literal + "' is not " + what);
  }
  return number;
}

}  // namespace

bool json::contains(std::string_view key) const { return std::find(keys.begin(), keys.end(), key) != keys.end(); }

const json& json::operator[](std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found == keys.end()) throw breach("there is no key '" + std::string(key) + "'");
  return items[static_cast<std::size_t>(found - keys.begin())];
}

const std::string& json::string() const {
  if (type != kind::string) throw breach("'" + literal + "' is not a string");
  return literal;
}

std::int64_t json::integer() const { return number_in<std::int64_t>(*this, "an integer"); }

double json::number() const { return number_in<double>(*this, "a number"); }

bool json::boolean() const {
  if (type != kind::boolean) throw breach("'" + literal + "' is not a boolean");
  return literal == "true";
}

json parse_json(std::string_view text) { return parse_json(text, {}, {}); }

json parse_json(std::string_view text, std::string_view key, const std::function<void(json&)>& take) {
  return parser(text, key, take).document();
}

}  // namespace tickline::test
