// One run of some command buffers, and the three ways to get its timestamps:
// - The buffers hold them all, and the host resets and reads the queries. Nothing is added to the submission.
// - As that, but two buffers of the tracer's own go around them, each with one timestamp.
// - Those two also reset the queries, and copy the results into this run's memory before a later run can overwrite
//   them. That costs the device most, and serves replays in flight and devices without hostQueryReset.
#pragma once

#include <tickline/vulkan/device_clock.hpp>
#include <tickline/vulkan/recording.hpp>
#include <tickline/vulkan/submit_info.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// What a submission is timed for.
struct audience {
  [[nodiscard]] bool any() const { return gpu_spans || graph_spans || program; }

  bool gpu_spans = false;
  bool graph_spans = false;
  bool program = false;
  bool scopes = false;  // and not only the batch
};

struct batch {
  // The results are the batch's begin and end, then each part's timestamps and invocation counts.
  static constexpr std::uint32_t bound_queries = 2;

  static constexpr const char* unknown_name = "(recorded without begin)";

  struct part {
    command_recording* recording;
    bool first_run;
    bool recorded_again;
    bool follows_unknown;            // a buffer that was not begun
    std::uint64_t first_result = 0;  // of its timestamps
  };

  [[nodiscard]] std::uint64_t graph_count() const {
    return sum_over_scopes([](auto& one) { return one.graph_count; });
  }
  [[nodiscard]] std::uint64_t span_count() const {
    return wanted.any() ? 1 + sum_over_scopes([](auto& one) { return one.scope_count + one.dropped_scopes; }) : 0;
  }

  [[nodiscard]] const char* name() const {
    return parts.front().recorded_again ? unknown_name : parts.front().recording->name.c_str();
  }

  // Null if there are none.
  [[nodiscard]] const query_result* values() const { return host_reads ? fetched_.data() : results.results; }

  // Once it has all its parts.
  void choose_way(const device& owner, const queue_family& family) {
    const part& first = parts.front();
    holds_bounds = first.recording->opening.exists() && !first.follows_unknown && !first.recorded_again &&
                   parts.back().recording->closing.exists() && !ends_with_unknown && !parts.back().recorded_again;
    bool runs_alone = true;
    result_count = bound_queries;
    ranges_.clear();
    for (part& one : parts) {
      const command_recording& own = *one.recording;
      runs_alone &= !own.has_queries() || (own.runs_alone && own.secondaries.empty());
      one.first_result = std::exchange(result_count, result_count + own.timestamps.size() + own.invocations.size());
      for (const query_list* list : {&own.timestamps, &own.invocations})
        ranges_.insert(ranges_.end(), list->ranges().begin(), list->ranges().end());
    }
    host_reads = family.valid_bits != 0 && (family.host_reads || (owner.reads_from_host && runs_alone));
    is_wrapped = family.valid_bits != 0 && !(host_reads && (holds_bounds || !wanted.any()));
  }

  // Makes what is missing of the Vulkan objects, and of the queue's `pool`.
  bool create_objects(device& owner, VkCommandPool& pool) {
    const device::functions& vk = owner.vk;
    if (!owner.create(vk.CreateFence, structure<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO), fence,
                      "a fence"))
      return false;
    if (!is_wrapped) return true;
    const VkCommandPoolCreateInfo create{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                         VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         parts[0].recording->family_index};
    if (!owner.create(vk.CreateCommandPool, create, pool, "a command pool")) return false;
    const VkCommandBufferAllocateInfo request{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                              VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    for (VkCommandBuffer* commands : {&before, &after}) {
      if (*commands == VK_NULL_HANDLE &&
          !owner.worked(vk.AllocateCommandBuffers(owner.handle, &request, commands), "a command buffer"))
        return false;
    }
    return owner.create_query_pool(VK_QUERY_TYPE_TIMESTAMP, bound_queries, bounds);
  }

  [[nodiscard]] bool shares_queries(const batch& other) const {
    const auto overlap = [](const query_range& one, const query_range& two) {
      return one.pool == two.pool && one.first < two.first + two.count && two.first < one.first + one.count;
    };
    return std::find_first_of(ranges_.begin(), ranges_.end(), other.ranges_.begin(), other.ranges_.end(), overlap) !=
           ranges_.end();
  }

  // Where the host reads. False if some had not been written.
  bool fetch_scopes(const device& owner) {
    bool written = true;
    query_result* next = fetched_.data() + bound_queries;
    for (auto range = ranges_.begin(); !scopes_fetched_ && range != ranges_.end(); next += range++->count)
      written &= fetch(owner, *range, next);
    scopes_fetched_ = true;
    return written;
  }

  void fetch_all(const device& owner) {
    if (is_wrapped) fetch(owner, {bounds, 0, bound_queries}, fetched_.data());
    fetch_scopes(owner);
  }

