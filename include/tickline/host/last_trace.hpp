// The trace of a process that is ending: by exit(), by quick_exit(), or by a signal that the program has left at its
// default action.
#pragma once

#include <tickline/host/parting.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline bool has_outputs(const options& settings) noexcept {
  return settings.output.value.size() != 0 || settings.summary.value.size() != 0;
}

/// The writer needs these locks too, so a thread is paused only outside them.
TICKLINE_DETAIL_LOCAL inline bool holds_writers_lock() noexcept {
  const process_state& process = *load_acquire(joined_process);
  const uint32_t self = thread_id();
  for (const lock_word& helper : process.stream.helper_locks) {
    if (load_relaxed(helper) == self) return true;
  }
  return load_relaxed(process.lock) == self || load_relaxed(process.flush_lock) == self ||
         load_relaxed(process.stream.lock) == self;
}

TICKLINE_DETAIL_LOCAL inline void pause_program(process_state& process, dump_reason reason) noexcept {
  if (!has_recorded(process) || !has_outputs(process.settings) || !has_other_threads()) return;
  if (reason == dump_reason::exit) {
    flush_standard_output();
    // Adapters and the demangler take locks of the program's, so they have their last turn now.
    call_flush_hooks(process);
    const word_lock lock(process.flush_lock);
    process.hooks = nullptr;
    if (process.name_sites != nullptr) process.name_sites(process);
  }
  store_relaxed(process.waits_for_reader, false);
  pause_other_threads(&holds_writers_lock);
  // The second round gets those that were spared, and those that were just being started.
  const word_lock stream_lock(process.stream.lock, stream_patience_ms);
  const word_lock flush_lock(process.flush_lock, patience_ms(dump_reason::last_signal));
  const word_lock lock(process.lock, patience_ms(dump_reason::last_signal));
  pause_other_threads(&holds_writers_lock);
}

/// `signal_number` is 0 for quick_exit(), which a signal handler may call too.
TICKLINE_DETAIL_LOCAL inline void write_dying_trace(int signal_number) noexcept {
  process_state& process = *load_acquire(joined_process);
  if (process.image->process_id != process_id()) return;
  replace(process.dying_thread, 0, thread_id());
  const word_lock lock(process.signal_lock, signal_patience_ms);
  if (!lock.held() || process.finished || !process.has_options) return;
  pause_program(process, dump_reason::last_signal);
  write_configured_trace(process, dump_reason::last_signal, signal_number);
  process.finished = true;
  resume_other_threads_soon();
}

/// The last module has left. Unless the process is exiting, another may yet be loaded.
TICKLINE_DETAIL_LOCAL inline void write_trace_after_last_module(void* /*nothing*/) noexcept {
  process_state& process = *load_acquire(joined_process);
  const caller_protection protection;
  const bool is_exiting = process.write_at_exit != nullptr;
  const exit_hold hold(process);
  wait_for_fatal_signal(process);
  on_spare_stack([&] {
    const word_lock lock(process.signal_lock, signal_patience_ms);
    if (!process.has_options || process.finished) return;
    if (is_exiting) pause_program(process, dump_reason::exit);
    write_parting_trace(process);
  });
  resume_other_threads_soon();
  report_unwritten_children(process);
  wait_for_fatal_signal(process);
}

/// With the process's lock. Installs or removes the handlers that a process has unless `crash_dump` is off.
TICKLINE_DETAIL_LOCAL inline void guard_default_signals(process_state& process) noexcept {
  const options& settings = process.settings;
  if ((settings.crash_dump.assigned && !settings.crash_dump.value) || !has_outputs(settings)) {
    if (process.signal_module != nullptr) release_default_signals(process.default_signals);
    process.signal_module = nullptr;
  } else if (process.signal_module == nullptr && process.enabled && !is_being_unloaded()) {
    catch_default_signals(process.default_signals, this_module.stays_loaded);
    process.signal_module = &this_module;
  }
}

/// With the process's lock, once this module is off the list. Its handlers must not outlive its code.
TICKLINE_DETAIL_LOCAL inline void hand_over_default_signals(process_state& process) noexcept {
  if (process.signal_module != &this_module || this_module.stays_loaded) return;
  release_default_signals(process.default_signals);
  process.signal_module = nullptr;
  for (const module_entry* other = process.modules; other != nullptr; other = other->next)
    other->guard_signals(process);
}

TICKLINE_DETAIL_END_COLD_CODE
