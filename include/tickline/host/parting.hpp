// What the last module to leave writes. It can't know whether another will be loaded, so it leaves a whole trace. Once
// that has happened, each adds its events to the file, and an unload costs no more than what came since the last.
#pragma once

#include <tickline/host/dumps.hpp>
#include <tickline/host/exit_gate.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// Looks for what a later module may go on with, so that what is written of it now would have to change.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class TICKLINE_DETAIL_LOCAL loose_end_finder final : public event_sink {
 public:
  void begin_span(const event& span) noexcept override { found = found || span.unfinished || span.invocation != 0; }
  void add_mark(const event& mark) noexcept override { begin_span(mark); }
  void add_loops(const loop_total* /*totals*/, size_t /*count*/) noexcept override { found = true; }
  void add_arrow(const link_place& /*from*/, const link_place& /*to*/) noexcept override { found = true; }
  void add_async_span(const link_place& /*begin*/, const link_place& /*end*/, bool /*unfinished*/,
                      const packed_arguments& /*arguments*/) noexcept override {
    found = true;
  }
  void end_batch(const batch_facts& batch) noexcept override { found = found || batch.unmatched_link_ends != 0; }

  bool found = false;
};

/// The earlier job's module is gone, so only its data may be used.
TICKLINE_DETAIL_LOCAL inline bool resume_job(trace_job& job, const trace_job& earlier) noexcept {
  if (static_cast<bool>(job.summary) != static_cast<bool>(earlier.summary) || !job.trace.resume(earlier.trace))
    return false;
  const bool copied = !job.summary || job.summary->copy(*earlier.summary);
  if (!copied || !job.reader.events.continue_from(earlier.reader.events)) job.trace.file.fail(ENOMEM);
  return true;
}

TICKLINE_DETAIL_LOCAL inline void write_parting_trace(process_state& process) noexcept {
  parting_state& parting = process.parting;
  if (!parting.has_written || parting.must_rewrite || load_acquire(process.stream.job) != nullptr ||
      load_relaxed(process.stream.progress) != 0) {
    parting.has_written = has_recorded(process);
    write_configured_trace(process, dump_reason::exit, 0);
    return;
  }
  paged<trace_job> job(process, false, true);
  if (!job) return write_message(no_memory_for_trace);
  if (!job->start_configured(dump_reason::exit, true)) return;
  auto* const earlier = static_cast<trace_job*>(parting.job);
  const bool resumed = earlier != nullptr && resume_job(*job, *earlier);
  loose_end_finder loose_ends;
  job->read(dump_reason::exit, true, 0, &loose_ends);
  if (resumed && job->trace.file.error() == 0 && !job->trace.writer().has_content() && !loose_ends.found) return;

  // A loose end may refer to what is in the file already, so that takes a reading of everything.
  const bool written = !(resumed && loose_ends.found) && job->finish_configured_trace();
  if (written) job->write_configured_summary(dump_reason::exit, *job);
  if (resumed && !written) write_configured_trace(process, dump_reason::exit, 0);
  if (earlier != nullptr) {
    earlier->~trace_job();
    unmap_pages(earlier, sizeof(trace_job));
  }
  parting = {written && !loose_ends.found ? job.release() : nullptr, true, loose_ends.found};
}

TICKLINE_DETAIL_END_COLD_CODE
