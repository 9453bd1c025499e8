// The types that every platform's functions share.
#pragma once

#include <tickline/clock/os.hpp>
#include <tickline/host/options.hpp>
#include <tickline/host/platform/float_environment.hpp>
#include <tickline/memory/buffer.hpp>

#ifdef __ANDROID__
#include <tickline/host/platform/android.hpp>
#else
#include <tickline/host/platform/not_android.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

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

/// host/dumps.hpp defines it.
TICKLINE_DETAIL_LOCAL void dump_from_signal(dump_reason reason, int number) noexcept;

/// An output path is a pattern, in which %% stands for a percent sign.
TICKLINE_DETAIL_COLD inline void append_as_pattern(path_text& pattern, text folder) noexcept {
  for (const char& letter : folder) pattern.append(letter == '%' ? "%%" : text(&letter, 1));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
