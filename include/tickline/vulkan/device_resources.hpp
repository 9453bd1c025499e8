// What all the queues of a device draw on.
#pragma once

#include <tickline/vulkan/batch.hpp>
#include <tickline/vulkan/recordings.hpp>
#include <tickline/vulkan/submit_info.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class queue;

struct device_resources {
  device_resources(const vulkan::device_info& info, const vulkan::options& options) : owner(info, options) {}

  device owner;
  gpu::recordings recordings{owner};
  result_buffers buffers{owner};
  gpu::calibrator calibrator{owner};
  semaphore_signals signals;
  std::vector<queue*> queues;
  std::uint64_t batch_serial = 0;
  std::atomic<std::uint64_t> batches_in_use{0};
  bool submitted_queries = false;
};

template <class Info, class Visit>
void for_each_recording(recordings& all, const Info& info, Visit visit) {
  using form = submit_form<Info>;
  for (std::uint32_t index = 0; index < info.*form::count; ++index) {
    if (command_recording* found = all.find(form::buffer_of((info.*form::entries)[index]))) visit(*found);
  }
}

// What is lost if `info` goes to the driver as it is.
template <class Info>
std::uint64_t span_count_of(recordings& all, const Info& info, const audience& wanted) {
  bool traced = false;
  std::uint64_t scopes = 0;
  for_each_recording(all, info, [&](const command_recording& one) {
    traced = wanted.any();
    scopes += wanted.scopes ? one.scope_count + one.dropped_scopes : 0;
  });
  return traced ? 1 + scopes : 0;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
