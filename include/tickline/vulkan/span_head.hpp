// The arguments of a scope's span that differ from run to run. Their keys stand once in a site, so each is one store.
#pragma once

#include <tickline/vulkan/device.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the bytes that are used get written.
class span_head {
 public:
  // They must be added in this order.
  enum field : std::uint8_t {
    begin_ticks,
    end_ticks,
    dispatch_index,
    invocations,
    bytes,
    gb_per_second,
    gflop_per_second,
    part,
    clock,
    timing,
    field_count
  };

  // A queue's sites, by their fields.
  using site_list = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

  // The name is cut to what `other_slots` leave of a chunk. Readers look for an invocation only in spans that spell
  // their keys out.
  span_head(text name, std::uint64_t invocation, bool is_graph, std::uint32_t other_slots)
      : fields_((is_graph ? graph_bit : 0) | (invocation != 0 ? spelled_bit : 0)) {
    append(std::uint64_t{0});
    if (invocation != 0) append_key({}, value_type::name);
    append(name, smaller(text_limit, (chunk_slots - 1 - other_slots) * sizeof(slot) - other_bytes));
    if (invocation == 0) return;
    append_key({}, value_type::invocation);
    append(invocation);
  }

  template <class Value>
  TICKLINE_DETAIL_INLINE void add(field key, Value value) {
    fields_ |= 1U << key;
    if ((fields_ & spelled_bit) != 0) append_key(keys[key], type_of(key));
    if constexpr (is_number<Value>) {
      append(number_of(value).bits);
    } else {
      append(value, key_limit);
    }
  }

  slot_range packed() {
    std::memset(end_, 0, sizeof(slot));
    const auto size = static_cast<std::size_t>(end_ - reinterpret_cast<char*>(slots_));
    return {slots_, static_cast<std::uint32_t>((size + sizeof(slot) - 1) / sizeof(slot))};
  }

  // 0 if there is no room for it.
  std::uint32_t site(site_list& known) const {
    for (const auto& one : known) {
      if (one.first == fields_) return one.second;
    }
    return known.emplace_back(fields_, make_site(fields_)).second;
  }

 private:
  static constexpr std::uint32_t graph_bit = 1U << field_count;
  static constexpr std::uint32_t spelled_bit = 2 * graph_bit;
  static constexpr std::size_t other_bytes = 24 * sizeof(slot);  // the lead, and every field with its key
  TICKLINE_DETAIL_LOCAL static constexpr text keys[field_count] = {
      "begin_ticks",   "end_ticks",        "dispatch_index", "invocations", "bytes",
      "gb_per_second", "gflop_per_second", "part",           "clock",       "timing"};

  static constexpr value_type type_of(std::uint32_t key) {
    if (key == gb_per_second || key == gflop_per_second) return value_type::double_precision;
    return key >= clock ? value_type::string : value_type::unsigned_integer;
  }

  TICKLINE_DETAIL_COLD static std::uint32_t make_site(std::uint32_t fields) {
    char signature[(field_count + 1) * (2 + key_limit)];
    std::size_t size = write_key(signature, {}, value_type::name);
    for (std::uint32_t key = 0; key < field_count; ++key) {
      if ((fields >> key & 1U) != 0) size += write_key(signature + size, keys[key], type_of(key));
    }
    return named_site(*adapter_process(), {}, (fields & graph_bit) != 0 ? graph_category : gpu_category, {}, {},
                      {signature, (fields & spelled_bit) != 0 ? 0 : size});
  }

  TICKLINE_DETAIL_INLINE void append_key(text key, value_type type) {
    end_[0] = static_cast<char>(type);
    end_[1] = static_cast<char>(key.size);
    std::memcpy(end_ + 2, key.data, key.size);
    end_ += 2 + key.size;
  }

  void append(std::uint64_t bits) {
    std::memcpy(end_, &bits, sizeof bits);
    end_ += sizeof bits;
  }

  void append(text value, std::size_t room) {
    const auto length = static_cast<std::uint16_t>(copy_cut(end_ + 2, room, value));
    std::memcpy(end_, &length, 2);
    end_ += 2 + length;
  }

  slot slots_[(text_limit + other_bytes) / sizeof(slot) + 1];
  char* end_ = reinterpret_cast<char*>(slots_);
  std::uint32_t fields_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
