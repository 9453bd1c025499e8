// Packs a span's keys and values into slots. core/argument_reader.hpp reads them back.
//
// An argument is a key and a value. A key is a type byte, a length byte and text. A value is eight bytes, or a two-byte
// length and that many bytes. Zero bytes between arguments are padding, so two lists can be joined slot by slot.
//
// Keys that are literals stand once in the site, as its *signature*, and its records begin with their bare values.
#pragma once

#include <tickline/core/record.hpp>
#include <tickline/core/values.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// A list lives on the caller's stack, and a DSP thread's stack is a few KiB.
constexpr size_t text_limit = TICKLINE_DETAIL_DSP ? 128 : 1024;
constexpr uint32_t argument_slot_limit = TICKLINE_DETAIL_DSP ? 32 : 220;
constexpr size_t key_limit = 64;
constexpr size_t signature_key_limit = TICKLINE_DETAIL_DSP ? 8 : 32;

/// A list starts with so many spare bytes, in which a span's record keeps its end.
constexpr size_t lead_bytes = TICKLINE_DETAIL_DSP ? 0 : 8;

// In a value's length.
constexpr uint16_t range_cut_bit = 0x8000;
constexpr uint16_t left_out_length = 0xFFFF;

constexpr text arguments_cut_key{"arguments_cut", 13};

/// One key and its value, of a type that is known only at run time.
struct argument {
  value_type type = value_type::padding;
  text key;
  text string;        // Or a range's bytes.
  uint64_t bits = 0;  // For a range, whether it has been cut.
};

struct cut_range : range_bytes {
  bool cut;
};

/// Returns the bytes written.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline size_t write_key(char* target, text key,
                                                                       value_type type) noexcept {
  const size_t length = copy_cut(target + 2, key_limit, key);
  target[0] = static_cast<char>(type);
  target[1] = static_cast<char>(length);
  return 2 + length;
}

/// Packs arguments into at most `Capacity` slots. A value that is too long is cut. If an argument doesn't fit at all,
/// it is left out and the list gets the argument `arguments_cut`.
template <uint32_t Capacity>
class basic_argument_list {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the bytes that are used get written.
  TICKLINE_DETAIL_INLINE basic_argument_list() noexcept { clear(); }

  TICKLINE_DETAIL_INLINE void clear() noexcept {
    slots_[0].wide = 0;
    size_ = lead_bytes;
    cut_ = false;
  }

  template <class Value>
  TICKLINE_DETAIL_INLINE void add(text key, const Value& value) noexcept {
    const auto found = detail::typed(value);
    add_stored(key, found.type, found.stored);
  }

  TICKLINE_DETAIL_INLINE void add_pairs() noexcept {}
  template <class Key>
  void add_pairs(const Key& /*key*/) noexcept {
    static_assert(!is_same<Key, Key>, "Tickline: arguments come in pairs: \"key\", value");
  }
  template <class Value, class... Rest>
  TICKLINE_DETAIL_INLINE void add_pairs(text key, const Value& value, const Rest&... rest) noexcept {
    add(key, value);
    add_pairs(rest...);
  }

  /// Replaces the site's name, and must come first.
  void add_name(text name) noexcept { add_stored({"", 0}, value_type::name, name); }
  TICKLINE_DETAIL_INLINE void add_name(text name, size_t limit) noexcept {
    if (add_key({"", 0}, value_type::name)) add_bare(name, 0, limit);
  }
  TICKLINE_DETAIL_INLINE void add_invocation(uint64_t token) noexcept {
    add_stored({"", 0}, value_type::invocation, token);
  }
  TICKLINE_DETAIL_INLINE void add_number(text key, number value) noexcept { add_stored(key, value.type, value.bits); }
  void add_text(text key, text value, value_type type) noexcept { add_stored(key, type, value); }

  template <class Stored>
  TICKLINE_DETAIL_INLINE void add_stored(text key, value_type type, Stored value) noexcept {
    if (add_key(key, type)) add_bare(value);
  }

  /// Adds an argument that was read from another list or from a file. Its range may fill the list.
  void add(const argument& read) noexcept {
    if (!add_key(read.key, read.type)) return;
    if (!is_sized(read.type)) return add_bare(read.bits);
    if (!is_range(read.type)) return add_bare(read.string);
    add_bare(cut_range{{read.string.data, read.string.size}, read.bits != 0}, 0, range_cut_bit - 1);
  }

  /// Adds all of another list that has no bare values. Fails, changing nothing, unless it fits whole.
  TICKLINE_DETAIL_INLINE bool try_add_packed(slot_range packed) noexcept {
    if (packed.count == 0) return true;
    const size_t count = packed.count * sizeof(slot) - lead_bytes;
    if (size_ + count > usable) return false;
    append(reinterpret_cast<const char*>(packed.data) + lead_bytes, count);
    return true;
  }

