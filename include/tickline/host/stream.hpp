// The thread that writes a batch every 100 ms, or sooner, and adds a summary up before the ring overwrites its events.
// Its module stays loaded, and other modules reach it through the functions of a stream_service, so they need not agree
// on its layout.
#pragma once

#include <tickline/host/sites.hpp>
#include <tickline/host/trace_job.hpp>
#include <tickline/host/waiting.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

constexpr const char* no_memory_for_trace = "no memory to write the trace";
constexpr uint32_t stream_patience_ms = 5000;

/// A summary alone keeps no module loaded, so one that may be unloaded must be able to end its thread.
struct own_stream_thread {
  background_thread thread;
  uint32_t process_id;  // In which it runs; 0 if there is none to join.
  bool is_due;          // The module's constructors are to start it.
  bool has_begun;
  bool must_end;
};
TICKLINE_DETAIL_LOCAL inline own_stream_thread this_modules_thread{};

/// Returns false if the stream is stuck, or was left in the middle of a batch.
TICKLINE_DETAIL_LOCAL inline bool write_stream_batch(process_state& process, dump_reason reason,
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
  if (last) job.write_configured_summary(reason, job);
  stream.wrote_summary = last && job.summary;
  store_relaxed(stream.ended, ends);
  stream.busy = false;
  return true;
}

inline bool is_streaming(const process_state& process) noexcept {
  return load_acquire(process.stream.job) != nullptr && !load_relaxed(process.stream.ended);
}

inline bool is_adding_up(const process_state& process) noexcept {
  return load_acquire(process.stream.summary_job) != nullptr && !load_relaxed(process.stream.summary_ended);
}

/// For a summary that no streamed trace takes along.
TICKLINE_DETAIL_LOCAL inline void add_up_batch(process_state& process) noexcept {
  stream_service& stream = process.stream;
  const word_lock lock(stream.lock);
  if (!lock.held() || stream.busy || stream.paused || !is_adding_up(process)) return;
  stream.busy = true;
  store_relaxed(stream.is_awaited, false);
  auto& job = *static_cast<trace_job*>(stream.summary_job);
  job.read(dump_reason::request, false);
  if (!is_streaming(process))
    job.reader.events.release_read_events(load_relaxed(process.image->chunks.has_second_reader));
  add_relaxed(stream.progress, 1);
  stream.busy = false;
}

