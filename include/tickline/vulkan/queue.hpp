// A queue's batches, from the submit call that makes them until their fence shows them finished.
#pragma once

#include <tickline/vulkan/queue_timeline.hpp>
#include <tickline/vulkan/recordings.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct vulkan_category {
  static constexpr const char* name = "vulkan";
};

class queue;

// What all the queues of a device draw on.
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

// Batches move between three lists, so a warm queue allocates nothing.
class queue {
 public:
  queue(device_resources& resources, std::uint32_t family_index, std::string name)
      : resources_(resources), timeline_(device_, device_.family(family_index), std::move(name)) {
    resources.queues.push_back(this);
  }

  // Held from `prepare` to `finish_submit`: several threads may submit to an internally synchronized queue.
  noted_mutex turn;

  // Returns a copy of `infos` with the tracer's buffers in it, which `finish_submit` must follow. Null if there is
  // nothing to add, or it cannot be done: the caller's own then goes to the driver.
  template <class Info>
  const std::vector<Info>* prepare(std::uint32_t count, const Info* infos, const audience& wanted,
                                   std::uint64_t called_ns) {
    auto& copy = std::get<submit_copy<Info>>(copies_);
    bool prepared = false;
    device_.problems.memory_allows([&] {
      prepared = copy_with_batches(count, infos, wanted, copy) &&
                 std::all_of(preparing_.begin(), preparing_.end(), [this](batch& one) { return make_ready(one); });
    });
    for (const Info* info = infos; info != infos + count; ++info)
      if (!prepared || !submit_form<Info>::allows_more_buffers(*info)) resources_.lose_all(1, info, wanted);
    while (!prepared && !preparing_.empty()) recycle(preparing_);
    ran_unseen_work_ |= !prepared;
    if (preparing_.empty()) return nullptr;
    constexpr std::uint64_t max_calibration_age_ns = 100'000'000;
    const calibration before = resources_.calibrator.latest(monotonic_ns(), max_calibration_age_ns);
    const std::uint64_t submit_ns = monotonic_ns();
    for (batch& one : preparing_) one.window = {submit_ns, 0, before, {}, called_ns};
    preparing_.back().ends_call = true;
    return &copy.infos;
  }

  [[nodiscard]] VkFence prepared_fence() const { return preparing_.back().fence; }

