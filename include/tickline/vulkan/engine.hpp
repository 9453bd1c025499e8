// What stands behind a tracer: it submits and collects for all the queues of a device. One lock guards them; it is
// never held while the driver submits.
#pragma once

#include <chrono>
#include <cstdlib>
#include <iterator>
#include <tickline/vulkan/queue.hpp>
#include <tickline/vulkan/report.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// Empty for none. A module's second tracer writes to NAME-2.json, and so on.
TICKLINE_DETAIL_LOCAL inline std::string report_path() {
  path_text pattern;
  if (!read_variable("TICKLINE_VULKAN_REPORT", pattern) || pattern.size() == 0) return {};
  static std::atomic<std::uint32_t> tracers{0};
  const std::uint32_t rank = tracers.fetch_add(1, std::memory_order_relaxed) + 1;
  path_text anchored;
  anchor_path(pattern, anchored);
  path_text path;
  expand_path(anchored, false, rank == 1 ? fixed_text<15>() : fixed_text<15>().append("-", rank), path);
  return path.data();
}

class engine : public device_resources, immovable {
 public:
  engine(const vulkan::device_info& info, const vulkan::options& settings, layer_policy* layer)
      : device_resources(info, settings),
        layer_(layer),
        report_({}, layer != nullptr ? layer->level_name : "dispatch") {
    if (layer != nullptr) layer->recordings = &recordings;
    const std::lock_guard lock(living_.mutex);
    // A card has the same name in every tracer. A second logical device on it takes a number that no card has.
    const auto has_name = [&](const engine* other) { return other->owner.name == owner.name; };
    const std::string model = owner.name;
    for (std::uint32_t index = owner.twin_index;; index += owner.twin_count) {
      if (index != 0) owner.name = model + " #" + std::to_string(index + 1);
      if (std::none_of(living_.all.begin(), living_.all.end(), has_name)) break;
    }
    living_.all.push_back(this);
    // The trace's own exit write was registered before the driver was loaded, so it runs after the driver's static
    // objects are gone. Each tracer may bring a driver of its own, and a second run finds nothing to do.
    std::atexit(drain_all);
  }

  ~engine() {
    const std::lock_guard lock(living_.mutex);
    living_.all.remove(this);
  }

  // False once the device is lost or the tracer is closed.
  [[nodiscard]] bool active() const { return active_.load(std::memory_order_relaxed); }

  // The queries that recorded buffers write are then gone, or at least nothing resets them.
  [[nodiscard]] bool closed() const { return closed_.load(std::memory_order_relaxed); }

  // Running such a buffer could crash the driver.
  bool is_invalid(const command_recording* one) {
    if (!closed() || one == nullptr) return false;
    if (!one->needs_closed_queries && (!one->has_queries() || one->recorded_again)) return false;
    owner.problems.tell(problem::closed, "\"", one->name, "\" is refused, because tracer.close() has given up the ",
                        "queries that it writes; record it again, with tracer.begin() or after tracer.forget()");
    return true;
  }

  template <class Info>
  VkResult submit(submit_function<Info> driver_submit, VkQueue handle, std::uint32_t count, const Info* infos,
                  VkFence fence, vulkan::level level) {
    if (driver_submit == nullptr) {
      owner.problems.tell(problem::unsupported_submit, "the device has no function for this kind of submission");
      return VK_ERROR_INITIALIZATION_FAILED;
    }
    if (!active() || noted_mutex::any_held_here()) {
      lose_all(count, infos, audience_at(level));
      const bool refused = any_buffer(count, infos, [this](const command_recording* one) { return is_invalid(one); });
      return refused ? VK_ERROR_INITIALIZATION_FAILED : driver_submit(handle, count, infos, fence);
    }
    const VkResult result = submit_batches(driver_submit, handle, count, infos, fence, level);
    const std::lock_guard lock(mutex_);
    collect_in_passing();  // afterwards, so that the device works meanwhile
    return result;
  }

  void collect(const std::vector<vulkan::graph_operator>& operators) {
    if (batches_in_use.load(std::memory_order_relaxed) == 0 || noted_mutex::any_held_here()) return;
    const std::lock_guard lock(mutex_);
    collect_locked(operators, false);
  }

  std::vector<vulkan::batch_result> take_results() {
    if (noted_mutex::any_held_here()) return {};
    const std::lock_guard lock(mutex_);
    collect_locked({}, false);
    results_were_not_kept() = owner.options.kept_batches == 0 && batch_serial != 0;
    std::vector<vulkan::batch_result> taken(std::make_move_iterator(kept_.begin()),
                                            std::make_move_iterator(kept_.end()));
    kept_.clear();
    return taken;
  }

  void name_queue(VkQueue handle, text name) {
    const std::lock_guard lock(mutex_);
    const std::string& kept_name = names_[handle].assign(name.data, name.size);
    if (const auto found = queues_.find(handle); found != queues_.end()) found->second.rename(kept_name);
  }