  /// add_bare() must follow, unless it fails for want of room. A literal key costs a host a few stores.
  TICKLINE_DETAIL_INLINE bool add_key(text key, value_type type) noexcept {
    const size_t size = size_;
    if (TICKLINE_DETAIL_DSP || TICKLINE_DETAIL_UNLIKELY(key.size > key_limit || size + 2 + key.size + 8 > usable))
      return add_key_slowly(key, type);
    bytes()[size] = static_cast<char>(type);
    bytes()[size + 1] = static_cast<char>(key.size);
    if (key.size != 0) copy_bytes(bytes() + size + 2, key.data, key.size);
    size_ = size + 2 + key.size;
    return true;
  }

  // Values whose keys are in the site's signature. They come before all others, and each leaves room for `later`
  // more, so that a number always fits.

  TICKLINE_DETAIL_INLINE void add_bare(uint64_t bits, size_t /*later*/ = 0) noexcept {
    if (TICKLINE_DETAIL_DSP || size_ + sizeof bits <= usable) append(&bits, sizeof bits);
  }

  TICKLINE_DETAIL_NOINLINE void add_bare(text value, size_t later = 0) noexcept { add_bare(value, later, text_limit); }

  TICKLINE_DETAIL_INLINE void add_bare(text value, size_t later, size_t limit) noexcept {
    const size_t spare = spare_bytes(later);
    if (is_left_out(value.size, spare)) return;
    const size_t size = size_;
    const auto length = static_cast<uint16_t>(copy_cut(bytes() + size + 2, smaller(spare, limit), value));
    copy_bytes(bytes() + size, &length, 2);
    size_ = size + 2 + length;
  }

  TICKLINE_DETAIL_COMPACT void add_bare(range_bytes value, size_t later = 0) noexcept {
    add_bare(cut_range{value, false}, later);
  }

  TICKLINE_DETAIL_INLINE void add_bare(const cut_range& value, size_t later = 0, size_t limit = text_limit) noexcept {
    if (is_left_out(value.size, spare_bytes(later))) return;
    limit = smaller(limit, spare_bytes(later));
    const size_t kept = value.size <= limit ? value.size : limit / 8 * 8;
    const auto length = static_cast<uint16_t>(kept | (kept < value.size || value.cut ? range_cut_bit : 0U));
    append(&length, 2);
    if (kept != 0) append(value.data, kept);
  }

  /// Pads the last slot, so that the slots hold nothing but arguments.
  [[nodiscard]] TICKLINE_DETAIL_INLINE slot_range packed() const noexcept {
    size_t size = size_ != lead_bytes ? size_ : 0;
    if constexpr (TICKLINE_DETAIL_DSP) {
      TICKLINE_DETAIL_ROLLED
      while (size % sizeof(slot) != 0) bytes()[size++] = 0;
    } else {
      const slot padding{};
      copy_bytes(bytes() + size, &padding, sizeof padding);
      size += sizeof(slot) - 1;
    }
    return {slots_, static_cast<uint32_t>(size / sizeof(slot))};
  }

  /// The arguments alone, with no lead and no padding.
  [[nodiscard]] text unpadded() const noexcept { return {bytes() + lead_bytes, size_ - lead_bytes}; }

 private:
  static constexpr size_t cut_mark_size = 32 - lead_bytes;
  static constexpr size_t usable = Capacity * sizeof(slot) - cut_mark_size;

  [[nodiscard]] TICKLINE_DETAIL_INLINE char* bytes() const noexcept { return reinterpret_cast<char*>(slots_); }

  /// How many bytes a text or a range may have.
  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t spare_bytes(size_t later) const noexcept {
    return usable - size_ - 2 - 8 * later;
  }

  TICKLINE_DETAIL_INLINE void append(const void* source, size_t count) noexcept {
    const size_t size = size_;  // For all that the compiler knows, the copy might change the member.
    copy_bytes(bytes() + size, source, count);
    size_ = size + count;
  }

  /// Fewer than 16 bytes of a value would say nothing, so it is marked as left out instead.
  TICKLINE_DETAIL_INLINE bool is_left_out(size_t size, size_t spare) noexcept {
    if (!TICKLINE_DETAIL_UNLIKELY(spare < 16 && spare < size)) return false;
    const uint16_t length = left_out_length;
    append(&length, 2);
    return true;
  }

  TICKLINE_DETAIL_NOINLINE bool add_key_slowly(text key, value_type type) noexcept {
    if (size_ + 2 + smaller(key.size, key_limit) + sizeof(uint64_t) <= usable) {
      size_ += write_key(bytes() + size_, key, type);
      return true;
    }
    if (!cut_) {
      cut_ = true;
      size_ += write_key(bytes() + size_, arguments_cut_key, value_type::boolean);
      const uint64_t yes = 1;
      append(&yes, sizeof yes);
    }
    return false;
  }

  mutable slot slots_[Capacity + (TICKLINE_DETAIL_DSP ? 0 : 1)];  // A host pads with a whole slot.
  size_t size_;
  bool cut_;
};

/// As much as one event may have.
using argument_list = basic_argument_list<argument_slot_limit>;

struct bare_list : argument_list {
  template <class... Stored>
  TICKLINE_DETAIL_INLINE explicit bare_list(const Stored&... values) noexcept {
    size_t later = sizeof...(Stored);
    (add_bare(values, --later), ...);
  }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
