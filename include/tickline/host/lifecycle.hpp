// How a module joins the process's trace and leaves it. The last to leave writes the trace.
#pragma once

#include <tickline/host/flush_hook.hpp>
#include <tickline/host/fork.hpp>
#include <tickline/host/last_trace.hpp>
#include <tickline/host/platform/file_hooks.hpp>
#include <tickline/host/ring_file.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

TICKLINE_DETAIL_LOCAL inline bool tried_to_join = false;

TICKLINE_DETAIL_LOCAL void start_services(process_state& process) noexcept;  // host/configure.hpp defines it.

TICKLINE_DETAIL_LOCAL inline process_state* create_process_state(const shared_state_search& search) noexcept {
  constexpr uint32_t first_site_count = 512;
  constexpr uint32_t first_text_bytes = 64U << 10U;
  constexpr size_t state_bytes = whole_chunks(sizeof(process_state));
  constexpr size_t image_bytes = sizeof(image_header) + site_table_bytes(first_site_count, first_text_bytes);
  auto* const process = static_cast<process_state*>(map_pages(state_bytes + image_bytes + sizeof(site_lookup)));
  if (process == nullptr) {
    write_message("no memory to start tracing; nothing is recorded");
    return nullptr;
  }
  process->image.move_to(at_offset<image_header>(process, state_bytes));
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
  start_site_table(*process->sites, first_site_count, first_text_bytes);
  reserve_site(*process);
  set_note(*process->image, "calendar_offset_ns", fixed_text<31>().append(calendar_ns() - monotonic_ns()));
  if (const auto id = boot_id(); id.size() != 0) set_note(*process->image, "boot_id", id);
  process->stderr_identity = stderr_identity;
  const bool shared = publish_shared_state(process) && search.searched;
  process->stands_apart = search.found_other_version || (!shared && !is_executable());
  if (process->stands_apart) {
    warn(search.found_other_version ? "this module was built with a Tickline that is incompatible with another module's"
                                    : "this module cannot share its trace with the others",
         "; its trace gets a file of its own");
  }
  return process;
}

/// Keeps this module loaded, so that a thread or a signal handler may run its code. It waits for the loader.
TICKLINE_DETAIL_LOCAL inline void stay_loaded(process_state& process) noexcept {
  if (load_relaxed(this_module.stays_loaded)) return;
  pin_module();
  store_relaxed(this_module.stays_loaded, true);
  replace(process.start_services, nullptr, &start_services);
}

/// A library's destructor function can't tell an exit from a dlclose, but this is called earlier only in an exit.
TICKLINE_DETAIL_LOCAL inline void note_exit_in_library(void* /*module*/) noexcept {
  const caller_protection protection;
  if (!load_relaxed(this_module.is_closing) && has_other_threads()) stay_loaded(*load_acquire(joined_process));
}

/// Runs while the module is loaded, before its threads can.
TICKLINE_DETAIL_LOCAL inline void join_process() noexcept {
  if (tried_to_join) return;
  tried_to_join = true;
  keep_file_hooks();
  const caller_protection protection;
  static_cast<void>(app_name());                             // The first call needs the loader.
  static_cast<void>(clock_traits<default_clock>::source());  // Asking a virtual machine about its clock is slow.
  const shared_state_search search = find_shared_state();
  auto* process = static_cast<process_state*>(search.state);
  stderr_identity =
      process != nullptr && !is_executable() ? process->stderr_identity : identify_stderr(is_executable());
  if (process == nullptr) process = create_process_state(search);
  if (process == nullptr) return;
  locate_thread_slot(process->thread_slot_word);
  store_release(joined_process, process);
  restart_in_child();  // In case of a fork while no module was loaded.
  call_at_fork(&save_own_lane, &forget_saved_lane, &restart_in_child);
  const word_lock lock(process->lock);
  if (is_executable()) {
    process->stderr_identity = stderr_identity;
    store_relaxed(process->has_exit_key, create_thread_key(process->exit_key, &note_thread_exit));
    this_module.stays_loaded = true;
    store_release(process->start_services, &start_services);
  }
  this_module.guard_signals = &guard_default_signals;
  this_module.start_adding_up = &start_adding_up;
  if (process->ring_file.header != nullptr) store_relaxed(process->ring_file.header->has_exited, 0);
  this_module.next = process->modules;
  store_release(process->modules, &this_module);
}

