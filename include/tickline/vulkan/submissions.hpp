// Submits and collects for all the queues of a device. One lock guards them; it is never held while the driver submits.
#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <thread>
#include <tickline/vulkan/queue.hpp>
#include <tickline/vulkan/report.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class submissions {
 public:
  submissions(device_resources& resources, std::string report_path)
      : resources_(resources),
        device_(resources.owner),
        active_(device_.usable),
        report_path_(std::move(report_path)) {}

  // False once the device is lost or the tracer is closed.
  [[nodiscard]] bool active() const { return active_.load(std::memory_order_relaxed); }

  // Whether the queries that recorded buffers write are gone.
  [[nodiscard]] bool destroyed() const { return destroyed_.load(std::memory_order_relaxed); }

  // Running such a buffer could crash the driver.
  bool is_invalid(const command_recording* one) {
    if (!destroyed() || one == nullptr) return false;
    if (!one->needs_destroyed_queries && (!one->has_queries() || one->recorded_again)) return false;
    device_.problems.tell(problem::closed, "\"", one->name, "\" is refused, because tracer.close() has destroyed the ",
                          "queries that it writes; record it again, with tracer.begin() or after tracer.forget()");
    return true;
  }

  template <class Info>
  VkResult submit(submit_function<Info> driver_submit, VkQueue handle, std::uint32_t count, const Info* infos,
                  VkFence fence, vulkan::level level) {
    if (driver_submit == nullptr) {
      device_.problems.tell(problem::unsupported_submit, "the device has no function for this kind of submission");
      return VK_ERROR_INITIALIZATION_FAILED;
    }
    if (!active() || noted_mutex::any_held_here()) {
      resources_.lose_all(count, infos, audience_at(level));
      const bool refused =
          resources_.any_buffer(count, infos, [this](const command_recording* one) { return is_invalid(one); });
      return refused ? VK_ERROR_INITIALIZATION_FAILED : driver_submit(handle, count, infos, fence);
    }
    const VkResult result = submit_batches(driver_submit, handle, count, infos, fence, level);
    const std::lock_guard lock(mutex_);
    collect_in_passing();  // afterwards, so that the device works meanwhile
    return result;
  }

  void collect_for_dump() {
    if (noted_mutex::any_held_here()) return;
    const std::lock_guard lock(mutex_);
    // The exit's dump comes after the driver's static objects are gone.
    if (pending_at_exit_) return report_losses();
    collect_in_passing();
  }

  void collect(const std::vector<vulkan::graph_operator>& operators) {
    if (resources_.batches_in_use.load(std::memory_order_relaxed) == 0 || noted_mutex::any_held_here()) return;
    const std::lock_guard lock(mutex_);
    collect_locked(operators, false);
  }

  std::vector<vulkan::batch_result> take_results() {
    if (noted_mutex::any_held_here()) return {};
    const std::lock_guard lock(mutex_);
    collect_locked({}, false);
    results_were_not_kept() = device_.options.kept_batches == 0 && resources_.batch_serial != 0;
    std::vector<vulkan::batch_result> taken;
    if (device_.problems.memory_allows([&] { taken.reserve(kept_.size()); })) {
      std::move(kept_.begin(), kept_.end(), std::back_inserter(taken));
      kept_.clear();
    }
    return taken;
  }

  void name_queue(VkQueue handle, text name) {
    const std::lock_guard lock(mutex_);
    device_.problems.memory_allows([&] {
      std::string& kept_name = names_[handle].assign(name.data, name.size);
      if (const auto found = queues_.find(handle); found != queues_.end()) {
        found->second.rename(kept_name);
      }
    });
  }

  // The tracer goes on working, since later exit handlers may submit, and then close it.
  void drain_at_exit() {
    if (noted_mutex::any_held_here()) return;
    std::unique_lock lock(mutex_);
    const std::uint64_t last_serial = resources_.batch_serial;  // Other threads may go on submitting.
    drain(lock, [&](const queue* one) { return one->awaits_spans(last_serial); });
    pending_at_exit_ = any_queue(has_pending);
  }

  void close() {
    if (noted_mutex::any_held_here()) return;
    std::unique_lock lock(mutex_);
    // What the device may still be using is left to it: destroying that could crash the program.
    abandoned_ |= !drain(lock, has_pending);
    stop();
    if (!abandoned_ && device_.usable && !destroyed_.exchange(true, std::memory_order_relaxed)) {
      for (auto& entry : queues_) {
        entry.second.destroy();
      }
      resources_.buffers.destroy_idle();
      resources_.recordings.destroy_pools();
    }
  }

 private:
  static bool has_pending(const queue* one) { return one->has_pending(); }

  // Collects until no queue `is_awaited`. False if the time ran out.
  template <class Test>
  bool drain(std::unique_lock<noted_mutex>& lock, Test is_awaited) {
    const std::uint64_t deadline_ns = monotonic_ns() + std::uint64_t{device_.options.close_timeout_ms} * 1'000'000;
    for (collect_locked({}, false); any_queue(is_awaited) && monotonic_ns() < deadline_ns; collect_locked({}, false)) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
    }
    const bool finished = !any_queue(is_awaited);
    if (!finished) {
      device_.problems.tell(problem::unfinished, "work on ", device_.name, " was still unfinished after ",
                            device_.options.close_timeout_ms, " ms (options::close_timeout_ms) and is dropped");
      for (queue* one : resources_.queues) one->lose_pending_spans();
      report_losses();
    }
    if (!resources_.submitted_queries && resources_.recordings.lent_queries()) {
      device_.problems.tell(problem::never_submitted,
                            "scopes were recorded, but none was run through tracer.submit(), or ",
                            "tracer.execute() for a secondary buffer");
    }
    write_configured_report();
    return finished;
  }

  template <class Submit, class Info>
  VkResult submit_batches(Submit driver_submit, VkQueue handle, std::uint32_t count, const Info* infos, VkFence fence,
                          vulkan::level level) {
    TICKLINE_SCOPE_IN(vulkan_category, "vkQueueSubmit");
    std::unique_lock lock(mutex_);
    mark_cuts(handle, count, infos);
    if (resources_.buffers.half_full()) collect_in_passing();
    forget_strangers(handle, count, infos);
    queue* target = nullptr;
    if (!device_.problems.memory_allows([&] { target = queue_for(handle, count, infos); }))
      resources_.lose_all(count, infos, audience_at(level));
    lock.unlock();
    if (target == nullptr) return driver_submit(handle, count, infos, fence);

    const std::lock_guard turn(target->turn);
    lock.lock();
    const std::vector<Info>* traced = target->prepare(count, infos, audience_at(level));
    lock.unlock();
    if (traced == nullptr) return driver_submit(handle, count, infos, fence);

    const VkResult submitted =
        driver_submit(handle, static_cast<std::uint32_t>(traced->size()), traced->data(), target->prepared_fence());
    // The caller's fence follows the tracer's, so that whoever has waited for it finds the results ready.
    const bool adds_fence = submitted == VK_SUCCESS && fence != VK_NULL_HANDLE;
    VkResult result = adds_fence ? driver_submit(handle, 0, nullptr, fence) : submitted;
    if (adds_fence && result != VK_SUCCESS) {
      // Any other error would tell the caller that its work was not queued.
      result = driver_submit(handle, 0, nullptr, fence) == VK_SUCCESS ? VK_SUCCESS : VK_ERROR_DEVICE_LOST;
    }
    lock.lock();
    target->finish_submit(submitted);
    if (result == VK_ERROR_DEVICE_LOST) {
      lose_device();
    }
    return result;
  }

  [[nodiscard]] audience audience_at(vulkan::level level) const {
    if (level == vulkan::level::off) {
      return {};
    }
    audience wanted{recording(gpu_category), recording(graph_category),
                    device_.options.kept_batches != 0 || !report_path_.empty()};
    wanted.scopes = wanted.any() && level == vulkan::level::dispatch;
    return wanted;
  }

  // A waiting scope misses the buffers that were not begun, and those that ended after its last part did. One that has
  // carried on misses those that were begun after the buffer that it is in.
  template <class Info>
  void mark_cuts(VkQueue handle, std::uint32_t count, const Info* infos) {
    resources_.recordings.carried.mark_cuts([&](const carried_scope& scope) {
      const auto is_later = [&](const command_recording* one) {
        if (scope.waiting_since == 0)
          return one != nullptr && one->family_index == scope.family && one->begun_as > scope.part_begun_as;
        return one == nullptr ||
               (one->family_index == scope.family && (!one->sealed() || one->seen_suspensions >= scope.waiting_since));
      };
      return device_.family_of(handle).value_or(scope.family) == scope.family &&
             resources_.any_buffer(count, infos, is_later) &&
             !resources_.any_buffer(count, infos, [&](const command_recording* one) { return one == scope.recording; });
    });
  }

  // A buffer of another family is a new one, with the handle of one that was freed without forget().
  template <class Info>
  void forget_strangers(VkQueue handle, std::uint32_t count, const Info* infos) {
    const std::optional<std::uint32_t> family = device_.family_of(handle);
    resources_.for_each_recording(count, infos, [&](const command_recording& one) {
      if (family && one.family_index != *family) resources_.recordings.forget(one.commands());
    });
  }

  // A queue's family is that of the first traced command buffer that it is given.
  template <class Info>
  queue* queue_for(VkQueue handle, std::uint32_t count, const Info* infos) {
    if (const auto found = queues_.find(handle); found != queues_.end()) {
      return &found->second;
    }
    std::optional<std::uint32_t> family;
    resources_.for_each_recording(count, infos, [&](const command_recording& one) { family = one.family_index; });
    if (!family) return nullptr;
    const auto named = names_.find(handle);
    std::string name =
        named != names_.end() ? named->second : device_.name + " queue " + std::to_string(queues_.size());
    return &queues_.try_emplace(handle, resources_, *family, std::move(name)).first->second;
  }

  // Leaves the graphs that are waiting for their operators.
  void collect_in_passing() { collect_locked({}, device_.options.graph_operators); }

  void collect_locked(const std::vector<vulkan::graph_operator>& operators, bool hold_graphs) {
    const auto read = [&](queue_timeline& timeline, const batch& finished) {
      std::list<vulkan::batch_result> result;
      if (finished.wanted.program) device_.problems.memory_allows([&] { result.emplace_back(); });
      if (batch_reader(device_, timeline, finished, operators, result.empty() ? nullptr : &result.front()).read()) {
        keep(result);
      }
    };
    for (auto& entry : queues_) {
      if (entry.second.collect(hold_graphs, read) == VK_ERROR_DEVICE_LOST) {
        lose_device();
      }
    }
    report_losses();
  }

  void keep(std::list<vulkan::batch_result>& result) {
    if (!report_path_.empty()) {
      device_.problems.memory_allows([&] { report_.add_within_limits(result.front()); });
      report_written_ = false;
    }
    kept_.splice(kept_.end(), result);
    if (kept_.size() <= device_.options.kept_batches) return;
    const std::uint64_t omitted = kept_.front().omitted_batches + 1;
    kept_.pop_front();
    if (!kept_.empty()) kept_.front().omitted_batches += omitted;
  }

  void write_configured_report() {
    if (report_path_.empty() || std::exchange(report_written_, true)) return;
    if (report_.empty())
      return warn("no report is written to ", shortened(report_path_), ": no traced command buffer has run");
    const result written = report_.write(report_path_, "the last ones, past its limit of rows or runs");
    if (!written) write_message(written.message());
  }

  void lose_device() {
    device_.problems.tell(problem::device_lost, device_.name,
                          " was lost; its unfinished work is dropped, and CPU tracing goes on");
    stop();
  }

  void stop() {
    active_.store(false, std::memory_order_relaxed);
    for (auto& entry : queues_) {
      entry.second.drop_pending();
    }
  }

  template <class Test>
  [[nodiscard]] bool any_queue(Test test) const {
    return std::any_of(resources_.queues.begin(), resources_.queues.end(), test);
  }

  void report_losses() {
    const std::uint64_t lost = device_.problems.lost();
    if (lost == reported_lost_) {
      return;
    }
    device_.problems.memory_allows([&] {
      if (!losses_) {
        losses_.emplace(device_.name + " losses");
      }
      losses_->count_lost(lost - reported_lost_);
      reported_lost_ = lost;
    });
  }

  device_resources& resources_;
  device& device_;
  std::atomic<bool> active_;
  const std::string report_path_;
  report report_;
  bool report_written_ = false;
  noted_mutex mutex_;
  std::map<VkQueue, queue> queues_;
  std::map<VkQueue, std::string> names_;
  std::list<vulkan::batch_result> kept_;
  std::optional<device_track> losses_;
  std::uint64_t reported_lost_ = 0;
  bool abandoned_ = false;
  bool pending_at_exit_ = false;
  std::atomic<bool> destroyed_{false};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
