// Packs arguments as core/arguments.hpp does, but inline and unchecked, for a caller that knows that they fit. A key
// that is a literal then costs a store or two.
#pragma once

#include <tickline/core/bare_values.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

template <size_t Bytes>
class slot_writer : immovable {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the bytes that are used get written.
  TICKLINE_DETAIL_INLINE slot_writer() { add_value(uint64_t{0}); }

  TICKLINE_DETAIL_INLINE void add_key(text key, value_type type) {
    end_[0] = static_cast<char>(type);
    end_[1] = static_cast<char>(key.size);
    copy_bytes(end_ + 2, key.data, key.size);
    end_ += 2 + key.size;
  }

  template <class Stored>
  TICKLINE_DETAIL_INLINE void add_value(const Stored& value) {
    char* end = end_;  // A store of bytes might change the member, as far as the compiler knows.
    put_bare(end, value);
    end_ = end;
  }

  // These are checked. False if one does not fit.
  TICKLINE_DETAIL_INLINE bool add_pairs() { return true; }
  template <class Value, class... Rest>
  TICKLINE_DETAIL_INLINE bool add_pairs(text key, const Value& value, const Rest&... rest) {
    const auto found = detail::typed(value);
    if (key.size > key_limit || size() + 2 + key.size + sizeof(uint64_t) + varying_bytes(found.stored) > Bytes)
      return false;
    add_key(key, found.type);
    add_value(found.stored);
    return add_pairs(rest...);
  }

  TICKLINE_DETAIL_INLINE slot_range packed() {
    const slot padding{};
    copy_bytes(end_, &padding, sizeof padding);
    return {slots_, size() == lead_bytes ? 0 : static_cast<uint32_t>((size() + sizeof(slot) - 1) / sizeof(slot))};
  }

 private:
  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t size() const { return static_cast<size_t>(offset_between(slots_, end_)); }

  slot slots_[Bytes / sizeof(slot) + 2];
  char* end_ = reinterpret_cast<char*>(slots_);
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
