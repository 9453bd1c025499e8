// The buffer ranges that descriptor sets hold, and what a command buffer has bound and pushed for its next dispatch.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "handle_table.hpp"
#include "spirv.hpp"
#include "steps.hpp"

namespace tickline::layer {

/// Bindings past these are not followed, and neither are images or single elements of arrays.
constexpr std::uint32_t max_sets = 8;
constexpr std::uint32_t max_bindings = 32;
constexpr std::uint64_t unknown_bytes = UINT64_MAX;

/// Atomic, since a program may update one binding while another thread records with the set.
struct bound_range {
  void set(std::uint64_t new_identity, std::uint64_t new_bytes) {
    identity.store(new_identity, std::memory_order_relaxed);
    bytes.store(new_bytes, std::memory_order_relaxed);
  }

  std::atomic<std::uint64_t> identity{0};
  std::atomic<std::uint64_t> bytes{0};
};

/// How many descriptors each binding has.
using set_layout = std::vector<std::uint32_t>;

struct descriptor_set {
  explicit descriptor_set(const set_layout& its_layout) : layout(its_layout), ranges(its_layout.size()) {}

  const set_layout& layout;
  std::vector<bound_range> ranges;
};

/// The part of an update that falls into one binding.
struct binding_part {
  std::uint32_t binding;
  std::uint32_t element;
  std::uint32_t count;
  std::uint32_t done;  // by the parts before it
};

/// An update that has more descriptors than its binding has left rolls over into the following ones.
template <class Visit>
void for_each_binding(const set_layout& layout, binding_part rest, Visit visit) {
  for (; rest.count != 0 && rest.binding < layout.size(); ++rest.binding) {
    const std::uint32_t skipped = std::min(rest.element, layout[rest.binding]);
    const std::uint32_t count = std::min(rest.count, layout[rest.binding] - skipped);
    if (count != 0) visit(binding_part{rest.binding, skipped, count, rest.done});
    rest = {rest.binding, rest.element - skipped, rest.count - count, rest.done + count};
  }
}

struct update_template {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  bool pushes_for_compute;
};

/// A device's buffers and descriptor sets.
class descriptors {
 public:
  /// Layouts last as long as the device, since a set may outlive the handle of its own.
  void add_layout(VkDescriptorSetLayout handle, const VkDescriptorSetLayoutCreateInfo& info) {
    set_layout counts;
    for (const auto* one = info.pBindings; one != info.pBindings + info.bindingCount; ++one) {
      if (one->binding >= max_bindings) continue;
      counts.resize(std::max<std::size_t>(counts.size(), one->binding + 1));
      counts[one->binding] = one->descriptorCount;
    }
    const std::lock_guard lock(mutex_);
    set_layouts.emplace(handle, &*distinct_layouts_.insert(std::move(counts)).first);
  }

  void write(const set_layout& layout, bound_range* ranges, const VkWriteDescriptorSet& given) const {
    write(layout, ranges,
          {given.dstBinding, given.dstArrayElement, given.descriptorCount, given.descriptorType, 0,
           sizeof(VkDescriptorBufferInfo)},
          given.pBufferInfo);
  }

  /// `data` holds the descriptors as a template's entry describes them.
  void write(const set_layout& layout, bound_range* ranges, const VkDescriptorUpdateTemplateEntry& entry,
             const void* data) const {
    const VkDescriptorType type = entry.descriptorType;
    for_each_binding(
        layout, {entry.dstBinding, entry.dstArrayElement, entry.descriptorCount, 0}, [&](binding_part part) {
          bound_range& target = ranges[part.binding];
          if (type < VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER || type > VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC ||
              part.element != 0)
            return target.set(0, unknown_bytes);
          // Ranges that look alike may get different dynamic offsets.
          std::uint64_t identity = type >= VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ? number_of(&target) : 0;
          std::uint64_t bytes = 0;
          for (std::uint32_t index = part.done; index < part.done + part.count; ++index) {
            VkDescriptorBufferInfo range{};
            std::memcpy(&range, static_cast<const char*>(data) + entry.offset + index * entry.stride, sizeof range);
            const VkDeviceSize* whole = range.range == VK_WHOLE_SIZE ? buffer_sizes.find(range.buffer) : nullptr;
            bytes += whole != nullptr ? *whole - range.offset : range.range != VK_WHOLE_SIZE ? range.range : 0;
            identity = mixed(mixed(mixed(identity, number_of(range.buffer)), range.offset), bytes);
          }
          target.set(identity, bytes);
        });
  }

  void copy(const VkCopyDescriptorSet& given) const {
    const descriptor_set* source = sets.find(given.srcSet);
    descriptor_set* target = sets.find(given.dstSet);
    if (target == nullptr) return;
    for_each_binding(
        target->layout, {given.dstBinding, given.dstArrayElement, given.descriptorCount, 0}, [&](binding_part to) {
          bound_range& range = target->ranges[to.binding];
          range.set(0, unknown_bytes);
          if (source == nullptr || to.element != 0) return;
          for_each_binding(source->layout, {given.srcBinding, given.srcArrayElement + to.done, to.count, 0},
                           [&](binding_part from) {
                             const bound_range& copied = source->ranges[from.binding];
                             if (from.count == to.count && from.count == source->layout[from.binding])
                               range.set(copied.identity.load(), copied.bytes.load());
                           });
        });
  }

