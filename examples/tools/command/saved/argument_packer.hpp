// Packs a saved event's arguments as the recorder had, and takes out those that the writer had added.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tickline/output/json_text.hpp>

#include "saved_process.hpp"

namespace tickline::command {

/// A number as write_json_number() spells it, without the quotes. Its type is `padding` if it is none.
inline number parse_number(text digits) noexcept {
  const auto parses = [&](auto& value) {
    const std::from_chars_result parsed = std::from_chars(digits.begin(), digits.end(), value);
    return parsed.ec == std::errc() && parsed.ptr == digits.end();
  };
  if (int64_t whole = 0; parses(whole)) return number_of(whole);
  if (uint64_t large = 0; parses(large)) return number_of(large);
  double real = 0;
  return parses(real) ? number_of(real) : number{};
}

/// A tool that keeps all numbers as floats writes 12 as 12.0, or 1.2e1. Gives 0 for a number that is not whole.
inline uint64_t whole_bits(number value) noexcept {
  if (!is_float(value)) return value.bits;
  const double real = to_double(value);
  return std::abs(real) < 0x1p63 && real == std::trunc(real) ? static_cast<uint64_t>(static_cast<int64_t>(real)) : 0;
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `bytes_` is written before it is read.
class argument_packer {
 public:
  /// `target` has the kind and the site that the file shows. `details` are its own, or empty. `name` is the one shown.
  /// Returns false if the details are corrupt, which are then left aside.
  bool start(const saved_process& process, saved_event& target, const saved_detail& details, text name) noexcept {
    event_ = &target;
    size_ = element_count_ = 0;
    position_ = 0;
    is_cut_ = false;
    const record_kind kind = kind_of(low_half(details[1]));
    const bool is_sound = is_mark(target.kind) ? kind == record_kind::instant || kind == record_kind::counter
                                               : kind <= record_kind::call && !is_hidden(kind);
    details_ = !details.numbers.empty() && is_sound ? &details : nullptr;
    may_be_invocation_ = process.is_ours;
    may_be_unfinished_ = !is_mark(target.kind);
    if (details_ != nullptr) take_details(kind);
    wants_value_ = target.kind == record_kind::counter && target.value.type == value_type::padding;
    if (view_of(name) != process.sites[target.site_id].name) put({value_type::name, {}, name, 0});
    return details.numbers.empty() || is_sound;
  }

  void add(argument next) noexcept {
    if (position_ == 0 && take_own(next)) return;
    ++position_;
    for (size_t index = first_type; details_ != nullptr && index + 2 < details_->numbers.size(); index += 3) {
      if ((*details_)[index] == position_) retype(next, static_cast<value_type>((*details_)[index + 1]));
    }
    put(next);
  }

  /// Whole numbers, floats or bools, of which the most general decides.
  void add_range(text key, const std::vector<number>& elements, bool is_cut) noexcept {
    const number form = form_of(elements);
    const size_t width = size_t{1} << form.bits;
    const size_t room = smaller(range_limit / width, element_limit - element_count_);
    const size_t count = smaller(elements.size(), room);
    char bytes[range_limit];
    for (size_t index = 0; index < count; ++index) {
      const bool converts = form.type == value_type::double_precision;
      const uint64_t bits = converts ? number_of(to_double(elements[index])).bits : elements[index].bits;
      copy_bytes(bytes + index * width, &bits, width);
    }
    element_count_ += count;
    const uint64_t type =
        static_cast<uint64_t>(value_type::first_range) + 4 * static_cast<uint64_t>(form.type) + form.bits;
    add({static_cast<value_type>(type), key, {&bytes[0], count * width}, is_cut || count < elements.size() ? 1U : 0U});
  }

  /// Gives the event its arguments, which last until the next start().
  void finish() noexcept {
    for (size_t index = first_type; details_ != nullptr && index + 2 < details_->numbers.size(); index += 3) {
      const auto type = static_cast<value_type>((*details_)[index + 1]);
      if (type == value_type::address || type == value_type::heap_change) put({type, {}, {}, (*details_)[index + 2]});
    }
    if (wants_value_) event_->value = number_of(0);
    event_->arguments = {&bytes_[0], size_};
  }

 private:
  static constexpr size_t first_type = 4;  // Among the details' numbers.
  // The writers have room for an event that is within these.
  static constexpr size_t range_limit = 4096;
  static constexpr size_t element_limit = 3600;
  static constexpr size_t cut_mark_bytes = 32;

  void take_details(record_kind kind) noexcept {
    const saved_detail& details = *details_;
    event_->kind = kind;
    event_->new_page = event_->new_page || (details[1] & detail_flag::new_page) != 0;
    event_->begin_shift_ns = details[2];
    event_->end_shift_ns = details[3];
    may_be_invocation_ = (details[1] & detail_flag::has_invocation) != 0;
    may_be_unfinished_ = may_be_unfinished_ && (details[1] & detail_flag::unfinished) != 0;
  }

  static number number_in(const argument& given) noexcept {
    if (given.type == value_type::string) return parse_number(given.string);
    return is_sized(given.type) ? number{} : number{given.type, given.bits};
  }

  /// The writer puts these first, in this order.
  bool take_own(const argument& next) noexcept {
    if (wants_value_ && next.key == "value" && number_in(next).type != value_type::padding) {
      wants_value_ = false;
      event_->value = number_in(next);
    } else if (may_be_invocation_ && next.key == "instance" && whole_bits(number_in(next)) != 0) {
      may_be_invocation_ = false;
      event_->invocation = whole_bits(number_in(next));
    } else if (may_be_unfinished_ && next.key == "unfinished" && next.type == value_type::boolean && next.bits != 0) {
      may_be_invocation_ = may_be_unfinished_ = false;
      event_->unfinished = true;
    } else {
      return false;
    }
    return true;
  }

  static void retype(argument& next, value_type type) noexcept {
    if (type == value_type::metric || type == value_type::missing_metric || type == value_type::cut_short)
      next = {type, next.key, {}, whole_bits(number_in(next))};
  }

  /// The elements' type, and the logarithm of their size.
  static number form_of(const std::vector<number>& elements) noexcept {
    const auto has = [&](value_type type) {
      return std::any_of(elements.begin(), elements.end(), [&](number each) { return each.type == type; });
    };
    if (has(value_type::double_precision)) return {value_type::double_precision, 3};
    const auto is_negative = [](number each) { return to_double(each) < 0; };
    if (has(value_type::unsigned_integer)) {
      const bool is_mixed = std::any_of(elements.begin(), elements.end(), is_negative);
      return {is_mixed ? value_type::double_precision : value_type::unsigned_integer, 3};
    }
    if (!has(value_type::signed_integer)) return {value_type::boolean, 0};
    uint64_t magnitudes = 0;
    for (const number each : elements) magnitudes |= each.bits >> 63U != 0 ? ~each.bits : each.bits;
    uint64_t logarithm = 0;
    while (magnitudes >> ((8U << logarithm) - 1) != 0) ++logarithm;
    return {value_type::signed_integer, logarithm};
  }

  void put(const argument& next) noexcept {
    const size_t limit = is_range(next.type) ? range_limit : text_limit;
    const size_t size =
        2 + smaller(next.key.size, key_limit) + (is_sized(next.type) ? 2 + smaller(next.string.size, limit) : 8);
    if (is_cut_) return;
    is_cut_ = size > sizeof bytes_ - cut_mark_bytes - size_;
    const argument kept = is_cut_ ? argument{value_type::boolean, arguments_cut_key, {}, 1} : next;
    size_ += write_key(bytes_ + size_, kept.key, kept.type);
    if (!is_sized(kept.type)) return put_bytes(kept.bits);
    const size_t length = copy_cut(bytes_ + size_ + 2, limit, kept.string);
    put_bytes(static_cast<uint16_t>(length | (kept.bits != 0 ? range_cut_bit : 0U)));
    size_ += length;
  }

  template <class Number>
  void put_bytes(Number value) noexcept {
    copy_bytes(bytes_ + size_, &value, sizeof value);
    size_ += sizeof value;
  }

  saved_event* event_ = nullptr;
  const saved_detail* details_ = nullptr;
  uint64_t position_ = 0;
  size_t size_ = 0;
  size_t element_count_ = 0;
  bool wants_value_ = false;
  bool may_be_invocation_ = false;
  bool may_be_unfinished_ = false;
  bool is_cut_ = false;
  char bytes_[saved_event::argument_limit];
};

}  // namespace tickline::command
