// How a module joins the process's trace and leaves it, and how options take effect. The last to leave writes the
// trace.
#pragma once

#include <tickline/host/dumps.hpp>
#include <tickline/host/exit_gate.hpp>
#include <tickline/host/flush_hook.hpp>
#include <tickline/host/fork.hpp>
#include <tickline/host/parting.hpp>
#include <tickline/host/platform/file_hooks.hpp>
#include <tickline/host/ring_file.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

TICKLINE_DETAIL_LOCAL inline bool tried_to_join = false;
TICKLINE_DETAIL_LOCAL inline bool module_is_closing = false;

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline process_state* create_process_state(
    const shared_state_search& search) noexcept {
  constexpr uint32_t site_text_bytes = 16U << 20U;
  constexpr size_t image_bytes = sizeof(image_header) + site_table_bytes(site_limit, site_text_bytes);
  auto* const process =
      static_cast<process_state*>(map_pages(process_state::mapped_bytes + image_bytes + sizeof(site_lookup)));
  if (process == nullptr) {
    write_message("no memory to start tracing; nothing is recorded");
    return nullptr;
  }
  process->image.move_to(at_offset<image_header>(process, process_state::mapped_bytes));
  process->image->sites = sizeof(image_header);
  process->sites.move_to(at_offset<site_table>(process->image, process->image->sites));
  process->site_index = at_offset<site_lookup>(process->image, image_bytes);
  set_text(process->image->program, program_name());
  // Processes that start in the same week of uptime share an origin, and a viewer's doubles still hold every ns.
  constexpr uint64_t week_ns = uint64_t{7} * 24 * 3600 * 1'000'000'000;
  process->image->origin_ns = monotonic_ns() / week_ns * week_ns;
  process->image->boot_ahead_ns =
      static_cast<uint64_t>(larger<int64_t>(read_clock({&monotonic_ns, 0, {}}).suspended_ns, 0));
  process->image->process_id = process_id();
  process->image->clock_count = native_clock_index + 1;
  find_clock(*process, clock_traits<default_clock>::source());
  read_allowed_processors(process->processors);
  process->children = static_cast<unwritten_children*>(map_pages_shared_with_children(sizeof(unwritten_children)));
  process->has_lane_key = create_thread_key(process->lane_key, nullptr);
  start_site_table(*process->sites, site_limit, site_text_bytes);
  const bool shared = publish_shared_state(process) && search.searched;
  process->stands_apart = search.found_other_version || (!shared && !is_executable());
  if (process->stands_apart) {
    warn(search.found_other_version ? "this module was built with a Tickline that is incompatible with another module's"
                                    : "this module cannot share its trace with the others",
         "; its trace gets a file of its own");
  }
  return process;
}

/// Runs while the module is loaded, before its threads can.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void join_process() noexcept {
  if (tried_to_join) return;
  tried_to_join = true;
  keep_file_hooks();
  const caller_protection protection;
  note_closed_stderr();
  static_cast<void>(app_name());                             // The first call needs the loader.
  static_cast<void>(clock_traits<default_clock>::source());  // Asking a virtual machine about its clock is slow.
  const shared_state_search search = find_shared_state();
  auto* const process =
      search.state != nullptr ? static_cast<process_state*>(search.state) : create_process_state(search);
  if (process == nullptr) return;
  locate_thread_slot(process->thread_slot_word);
  store_release(joined_process, process);
  restart_in_child();  // In case of a fork while no module was loaded.
  call_at_fork(&save_own_lane, &forget_saved_lane, &restart_in_child);
  const word_lock lock(process->lock);
  if (is_executable()) process->has_exit_key = create_thread_key(process->exit_key, &note_thread_exit);
  if (process->ring_file.header != nullptr) store_relaxed(process->ring_file.header->has_exited, 0);
  this_module.next = process->modules;
  store_release(process->modules, &this_module);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void leave_process() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || process->image->process_id != process_id()) return;
  const caller_protection protection;
  if (!is_executable()) flush_hook::retire_module(*process);
  if (exit_kills_threads_first && is_executable()) {
    const word_lock lock(process->stream.lock);
    process->stream.paused = true;
  }
  {
    const word_lock lock(process->lock);
    for (uint32_t index = native_clock_index + 1; index < process->image->clock_count; ++index) {
      if (process->clocks[index].module != &this_module) continue;
      update_anchor(*process, index);
      process->clocks[index].source.now = nullptr;
    }
    module_entry** link = &process->modules;
    while (*link != &this_module) link = &(*link)->next;
    *link = this_module.next;
    if (process->modules != nullptr) return;
  }
  note_exit_in_ring_file(*process);
  const exit_hold hold(*process);
  wait_for_fatal_signal(*process);
  if (process->options_size != 0 && !process->finished) write_parting_trace(*process);
  report_unwritten_children(*process);
  wait_for_fatal_signal(*process);
}

TICKLINE_DETAIL_COLD inline void note_file_loaded() noexcept {
  if (++this_module.file_count != 1) return;
  if constexpr (leaves_by_exit_handler) call_after_static_destructors([](void* /*nothing*/) { leave_process(); });
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr) return;
  const caller_protection protection;
  if (is_executable()) install_exit_gates();
  bool asked = false;
  {
    const word_lock lock(process->lock);
    asked = environment_reader(process->scratch).asks_for_stream();
  }
  // Starting a thread calls the allocator, whose lock the first event may hold. So the thread starts now, and waits.
  const bool begun = load_acquire(process->stream.job) != nullptr && process->stream.write_batch == &write_stream_batch;
  if (begun || (asked && may_run_inside_allocator())) start_stream_thread(*process);
}

TICKLINE_DETAIL_COLD inline void note_file_closing() noexcept {
  if (!replace(module_is_closing, false, true)) return;
  if (is_executable() && load_acquire(joined_process) != nullptr) install_exit_gates();
}

inline void note_file_unloaded() noexcept {
  if (--this_module.file_count == 0 && !leaves_by_exit_handler) leave_process();
}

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
    const bool had_ring_file = process.ring_file.header != nullptr;
    start_ring_file(process);
    if (!had_ring_file && process.ring_file.header != nullptr && app_name().size != 0 && !settings.quiet.value) {
      warn("recording into ", shortened(process.ring_file.file.path), ", which `tickline convert` makes a trace of");
      tell_how_to_fetch(process.ring_file.file.path);
    }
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
