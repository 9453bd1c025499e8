// The thread that writes a batch every 100 ms, or sooner. Its module stays loaded, and other modules reach it through
// the functions of a stream_service, so they need not agree on its layout.
#pragma once

#include <tickline/host/sites.hpp>
#include <tickline/host/trace_job.hpp>
#include <tickline/host/waiting.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr const char* no_memory_for_trace = "no memory to write the trace";
constexpr uint32_t stream_patience_ms = 5000;

/// Returns false if the stream is stuck, or was left in the middle of a batch.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline bool write_stream_batch(process_state& process, dump_reason reason,
                                                                          int signal_number) noexcept {
  stream_service& stream = process.stream;
  const bool last = reason == dump_reason::exit || reason == dump_reason::last_signal;
  if (last) store_relaxed(process.waits_for_reader, false);
  const word_lock lock(stream.lock, reason >= dump_reason::signal ? stream_patience_ms : word_lock::no_limit);
  if (!lock.held() || stream.busy) return false;
  if (stream.ended || (stream.paused && reason == dump_reason::request)) return true;
  stream.busy = true;
  auto& job = *static_cast<trace_job*>(stream.job);
  job.trace.file.wait_for_reader_while(reason == dump_reason::request ? &process.waits_for_reader : nullptr);
  store_relaxed(stream.is_awaited, false);
  job.read(reason, last, signal_number);
  ring& chunks = process.image->chunks;
  const bool is_second_reader = load_relaxed(chunks.has_second_reader);
  job.reader.events.release_read_events(is_second_reader);
  add_relaxed(stream.progress, 1);
  const bool ends = last || job.trace.file.error() != 0;
  if (ends) is_second_reader ? store_relaxed(chunks.has_second_reader, false) : store_relaxed(chunks.wait_site, 0);
  if (ends) job.finish_configured_trace();
  if (last) job.write_configured_summary(reason);
  stream.wrote_summary = last && job.summary;
  store_relaxed(stream.ended, ends);
  stream.busy = false;
  return true;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void* stream_trace(void* state) noexcept {
  auto& process = *static_cast<process_state*>(state);
  const ring& chunks = process.image->chunks;
  // A program whose main() ends in pthread_exit exits with its last thread, so this one must not outstay the others.
  for (uint32_t batch = 1; !load_relaxed(process.stream.ended) && (batch % 5 != 0 || !is_last_thread()); ++batch) {
    const uint64_t due_ns = monotonic_ns() + 100'000'000;
    const uint32_t hand = load_relaxed(chunks.hand);
    if (load_acquire(process.stream.job) != nullptr) process.stream.write_batch(process, dump_reason::request, 0);
    sleep_us(100);  // So that an exit or a crash gets its turn at the lock.
    while (monotonic_ns() < due_ns && !has_filled(chunks, hand, 8) && !load_relaxed(process.stream.is_awaited))
      sleep_us(load_relaxed(chunks.wait_site) != 0 ? 1000 : 10'000);
  }
  return nullptr;
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline bool help_stream(process_state& process) noexcept {
  auto* const job = static_cast<trace_job*>(load_acquire(process.stream.job));
  return job != nullptr && load_relaxed(process.stream.wants_help) && job->trace.blocks()->help(process.stream);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void disown_stream(void* job) noexcept {
  static_cast<trace_job*>(job)->trace.file.disown();
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void start_stream_thread(process_state& process) noexcept {
  if (replace(process.has_stream_thread, false, true) &&
      !start_background_thread(&stream_trace, &process, process.processors)) {
    write_message("cannot start the thread that streams the trace; it will be written at exit");
  }
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void start_stream(process_state& process) noexcept {
  paged<trace_job> job(process, true);
  if (!job) return write_message(no_memory_for_trace);
  if (!job->start_configured(dump_reason::request, true)) return;
  process.stream.write_batch = &write_stream_batch;
  process.stream.disown = &disown_stream;
  store_relaxed(process.waits_for_reader, true);
  store_release(process.stream.job, job.release());
  // An event that comes before this module's constructors may be inside the allocator. They start the thread then.
  if (this_module.file_count != 0) start_stream_thread(process);
}

/// Makes threads wait for the stream or a ring file's follower, or not, as the options say.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline void choose_waiting(process_state& process) noexcept {
  const word_lock lock(process.lock);
  if (!lock.held()) return;
  const bool wants_to = process.settings.when_full.value == "wait";
  const bool for_stream =
      wants_to && load_acquire(process.stream.job) != nullptr && !load_relaxed(process.stream.ended);
  const bool for_follower = wants_to && is_followed(process);
  const bool waits = for_stream || for_follower;
  if (process.ring_file.header != nullptr)
    store_relaxed(process.ring_file.header->waits_for_follower, for_follower ? 1 : 0);
  store_relaxed(process.image->chunks.has_second_reader, for_stream && for_follower);
  const site_texts texts{wait_span_name, wait_category::name, {}, {}, {}};
  store_relaxed(process.image->chunks.wait_site, waits ? intern_site(process, texts, os_clock_index) : 0);
}

/// The stream's file may not exist yet, so its lock can't tell.
TICKLINE_DETAIL_COLD inline bool is_streamed_to(const process_state& process, text path) noexcept {
  const auto* const streamed = static_cast<const trace_job*>(load_acquire(process.stream.job));
  return streamed != nullptr && !load_relaxed(process.stream.ended) && streamed->trace.path == path;
}

/// Makes a job's summary go on from the stream's, if there is one. Returns false if memory runs out.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD inline bool continue_streamed_summary(process_state& process,
                                                                                 trace_job& job) noexcept {
  const auto* const streamed = static_cast<const trace_job*>(load_acquire(process.stream.job));
  if (streamed == nullptr) return true;
  const word_lock lock(process.stream.lock, stream_patience_ms);
  if (!lock.held() || process.stream.busy || process.stream.ended || !streamed->summary ||
      streamed->reader.events.was_cleared())
    return true;
  return job.reader.events.continue_from(streamed->reader.events) && job.summary->copy(*streamed->summary);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
