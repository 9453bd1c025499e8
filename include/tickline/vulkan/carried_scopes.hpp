// Scopes that outlive a command buffer. Each waits for its thread's next buffer of the same queue family, and has a
// further part there.
#pragma once

#include <list>
#include <tickline/vulkan/recording.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct carried_scope {
  [[nodiscard]] bool is_open_at(const command_recording& in, std::uint32_t index) const {
    return waiting_since == 0 && recording == &in && place.index == index;
  }

  scope_subject subject;
  std::uint64_t origin_serial = 0;  // These two are what its guard knows.
  std::uint32_t origin_index = 0;
  unended_scope place{};                   // in `recording`
  command_recording* recording = nullptr;  // has its newest part
  std::uint32_t family = 0;
  std::uint32_t parts = 0;
  std::uint64_t waiting_since = 0;  // in suspensions; 0 while its newest part is open
  std::uint64_t part_begun_as = 0;  // the serial of `recording`
  bool cut = false;
};

class carried_scopes {
 public:
  explicit carried_scopes(problems& told) : problems_(told) {}

  // Before the recording's open scopes are closed.
  void suspend(command_recording& recording) {
    if (!recording.unended.empty()) {
      const std::lock_guard lock(mutex_);
      const std::uint64_t now = suspensions_.fetch_add(1, std::memory_order_relaxed) + 1;
      for (const unended_scope& one : recording.unended) {
        if (one.index == query_list::no_place || recording.scopes[one.index].kind != scope_kind::plain) continue;
        auto found = std::find_if(scopes_.begin(), scopes_.end(),
                                  [&](auto& old) { return old.is_open_at(recording, one.index); });
        if (found == scopes_.end()) found = add(recording, one);
        if (found != scopes_.end()) found->waiting_since = now;
      }
    }
    recording.seen_suspensions = suspensions_.load(std::memory_order_relaxed);
  }

  // Opens the thread's waiting scopes in `recording`. Takes no lock unless one may have begun to wait.
  void resume(command_recording& recording) {
    const std::uint64_t now = suspensions_.load(std::memory_order_relaxed);
    if (std::exchange(recording.seen_suspensions, now) != now) resume_slowly(recording);
  }

  // Ends the innermost begin_scope() of `recording`, which may be null, or else of those that wait for the thread.
  bool end_unguarded(command_recording* recording) {
    for (std::size_t place = recording != nullptr ? recording->unended.size() : 0; place-- != 0;) {
      const unended_scope open = recording->unended[place];
      if (open.guarded) continue;
      if (open.index == query_list::no_place) {
        recording->unended.erase(recording->unended.begin() + static_cast<std::ptrdiff_t>(place));
      } else if (recording->scopes[open.index].part == 1) {
        recording->close(open.index);
      } else {
        end([&](const carried_scope& one) { return one.is_open_at(*recording, open.index); });
      }
      return true;
    }
    return end([](const carried_scope& one) { return !one.place.guarded && waits_here(one); });
  }

  TICKLINE_DETAIL_NOINLINE void end_by_origin(const scope_origin& origin) {
    end([&](const carried_scope& one) {
      return one.origin_serial == origin.serial && one.origin_index == origin.index;
    });
  }

  // For a recording that will never run.
  void drop_open_in(const command_recording& recording) {
    const std::lock_guard lock(mutex_);
    scopes_.remove_if([&](const carried_scope& one) { return one.waiting_since == 0 && one.recording == &recording; });
  }

  // Tells of each of the thread's scopes for which `misses` says that work goes by without it.
  template <class Misses>
  void mark_cuts(Misses misses) {
    if (suspensions_.load(std::memory_order_relaxed) == 0) return;
    const std::lock_guard lock(mutex_);
    for (carried_scope& one : scopes_) {
      if (one.place.thread != std::this_thread::get_id() || one.cut || !misses(one)) continue;
      one.cut = true;
      TICKLINE_INSTANT("GPU scope cut", "scope", one.subject.name);
      problems_.lose(1);
      problems_.tell(problem::cut, "scope \"", one.subject.name, "\" is cut short: while it was open, its thread ",
                     "submitted a command buffer that it could not carry on in. Call tracer.begin() for each buffer, ",
                     "on that thread, and for one at a time");
    }
  }

 private:
  // Ends the newest part, if it is open, of the innermost scope that `matches`. False if none does.
  template <class Matches>
  bool end(Matches matches) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(scopes_.rbegin(), scopes_.rend(), matches);
    if (found == scopes_.rend()) return false;
    carried_scope& ended = *found;
    idle_.splice(idle_.begin(), scopes_, std::next(found).base());
    if (ended.waiting_since == 0) ended.recording->close(ended.place.index);
    return true;
  }

  static bool waits_here(const carried_scope& one) {
    return one.waiting_since != 0 && one.place.thread == std::this_thread::get_id();
  }

  static constexpr std::size_t max_scopes = 256;

  std::list<carried_scope>::iterator add(command_recording& recording, const unended_scope& one) {
    if (scopes_.size() == max_scopes) {
      problems_.lose(1);
      problems_.tell(problem::unbalanced, max_scopes, " scopes are open across command buffers, so \"",
                     recording.scopes[one.index].name, "\" ends with its own. Does each begin_scope() have its end?");
      return scopes_.end();
    }
    if (idle_.empty()) idle_.emplace_back();
    carried_scope& added = idle_.front();
    added.subject = recording.scopes[one.index];
    added.origin_serial = recording.serial();
    added.origin_index = one.index;
    added.place = one;
    added.recording = &recording;
    added.family = recording.family_index;
    added.parts = 1;
    added.cut = false;
    scopes_.splice(scopes_.end(), idle_, idle_.begin());
    return std::prev(scopes_.end());
  }

  TICKLINE_DETAIL_NOINLINE void resume_slowly(command_recording& recording) {
    const std::lock_guard lock(mutex_);
    for (carried_scope& one : scopes_) {
      if (!waits_here(one) || one.family != recording.family_index) continue;
      recorded_scope& scope = recording.next_scope();
      static_cast<scope_subject&>(scope) = one.subject;
      one.place.index = recording.open(scope, one.place.guarded, ++one.parts);
      one.recording = &recording;
      one.part_begun_as = recording.begun_as;
      one.waiting_since = 0;
    }
  }

  problems& problems_;
  std::atomic<std::uint64_t> suspensions_{0};
  noted_mutex mutex_;
  std::list<carried_scope> scopes_;  // outer ones first
  std::list<carried_scope> idle_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
