// Keeps one thread's exit() from ending the process while another writes the last trace.
//
// Threads that are in exit() at once share out the exit handlers, and the first to find none left ends the process. So
// handlers are kept on that list that hold up every thread but the first.
#pragma once

#include <tickline/host/process.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

TICKLINE_DETAIL_LOCAL inline void pass_exit_gate(void* owner) noexcept {
  process_state& process = *load_acquire(joined_process);
  if (process.image->process_id != process_id() || load_acquire(process.exit_is_written)) return;
  const caller_protection protection;
  if (replace(process.exiting_thread, 0, thread_id())) {
    // Threads that set out together arrive now, not in the moment before the loader's destructors renew the gates.
    // A sleep could last long enough for others to use the objects that have just been destroyed.
    const bool awaits_others = newest_lane(process) != nullptr && has_other_threads();
    for (const uint64_t due_ns = monotonic_ns() + 100'000; awaits_others && monotonic_ns() < due_ns;) {
    }
  } else if (load_relaxed(process.exiting_thread) != thread_id()) {
    store_relaxed(process.exit_is_awaited, true);
    add_exit_handler(&pass_exit_gate, owner);  // For the next one.
    // Until the writing begins, the wait has an end: a destructor on the first thread may be waiting for this one.
    for (int waited_ms = 0; waited_ms < 3000 && !load_acquire(process.exit_is_written); sleep_us(1000)) {
      waited_ms += load_relaxed(process.exit_is_being_written) ? 0 : 1;
    }
    if (!load_acquire(process.exit_is_written)) {
      // This thread's exit is the one that ends the process. It must not wait again at the gate that it has added.
      store_relaxed(process.exiting_thread, thread_id());
      return on_spare_stack([] { write_dying_trace(0); });
    }
    // The first thread's status is the one that the process would have had. Only the executable's leaving shows that
    // this was an exit and not a dlclose.
    const bool first_ends_it = process.has_exit_key && load_acquire(process.exit_is_written);
    for (int waited_ms = 0; first_ends_it && waited_ms < 3000; ++waited_ms) sleep_us(1000);
  }
}

TICKLINE_DETAIL_LOCAL inline void install_exit_gates() noexcept {
  const caller_protection protection;
  for (int gate = 0; gate < 8; ++gate) add_exit_handler(&pass_exit_gate, &this_module);
}

/// Lives while the last module to leave writes. A library has gates only then, since they must not outlive its code.
class TICKLINE_DETAIL_LOCAL exit_hold : immovable {
 public:
  explicit exit_hold(process_state& process) noexcept : process_(process) {
    store_relaxed(process.exiting_thread, thread_id());
    store_relaxed(process.exit_is_being_written, true);
    store_release(process.exit_is_written, false);
    install_exit_gates();
  }
  ~exit_hold() {
    store_release(process_.exit_is_written, true);
    if (load_relaxed(process_.exit_is_awaited)) sleep_us(20'000);  // For those that wait to get out of this module.
    run_exit_handlers(&this_module);
  }

 private:
  process_state& process_;
};

/// Untraced, a fatal signal would have ended the process by now, with its own status. A handler for SIGABRT may yet
/// keep it alive, so the wait has an end.
inline void wait_for_fatal_signal(process_state& process) noexcept {
  const uint32_t dying = load_relaxed(process.dying_thread);
  if (dying == 0 || dying == thread_id() || exit_kills_threads_first) return;
  sleep_us(10'000);
  { const word_lock written(process.signal_lock, signal_patience_ms); }
  sleep_us(500'000);
}

TICKLINE_DETAIL_END_COLD_CODE
