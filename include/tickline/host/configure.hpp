// How options take effect: at the first event, and at each call of configure().
#pragma once

#include <tickline/host/lifecycle.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// With the process's lock.
TICKLINE_DETAIL_LOCAL inline void read_environment(process_state& process) noexcept {
  if (process.has_options) return;
  warn_of_misspelt_variables();
  read_variables(process.settings, process.scratch);
  store_relaxed(process.enabled, process.settings.enabled.value);
  store_release(process.has_options, true);
}

/// With the process's lock, while recording is on.
TICKLINE_DETAIL_LOCAL inline void expect_outputs(process_state& process) noexcept {
  const options& settings = process.settings;
  if (!process.owes_trace && settings.output.value.size() != 0 && process.ring_file.header == nullptr) {
    process.owes_trace = true;
    note_unwritten_events(process);
  }
  if (!settings.stream.value) warn_of_missing_folder(process, settings.output.value);
  warn_of_missing_folder(process, settings.summary.value);
}

/// Starts what the options ask for and nothing has started yet. It may wait for the loader, so it holds no lock then.
TICKLINE_DETAIL_LOCAL inline void start_services(process_state& process) noexcept {
  const caller_protection protection;
  bool stream = false;
  bool summary = false;
  bool crashes = false;
  int dump_signal = 0;
  {
    const word_lock lock(process.lock);
    if (!lock.held()) return;
    read_environment(process);
    const options& settings = process.settings;
    // An app has a ring file unasked. While recording is off, that is left to take_lane().
    if (app_name().size == 0 || process.enabled || settings.stream.value || process.ring_file.is_owed)
      start_ring_file(process);
    claim_path(process, process.output_claim, settings.output.value, nullptr);
    claim_path(process, process.summary_claim, settings.summary.value, nullptr);
    if (is_being_unloaded()) return;
    guard_default_signals(process);
    if (process.enabled) expect_outputs(process);
    stream = settings.stream.value && !process.stream_started;
    summary = settings.summary.value.size() != 0 && !process.stream.summary_started;
    process.stream.summary_started = process.stream.summary_started || summary;
    process.stream.starting += stream || summary ? 1 : 0;
    crashes = settings.crash_dump.value && !process.catches_crashes;
    if (settings.dump_signal.value != process.caught_dump_signal) dump_signal = settings.dump_signal.value;
    process.stream_started = process.stream_started || stream;
    process.catches_crashes = process.catches_crashes || crashes;
    process.caught_dump_signal = settings.dump_signal.value;
  }
  if (stream || (summary && !joins_threads_at_unload) || crashes || dump_signal != 0) stay_loaded(process);
  if (crashes) catch_fatal_signals(process.default_signals);
  if (dump_signal != 0) catch_signal(dump_signal);
  if (stream) start_stream(process);
  if (summary) start_adding_up(process);
  if (stream || summary) {
    const word_lock lock(process.lock);
    --process.stream.starting;
  }
  choose_waiting(process);
  store_release(process.has_services, true);
}

/// Leaves it to a module that stays loaded, if there is one. The first event may be on a small stack.
TICKLINE_DETAIL_LOCAL inline void serve_options(process_state& process) noexcept {
  const auto start = load_acquire(process.start_services);
  on_spare_stack([&] { (start != nullptr ? start : &start_services)(process); });
}

TICKLINE_DETAIL_LOCAL inline void start_module(process_state& process) noexcept {
  if (!replace(this_module.has_started, false, true) || load_relaxed(this_module.stays_loaded)) return;
  on_spare_stack([&] {
    if (!leaves_by_exit_handler && this_module.file_count != 0 && !load_relaxed(this_module.is_closing))
      call_at_exit_or_unload(&note_exit_in_library);
    // The last module that had the handlers may have taken them with it.
    const word_lock lock(process.lock);
    if (lock.held() && process.has_services) guard_default_signals(process);
  });
}

TICKLINE_DETAIL_NOINLINE inline process_state* started_process() noexcept {
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process != nullptr && !load_acquire(process->has_services)) serve_options(*process);
  if (process != nullptr && !load_relaxed(this_module.has_started)) start_module(*process);
  return process;
}

/// With the process's lock.
TICKLINE_DETAIL_LOCAL inline result take_options(process_state& process, const options& given) noexcept {
  if (given.ring_file.assigned && !may_choose_ring_file(process))
    return failure("the ring has its place already; set options.ring_file before the first event");
  if (process.ring_file.is_owed) start_ring_file(process);
  if (given.buffer_mb.assigned && load_relaxed(process.image->chunks.chunk_count) != 0 &&
      !size_ring(process, given.buffer_mb.value)) {
    return failure("no memory for a buffer of ", given.buffer_mb.value, " MiB");
  }
  copy_options(given, process.settings);
  read_environment(process);
  select_categories(process);
  select_sites(process, given.enabled.assigned ? given.enabled.value : process.enabled);
  return {};
}

TICKLINE_DETAIL_LOCAL inline result check_and_apply(const options& given) noexcept {
  result outcome = check_options(given);
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (outcome && process == nullptr) outcome = failure("no memory to start tracing");
  if (outcome && process != nullptr) {
    const word_lock lock(process->lock);
    const bool changes_stream = given.output.assigned || (given.stream.assigned && !given.stream.value);
    outcome = process->stream_started && changes_stream
                  ? failure(
                        "the trace is being streamed already; set options.output and options.stream before the "
                        "first event")
                  : take_options(*process, given);
  }
  // The result is easily ignored, and a trace that silently differs from what was asked for is worse than a line.
  if (!outcome || process == nullptr) {
    write_message(outcome.message());
    return outcome;
  }
  serve_options(*process);
  return outcome;
}

TICKLINE_DETAIL_LOCAL inline result apply_options(const options& given) noexcept {
  const result outcome = result_on_spare_stack([&] { return check_and_apply(given); });
  if (outcome && given.crash_dump.value) attach_lane();  // Gives this thread its stack for handlers.
  return outcome;
}

TICKLINE_DETAIL_LOCAL inline void switch_recording(bool enabled) noexcept {
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr) return;
  const word_lock lock(process->lock);
  if (!lock.held()) return;
  process->settings.enabled = enabled;
  if (!process->has_options || enabled == process->enabled) return;
  select_sites(*process, enabled);
  if (process->signal_module == nullptr) on_spare_stack([&] { guard_default_signals(*process); });
}

TICKLINE_DETAIL_END_COLD_CODE