  void close() {
    if (must_keep_out()) return;
    std::unique_lock lock(mutex_);
    // What the device may still be using is left to it: destroying that could crash the program.
    const bool finished = drain(lock, has_pending);
    stop();
    if (!closed_.exchange(true, std::memory_order_relaxed) && finished && owner.usable) {
      for (auto& entry : queues_) entry.second.destroy();
      buffers.destroy_idle();
      recordings.destroy_pools();
    }
  }

 private:
  struct module_engines {
    std::mutex mutex;
    std::list<engine*> all;
  };

  // It is never destroyed, since a static tracer can outlive it.
  TICKLINE_DETAIL_LOCAL static module_engines& living() {
    alignas(module_engines) static char storage[sizeof(module_engines)];
    static auto* const engines = new (storage) module_engines;
    return *engines;
  }

  // A forked child has a copy of the tracer, but not the driver's threads: it must leave Vulkan alone.
  [[nodiscard]] bool must_keep_out() const { return process_id() != process_ || noted_mutex::any_held_here(); }

  // The tracers go on working, since later exit handlers may submit, and then close them.
  TICKLINE_DETAIL_LOCAL static void drain_all() {
    const std::lock_guard all_lock(living().mutex);
    for (engine* self : living().all) {
      if (self->must_keep_out()) continue;
      std::unique_lock lock(self->mutex_);
      const std::uint64_t last_serial = self->batch_serial;  // Other threads may go on submitting.
      self->drain(lock, [&](const queue* one) { return one->awaits_spans(last_serial); });
      self->pending_at_exit_ = self->any_queue(has_pending);
    }
  }

  static void collect_for_dump(void* context) {
    engine& self = *static_cast<engine*>(context);
    if (self.must_keep_out()) return;
    const std::lock_guard lock(self.mutex_);
    // The exit's dump comes after the driver's static objects are gone.
    self.pending_at_exit_ ? self.report_losses() : self.collect_in_passing();
  }

  static bool has_pending(const queue* one) { return one->has_pending(); }

