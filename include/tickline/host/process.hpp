// The state that all modules of a process share. It lives in pages of its own, which no unload or exit takes away.
// Modules of another release keep a state of their own, so the layout may change freely.
#pragma once

#include <tickline/clock/os.hpp>
#include <tickline/core/invocation.hpp>
#include <tickline/host/entries.hpp>
#include <tickline/host/messages.hpp>
#include <tickline/host/shared_counts.hpp>
#include <tickline/image/ring_file.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct process_state;

/// An executable or a shared library that includes the header.
struct module_entry {
  module_entry* next;
  site* sites;  // Those that have been resolved.
  uint32_t file_count;
  void (*guard_signals)(process_state&);
  void (*start_adding_up)(process_state&);
  bool has_started;   // It has recorded, or has called a function that needs the options.
  bool stays_loaded;  // Until the process ends.
  bool is_closing;
};

constexpr uint32_t pool_limit = 256;

/// The host's own notes on the sites, beside the image's table.
struct site_lookup {
  static constexpr uint32_t bucket_count = 1024;

  struct entry {
    uint32_t next_in_bucket;
    bool selected;
    bool has_overlapped;
    uint16_t hash_tag;
  };

  /// Mapped a block at a time, as sites are added. An entry never moves.
  struct entry_blocks {
    static constexpr uint32_t block_size = 4096;
    entry* blocks[site_limit / block_size];
    entry& operator[](uint32_t id) const noexcept { return blocks[id / block_size][id % block_size]; }
  };

  uint32_t buckets[bucket_count];
  entry_blocks entries;
};

struct hook_entry {
  hook_entry* next;
  void (*flush)(void*);
  void* context;
  bool is_signal_safe;
};

struct unwritten_children;

/// A word that holds its owner's thread id, so that a thread that meets its own lock, in a crash, doesn't wait for it.
using lock_word = uint32_t;

/// The streamed trace. Only the module that has started it knows what its job is.
struct stream_service {
  void* job;
  void* summary_job;  // Adds up a summary that `job` doesn't.
  bool (*write_batch)(process_state& process, dump_reason reason, int signal_number);
  void (*disown)(void* job);  // In a forked child.
  lock_word lock;             // Guards the job, and the flags that follow.
  bool ended;
  bool paused;  // The background thread is about to be killed.
  bool busy;    // Still set if a thread was killed in the middle of a batch.
  bool wrote_summary;
  bool summary_started;  // This and `starting` are guarded by the process's lock.
  bool summary_ended;
  uint32_t starting;                           // Threads that are about to set a job.
  bool is_awaited;                             // A thread waits for the next batch.
  uint32_t progress;                           // Goes up at every batch and every write.
  bool wants_help;                             // A batch of a .tickline file has pieces that no thread has claimed.
  static constexpr uint32_t helper_limit = 6;  // More would only queue at the file.
  lock_word helper_locks[helper_limit];        // A thread holds one for as long as it has a piece.
};

/// What the last module to leave hands on to one that is loaded later. The loader lets one at a time use it.
struct parting_state {
  void* job;  // A trace_job whose file can be added to; or null.
  bool has_written;
  bool must_rewrite;
};

struct ring_file_state {
  ring_file_header* header;  // Null for an ordinary ring.
  bool is_owed;              // This is a forked child, whose image is a private copy until its first event.
  bool has_told_follower;    // That it can't be followed.
  const lane_entry* forking_lane;
  mapped_file file;
  path_text follower_path;
};

/// Points to a part of the image, which may move into a ring file while other threads look.
template <class Part>
class image_pointer {
 public:
  TICKLINE_DETAIL_INLINE void move_to(Part* place) noexcept { store_release(place_, place); }
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for a pointer.
  TICKLINE_DETAIL_INLINE operator Part*() const noexcept { return load_acquire(place_); }
  TICKLINE_DETAIL_INLINE Part* operator->() const noexcept { return *this; }

 private:
  Part* place_;
};

/// Starts as zeros.
struct process_state {
  bool has_options;  // The environment has been read into `settings`, which happens when tracing starts.
  image_pointer<image_header> image;
  image_pointer<site_table> sites;
  site_lookup* site_index;
  uint32_t file_count;
  uint32_t thread_slot_word;  // For a platform whose modules share one thread-local slot.
  lock_word flush_lock;       // Guards `hooks`.
  lock_word signal_lock;      // Lets one handler write at a time.
  hook_entry* hooks;
  /// Under `flush_lock`: gives the sites from `named_site_count` on their last names.
  void (*name_sites)(process_state&);
  uint32_t named_site_count;
  stream_service stream;
  bool finished;      // The last trace has been written ahead of the exit.
  bool has_services;  // Whatever the options ask for has been started.
  uint64_t stderr_identity;
  /// These are functions of a module that stays loaded, or null. The second is set once the process is exiting.
  void (*start_services)(process_state&);
  void (*write_at_exit)(void*);