TICKLINE_DETAIL_LOCAL inline void* stream_trace(void* state) noexcept {
  auto& process = *static_cast<process_state*>(state);
  stream_service& stream = process.stream;
  const ring& chunks = process.image->chunks;
  const bool& must_end = this_modules_thread.must_end;
  store_release(this_modules_thread.has_begun, true);
  uint32_t hand = 0;  // At the last batch.
  const auto is_urgent = [&] { return has_filled(chunks, hand, 8) || load_relaxed(stream.is_awaited); };
  // A program whose main() ends in pthread_exit exits with its last thread, so this one must not outstay the others.
  for (uint32_t round = 1; !load_relaxed(must_end) && (round % 5 != 0 || !is_last_thread()); ++round) {
    const uint64_t due_ns = monotonic_ns() + 100'000'000;
    // A summary alone can wait until the ring fills, so a short run pays nothing for this thread.
    if (is_streaming(process) || is_urgent()) {
      hand = load_relaxed(chunks.hand);
      if (is_streaming(process)) stream.write_batch(process, dump_reason::request, 0);
      add_up_batch(process);
    }
    // At least one nap, so that an exit or a crash gets its turn at the lock. A thread fills a chunk in 5 us at best.
    const uint32_t nap_us = smaller(larger(load_relaxed(chunks.chunk_count) / 2, 500U), 10'000U);
    sleep_us(100);
    while (monotonic_ns() < due_ns && !is_urgent() && !load_relaxed(must_end))
      sleep_us(load_relaxed(chunks.wait_site) != 0 ? 200 : nap_us);
  }
  return nullptr;
}

TICKLINE_DETAIL_LOCAL inline bool help_stream(process_state& process) noexcept {
  auto* const job = static_cast<trace_job*>(load_acquire(process.stream.job));
  return job != nullptr && load_relaxed(process.stream.wants_help) && job->trace.blocks()->help(process.stream);
}

TICKLINE_DETAIL_LOCAL inline void disown_stream(void* job) noexcept {
  static_cast<trace_job*>(job)->trace.file.disown();
}

TICKLINE_DETAIL_LOCAL inline void start_stream_thread(process_state& process) noexcept {
  own_stream_thread& own = this_modules_thread;
  // An event that comes before this module's constructors may be inside the allocator. They start the thread then.
  own.is_due = this_module.file_count == 0;
  if (own.is_due || !replace(process.has_stream_thread, false, true)) return;
  const bool joins = !load_relaxed(this_module.stays_loaded);
  store_relaxed(own.has_begun, false);
  // ThreadSanitizer ends a forked child that starts a thread, if the parent had several.
  if ((process.forked && has_thread_sanitizer()) ||
      !start_background_thread(&stream_trace, &process, process.processors, joins ? &own.thread : nullptr))
    return write_message("cannot start the thread that reads the ring during the run; it will be read at exit");
  if (joins) own.process_id = process_id();
  // A thread holds AddressSanitizer's locks while it starts, and a child that is forked just then would hang.
  for (const uint64_t due_ns = monotonic_ns() + 100'000'000; !load_acquire(own.has_begun) && monotonic_ns() < due_ns;)
    sleep_us(50);
}

TICKLINE_DETAIL_LOCAL inline void start_stream(process_state& process) noexcept {
  paged<trace_job> job(process, true);
  if (!job) return write_message(no_memory_for_trace);
  if (!job->start_configured(dump_reason::request, true)) return;
  if (is_adding_up(process)) job->summary.destroy();
  process.stream.write_batch = &write_stream_batch;
  process.stream.disown = &disown_stream;
  store_relaxed(process.waits_for_reader, true);
  store_release(process.stream.job, job.release());
  start_stream_thread(process);
}

/// Makes threads wait for the stream or a ring file's follower, or not, as the options say.
TICKLINE_DETAIL_LOCAL inline void choose_waiting(process_state& process) noexcept {
  const word_lock lock(process.lock);
  if (!lock.held()) return;
  const bool wants_to = process.settings.when_full.value == "wait";
  const bool for_stream = wants_to && (is_streaming(process) || is_adding_up(process) || process.stream.starting != 0);
  const bool for_follower = wants_to && is_followed(process);
  const bool waits = for_stream || for_follower;
  if (process.ring_file.header != nullptr)
    store_relaxed(process.ring_file.header->waits_for_follower, for_follower ? 1 : 0);
  store_relaxed(process.image->chunks.has_second_reader, for_stream && for_follower);
  const site_texts texts{wait_span_name, wait_category::name, {}, {}, {}};
  store_relaxed(process.image->chunks.wait_site, waits ? intern_site(process, texts, os_clock_index) : 0);
}

/// The stream's file may not exist yet, so its lock can't tell.
inline bool is_streamed_to(const process_state& process, text path) noexcept {
  const auto* const streamed = static_cast<const trace_job*>(load_acquire(process.stream.job));
  return streamed != nullptr && !load_relaxed(process.stream.ended) && streamed->trace.path == path;
}

/// Makes a job's summary go on from the stream's, if there is one. Returns false if memory runs out.
TICKLINE_DETAIL_LOCAL inline bool continue_streamed_summary(process_state& process, trace_job& job) noexcept {
  if (load_acquire(process.stream.summary_job) == nullptr && load_acquire(process.stream.job) == nullptr) return true;
  const word_lock lock(process.stream.lock, stream_patience_ms);
  void* const own_job = process.stream.ended ? nullptr : process.stream.job;
  const auto* const streamed =
      static_cast<const trace_job*>(process.stream.summary_job != nullptr ? process.stream.summary_job : own_job);
  if (!lock.held() || process.stream.busy || streamed == nullptr || !streamed->summary ||
      !streamed->reader.events.complete() || streamed->reader.events.was_cleared())
    return true;
  return job.reader.events.continue_from(streamed->reader.events) && job.summary->copy(*streamed->summary);
}

/// Unless a streamed trace takes the summary along. It goes on from the job of a module that has been unloaded.
TICKLINE_DETAIL_LOCAL inline void start_adding_up(process_state& process) noexcept {
  stream_service& stream = process.stream;
  const auto* const streamed = static_cast<const trace_job*>(load_acquire(stream.job));
  if (streamed != nullptr && streamed->summary) return start_stream_thread(process);
  paged<trace_job> job(process, false, true);
  if (!job || !job->start_summary() || !continue_streamed_summary(process, *job))
    return write_message("no memory for the summary");
  {
    const word_lock lock(stream.lock);
    if (auto* const earlier = static_cast<trace_job*>(stream.summary_job)) {
      earlier->~trace_job();
      unmap_pages(earlier, sizeof(trace_job));
    }
    store_release(stream.summary_job, job.release());
    store_relaxed(stream.summary_ended, false);
  }
  start_stream_thread(process);
}

/// For a module that is being unloaded. Returns whether it had the thread, which another must then start.
TICKLINE_DETAIL_LOCAL inline bool end_own_stream_thread(process_state& process) noexcept {
  if (this_modules_thread.process_id != process_id() || load_relaxed(this_module.stays_loaded)) return false;
  store_relaxed(this_modules_thread.must_end, true);
  join_background_thread(this_modules_thread.thread);
  store_relaxed(process.stream.summary_ended, true);
  store_relaxed(process.has_stream_thread, false);
  return true;
}

TICKLINE_DETAIL_END_COLD_CODE