  // Collects until no queue `is_awaited`. False if the time ran out.
  template <class Test>
  bool drain(std::unique_lock<noted_mutex>& lock, Test is_awaited) {
    const std::uint64_t deadline_ns = monotonic_ns() + std::uint64_t{owner.options.close_timeout_ms} * 1'000'000;
    for (collect_locked({}, false); any_queue(is_awaited) && monotonic_ns() < deadline_ns; collect_locked({}, false)) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
    }
    const bool finished = !any_queue(is_awaited);
    if (!finished) {
      owner.problems.tell(problem::unfinished, "work on ", owner.name, " was still unfinished after ",
                          owner.options.close_timeout_ms, " ms (options::close_timeout_ms) and is dropped");
      for (queue* one : queues) one->lose_pending_spans();
      report_losses();
    }
    if (layer_ != nullptr) layer_->finish();
    if (layer_ == nullptr && !submitted_queries && recordings.lent_queries()) {
      owner.problems.tell(problem::never_submitted,
                          "scopes were recorded, but none was run through tracer.submit(), or ",
                          "tracer.execute() for a secondary buffer");
    }
    owner.problems.memory_allows([&] { write_configured_report(); });
    return finished;
  }

  template <class Submit, class Info>
  VkResult submit_batches(Submit driver_submit, VkQueue handle, std::uint32_t count, const Info* infos, VkFence fence,
                          vulkan::level level) {
    TICKLINE_SCOPE_IN(vulkan_category, "vkQueueSubmit");
    const std::uint64_t called_ns = monotonic_ns();
    std::unique_lock lock(mutex_);
    mark_cuts(handle, count, infos);
    if (buffers.half_full()) collect_in_passing();
    forget_strangers(handle, count, infos);
    queue* target = nullptr;
    if (!owner.problems.memory_allows([&] { target = queue_for(handle, count, infos); }))
      lose_all(count, infos, audience_at(level));
    lock.unlock();
    if (target == nullptr) return driver_submit(handle, count, infos, fence);

    const std::lock_guard turn(target->turn);
    lock.lock();
    const std::vector<Info>* traced = target->prepare(count, infos, audience_at(level), called_ns);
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
    if (result == VK_ERROR_DEVICE_LOST) lose_device();
    return result;
  }

  [[nodiscard]] audience audience_at(vulkan::level level) const {
    if (level == vulkan::level::off) return {};
    audience wanted{recording(gpu_category), recording(graph_category),
                    owner.options.kept_batches != 0 || !report_path_.empty()};
    wanted.scopes = wanted.any() && level == vulkan::level::dispatch;
    return wanted;
  }

  // A waiting scope misses the buffers that were not begun, and those that ended after its last part did. One that has
  // carried on misses those that were begun after the buffer that it is in.
  template <class Info>
  void mark_cuts(VkQueue handle, std::uint32_t count, const Info* infos) {
    recordings.carried.mark_cuts([&](const carried_scope& scope) {
      const auto is_later = [&](const command_recording* one) {
        if (scope.waiting_since == 0)
          return one != nullptr && one->family_index == scope.family && one->begun_as > scope.part_begun_as;
        return one == nullptr ||
               (one->family_index == scope.family && (!one->sealed() || one->seen_suspensions >= scope.waiting_since));
      };
      return owner.family_of(handle).value_or(scope.family) == scope.family && any_buffer(count, infos, is_later) &&
             !any_buffer(count, infos, [&](const command_recording* one) { return one == scope.recording; });
    });
  }

  // A buffer of another family is a new one, with the handle of one that was freed without forget().
  template <class Info>
  void forget_strangers(VkQueue handle, std::uint32_t count, const Info* infos) {
    const std::optional<std::uint32_t> family = owner.family_of(handle);
    for_each_recording(count, infos, [&](const command_recording& one) {
      if (family && one.family_index != *family) recordings.forget(one.commands());
    });
  }

  // A queue's family is that of the first traced command buffer that it is given. Semaphores may come before that.
  template <class Info>
  queue* queue_for(VkQueue handle, std::uint32_t count, const Info* infos) {
    if (const auto found = queues_.find(handle); found != queues_.end()) return &found->second;
    std::optional<std::uint32_t> family;
    for (const Info* info = infos; info != infos + count; ++info) {
      for (const bool waits : {true, false})
        submit_form<Info>::for_each_semaphore(*info, waits, [&](auto...) { family = owner.family_of(handle); });
    }
    for_each_recording(count, infos, [&](const command_recording& one) { family = one.family_index; });
    if (!family) return nullptr;
    const auto named = names_.find(handle);
    std::string name = named != names_.end() ? named->second : owner.name + " queue " + std::to_string(queues_.size());
    return &queues_.try_emplace(handle, *this, *family, std::move(name)).first->second;
  }

  // Leaves the graphs that are waiting for their operators.
  void collect_in_passing() { collect_locked({}, owner.options.graph_operators); }

  void collect_locked(const std::vector<vulkan::graph_operator>& operators, bool hold_graphs) {
    const auto read = [&](queue_timeline& timeline, const batch& finished) {
      std::uint64_t given = 0;
      owner.problems.memory_allows([&] {
        if (!batch_reader(owner, timeline.family, timeline.clock, finished, result_).read())
          return timeline.forget_last_batch();
        result_.queue = timeline.name;
        result_.submission = timeline.submissions++;
        argument_list arguments;
        if (layer_ != nullptr) layer_->revise(finished, result_, arguments);
        const std::uint64_t left_out = timeline.draw(finished, result_, arguments, operators);
        if (finished.wanted.program) keep(result_.for_program());
        given = 1 + result_.runs.size() + result_.never_ran - left_out;
      });
      owner.problems.lose(finished.span_count() - given);
    };
    for (auto& entry : queues_)
      if (entry.second.collect(hold_graphs, read) == VK_ERROR_DEVICE_LOST) lose_device();
    report_losses();
  }

  void keep(vulkan::batch_result&& result) {
    if (!report_path_.empty()) report_.add_within_limits(result);
    report_written_ = false;
    kept_.push_back(std::move(result));
    if (kept_.size() <= owner.options.kept_batches) return;
    const std::uint64_t omitted = kept_.front().omitted_batches + 1;
    kept_.pop_front();
    if (!kept_.empty()) kept_.front().omitted_batches += omitted;
  }

  void write_configured_report() {
    if (layer_ != nullptr && layer_->program_reports()) return;
    if (report_path_.empty() || std::exchange(report_written_, true)) return;
    if (report_.empty())
      return warn("no report is written to ", shortened(report_path_), ": no traced command buffer has run");
    const result written = report_.write(report_path_, "the last ones, past its limit of rows or runs");
    if (!written) write_message(written.message());
  }

  void lose_device() {
    owner.problems.tell(problem::device_lost, owner.name,
                        " was lost; its unfinished work is dropped, and CPU tracing goes on");
    stop();
  }

  void stop() {
    active_.store(false, std::memory_order_relaxed);
    for (auto& entry : queues_) entry.second.drop_pending();
  }

  template <class Test>
  [[nodiscard]] bool any_queue(Test test) const {
    return std::any_of(queues.begin(), queues.end(), test);
  }

  void report_losses() {
    const std::uint64_t lost = owner.problems.lost();
    if (lost == reported_lost_) return;
    if (!losses_) losses_.emplace(message_text().append(owner.name, " losses"));
    losses_->count_lost(lost - std::exchange(reported_lost_, lost));
  }

  module_engines& living_ = living();
  layer_policy* const layer_;
  std::atomic<bool> active_{owner.usable};
  const std::string report_path_ = report_path();
  finished_batch result_;
  report report_;
  bool report_written_ = false;
  noted_mutex mutex_;
  std::map<VkQueue, queue> queues_;
  std::map<VkQueue, std::string> names_;
  std::list<vulkan::batch_result> kept_;
  std::optional<track_writer> losses_;
  std::uint64_t reported_lost_ = 0;
  bool pending_at_exit_ = false;
  std::atomic<bool> closed_{false};
  const decltype(process_id()) process_ = process_id();
  flush_hook flush_hook_{collect_for_dump, this};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
