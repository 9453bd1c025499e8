// The arguments of a scope's span that differ from run to run. Their keys stand once in a site, so each is one store.
#pragma once

#include <tickline/vulkan/device.hpp>
#include <tickline/vulkan/slot_writer.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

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
  TICKLINE_DETAIL_INLINE span_head(text name, std::uint64_t invocation, bool is_graph, std::uint32_t other_slots)
      : fields_((is_graph ? graph_bit : 0) | (invocation != 0 ? spelled_bit : 0)) {
    if (invocation != 0) writer_.add_key({}, value_type::name);
    const std::size_t room = smaller(text_limit, (chunk_slots - 1 - other_slots) * sizeof(slot) - other_bytes);
    char cut[text_limit];
    writer_.add_value(name.size <= room ? name : text(cut, copy_cut(cut, room, name)));
    if (invocation == 0) return;
    writer_.add_key({}, value_type::invocation);
    writer_.add_value(invocation);
  }

  template <class Value>
  TICKLINE_DETAIL_INLINE void add(field key, Value value) {
    fields_ |= 1U << key;
    if ((fields_ & spelled_bit) != 0) writer_.add_key(keys[key], type_of(key));
    if constexpr (is_number<Value>) {
      writer_.add_value(number_of(value).bits);
    } else {
      writer_.add_value(text(value).first(key_limit));
    }
  }

  slot_range packed() { return writer_.packed(); }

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

  slot_writer<text_limit + other_bytes> writer_;
  std::uint32_t fields_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
