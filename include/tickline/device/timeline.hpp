// What stands behind a public device track. Spans come in any order, and later facts about the clock improve the places
// of earlier ones, so they wait here until a trace is read or many have gathered. A process with a ring file
// may be killed at any moment, so there each span that waits also has a preview in that file.
#pragma once

#include <tickline/clock/default.hpp>
#include <tickline/device/call.hpp>
#include <tickline/device/placer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Any thread may call it.
class device_timeline : immovable {
 public:
  TICKLINE_DETAIL_COLD device_timeline(text name, double ticks_per_second, text category) noexcept
      : site_id_(site_for(category)),
        flow_site_id_(site_for("flow")),
        ns_per_tick_(ticks_per_second >= 1 && ticks_per_second <= 1e13 ? 1e9 / ticks_per_second : 0),
        placer_(name, site_id_, ns_per_tick_) {
    const caller_protection protection;
    if (process_ == nullptr) return;
    if (site_id_ != 0) is_selected_ = &process_->site_index->entries[site_id_].selected;
    if (ns_per_tick_ > 0) {
      longest_ticks_ = static_cast<uint64_t>(86'400 * ticks_per_second);
      process_id_ = process_->image->process_id;
    }
    void* self = this;
    const bool is_signal_safe = true;
    hook_.create(flush_of, self, is_signal_safe);
  }

  /// A static one is destroyed at the exit, while other threads and later destructors may still call it.
  TICKLINE_DETAIL_COLD ~device_timeline() {
    hook_.destroy();
    flush(true);
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_recording() const noexcept {
    return is_selected_ != nullptr && load_relaxed(*is_selected_) && load_relaxed(process_->enabled);
  }

  [[nodiscard]] device_call call() const noexcept {
    if (!is_recording()) return {};
    const uint64_t flow = new_flow_id(load_own(current_lane().track));
    mark_packed(meta_of(flow_site_id_, record_kind::flow_out), &monotonic_ns, number_of(flow), {});
    return {monotonic_ns(), flow, thread_invocation()};
  }

  /// Also while tracing is off, since spans may follow when it is on again.
  TICKLINE_DETAIL_NOINLINE void align(uint64_t ticks, uint64_t earliest_ns, uint64_t latest_ns) noexcept {
    if (process_ == nullptr) return;
    if (!is_usable()) return refuse_all();
    const spin_lock lock(lock_);
    if (!is_usable()) return refuse_all();
    if (earliest_ns > latest_ns) return refuse(problem::backwards);
    const reading given{ticks, earliest_ns, latest_ns};
    if (last_reading_.contradicts(given)) {
      // One such reading is taken for a mistake, and a second for a counter that has started again.
      if ((doubts_reading_ = !doubts_reading_)) return refuse(problem::backwards);
      start_again();
    }
    doubts_reading_ = false;
    last_reading_ = given;
    if (!has_origin_) set_origin(ticks);
    fit_.add_reading(device_ns(ticks), host_ns(earliest_ns), host_ns(latest_ns));
    if (fit_.knot_count() >= knot_limit) write_waiting();
  }

  /// While is_recording().
  TICKLINE_DETAIL_INLINE void add(const device_call* call, text name, uint64_t begin_ticks, uint64_t end_ticks,
                                  slot_range arguments) noexcept {
    if (TICKLINE_DETAIL_UNLIKELY(!is_usable())) return refuse_all();
    if (TICKLINE_DETAIL_UNLIKELY(end_ticks - begin_ticks > longest_ticks_)) return refuse(problem::backwards);
    const spin_lock lock(lock_);
    const uint64_t seen_ticks = default_clock::now();
    if (TICKLINE_DETAIL_UNLIKELY(slot_count_ >= slot_room_ || seen_ticks - look_.ticks > look_interval_ticks ||
                                 has_gone_back(call, begin_ticks, larger(finished_.end_ns, seen_end_ns_))))
      return add_slowly(call, name, begin_ticks, end_ticks, arguments);
    keep(call, name, begin_ticks, end_ticks, arguments, seen_ticks);
  }

  TICKLINE_DETAIL_NOINLINE void flush(bool is_last = false) noexcept {
    if (process_ == nullptr || !is_usable()) return;
    // At the exit, the lock's holder may have been killed, or be the code that a handler has interrupted.
    if (spin_lock::is_own(lock_) || !spin_lock::wait(lock_, 20'000))
      return warn("the device track \"", placer_.name(), "\" is stuck, so its latest spans are left out");
    write_waiting();
    if (is_last) store_relaxed(process_id_, destroyed);
    store_release(lock_, 0);
  }

 private:
  static constexpr uint32_t slot_limit = 65536;  // A span takes one at least.
  static constexpr size_t knot_limit = 65536;
  static constexpr uint64_t longest_preview_ns = 100'000'000;
  static constexpr uint32_t destroyed = UINT32_MAX;  // As a process id.
  // The OS's clock costs as much as all the rest of a span, so it is read only this often by the default clock.
  static constexpr uint64_t look_interval_ticks = 1U << 20U;

  /// Unlike word_lock it makes no system call, so a signal handler may find that its own thread holds it.
  class spin_lock : immovable {
   public:
    TICKLINE_DETAIL_INLINE explicit spin_lock(uint32_t& word) noexcept : word_(word) {
      if (TICKLINE_DETAIL_UNLIKELY(!replace(word, 0, holder()))) wait(word, UINT64_MAX);
    }
    TICKLINE_DETAIL_INLINE ~spin_lock() { store_release(word_, 0); }

    /// It may say no for a thread that has no track.
    static bool is_own(const uint32_t& word) noexcept { return holder() != 1 && load_relaxed(word) == holder(); }

    /// Takes the lock, unless it is still held after so many naps.
    TICKLINE_DETAIL_COLD static bool wait(uint32_t& word, uint64_t most_naps) noexcept {
      const caller_protection protection;
      constexpr uint64_t spins = 1000;
      for (uint64_t tries = 0; load_relaxed(word) != 0 || !replace(word, 0, holder()); ++tries) {
        if (tries < spins) continue;
        if (tries - spins == most_naps) return false;
        sleep_us(50);
      }
      return true;
    }

   private:
    TICKLINE_DETAIL_INLINE static uint32_t holder() noexcept { return load_own(current_lane().track) + 1; }

    uint32_t& word_;
  };

  struct waiting_room {
    waiting_span spans[slot_limit];
    slot arguments[slot_limit + chunk_slots];
  };

  struct reading {
    uint64_t ticks = 0;
    uint64_t earliest_ns = 0;
    uint64_t latest_ns = UINT64_MAX;

    [[nodiscard]] bool contradicts(const reading& other) const noexcept {
      const auto later = static_cast<int64_t>(other.ticks - ticks);
      return later < 0 ? other.earliest_ns > latest_ns : later > 0 && other.latest_ns < earliest_ns;
    }
  };

  /// A span's end, and when it was added.
  struct finished_span {
    double end_ns = -clock_fit::unbounded;
    double seen_ns = -clock_fit::unbounded;
  };

  enum class problem { backwards, overlap, rate, forked, memory, destroyed };

  [[nodiscard]] uint32_t site_for(text category) const noexcept {
    const caller_protection protection;
    return process_ != nullptr ? category_site(*process_, category) : 0;
  }

  static void flush_of(void* timeline) noexcept { static_cast<device_timeline*>(timeline)->flush(); }

  TICKLINE_DETAIL_INLINE static bool comes_before(const waiting_span& left, const waiting_span& right) noexcept {
    if (left.begin_ns < right.begin_ns || left.begin_ns > right.begin_ns) return left.begin_ns < right.begin_ns;
    return left.end_ns < right.end_ns || left.end_ns > right.end_ns ? left.end_ns > right.end_ns
                                                                    : left.arguments.data < right.arguments.data;
  }

  /// A forked child has its parent's spans, and may have its lock.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_usable() const noexcept {
    return process_->image->process_id == load_relaxed(process_id_);
  }

  /// Work can't begin before the end of a span that had been added when it was called for. Readings know better.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool has_gone_back(const device_call* call, uint64_t begin_ticks,
                                                          double end_ns) const noexcept {
    return call != nullptr && call->host_ns != 0 && device_ns(begin_ticks) < end_ns &&
           host_ns(call->host_ns) > finished_.seen_ns && last_reading_.latest_ns == UINT64_MAX;
  }

  void start_again() noexcept {
    write_waiting();
    fit_.forget();
    placer_.forget();
    has_origin_ = false;
    finished_ = {};
  }

  void set_origin(uint64_t ticks) noexcept {
    origin_ticks_ = ticks;
    has_origin_ = true;
  }

  /// Ticks are subtracted before they are scaled, because they can be too large for a double.
  [[nodiscard]] TICKLINE_DETAIL_INLINE double device_ns(uint64_t ticks) const noexcept {
    return static_cast<double>(static_cast<int64_t>(ticks - origin_ticks_)) * ns_per_tick_;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE double host_ns(uint64_t ns) const noexcept { return placer_.host_ns(ns); }

  TICKLINE_DETAIL_INLINE void keep(const device_call* call, text name, uint64_t begin_ticks, uint64_t end_ticks,
                                   slot_range arguments, uint64_t seen_ticks) noexcept {
    const double begin_ns = device_ns(begin_ticks);
    const double end_ns = device_ns(end_ticks);
    if (TICKLINE_DETAIL_UNLIKELY(begin_ns <= last_end_ns_) && !is_unsorted_) {
      const waiting_span& previous = next_span_[-1];
      is_unsorted_ = begin_ns < previous.begin_ns || (begin_ns <= previous.begin_ns && end_ns > previous.end_ns);
    }
    last_end_ns_ = larger(last_end_ns_, end_ns);
    if (end_ns >= seen_end_ns_) {
      seen_end_ns_ = end_ns;
      seen_ticks_ = seen_ticks;
    }
    span_arguments list;
    list.add_name(name, device_name_limit);
    if (call != nullptr && call->detail_invocation != 0) list.add_invocation(call->detail_invocation);
    list.try_add_packed(arguments);  // One event's arguments always fit.
    const slot_range packed = list.packed();
    slot* const kept = room_->arguments + slot_count_;
    copy_few_slots(kept, packed);
    slot_count_ += packed.count;
    *next_span_++ = {begin_ns, end_ns, call != nullptr ? call->detail_flow : 0, {kept, packed.count}, nullptr};
    if (call != nullptr && call->host_ns != 0) fit_.add_call(begin_ns, host_ns(call->host_ns));
  }

  TICKLINE_DETAIL_NOINLINE void add_slowly(const device_call* call, text name, uint64_t begin_ticks, uint64_t end_ticks,
                                           slot_range arguments) noexcept {
    if (!is_usable()) return refuse_all();
    if (!room_) {
      const caller_protection protection;
      room_.create();
      if (!room_) return refuse(problem::memory);
      next_span_ = room_->spans;
      placer_.prepare();  // A process that has no track writes no trace at its exit.
    }
    look();
    if (has_gone_back(call, begin_ticks, finished_.end_ns)) start_again();
    const bool may_be_killed = load_relaxed(process_->ring_file.header) != nullptr;
    if (slot_count_ >= slot_limit || (may_be_killed && are_previews_due(call))) write_waiting();
    if (!has_origin_) set_origin(begin_ticks);
    if (slot_count_ == 0) first_added_ns_ = look_.ns;
    slot_room_ = may_be_killed ? 0 : slot_limit;
    keep(call, name, begin_ticks, end_ticks, arguments, look_.ticks);
    if (may_be_killed && !placer_.preview(next_span_[-1], rough_offset(call, next_span_[-1]))) write_waiting();
  }

  /// Previews are placed well before there is no room for more, so that this can wait for the end of a call's spans.
  [[nodiscard]] bool are_previews_due(const device_call* call) const noexcept {
    if (slot_count_ == 0 || (call != nullptr && call->detail_flow != 0 && call->detail_flow == next_span_[-1].flow))
      return false;
    return next_span_ - room_->spans >= int32_t{depth_limit / 2} || slot_count_ >= stacked_slot_limit / 2 ||
           look_.ns - first_added_ns_ > longest_preview_ns;
  }

  [[nodiscard]] clock_bounds rough_offset(const device_call* call, const waiting_span& span) const noexcept {
    if (last_reading_.latest_ns != UINT64_MAX) {
      const double read_ns = device_ns(last_reading_.ticks);
      return {host_ns(last_reading_.earliest_ns) - read_ns, host_ns(last_reading_.latest_ns) - read_ns};
    }
    const bool has_call = call != nullptr && call->host_ns != 0;
    return {has_call ? host_ns(call->host_ns) + 1 - span.begin_ns : -clock_fit::unbounded,
            host_ns(look_.ns) - span.end_ns};
  }

  /// Reads the OS's clock, which also tells when the latest span since the last look was added.
  void look() noexcept {
    const uint64_t ticks = default_clock::now();
    const clock_anchor now{ticks, monotonic_ns()};
    if (seen_end_ns_ > -clock_fit::unbounded) {
      const uint64_t since = seen_ticks_ - look_.ticks;
      const uint64_t between = now.ticks - look_.ticks;
      const double share = since < between ? static_cast<double>(since) / static_cast<double>(between) : 1;
      const double seen_ns = host_ns(look_.ns) + share * static_cast<double>(now.ns - look_.ns);
      fit_.add_end(seen_end_ns_, seen_ns);
      if (seen_end_ns_ > finished_.end_ns) finished_ = {seen_end_ns_, seen_ns};
    }
    seen_end_ns_ = -clock_fit::unbounded;
    look_ = now;
  }

  TICKLINE_DETAIL_COLD void refuse(problem cause, uint64_t events = 1) noexcept {
    count_dropped(*process_, drop_cause::device, events);
    if (!replace(warned_[static_cast<size_t>(cause)], false, true)) return;
    const char* const causes[] = {"has times that run backwards, or a span of more than a day",
                                  "has more than 64 spans that overlap",
                                  "needs ticks_per_second from 1 to 1e13",
                                  "was made before this process was forked",
                                  "has no memory",
                                  "has been destroyed"};
    warn("the device track \"", placer_.name(), "\" ", causes[static_cast<size_t>(cause)],
         "; such events are counted as lost");
  }

  TICKLINE_DETAIL_COLD void refuse_all() noexcept {
    const uint32_t owner = load_relaxed(process_id_);
    refuse(owner == 0 ? problem::rate : (owner == destroyed ? problem::destroyed : problem::forked));
  }

  TICKLINE_DETAIL_NOINLINE void write_waiting() noexcept {
    const caller_protection protection;
    if (slot_count_ != 0) {
      look();
      waiting_span* const spans = room_->spans;
      const auto count = static_cast<size_t>(next_span_ - spans);
      if (is_unsorted_) sort(spans, count, [](auto& left, auto& right) { return comes_before(left, right); });
      const bool is_settled = fit_.settle(spans->begin_ns, last_end_ns_);
      const double stated_ns = placer_.worst_error_ns();
      const uint64_t lost = is_settled ? placer_.place(fit_, spans, next_span_) : count;
      if (lost != 0) refuse(is_settled ? problem::overlap : problem::memory, lost);
      fit_.keep_latest(last_end_ns_);
      if (placer_.worst_error_ns() > stated_ns) state_error();
      next_span_ = spans;
    } else if (fit_.knot_count() >= knot_limit) {
      fit_.settle(device_ns(last_reading_.ticks), device_ns(last_reading_.ticks));
      fit_.keep_latest(device_ns(last_reading_.ticks));
    }
    slot_count_ = slot_room_ = 0;
    is_unsorted_ = false;
    last_end_ns_ = -clock_fit::unbounded;
  }

  TICKLINE_DETAIL_COLD void state_error() const noexcept {
    message_text method;
    if (placer_.worst_error_ns() < span_placer::error_limit_ns) {
      method.append("aligned to within ", static_cast<int64_t>(placer_.worst_error_ns()), " ns");
    } else {
      method.append("estimated: with no reading and no call, some spans are placed only by when they were added");
    }
    set_trace_note(message_text().append(placer_.name(), " clock"), method);
  }

  process_state* process_ = adapter_process();
  uint32_t site_id_;
  uint32_t flow_site_id_;
  double ns_per_tick_;  // 0 if the rate is refused.
  const bool* is_selected_ = nullptr;
  uint32_t process_id_ = 0;  // It stays 0 if the rate is refused.
  uint64_t longest_ticks_ = 0;
  bool warned_[6] = {};

  uint32_t lock_ = 0;  // Guards what follows.
  bool has_origin_ = false;
  bool is_unsorted_ = false;
  bool doubts_reading_ = false;
  uint32_t slot_count_ = 0;
  uint32_t slot_room_ = 0;  // 0 sends the next span to add_slowly().
  waiting_span* next_span_ = nullptr;
  uint64_t origin_ticks_ = 0;
  double last_end_ns_ = -clock_fit::unbounded;  // Of the spans that wait,
  double seen_end_ns_ = -clock_fit::unbounded;  // and of those since the last look.
  uint64_t seen_ticks_ = 0;
  uint64_t first_added_ns_ = 0;  // When the first of those that wait was added.
  finished_span finished_;       // The one that ends last, as of the last look.
  clock_anchor look_;
  reading last_reading_;
  clock_fit fit_;
  span_placer placer_;
  paged<waiting_room> room_{nullptr};
  paged<flush_hook> hook_{nullptr};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