  void note_address(VkBuffer buffer, std::uint64_t address) {
    const VkDeviceSize* size = buffer_sizes.find(buffer);
    if (size == nullptr || address == 0) return;
    // Buffers lie close together, so the few 4 GiB regions that hold them are enough to tell an address from two sizes.
    const std::lock_guard lock(mutex_);
    for (std::uint64_t region = address >> 32U; region <= (address + *size) >> 32U; ++region) {
      if (address_regions_.find(region) == nullptr) address_regions_.emplace(region, true);
    }
    has_addresses_.store(true, std::memory_order_relaxed);
  }

  /// A region as low as a usual size would make sizes look like addresses.
  [[nodiscard]] bool is_address(std::uint32_t high_word) const {
    return has_addresses_.load(std::memory_order_relaxed) && high_word > 1 &&
           address_regions_.find(high_word) != nullptr;
  }

  handle_table<VkDeviceSize> buffer_sizes;
  handle_table<const set_layout*> set_layouts;
  handle_table<std::array<const set_layout*, max_sets>> pipeline_layouts;
  handle_table<descriptor_set, 16> sets;                    // A program may have hundreds of thousands.
  handle_table<std::unordered_set<VkDescriptorSet>> pools;  // Each is guarded by the program, as its pool is.
  handle_table<update_template> templates;

 private:
  std::atomic<bool> has_addresses_{false};
  std::mutex mutex_;  // for writers of what follows
  std::set<set_layout> distinct_layouts_;
  handle_table<bool> address_regions_;
};

/// What one dispatch is given. With its grid and its shader, this tells its shape.
struct dispatch_inputs {
  std::vector<std::uint32_t> push_constants;  // with 0 in place of a buffer's address
  std::vector<std::uint64_t> ranges;          // the bytes of each binding that the shader declares
};

/// The compute bindings of one command buffer.
class bound_state {
 public:
  void clear() {
    sets_ = {};
    pushed_set_ = max_sets;
    word_count_ = 0;
  }

  void bind(std::uint32_t index, VkDescriptorSet set) {
    if (index < max_sets) sets_[index] = set;
    if (index == pushed_set_) pushed_set_ = max_sets;
  }

  /// Each of `updates` is a write, or a template's entry for `data`.
  template <class Update, class... Data>
  void push_set(const descriptors& all, VkPipelineLayout layout, std::uint32_t index, const Update* updates,
                std::size_t count, Data... data) {
    bind(index, VK_NULL_HANDLE);
    const auto* layouts = all.pipeline_layouts.find(layout);
    if (layouts == nullptr || index >= max_sets || (*layouts)[index] == nullptr) return;
    pushed_set_ = index;
    for (const Update* one = updates; one != updates + count; ++one)
      all.write(*(*layouts)[index], pushed_.data(), *one, data...);
  }

  void push_constants(std::uint32_t offset, std::uint32_t size, const void* values) {
    if (std::uint64_t{offset} + size > sizeof words_) return;
    std::memcpy(words_.data() + offset / 4, values, size);
    // A push from the start that follows a dispatch begins the next one's constants, which may be fewer.
    const bool starts_anew = offset == 0 && std::exchange(was_used_, false);
    word_count_ = std::max(starts_anew ? 0 : word_count_, (offset + size) / 4);
  }

  /// Returns the bytes of the distinct ranges, or 0 if the shader may reach further memory. `inputs` may be null.
  std::uint64_t measure(const descriptors& all, const shader_interface& shader, dispatch_inputs* inputs) {
    was_used_ = true;
    if (inputs != nullptr) read_constants(all, shader, *inputs);
    std::array<std::uint64_t, max_bindings> identities;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::size_t count = 0;
    std::uint64_t total = 0;
    bool is_whole = !shader.uses_addresses;
    std::pair<const bound_range*, std::size_t> set;
    std::uint32_t set_index = UINT32_MAX;
    for (const auto& [index, binding] : shader.bindings) {
      if (index >= max_sets || binding >= max_bindings || count == max_bindings) return 0;
      if (std::exchange(set_index, index) != index) set = ranges_of(all, index);
      const std::uint64_t bytes =
          binding < set.second ? set.first[binding].bytes.load(std::memory_order_relaxed) : unknown_bytes;
      is_whole &= bytes != unknown_bytes;
      if (bytes == unknown_bytes) continue;
      if (inputs != nullptr && bytes != 0) inputs->ranges.push_back(bytes);
      const std::uint64_t identity = set.first[binding].identity.load(std::memory_order_relaxed);
      if (bytes == 0 || std::count(identities.data(), identities.data() + count, identity) != 0) continue;
      total += bytes;
      identities[count++] = identity;
    }
    return is_whole ? total : 0;
  }

 private:
  [[nodiscard]] std::pair<const bound_range*, std::size_t> ranges_of(const descriptors& all,
                                                                     std::uint32_t index) const {
    if (index == pushed_set_) return {pushed_.data(), pushed_.size()};
    const descriptor_set* set = all.sets.find(sets_[index]);
    if (set == nullptr) return {};
    return {set->ranges.data(), set->ranges.size()};
  }

  void read_constants(const descriptors& all, const shader_interface& shader, dispatch_inputs& inputs) const {
    inputs.ranges.clear();
    std::vector<std::uint32_t>& words = inputs.push_constants;
    words.assign(words_.begin(), words_.begin() + (shader.has_push_constants ? word_count_ : 0));
    for (std::size_t high = 1; shader.uses_addresses && high < words.size(); high += 2) {
      if (all.is_address(words[high])) words[high - 1] = words[high] = 0;
    }
  }

  std::array<VkDescriptorSet, max_sets> sets_{};
  std::uint32_t pushed_set_ = max_sets;
  std::array<bound_range, max_bindings> pushed_;
  std::array<std::uint32_t, 64> words_{};
  std::uint32_t word_count_ = 0;
  bool was_used_ = false;
};

}  // namespace tickline::layer