  // Guards all that follows, and the image's clocks and notes. Recording takes it only at a site's and a thread's first
  // event.
  lock_word lock;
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
  lane_pool lanes;
  uint32_t track_count;
  clock_entry clocks[clock_limit];
  path_text scratch;
  options settings;
  path_claim output_claim;
  path_claim summary_claim;
  default_signal_state default_signals;
  const module_entry* signal_module;  // The one whose handlers those are; null while none are installed.
  uint64_t lanes_swept_ns;

  ring_file_state ring_file;
  parting_state parting;
  bool owes_trace;  // It is listed in `children`, if it is one.
  bool warned_of_folder;

  // None of these needs the lock.
  processor_set processors;  // From before the program could pin its threads.
  unwritten_children* children;
  uint32_t exiting_thread;  // The first to have called exit().
  uint32_t dying_thread;    // The one with a fatal signal.
  bool exit_is_being_written;
  bool exit_is_written;
  bool exit_is_awaited;
  bool has_stream_thread;
  bool waits_for_reader;  // The stream does, until the process is about to end.
  bool warned_of_pools;
  pool_table<pool_bytes*, pool_limit> pools;
  pool_bytes heap;
  serial_numbers invocations;
  serial_numbers flows;
};

inline lane_entry* lane_entry_at(const process_state& process, intptr_t offset) noexcept {
  return offset != 0 ? at_offset<lane_entry>(process.image, offset) : nullptr;
}
inline lane_entry* newest_lane(const process_state& process) noexcept {
  return lane_entry_at(process, load_acquire(process.image->newest_lane));
}
inline lane_entry* older_lane(const process_state& process, const lane_entry& entry) noexcept {
  return lane_entry_at(process, entry.older);
}

/// The calling thread's, in whichever module it took one; or null.
inline lane_entry* own_lane(const process_state& process) noexcept {
  return process.has_lane_key ? static_cast<lane_entry*>(read_thread_key(process.lane_key)) : nullptr;
}

TICKLINE_DETAIL_LOCAL inline module_entry this_module{};
TICKLINE_DETAIL_LOCAL inline process_state* joined_process = nullptr;

/// dlclose can't be stopped once it has begun, so no thread or handler may start to use this module's code then.
TICKLINE_DETAIL_LOCAL inline bool is_being_unloaded() noexcept {
  return load_relaxed(this_module.is_closing) && !load_relaxed(this_module.stays_loaded);
}

/// Holds a lock_word. Nothing that holds one may wait for the loader or the program.
class word_lock : immovable {
 public:
  static constexpr uint32_t no_limit = UINT32_MAX;

  TICKLINE_DETAIL_NOINLINE explicit word_lock(lock_word& word, uint32_t patience_ms = no_limit,
                                              uint32_t own_thread_id = 0) noexcept {
    const uint32_t self = own_thread_id != 0 ? own_thread_id : thread_id();
    for (uint64_t begin_ns = 0; !replace(word, 0, self); nap()) {
      const uint32_t owner = load_relaxed(word);
      begin_ns = begin_ns != 0 ? begin_ns : monotonic_ns();
      if (owner == self || (patience_ms != no_limit && (monotonic_ns() - begin_ns) / 1'000'000 >= patience_ms)) return;
      if (exit_kills_threads_first && owner != 0 && thread_has_ended(owner)) replace(word, owner, 0);
    }
    held_ = &word;
  }
  TICKLINE_DETAIL_NOINLINE ~word_lock() {
    if (held_ != nullptr) store_release(*held_, 0);
  }

  /// False if this thread holds it already, or the patience ran out.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool held() const noexcept { return held_ != nullptr; }

 private:
  /// Hundreds of threads that each woke as often as one would leave the lock's holder no processor.
  TICKLINE_DETAIL_LOCAL static void nap() noexcept {
    static uint32_t nappers = 0;
    sleep_us(50 * larger(add_relaxed(nappers, 1) / 2, 1U));
    add_relaxed(nappers, UINT32_MAX);
  }

  caller_protection protection_;
  interruptions_blocked blocked_;
  lock_word* held_ = nullptr;
};

/// When two threads crash, the second waits for the first one's trace: it would otherwise end the process under it.
constexpr uint32_t signal_patience_ms = 60'000;

/// The thread that holds a lock may be the one that has crashed.
inline uint32_t patience_ms(dump_reason reason) noexcept {
  return reason >= dump_reason::signal ? 500 : word_lock::no_limit;
}

/// Says once that memory has run out.
TICKLINE_DETAIL_COLD inline void warn_of_memory(process_state& process, const char* purpose) noexcept {
  if (!process.warned_of_memory) warn("no memory for ", purpose, "; events are counted as lost, not recorded");
  process.warned_of_memory = true;
}

/// The process's state with its options read; null if there is no memory for it. host/configure.hpp defines it.
TICKLINE_DETAIL_LOCAL process_state* started_process() noexcept;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
