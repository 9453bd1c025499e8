// When a trace or a summary is written in one go: on request, at exit and on a signal.
#pragma once

#include <tickline/host/forked_children.hpp>
#include <tickline/host/stream.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// A forked child has its parent's lanes. Its first event starts its services anew, or takes a chunk.
inline bool has_recorded(const process_state& process) noexcept {
  const bool idle_child =
      process.forked && !load_relaxed(process.has_services) && load_relaxed(process.image->chunks.hand) == 0;
  return (newest_lane(process) != nullptr && !idle_child) || load_relaxed(process.image->dropped) != 0;
}

inline void call_signal_safe_hooks(process_state& process, dump_reason reason) noexcept {
  const word_lock lock(process.flush_lock, patience_ms(reason));
  for (const hook_entry* hook = process.hooks; hook != nullptr && lock.held(); hook = hook->next) {
    if (hook->is_signal_safe) hook->flush(hook->context);
  }
}

/// Leaves `rest` empty unless the stream's thread has begun a summary.
TICKLINE_DETAIL_LOCAL inline void resume_summary(process_state& process, dump_reason reason,
                                                 paged<trace_job>& rest) noexcept {
  if (load_acquire(process.stream.summary_job) == nullptr || load_relaxed(process.stream.progress) == 0) return;
  if (reason != dump_reason::signal) store_relaxed(process.stream.summary_ended, true);
  rest.create(process);
  if (!rest || !rest->start_summary() || !continue_streamed_summary(process, *rest)) rest.destroy();
}

/// Writes the files that the options name. A program that has recorded nothing leaves none. Returns false on a failure.
TICKLINE_DETAIL_LOCAL inline bool write_configured_trace(process_state& process, dump_reason reason,
                                                         int signal_number) noexcept {
  // A child that was made without fork()'s handlers holds its parent's events.
  if (process.image->process_id != process_id()) return true;
  if (reason >= dump_reason::signal) call_signal_safe_hooks(process, reason);
  if (reason != dump_reason::signal) note_written_events(process);
  // A stream shows open scopes only when it ends. If it goes on, or can't be ended, they go in a file beside it.
  const bool streamed = load_acquire(process.stream.job) != nullptr;
  const bool ended =
      streamed && process.stream.write_batch(process, reason, signal_number) && reason != dump_reason::signal;
  if (ended && process.stream.wrote_summary) return true;
  if (!has_recorded(process)) return true;

  const paged<trace_job> job(process, false);
  if (!job) write_message(no_memory_for_trace);
  if (!job || !job->start_configured(reason, !ended, streamed && !ended ? "-snapshot" : ""))
    return static_cast<bool>(job);
  // A summary that the stream's thread has begun goes on from there, while the trace holds all that the ring does.
  paged<trace_job> rest(nullptr);
  if (job->summary) resume_summary(process, reason, rest);
  if (rest) job->summary.destroy();
  if (rest) rest->read(reason, true, signal_number);
  if (!rest || job->trace.path.size() != 0) job->read(reason, true, signal_number);
  const bool traced = job->finish_configured_trace();
  return job->write_configured_summary(reason, rest ? *rest : *job) && traced;
}

inline void dump_from_signal(dump_reason reason, int number) noexcept {
  process_state& process = *load_acquire(joined_process);
  if (reason == dump_reason::last_signal) replace(process.dying_thread, 0, thread_id());
  const word_lock lock(process.signal_lock, signal_patience_ms);
  const setting<bool>& crash_dump = process.settings.crash_dump;
  const bool wanted = is_dump_signal(number) || load_relaxed(crash_dump.value) || !load_relaxed(crash_dump.assigned);
  if (!lock.held() || !wanted || process.finished) return;
  write_configured_trace(process, reason, number);
  process.finished = reason == dump_reason::last_signal;
}

/// Writes now what would be written at exit, for a program whose exit status depends on it.
TICKLINE_DETAIL_LOCAL inline bool finish_trace() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || !process->has_options) return process != nullptr;
  const word_lock lock(process->signal_lock, signal_patience_ms);
  process->finished = true;
  return write_configured_trace(*process, dump_reason::exit, 0);
}

TICKLINE_DETAIL_LOCAL inline result write_dump(text path) noexcept {
  if (path.size == 0 || path.find('\0') < path.size) return refusal("cannot write a trace to \"", path, "\"");
  process_state* const process = started_process();
  if (process == nullptr) return refusal(no_memory_for_trace);
  const paged<trace_job> job(*process, false);
  if (!job) return refusal(no_memory_for_trace);
  path = without_compression_suffix(path);
  path_text& anchored = job->summary_output.path;  // Unused here, and the stack may be small.
  anchor_path(path, anchored);
  expand_path(anchored, false, "", job->trace.path);
  if (is_streamed_to(*process, job->trace.path))
    return refusal("cannot write ", path, ": the trace is being streamed there");
  expand_path(path, false, "", job->trace.path);
  note_written_events(*process);
  job->read(dump_reason::request, true);
  if (job->trace.file.error() == 0) job->trace.finish();
  return job->outcome();
}

TICKLINE_DETAIL_LOCAL inline result dump_to(text path) noexcept {
  return result_on_spare_stack([&] { return write_dump(path); });
}

/// Hands the summary so far to `consume` if there is one, and otherwise writes it to `target`.
TICKLINE_DETAIL_LOCAL inline result write_summary_to(text target, text filter, report_consumer consume,
                                                     void* context) noexcept {
  summary_filter chosen;
  if (!parse_summary_filter(filter, chosen)) return refusal("a summary's filter is ", filter_choices);
  if (consume == nullptr && (target.size == 0 || target.find('\0') < target.size || !is_summary_target(target))) {
    return refusal("a summary goes to ", summary_choices);
  }
  const char* const no_memory = "no memory for the summary";
  process_state* const process = started_process();
  if (process == nullptr) return refusal(no_memory);
  const paged<trace_job> job(*process, false);
  if (!job || !job->start_summary() || !continue_streamed_summary(*process, *job)) return refusal(no_memory);
  job->read(dump_reason::request, true);
  job->summary->facts.filter = chosen;
  if (!job->reader.events.complete()) return refusal(no_memory);
  if (consume != nullptr) return job->summary->read(consume, context) ? result() : refusal(no_memory);
  summary_file& output = job->summary_output;
  expand_path(target, false, "", output.path);
  output.write(*job->summary);
  return describe_failure(output.path, output.file.error());
}

TICKLINE_DETAIL_LOCAL inline result summarize_to(text target, text filter, report_consumer consume,
                                                 void* context) noexcept {
  return result_on_spare_stack([&] { return write_summary_to(target, filter, consume, context); });
}

TICKLINE_DETAIL_END_COLD_CODE
