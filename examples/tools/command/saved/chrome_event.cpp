#include "chrome_event.hpp"

namespace tickline::command {
namespace {

using kind = json_value::kind;

/// A key of up to eight bytes as a number, for a switch.
constexpr uint64_t word_of(std::string_view key) noexcept {
  uint64_t word = 0;
  for (size_t index = 0; index < key.size(); ++index) word |= uint64_t{static_cast<uint8_t>(key[index])} << (8 * index);
  return word;
}

/// The same for a key that has been parsed, and so has padding after it. 0 if it is longer.
TICKLINE_DETAIL_INLINE uint64_t as_word(text key) noexcept {
  uint64_t word = 0;
  if (key.size == 0 || key.size > sizeof word) return 0;
  copy_bytes(&word, key.data, sizeof word);
  return word & ~uint64_t{0} >> (64 - 8 * key.size);
}

/// All at once, since a time has a dozen. Fails unless the text starts with that many.
bool take_eight_digits(text digits, uint64_t& value) noexcept {
  constexpr uint64_t ones = 0x0101010101010101;
  if (digits.size < 8) return false;
  uint64_t word = 0;
  copy_bytes(&word, digits.data, 8);
  word ^= '0' * ones;
  if (((word | (word + 6 * ones)) & (0xF0 * ones)) != 0) return false;
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFF;
  value = low_half(word * 10000 + (word >> 32U));
  return true;
}

/// Any spelling of a number of microseconds.
[[gnu::noinline]] int64_t rounded_to_ns(text digits) noexcept {
  const number parsed = parse_number(digits);
  const double real = to_double(parsed) * 1000;
  const bool is_in_range = std::abs(real) < static_cast<double>(saved_time_limit_ns);
  return parsed.type != value_type::padding && is_in_range ? std::llround(real) : chrome_event::no_number;
}

/// From microseconds. Plain decimals are exact, as a double would not be for a time since 1970.
TICKLINE_DETAIL_INLINE int64_t to_ns(text digits) noexcept {
  constexpr ptrdiff_t whole_digit_limit = 16;
  const auto digit_at = [](const char* at) { return static_cast<uint8_t>(*at - '0'); };
  const char* const end = digits.end();
  uint64_t ns = 0;
  const char* at = digits.data + (take_eight_digits(digits, ns) ? 8 : 0);
  for (; at != end && digit_at(at) < 10; ++at) ns = ns * 10 + digit_at(at);
  if (at == digits.data || at - digits.data > whole_digit_limit) return rounded_to_ns(digits);
  at += at != end && *at == '.' ? 1 : 0;
  for (int decimals = 0; decimals < 3; ++decimals)
    ns = ns * 10 + (at != end && digit_at(at) < 10 ? digit_at(at++) : 0U);
  if (at != end) {
    if (std::any_of(at, end, [](char each) { return each < '0' || each > '9'; })) return rounded_to_ns(digits);
    ns += *at >= '5' ? 1 : 0;
  }
  return is_saved_time(ns) ? static_cast<int64_t>(ns) : chrome_event::no_number;
}

number number_in(const json_value& value) noexcept {
  if (value.type == kind::boolean) return number_of(value.spelled == "true");
  return value.type == kind::number ? parse_number(value.spelled) : number{};
}

/// Our writer spells as text the numbers that a viewer would round or refuse.
number element_in(const json_value& value) noexcept {
  if (value.type != kind::string) return number_in(value);
  const number parsed = parse_number(value.spelled);
  if (parsed.type == value_type::padding) return parsed;
  const bool needs_text = is_float(parsed) ? !is_finite(parsed) : std::abs(to_double(parsed)) >= 0x1p53;
  return needs_text ? parsed : number{};
}

}  // namespace

uint64_t id_in(text spelled) noexcept {
  uint64_t id = 0;
  const text digits = spelled.after(spelled.first(2) == "0x" ? 2 : 0);
  const auto parsed = std::from_chars(digits.begin(), digits.end(), id, digits.size != spelled.size ? 16 : 10);
  return parsed.ec == std::errc() && parsed.ptr == digits.end() ? id : hash_of(spelled);
}

uint32_t small_id_in(text spelled) noexcept {
  const uint64_t id = spelled.first(2) == "0x" ? id_in(spelled) : whole_bits(parse_number(spelled));
  return id <= INT32_MAX ? low_half(id) : 0;
}

const char* chrome_events::decode(text list) {
  events_.clear();
  kept_values_.clear();
  argument_bytes_.clear();
  return parser_.parse_list(list, [this](const json_value& whole) { add(whole); });
}

void chrome_events::add(const json_value& whole) {
  chrome_event& added = events_.emplace_back();
  text name;
  text category;
  const json_value* arguments = &absent;
  bool has_rare_member = false;
  for (const json_value& member : whole) {
    switch (as_word(member.key)) {
      case word_of("ph"):
        added.phase = member.spelled.size != 0 ? member.spelled.data[0] : '\0';
        break;
      case word_of("ts"):
        added.time_ns = to_ns(member.spelled);
        break;
      case word_of("dur"):
        added.duration_ns = member.spelled.size != 0 ? to_ns(member.spelled) : -1;
        break;
      case word_of("name"):
        name = member.spelled;
        break;
      case word_of("cat"):
        category = member.spelled;
        break;
      case word_of("pid"):
        added.process = member.spelled;
        break;
      case word_of("tid"):
        added.thread = member.spelled;
        break;
      case word_of("args"):
        arguments = &member;
        break;
      case word_of("site"):
        added.site_in_file = whole_number(member);
        break;
      case word_of("tickline"):
      case word_of("bind_id"):
        has_rare_member = true;
        break;
      default:
        break;
    }
  }
  added.site = {name, category};
  if (arguments->extent > 1 && added.phase != 'M') pack_arguments(*arguments, added);
  if (!has_rare_member && (added.phase == 'X' || added.phase == 'B' || added.phase == 'E')) return;
  added.kept_index = low_half(kept_values_.size());
  kept_values_.insert(kept_values_.end(), &whole, &whole + whole.extent);
}

void chrome_events::pack_arguments(const json_value& members, chrome_event& target) {
  arguments_.clear();
  for (const json_value& member : members) {
    if (const number scalar = number_in(member); scalar.type != value_type::padding) {
      arguments_.add({scalar.type, member.key, {}, scalar.bits});
    } else if (!member.is_container()) {
      arguments_.add({value_type::string, member.key, member.spelled, 0});
    } else if (member.type != kind::array || !add_range(member)) {
      nested_.clear();
      member.write_to(nested_, text_limit);
      arguments_.add({value_type::string, member.key, nested_, 0});
    }
  }
  target.arguments_offset = argument_bytes_.size();
  target.arguments_size = low_half(arguments_.bytes().size);
  argument_bytes_.append(view_of(arguments_.bytes()));
}

bool chrome_events::add_range(const json_value& array) {
  elements_.clear();
  bool is_cut = false;
  for (const json_value& element : array) {
    if (is_cut) return false;
    const number next = element_in(element);
    is_cut = element.spelled == "\xE2\x80\xA6";
    if (!is_cut && next.type == value_type::padding) return false;
    if (!is_cut) elements_.push_back(next);
  }
  arguments_.add_range(array.key, elements_, is_cut);
  return true;
}

}  // namespace tickline::command
