// Lets an adapter hand over what it holds before the trace is read.
#pragma once

#include <tickline/host/process.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Null when there is nothing to record into, which makes everything here do nothing.
TICKLINE_DETAIL_LOCAL inline process_state* adapter_process() noexcept {
#ifdef TICKLINE_DISABLE
  return nullptr;
#else
  return started_process();
#endif
}

/// While one lives, `flush` is called before each dump, each streamed batch and the write at exit; from a signal
/// handler only if it `is_signal_safe`. Don't create or destroy one under a lock that `flush` takes.
class flush_hook : immovable {
 public:
  TICKLINE_DETAIL_INLINE flush_hook(void (*flush)(void*), void* context, bool is_signal_safe = false) noexcept
      : entry_{nullptr, &call, this, is_signal_safe}, flush_(flush), context_(context) {
    if (process_ == nullptr) return;
    const word_lock lock(process_->flush_lock);
    entry_.next = process_->hooks;
    process_->hooks = &entry_;
  }

  ~flush_hook() {
    if (process_ == nullptr) return;
    const word_lock lock(process_->flush_lock);
    hook_entry** link = &process_->hooks;
    while (*link != nullptr && *link != &entry_) link = &(*link)->next;
    if (*link != nullptr) *link = entry_.next;
  }

  /// Before a library's code goes: calls the hooks that it has left behind, for the last time.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD static void retire_module(process_state& process) noexcept {
    const word_lock lock(process.flush_lock);
    for (hook_entry** link = &process.hooks; lock.held() && *link != nullptr;) {
      if ((*link)->flush == &call) {
        call((*link)->context);
        *link = (*link)->next;
      } else {
        link = &(*link)->next;
      }
    }
  }

 private:
  /// Each module has its own, so its address tells whose a hook is.
  TICKLINE_DETAIL_LOCAL static void call(void* hook) noexcept {
    const auto& own = *static_cast<const flush_hook*>(hook);
    own.flush_(own.context_);
  }

  process_state* process_ = adapter_process();
  hook_entry entry_;
  void (*flush_)(void*);
  void* context_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
