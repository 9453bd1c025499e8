// How options take effect: at the first event, and at each call of configure().
#pragma once

#include <tickline/host/lifecycle.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// With the process's lock. A module of a later release reads the options that earlier ones did not know.
TICKLINE_DETAIL_COLD inline void read_environment(process_state& process) noexcept {
  if (process.options_size >= sizeof(options)) return;
  environment_reader(process.scratch).complete(process.settings);
  store_relaxed(process.enabled, process.settings.enabled.value);
  process.options_size = sizeof(options);
}

/// Starts what the options ask for and nothing has started yet. It may wait for the loader, so it holds no lock then.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void start_services(process_state& process) noexcept {
  const caller_protection protection;
  bool stream = false;
  bool crashes = false;
  int dump_signal = 0;
  {
    const word_lock lock(process.lock);
    if (!lock.held()) return;
    note_closed_stderr();
    read_environment(process);
    const options& settings = process.settings;
    // An app has a ring file unasked. While recording is off, that is left to take_lane().
    if (app_name().size == 0 || process.enabled || settings.stream.value || process.ring_file.is_owed)
      start_ring_file(process);
    // dlclose can't be stopped once it has begun, so no thread or handler may start to use this module's code.
    if (load_relaxed(module_is_closing) && !is_executable()) return;
    if (!process.owes_trace && process.enabled && settings.output.value.size() != 0 &&
        process.ring_file.header == nullptr) {
      process.owes_trace = true;
      note_unwritten_events(process);
    }
    if (process.enabled && !settings.stream.value) warn_of_missing_folder(process, settings.output.value);
    if (process.enabled) warn_of_missing_folder(process, settings.summary.value);
    stream = settings.stream.value && !process.stream_started;
    crashes = settings.crash_dump.value && !process.catches_crashes;
    if (settings.dump_signal.value != process.caught_dump_signal) dump_signal = settings.dump_signal.value;
    process.stream_started = process.stream_started || stream;
    process.catches_crashes = process.catches_crashes || crashes;
    process.caught_dump_signal = settings.dump_signal.value;
  }
  if (stream || crashes || dump_signal != 0) pin_module();
  if (crashes) catch_fatal_signals();
  if (dump_signal != 0) catch_signal(dump_signal);
  if (stream) start_stream(process);
  choose_waiting(process);
  store_release(process.served_options_size,
                larger<uint32_t>(load_relaxed(process.served_options_size), sizeof(options)));
}

TICKLINE_DETAIL_NOINLINE inline process_state* started_process() noexcept {
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process != nullptr && load_acquire(process->served_options_size) < sizeof(options)) {
    // The first event may be on a small stack, and the loader and a new thread need kilobytes.
    run_on_spare_stack([](void* state) { start_services(*static_cast<process_state*>(state)); }, process);
  }
  return process;
}

template <class Value>
TICKLINE_DETAIL_INLINE void take_setting(setting<Value>& target, const setting<Value>& given) noexcept {
  if (!given.assigned) return;
  store_relaxed(target.value, given.value);
  target.assigned = true;
}

/// With the process's lock.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline result take_options(process_state& process,
                                                                      const options& given) noexcept {
  options& settings = process.settings;
  if (given.ring_file.assigned && !may_choose_ring_file(process))
    return failure("the ring has its place already; set options.ring_file before the first event");
  if (process.ring_file.is_owed) start_ring_file(process);
  if (given.buffer_mb.assigned && load_relaxed(process.image->chunks.chunk_count) != 0 &&
      !size_ring(process, given.buffer_mb.value)) {
    return failure("no memory for a buffer of ", given.buffer_mb.value, " MiB");
  }
  if (given.output.assigned) anchor_path(given.output.value, settings.output.value);
  if (given.ring_file.assigned) anchor_path(given.ring_file.value, settings.ring_file.value);
  if (given.summary.assigned) environment_reader::set_summary(settings, given.summary.value);
  if (given.summary_filter.assigned) settings.summary_filter = given.summary_filter;
  if (given.categories.assigned) settings.categories = given.categories;
  if (given.when_full.assigned) settings.when_full = given.when_full;
  settings.output.assigned = settings.output.assigned || given.output.assigned;
  settings.ring_file.assigned = settings.ring_file.assigned || given.ring_file.assigned;
  settings.summary.assigned = settings.summary.assigned || given.summary.assigned;
  take_setting(settings.enabled, given.enabled);
  take_setting(settings.buffer_mb, given.buffer_mb);
  take_setting(settings.stream, given.stream);
  take_setting(settings.crash_dump, given.crash_dump);
  take_setting(settings.dump_signal, given.dump_signal);
  take_setting(settings.quiet, given.quiet);
  read_environment(process);
  select_categories(process);
  select_sites(process, given.enabled.assigned ? given.enabled.value : process.enabled);
  return {};
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline result apply_options(const options& given) noexcept {
  const caller_protection protection;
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
  start_services(*process);
  if (given.crash_dump.value) attach_lane();  // Gives this thread its stack for handlers.
  return outcome;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void switch_recording(bool enabled) noexcept {
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr) return;
  const word_lock lock(process->lock);
  if (!lock.held()) return;
  process->settings.enabled = enabled;
  if (process->options_size != 0 && enabled != process->enabled) select_sites(*process, enabled);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
