// The types that every platform's functions share.
#pragma once

#include <tickline/clock/os.hpp>
#include <tickline/core/loop_table.hpp>
#include <tickline/host/options.hpp>
#include <tickline/host/platform/float_environment.hpp>
#include <tickline/host/words.hpp>
#include <tickline/memory/buffer.hpp>

#ifdef __ANDROID__
#include <tickline/host/platform/android.hpp>
#else
#include <tickline/host/platform/not_android.hpp>
#endif

TICKLINE_DETAIL_BEGIN_COLD_CODE

using thread_name_text = fixed_text<63>;

/// What a module finds when it looks for the process's state.
struct shared_state_search {
  void* state = nullptr;
  bool found_other_version = false;
  bool searched = false;
};

/// A bit for each processor that a thread may run on; all zeros if that is unknown.
struct processor_set {
  uint64_t words[16];
};

enum class file_mode {
  replace,  // Written beside the path and renamed, so that a failure leaves an earlier file whole.
  stream,   // Written in place; a failure leaves the writes before it.
};

enum class dump_reason {
  exit,
  request,      // dump(), or a batch of a streamed trace.
  signal,       // The process may carry on.
  last_signal,  // The process is about to die.
};

TICKLINE_DETAIL_LOCAL void run_on_spare_stack(void (*work)(void*), void* context) noexcept;

/// Calls `work` on a stack of its own, since the caller's may be a fiber's or a signal handler's.
template <class Work>
TICKLINE_DETAIL_INLINE void on_spare_stack(Work work) noexcept {
  run_on_spare_stack([](void* context) { (*static_cast<Work*>(context))(); }, &work);
}

template <class Work>
TICKLINE_DETAIL_INLINE result result_on_spare_stack(Work work) noexcept {
  result outcome;
  on_spare_stack([&] { outcome = work(); });
  return outcome;
}

// host/dumps.hpp and host/last_trace.hpp define these.
TICKLINE_DETAIL_LOCAL void dump_from_signal(dump_reason reason, int number) noexcept;
TICKLINE_DETAIL_LOCAL void write_dying_trace(int signal_number) noexcept;

/// Whether another process has the first right to an output's path. Each system's path_claim finds out.
struct claim_outcome {
  uint64_t pattern_hash;
  bool is_taken;

  [[nodiscard]] bool excludes(text pattern) const noexcept { return is_taken && hash_of(pattern) == pattern_hash; }
};

#ifndef __linux__
// Only Linux can do what linux_exit.hpp describes.
inline void pause_other_threads(bool (* /*is_spared*/)()) noexcept {}
inline void resume_other_threads_soon() noexcept {}
inline void flush_standard_output() noexcept {}
inline bool is_linked_with_program(const void* /*frame*/) noexcept { return false; }
inline void call_at_quick_exit(void (* /*handler*/)()) noexcept {}
inline void call_at_exit_or_unload(void (* /*handler*/)(void*)) noexcept {}
inline bool has_thread_sanitizer() noexcept { return false; }
inline bool call_after_all_destructors(void (* /*handler*/)(void*)) noexcept { return false; }
inline fixed_text<63> boot_id() noexcept { return {}; }
#endif

/// An output path is a pattern, in which %% stands for a percent sign.
inline void append_as_pattern(path_text& pattern, text folder) noexcept {
  for (const char& letter : folder) pattern.append(letter == '%' ? "%%" : text(&letter, 1));
}

TICKLINE_DETAIL_END_COLD_CODE