  // Without a result buffer the queries are still reset, because the recorded buffers write them regardless.
  bool record(device& owner) {
    // After a device loss the fence can report success for a copy that never ran.
    if (results.results != nullptr) std::fill_n(results.results, bound_queries, query_result{});
    if (host_reads) reset_from_host(owner);
    if (!is_wrapped) return true;

    // Recording delays the submit, and a replay or a steady frame needs the same commands as the last time.
    const std::pair<std::uint64_t, bool> target{results.serial, host_reads};
    if (recorded_target_ == target && recorded_ranges_ == ranges_) return true;
    recorded_target_.reset();
    recorded_ranges_ = ranges_;

    const auto begin = structure<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    const auto record_into = [&](VkCommandBuffer commands, auto fill) {
      if (!owner.worked(owner.vk.BeginCommandBuffer(commands, &begin), "a command buffer")) return false;
      (this->*fill)(owner);
      return owner.worked(owner.vk.EndCommandBuffer(commands), "a command buffer");
    };
    if (!record_into(before, &batch::record_resets) || !record_into(after, &batch::record_copies)) return false;
    recorded_target_ = target;
    return true;
  }

  VkCommandBuffer before = VK_NULL_HANDLE;
  VkCommandBuffer after = VK_NULL_HANDLE;
  VkQueryPool bounds = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;
  bool ends_call = false;  // a submit call takes one fence: that of its last batch
  bool host_reads = false;
  bool holds_bounds = false;  // The program's buffers have its first and last timestamp.
  bool is_wrapped = false;    // It runs between `before` and `after`.
  bool follows_unseen_work = false;
  bool repeats_host_read_run = false;  // Its reset may wipe the results of a run that is not collected yet.
  bool ends_with_unknown = false;
  std::uint64_t serial = 0;
  std::uint64_t result_count = 0;

  std::vector<part> parts;
  std::vector<semaphore_point> waits;
  audience wanted;
  result_buffer results;
  host_window window;
  std::uint64_t invocation = 0;
  std::uint64_t flow = 0;
  std::vector<std::uint64_t> graph_flows;

 private:
  static constexpr VkQueryResultFlags result_flags = VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT;

  template <class Count>
  [[nodiscard]] std::uint64_t sum_over_scopes(Count count) const {
    std::uint64_t sum = 0;
    for (const part& one : parts) sum += wanted.scopes ? count(*one.recording) : 0;
    return sum;
  }

  static bool fetch(const device& owner, const query_range& range, query_result* target) {
    return owner.vk.GetQueryPoolResults(owner.handle, range.pool, range.first, range.count,
                                        range.count * sizeof(query_result), target, sizeof(query_result),
                                        result_flags) == VK_SUCCESS;
  }

  void reset_from_host(const device& owner) {
    if (is_wrapped) owner.vk.ResetQueryPool(owner.handle, bounds, 0, bound_queries);
    for (const query_range& range : ranges_)
      owner.vk.ResetQueryPool(owner.handle, range.pool, range.first, range.count);
    fetched_.assign(static_cast<std::size_t>(result_count), {});
    scopes_fetched_ = false;
  }

  void record_resets(const device& owner) const {
    if (host_reads) return owner.write_timestamp(before, bounds, 0);
    for (const query_range& range : ranges_) owner.vk.CmdResetQueryPool(before, range.pool, range.first, range.count);
    if (results.results != nullptr) {
      owner.vk.CmdResetQueryPool(before, bounds, 0, bound_queries);
      owner.write_timestamp(before, bounds, 0);
    }
  }

  void record_copies(const device& owner) const {
    if (host_reads) return owner.write_timestamp(after, bounds, 1);
    if (results.results == nullptr) return;
    VkDeviceSize offset = 0;
    const auto copy = [&](const query_range& range, VkQueryResultFlags flags) {
      owner.vk.CmdCopyQueryPoolResults(after, range.pool, range.first, range.count, results.buffer, offset,
                                       sizeof(query_result), flags | result_flags);
      offset += range.count * sizeof(query_result);
    };
    // Only the tracer's own queries are sure to be written, so only they are waited for: waiting for one that a
    // reused command buffer no longer writes would hang the device. The last of them follows all the others.
    owner.write_timestamp(after, bounds, 1);
    copy({bounds, 0, bound_queries}, VK_QUERY_RESULT_WAIT_BIT);
    if (result_count > bound_queries) {
      owner.wait_for_earlier_work(after, VK_PIPELINE_STAGE_TRANSFER_BIT);
      for (const query_range& range : ranges_) copy(range, 0);
    }
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                  VK_ACCESS_HOST_READ_BIT};
    owner.vk.CmdPipelineBarrier(after, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                                nullptr, 0, nullptr);
  }

  std::vector<query_result> fetched_;
  bool scopes_fetched_ = false;
  std::vector<query_range> ranges_;
  std::vector<query_range> recorded_ranges_;
  std::optional<std::pair<std::uint64_t, bool>> recorded_target_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
