// Finds what a record's site id stands for, in a process's table or a capture's.
#pragma once

#include <tickline/image/byte_view.hpp>
#include <tickline/image/capture.hpp>
#include <tickline/image/site_table.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct site_facts : site_texts {
  uint32_t clock = 0;
  uint32_t function_address = 0;  // Of an instrumented function on a DSP, which the capture has no name for.
  bool known = false;
  bool named_by_function = false;
};

class site_names {
 public:
  site_names() = default;
  /// `table` starts with a site_table.
  explicit site_names(byte_view table) noexcept : table_(table) {}
  /// The table of the running process, which moves when it grows. `offset` counts from `base`.
  site_names(byte_view base, const intptr_t* offset) noexcept : table_(base), live_offset_(offset) {}
  /// The two parts of a capture.
  site_names(byte_view names, byte_view functions, uint32_t version) noexcept
      : names_(names), functions_(functions), version_(version) {}

  /// Ids from 1 up to this may be in a process's table.
  [[nodiscard]] uint32_t end() const noexcept {
    const auto* const table = table_bytes().find<site_table>(0);
    return table != nullptr ? smaller(load_acquire(table->count), site_limit) : 0;
  }

  [[nodiscard]] TICKLINE_DETAIL_NOINLINE site_facts find(uint32_t id) const noexcept {
    return table_.size != 0 ? find_in_table(id) : find_in_capture(id);
  }

 private:
  [[nodiscard]] byte_view table_bytes() const noexcept {
    return {at_offset<char>(table_.data, live_offset_ != nullptr ? load_acquire(*live_offset_) : 0), table_.size};
  }

  [[nodiscard]] site_facts find_in_table(uint32_t id) const noexcept {
    const byte_view bytes = table_bytes();
    const auto* const table = bytes.find<site_table>(0);
    site_entry entry{};
    if (table == nullptr || id == 0 || id >= load_acquire(table->count) ||
        !bytes.read(site_table_bytes(id, 0), entry)) {
      return {};
    }
    const uint64_t offset = uint64_t{table->capacity} * sizeof entry + sizeof *table + entry.text_offset;
    return {split_site_texts(bytes.part(offset, 8192), entry.sizes), entry.clock, 0, true,
            *reinterpret_cast<const char*>(&entry.named_by_function) != 0};
  }

  [[nodiscard]] site_facts find_in_capture(uint32_t id) const noexcept {
    if (id >= first_function_site) {
      uint32_t address = 0;
      functions_.read((id - first_function_site) * sizeof address, address);
      return {{}, 0, address, address != 0};
    }
    // Version 1 has only a name and a category, and a byte for each size.
    const uint32_t head_bytes = version_ == 1 ? 2 : sizeof(uint16_t) * site_texts::count;
    uint16_t sizes[site_texts::count] = {};
    if (uint8_t short_sizes[2] = {}; version_ == 1 && names_.read(uint64_t{id} * name_unit_bytes, short_sizes)) {
      sizes[0] = short_sizes[0];
      sizes[1] = short_sizes[1];
    }
    if (version_ != 1) names_.read(uint64_t{id} * name_unit_bytes, sizes);
    size_t total = 0;
    for (const uint16_t size : sizes) total += size;
    const text rest = names_.part(uint64_t{id} * name_unit_bytes + head_bytes, total);
    return {split_site_texts(rest, sizes), 0, 0, total != 0 && rest.size == total};
  }

  byte_view table_;
  const intptr_t* live_offset_ = nullptr;
  byte_view names_;
  byte_view functions_;
  uint32_t version_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
