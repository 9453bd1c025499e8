// When a trace is written: on request, at exit, on a signal, and every 100 ms or sooner while it is streamed.
#pragma once

#include <tickline/host/trace_job.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): TICKLINE_DETAIL_ENTRY is inline unless one file holds the runtime.
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* no_memory_for_trace = "no memory to write the trace";

/// Returns false if the stream is stuck, or was left in the middle of a batch.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline bool write_stream_batch(process_state& process, dump_reason reason,
                                                                          int signal_number) noexcept {
  const word_lock lock(process.stream_lock, reason >= dump_reason::signal ? 5000 : word_lock::no_limit);
  if (!lock.held() || process.stream_busy) return false;
  if (process.stream_ended || (process.stream_paused && reason == dump_reason::request)) return true;
  process.stream_busy = true;
  trace_job* const job = process.stream;
  const bool last_batch = reason == dump_reason::exit || reason == dump_reason::last_signal;
  job->note_signal(signal_number);
  job->collect(reason, last_batch);
  if (!job->empty()) {
    job->write(reason, last_batch);
    if (last_batch || job->failed()) job->announce();
  }
  if (last_batch) job->write_summary(reason);
  store_relaxed(process.stream_ended, last_batch || job->failed());
  process.stream_busy = false;
  return true;
}

/// Writes the file that the options name. A program that has recorded nothing leaves none.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void write_configured_trace(process_state& process,
                                                                              dump_reason reason,
                                                                              int signal_number) noexcept {
  // A child that was made without fork()'s handlers holds its parent's events.
  if (process.id != process_id()) return;
  // A stream shows open scopes only when it ends. If it goes on, or can't be ended, they go in a file beside it.
  const bool streamed = load_acquire(process.stream) != nullptr;
  const bool ended = streamed && write_stream_batch(process, reason, signal_number) && reason != dump_reason::signal;
  if (ended && process.stream->has_whole_summary()) return;
  if (load_acquire(process.lanes) == nullptr && load_relaxed(process.dropped) == 0) return;
  trace_job* const job = trace_job::create(process, false);
  if (job == nullptr) return write_message(no_memory_for_trace);
  const text suffix = streamed && !ended ? "-snapshot" : "";
  const bool traces = !ended && job->set_configured_path(reason, suffix);
  if (job->start_configured_summary(reason) || traces) {
    job->note_signal(signal_number);
    job->collect(reason, true);
    if (!job->empty()) {
      job->write(reason, true);
      job->announce();
    }
    job->write_summary(reason, suffix);
  }
  job->destroy();
}

TICKLINE_DETAIL_COLD inline void dump_from_signal(dump_reason reason, int number) noexcept {
  process_state& process = *load_acquire(joined_process);
  // When two threads crash, the second waits: it would otherwise end the process under the first.
  const word_lock lock(process.signal_lock, 60'000);
  const bool wanted = is_dump_signal(number) || load_relaxed(process.settings.crash_dump.value);
  if (!lock.held() || !wanted || process.dying) return;
  write_configured_trace(process, reason, number);
  process.dying = reason == dump_reason::last_signal;
}

/// Whether an eighth of the ring has been filled since its hand stood at `hand`.
inline bool is_filling(const ring& chunks, uint32_t hand) noexcept {
  const uint32_t count = larger(load_relaxed(chunks.chunk_count), 1U);
  return (load_relaxed(chunks.hand) + count - hand % count) % count > count / 8;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void* stream_trace(void* state) noexcept {
  auto& process = *static_cast<process_state*>(state);
  // A program whose main() ends in pthread_exit exits with its last thread, so this one must not outstay the others.
  for (uint32_t batch = 1; !load_relaxed(process.stream_ended) && (batch % 5 != 0 || !is_last_thread()); ++batch) {
    const uint64_t due_ns = monotonic_ns() + 100'000'000;
    const uint32_t hand = load_relaxed(process.chunks.hand);
    write_stream_batch(process, dump_reason::request, 0);
    sleep_us(1000);  // So that an exit or a crash gets its turn at the lock.
    while (monotonic_ns() < due_ns && !is_filling(process.chunks, hand)) sleep_us(10'000);
  }
  return nullptr;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void start_stream(process_state& process) noexcept {
  trace_job* const job = trace_job::create(process, true);
  if (job == nullptr) return write_message(no_memory_for_trace);
  const bool traces = job->set_configured_path(dump_reason::request);
  if (!job->start_configured_summary(dump_reason::request) && !traces) return job->destroy();
  store_release(process.stream, job);
  if (!start_background_thread(&stream_trace, &process)) {
    write_message("cannot start the thread that streams the trace; it will be written at exit");
  }
}

TICKLINE_DETAIL_COLD TICKLINE_DETAIL_ENTRY result dump_to(text path) noexcept {
  const caller_protection protection;
  if (path.size == 0 || path.find('\0') < path.size)
    return failure("cannot write a trace to \"", shortened(path), "\"");
  process_state* const process = started_process();
  trace_job* const job = process != nullptr ? trace_job::create(*process, false) : nullptr;
  if (job == nullptr) return failure(no_memory_for_trace);
  job->set_path(path);
  job->collect(dump_reason::request, true);
  job->write(dump_reason::request, true);
  const result outcome = job->outcome();
  job->destroy();
  return outcome;
}

/// Hands the summary so far to `consume` if there is one, and otherwise writes it to `target`.
TICKLINE_DETAIL_COLD TICKLINE_DETAIL_ENTRY result summarize_to(text target, text filter, report_consumer consume,
                                                               void* context) noexcept {
  const caller_protection protection;
  summary_filter chosen;
  if (!parse_summary_filter(filter, chosen)) return failure("a summary's filter is ", filter_choices);
  if (consume == nullptr && (target.size == 0 || target.find('\0') < target.size || !is_summary_target(target))) {
    return failure("a summary goes to ", summary_choices);
  }
  process_state* const process = started_process();
  trace_job* const job = process != nullptr ? trace_job::create(*process, false) : nullptr;
  summary_job* const summary = job != nullptr ? job->start_summary() : nullptr;
  bool made = summary != nullptr;
  if (made && load_acquire(process->stream) != nullptr) {
    const word_lock lock(process->stream_lock);
    const bool current = lock.held() && !process->stream_busy && !process->stream_ended;
    if (current && process->stream->has_summary()) made = job->continue_summary(*process->stream);
  }
  result outcome;
  if (made) {
    job->collect(dump_reason::request, true);
    summary->facts.filter = chosen;
    if (consume != nullptr) {
      made = summary->read(consume, context);
    } else {
      expand_path(target, false, "", summary->output.path);
      summary->output.write(*summary, add_relaxed(process->file_count, 1));
      outcome = job->describe_failure(summary->output.path, summary->output.file.error());
    }
  }
  if (job != nullptr) job->destroy();
  return made ? outcome : failure("no memory for the summary");
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
// NOLINTEND(misc-definitions-in-headers)