/// To another module, or else to the next one that records. The loader's lock keeps the list of modules as it is.
TICKLINE_DETAIL_LOCAL inline void hand_over_summary(process_state& process) noexcept {
  for (const module_entry* other = load_acquire(process.modules); other != nullptr; other = other->next) {
    if (other != &this_module) return other->start_adding_up(process);
  }
  const word_lock lock(process.lock);
  process.stream.summary_started = false;
  store_release(process.has_services, false);
}

TICKLINE_DETAIL_LOCAL inline void leave_process() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || process->image->process_id != process_id()) return;
  const caller_protection protection;
  if (!is_executable()) flush_hook::retire_module(*process);
  if (end_own_stream_thread(*process)) hand_over_summary(*process);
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
    hand_over_default_signals(*process);
    // A module that stays loaded leaves only in exit().
    if (this_module.stays_loaded) process->write_at_exit = &write_trace_after_last_module;
    if (process->modules != nullptr) return;
  }
  note_exit_in_ring_file(*process);
  // Other libraries' destructors may wait for their threads, so those are paused only afterwards.
  const auto write_at_exit = process->write_at_exit;
  if (write_at_exit == nullptr || !has_other_threads() || !call_after_all_destructors(write_at_exit))
    return write_trace_after_last_module(nullptr);
  if (this_module.stays_loaded) install_exit_gates();
}

/// With the process's lock. A child that is started before this process's first event must find the name taken.
inline void claim_variables_path(process_state& process, const char* variable, path_claim& claim,
                                 const char* owner_variable) noexcept {
  const paged<path_text> pattern;
  if (!pattern || !read_variable(variable, process.scratch) || process.scratch == "stderr") return;
  anchor_path(process.scratch, *pattern);
  claim_path(process, claim, *pattern, owner_variable);
}

inline void note_file_loaded() noexcept {
  if (++this_module.file_count != 1) return;
  if constexpr (leaves_by_exit_handler) call_at_exit_or_unload([](void* /*nothing*/) { leave_process(); });
  join_process();
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr) return;
  const caller_protection protection;
  if (is_executable()) install_exit_gates();
  call_at_quick_exit([] { on_spare_stack([] { write_dying_trace(0); }); });
  bool streams = false;
  bool adds_up = false;
  bool needs_code = false;
  {
    const word_lock lock(process->lock);
    streams = variable_is_on("TICKLINE_STREAM", &as_switch, process->scratch);
    adds_up = read_variable("TICKLINE_SUMMARY", process->scratch) && process->scratch.size() != 0;
    needs_code = streams || (adds_up && !joins_threads_at_unload) ||
                 variable_is_on("TICKLINE_CRASH_DUMP", &as_switch, process->scratch) ||
                 variable_is_on("TICKLINE_DUMP_SIGNAL", &as_dump_signal, process->scratch);
    if (!process->has_options) {
      claim_variables_path(*process, "TICKLINE_OUTPUT", process->output_claim, "TICKLINE_DETAIL_OUTPUT_OWNER");
      claim_variables_path(*process, "TICKLINE_SUMMARY", process->summary_claim, "TICKLINE_DETAIL_SUMMARY_OWNER");
    }
  }
  // The first event can't ask the loader for this: a constructor may be waiting for its thread, with the loader's lock.
#ifdef __GNUC__
  if (is_linked_with_program(__builtin_frame_address(0))) stay_loaded(*process);
#endif
  const bool is_allocator = may_run_inside_allocator();
  if (is_allocator || (needs_code && load_acquire(process->start_services) == nullptr)) stay_loaded(*process);
  // Starting a thread calls the allocator, whose lock the first event may hold. So the thread starts now, and waits.
  if (this_modules_thread.is_due || ((streams || adds_up) && is_allocator)) start_stream_thread(*process);
}

inline void note_file_closing() noexcept {
  if (!replace(this_module.is_closing, false, true)) return;
  if (is_executable() && load_acquire(joined_process) != nullptr) install_exit_gates();
}

inline void note_file_unloaded() noexcept {
  if (--this_module.file_count == 0 && !leaves_by_exit_handler) leave_process();
}

TICKLINE_DETAIL_END_COLD_CODE