  // A submit that the driver refused has run nothing, so nothing is lost.
  void finish_submit(VkResult result) {
    if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST) pending_.splice(pending_.end(), preparing_);
    while (!preparing_.empty()) recycle(preparing_);
    show_pending();
  }

  // Gives `read` each finished batch in turn. Returns the fence's error if there is one.
  template <class Read>
  VkResult collect(bool hold_graphs, Read read) {
    VkResult status = VK_SUCCESS;
    while (!pending_.empty()) {
      const auto last = std::find_if(pending_.begin(), pending_.end(), [](const batch& one) { return one.ends_call; });
      const auto end = std::next(last);
      if (hold_graphs && timeline_.family.valid_bits != 0 &&
          std::any_of(pending_.begin(), end, [](const batch& one) { return one.graph_count() != 0; })) {
        break;
      }
      status = device_.vk.GetFenceStatus(device_.handle, last->fence);
      if (status != VK_SUCCESS) break;
      hide_pending();
      constexpr std::uint64_t max_calibration_age_ns = 5'000'000;
      const std::uint64_t now_ns = monotonic_ns();
      const calibration after = resources_.calibrator.latest(now_ns, max_calibration_age_ns);
      while (pending_.begin() != end) {
        batch& one = pending_.front();
        one.window.seen_finished_ns = now_ns;
        one.window.after = after;
        for (semaphore_point& wait : one.waits) resources_.signalled.find_signaller(wait);
        if (one.host_reads) one.fetch_all(device_);
        if (one.follows_unseen_work || !one.wanted.any()) timeline_.forget_last_batch();
        if (one.wanted.any()) read(timeline_, one);
        recycle(pending_);
      }
    }
    show_pending();
    return status == VK_NOT_READY ? VK_SUCCESS : status;
  }

  [[nodiscard]] bool has_pending() const { return !pending_.empty(); }
  void rename(std::string name) { timeline_.name = std::move(name); }

  [[nodiscard]] bool awaits_spans(std::uint64_t last_serial) const {
    return std::any_of(pending_.begin(), pending_.end(),
                       [&](const batch& one) { return one.serial <= last_serial && one.wanted.any(); });
  }

  // The batches stay, since the device still uses their objects.
  void lose_pending_spans() {
    hide_pending();
    for (batch& one : pending_) {
      device_.problems.lose(one.span_count());
      one.wanted = {};
    }
  }

  void drop_pending() {
    lose_pending_spans();
    while (!pending_.empty()) recycle(pending_);
  }

  void destroy() {
    for (const batch& one : idle_) {
      device_.vk.DestroyFence(device_.handle, one.fence, nullptr);
      device_.vk.DestroyQueryPool(device_.handle, one.bounds, nullptr);
    }
    device_.vk.DestroyCommandPool(device_.handle, command_pool_, nullptr);
  }

 private:
  // The oldest batches in flight are open spans, which only a dump, a crash or a kill keeps.
  void show_pending() {
    constexpr std::size_t max_shown = 8;
    if (shown_ >= smaller(pending_.size(), max_shown) || !recording(vulkan_category::name)) return;
    if (!pending_track_) pending_track_.emplace(message_text().append(timeline_.name, " pending"));
    auto one = std::next(pending_.begin(), static_cast<std::ptrdiff_t>(shown_));
    for (; one != pending_.end() && shown_ < max_shown; ++one, ++shown_) {
      if (!one->wanted.any()) continue;
      argument_list arguments;
      if (!one->waits.empty()) arguments.add("waited_for", describe_waits(one->waits));
      pending_track_->begin(vulkan_category::name, message_text().append("pending: ", one->name()),
                            one->window.submit_ns, arguments);
    }
  }

  void hide_pending() {
    if (std::exchange(shown_, 0) != 0) pending_track_->discard_open();
  }

  // A wait holds back all that is submitted later, so one without a traced buffer counts for the next batch.
  template <class Info>
  void note_semaphores(const Info& info) {
    constexpr std::size_t max_waits = 16;
    submit_form<Info>::for_each_semaphore(info, true, [&](VkSemaphore handle, std::uint64_t value) {
      if (waits_.size() == max_waits) waits_.erase(waits_.begin());
      resources_.signalled.find_signaller(waits_.emplace_back(semaphore_point{typed(handle).stored, value}));
    });
    submit_form<Info>::for_each_semaphore(info, false, [&](VkSemaphore handle, std::uint64_t value) {
      resources_.signalled.note({typed(handle).stored, value, &timeline_.name});
    });
  }

  template <class Info>
  bool copy_with_batches(std::uint32_t count, const Info* infos, const audience& wanted, submit_copy<Info>& copy) {
    using form = submit_form<Info>;
    std::size_t entry_count = 0;
    for (const Info* info = infos; info != infos + count; ++info) entry_count += info->*form::count;
    copy.infos.clear();
    copy.entries.clear();
    copy.entries.reserve(3 * entry_count);  // the most there can be: the infos point into it

    bool complete = true;
    for (const Info* given = infos; given != infos + count; ++given) {
      Info info = *given;
      note_semaphores(info);
      const bool traced = is_traced(info, wanted);
      if (traced && form::allows_more_buffers(info)) {
        complete &= add_batches(info, wanted, copy.entries);
      } else if (info.*form::count != 0) {
        if (traced)
          device_.problems.tell(problem::unsupported_submit, "protected and device-group submissions are not timed");
        if (is_traced(info, {})) complete &= add_resets(info, copy);
        ran_unseen_work_ = true;
        waits_.clear();
      }
      copy.infos.push_back(info);
    }
    return complete;
  }

  // For an info that takes no further buffer, but writes queries: they are reset in an info of their own.
  template <class Info>
  bool add_resets(const Info& info, submit_copy<Info>& copy) {
    using form = submit_form<Info>;
    batch& started = start_batch({});
    resources_.for_each_recording(1, &info, [&](command_recording& one) {
      resources_.recordings.finish(one, false);
      add_part(one);
    });
    const bool complete = complete_batch();
    if (!started.is_wrapped) return complete;
    Info& resets = copy.infos.emplace_back(structure<Info>(info.sType));
    resets.*form::entries = &copy.entries.emplace_back(form::entry_for(started.before, *(info.*form::entries)));
    resets.*form::count = 1;
    return complete;
  }

  template <class Info>
  bool is_traced(const Info& info, const audience& wanted) {
    bool traced = false;
    resources_.for_each_recording(1, &info, [&](const command_recording& one) {
      traced |= wanted.any() || one.has_queries();
      resources_.submitted_queries |= one.has_queries();
    });
    return traced;
  }

  // All of an info's buffers are one batch, as nothing may come between the halves of a suspended render pass. Only
  // a buffer that would write the same queries again starts another, or one that follows a buffer whose scopes end with
  // the batch.
  template <class Info, class Entry>
  bool add_batches(Info& info, const audience& wanted, std::vector<Entry>& entries) {
    using form = submit_form<Info>;
    const std::size_t first_entry = entries.size();
    const Entry* own = info.*form::entries;
    const Entry* const end = own + info.*form::count;
    bool complete = true;
    while (own != end) {
      batch& started = start_batch(wanted);
      const Entry* const first = own;
      for (; own != end; ++own) {
        command_recording* recording = resources_.recordings.find(form::buffer_of(*own));
        started.ends_with_unknown |= recording == nullptr;
        if (recording == nullptr) continue;
        resources_.recordings.finish(*recording, false);
        if (!started.parts.empty() && (is_in_batch(*recording) || started.parts.back().recording->ends_batch)) break;
        add_part(*recording);
      }
      complete &= complete_batch();
      if (started.is_wrapped) entries.push_back(form::entry_for(started.before, *first));
      entries.insert(entries.end(), first, own);
      if (started.is_wrapped) entries.push_back(form::entry_for(started.after, *first));
    }
    info.*form::entries = entries.data() + first_entry;
    info.*form::count = static_cast<std::uint32_t>(entries.size() - first_entry);
    return complete;
  }

  batch& start_batch(const audience& wanted) {
    if (idle_.empty()) idle_.emplace_back();
    preparing_.splice(preparing_.end(), idle_, idle_.begin());
    resources_.batches_in_use.fetch_add(1, std::memory_order_relaxed);
    batch& started = preparing_.back();
    started.wanted = wanted;
    started.serial = ++resources_.batch_serial;
    started.ends_call = started.ends_with_unknown = started.repeats_host_read_run = false;
    started.follows_unseen_work = std::exchange(ran_unseen_work_, false);
    started.waits = waits_;
    waits_.clear();
    started.invocation = thread_invocation();
    return started;
  }

  bool complete_batch() {
    preparing_.back().choose_way(device_, timeline_.family);
    return preparing_.back().create_objects(device_, command_pool_);
  }

  [[nodiscard]] bool is_in_batch(const command_recording& recording) const {
    const auto taken = [this](const command_recording* one) {
      return one->last_batch == resources_.batch_serial && one->has_queries();
    };
    return taken(&recording) || std::any_of(recording.secondaries.begin(), recording.secondaries.end(), taken);
  }

  void add_part(command_recording& recording) {
    batch& current = preparing_.back();
    current.parts.push_back(
        {&recording, recording.runs++ == 0, recording.recorded_again, std::exchange(current.ends_with_unknown, false)});
    current.repeats_host_read_run |= resources_.recordings.hold(recording) && recording.has_queries() &&
                                     (recording.runs_alone || timeline_.family.host_reads);
    host_reads_secondaries_ |= timeline_.family.host_reads && !recording.secondaries.empty();
    recording.last_batch = resources_.batch_serial;
    for (command_recording* secondary : recording.secondaries) secondary->last_batch = resources_.batch_serial;
  }

  bool make_ready(batch& one) {
    for (queue* any : resources_.queues) {
      if (one.repeats_host_read_run || any->host_reads_secondaries_) any->save_earlier_runs(one);
    }
    if (one.wanted.any() && timeline_.family.valid_bits != 0) {
      if (!one.host_reads) one.results = resources_.buffers.take(one.result_count);
    } else if (one.span_count() > (timeline_.family.only_graphs ? 1 + one.graph_count() : 0)) {
      device_.problems.tell(problem::no_timestamps, timeline_.name, " has no usable timestamps (",
                            timeline_.family.why_untimed,
                            "); its batches are timed from the host and its scopes are dropped");
    }
    one.flow = one.wanted.gpu_spans ? start_arrow() : 0;
    one.graph_flows.resize(static_cast<std::size_t>(one.graph_count()));
    for (std::uint64_t& flow : one.graph_flows) flow = one.wanted.graph_spans ? start_arrow() : 0;
    return device_.worked(device_.vk.ResetFences(device_.handle, 1, &one.fence), "a fence") && one.record(device_);
  }

  // The program may know that a run has finished before the tracer's fence does, and the reset would wipe it.
  void save_earlier_runs(const batch& next) {
    for (std::list<batch>* runs : {&pending_, &preparing_}) {
      for (auto earlier = runs->begin(); earlier != runs->end() && &*earlier != &next; ++earlier) {
        if (!earlier->host_reads || !earlier->shares_queries(next) || earlier->fetch_scopes(device_)) continue;
        device_.problems.tell(problem::nonsense, "\"", next.name(), "\" has scopes and is pending twice on ",
                              timeline_.name, ", where the host resets queries; the earlier run's are dropped");
      }
    }
  }

  static std::uint64_t start_arrow() {
    const std::uint64_t flow = new_flow_id();
    TICKLINE_FLOW_OUT(flow);
    return flow;
  }

  void recycle(std::list<batch>& from) {
    batch& one = from.front();
    for (const batch::part& part : one.parts) resources_.recordings.release(*part.recording);
    one.parts.clear();
    resources_.buffers.give_back(one.results);
    idle_.splice(idle_.begin(), from, from.begin());
    resources_.batches_in_use.fetch_sub(1, std::memory_order_relaxed);
  }

  device_resources& resources_;
  device& device_ = resources_.owner;
  queue_timeline timeline_;
  VkCommandPool command_pool_ = VK_NULL_HANDLE;
  submit_copies copies_;
  std::list<batch> idle_;
  std::list<batch> preparing_;
  std::list<batch> pending_;
  std::vector<semaphore_point> waits_;
  bool ran_unseen_work_ = false;
  bool host_reads_secondaries_ = false;  // No run holds a secondary buffer, so its queries may pass to any other.
  std::optional<track_writer> pending_track_;
  std::size_t shown_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
