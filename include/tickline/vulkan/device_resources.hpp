// What all the queues of a device draw on.
#pragma once

#include <tickline/vulkan/batch.hpp>
#include <tickline/vulkan/recordings.hpp>
#include <tickline/vulkan/submit_info.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class queue;

struct device_resources {
  device_resources(const vulkan::device_info& info, const vulkan::options& options) : owner(info, options) {}

  // `test` gets null for a buffer that was not begun.
  template <class Info, class Test>
  bool any_buffer(std::uint32_t count, const Info* infos, Test test) {
    using form = submit_form<Info>;
    return std::any_of(infos, infos + count, [&](const Info& info) {
      return std::any_of(info.*form::entries, info.*form::entries + info.*form::count,
                         [&](const auto& entry) { return test(recordings.find(form::buffer_of(entry))); });
    });
  }

  template <class Info, class Visit>
  void for_each_recording(std::uint32_t count, const Info* infos, Visit visit) {
    any_buffer(count, infos, [&](command_recording* one) {
      if (one != nullptr) visit(*one);
      return false;
    });
  }

  // For infos that go to the driver as they are.
  template <class Info>
  void lose_all(std::uint32_t count, const Info* infos, const audience& wanted) {
    for (const Info* info = infos; wanted.any() && info != infos + count; ++info) {
      std::uint64_t batch_spans = 1;
      for_each_recording(1, info, [&](const command_recording& one) {
        owner.problems.lose(std::exchange(batch_spans, 0) + (wanted.scopes ? one.scope_count + one.dropped_scopes : 0));
      });
    }
  }

  device owner;
  gpu::recordings recordings{owner};
  result_buffers buffers{owner};
  gpu::calibrator calibrator{owner};
  semaphore_signals signalled;
  std::vector<queue*> queues;
  std::uint64_t batch_serial = 0;
  std::atomic<std::uint64_t> batches_in_use{0};
  bool submitted_queries = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
