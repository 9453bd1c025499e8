// The state that all modules of a process share. It lives in pages of its own, which no unload or exit takes away.
// Changing a layout here means raising TICKLINE_DETAIL_ABI.
#pragma once

#include <tickline/clock/os.hpp>
#include <tickline/host/messages.hpp>
#include <tickline/timeline/event.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// An executable or a shared library that includes the header.
struct module_entry {
  module_entry* next;
  site* sites;  // Those that have been resolved.
  uint32_t file_count;
};

enum class lane_use : uint32_t { free, thread, ended_thread, virtual_track };

/// Never freed: a lane is only ever handed to another owner.
struct lane_entry {
  uintptr_t thread_pointer;  // The owner's, where host/platform/thread_slot.hpp has a use for it.
  lane_entry* next;
  void* signal_stack;
  lane_use use;
  bool named_by_user;
  alignas(64) lane recorder;  // Last, because its frames follow it.
};
static_assert(offsetof(lane_entry, recorder) == 64, "host/platform/thread_slot.hpp spells this offset out");

struct clock_entry {
  clock_source source;  // `now` is null once its module is gone.
  const module_entry* module;
  clock_anchor first;
  clock_anchor latest;
  uint64_t resumed_ticks;
};

/// The host's own notes on a site, beside the site table.
struct site_index_entry {
  uint32_t next_in_bucket;
  bool selected;
};

struct trace_note {
  fixed_text<95> key;
  fixed_text<511> value;
};

struct hook_entry {
  hook_entry* next;
  void (*flush)(void*);
  void* context;
};

class trace_job;

/// A word that holds its owner's thread id, so that a thread that meets its own lock, in a crash, doesn't wait for it.
using lock_word = uint32_t;

/// Starts as zeros.
struct process_state {
  static constexpr uint32_t site_text_bytes = 4U << 20U;
  static constexpr uint32_t bucket_count = 1024;
  static constexpr uint32_t note_limit = 64;

  ring chunks;  // First, so that it starts a page as its chunks do.
  uint64_t dropped;
  uint64_t flow_count;
  uint64_t origin_ns;
  uint32_t file_count;
  uint32_t id;
  uint32_t thread_slot_word;  // For a platform whose modules share one thread-local slot.
  lock_word flush_lock;       // Guards `hooks`.
  lock_word stream_lock;      // Guards what `stream` points to, and the flags that follow it.
  lock_word signal_lock;      // Lets one handler write at a time.
  hook_entry* hooks;
  void (*name_sites)(
      process_state&);  // Under `flush_lock`: gives the sites from `named_site_count` on their last names.
  uint32_t named_site_count;
  trace_job* stream;
  bool stream_ended;
  bool stream_paused;  // The background thread is about to be killed.
  bool stream_busy;    // Still set if a thread was killed in the middle of a batch.
  bool dying;          // A fatal signal's trace has been written.
  bool warned_of_ends;
  bool services_current;  // Whatever the options ask for has been started.

  // Guards all that follows. Recording takes it only at a site's and a thread's first event.
  lock_word lock;
  bool started;  // The environment has been read.
  bool enabled;
  bool forked;
  bool stands_apart;  // Other modules may have a state, and so a file, of their own.
  bool stream_started;
  bool catches_crashes;
  bool has_lane_key;
  bool has_exit_key;
  bool warned_of_memory;
  bool warned_of_sites;
  int caught_dump_signal;
  thread_key lane_key;
  thread_key exit_key;
  module_entry* modules;
  lane_entry* lanes;
  uint32_t takes_until_sweep;
  uint32_t track_count;
  uint32_t clock_count;
  uint32_t note_count;
  clock_entry clocks[clock_limit];
  uint32_t buckets[bucket_count];
  options settings;
  path_text scratch;
  trace_note notes[note_limit];
  site_index_entry site_index[site_limit];
  site_table sites;  // Last, because its entries follow it.
};

constexpr size_t process_state_bytes =
    sizeof(process_state) + site_table_bytes(site_limit, process_state::site_text_bytes);

TICKLINE_DETAIL_LOCAL inline module_entry this_module{};
TICKLINE_DETAIL_LOCAL inline process_state* joined_process = nullptr;

/// Holds a lock_word. Nothing that holds one may wait for the loader or the program.
class word_lock : immovable {
 public:
  static constexpr uint32_t no_limit = UINT32_MAX;

  TICKLINE_DETAIL_COLD explicit word_lock(lock_word& word, uint32_t patience_ms = no_limit) noexcept {
    const uint32_t self = thread_id();
    for (uint64_t begin_ns = 0; !replace(word, 0, self); sleep_us(50)) {
      const uint32_t owner = load_relaxed(word);
      begin_ns = begin_ns != 0 ? begin_ns : monotonic_ns();
      if (owner == self || (patience_ms != no_limit && (monotonic_ns() - begin_ns) / 1'000'000 >= patience_ms)) return;
      if (exit_kills_threads_first && owner != 0 && thread_has_ended(owner)) replace(word, owner, 0);
    }
    held_ = &word;
  }
  TICKLINE_DETAIL_COLD ~word_lock() {
    if (held_ != nullptr) store_release(*held_, 0);
  }

  /// False if this thread holds it already, or the patience ran out.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool held() const noexcept { return held_ != nullptr; }

 private:
  caller_protection protection_;
  interruptions_blocked blocked_;
  lock_word* held_ = nullptr;
};

/// Says once that memory has run out.
TICKLINE_DETAIL_COLD inline void warn_of_memory(process_state& process, const char* purpose) noexcept {
  if (!process.warned_of_memory) warn("no memory for ", purpose, "; events are counted as lost, not recorded");
  process.warned_of_memory = true;
}

/// The process's state with its options read; null if there is no memory for it. host/lifecycle.hpp defines it.
TICKLINE_DETAIL_LOCAL process_state* started_process() noexcept;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
