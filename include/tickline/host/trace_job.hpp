// Joins the process's reader to a trace's file and to a summary, for one dump or for all the batches of a stream.
#pragma once

#include <tickline/host/live_reader.hpp>
#include <tickline/host/summary_file.hpp>
#include <tickline/host/trace_file.hpp>
#include <tickline/host/waiting.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// Large, and a signal handler's stack is small: give it pages of its own.
class trace_job : immovable {
 public:
  explicit trace_job(process_state& process, bool streamed = false, bool in_batches = false) noexcept
      : reader(process, streamed || in_batches), trace(streamed), process_(process) {}

  /// Returns false if there is no memory for it.
  TICKLINE_DETAIL_LOCAL bool start_summary() noexcept {
    summary.create();
    if (summary && !summary->usable()) summary.destroy();
    return static_cast<bool>(summary);
  }

  /// Starts the trace, if `traces`, and the summary that the options ask for. Returns false if that leaves nothing to
  /// do.
  TICKLINE_DETAIL_LOCAL bool start_configured(dump_reason reason, bool traces, text suffix = {}) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    quiet_ = process_.settings.quiet.value;
    suffix_ = suffix;
    // Nothing can lie beside a device, and a snapshot must not land in the middle of the stream.
    if (suffix.size != 0 && is_device_path(process_.settings.output.value)) traces = false;
    text pattern = process_.settings.output.value;
    // `tickline run` leaves its program no output, but whoever sends the dump signal wants a trace now.
    if (pattern.size == 0 && reason == dump_reason::signal && is_followed(process_)) pattern = "trace-%p.json";
    if (traces) expand_configured_path(process_, pattern, suffix, trace.path);
    if (process_.settings.summary.value.size() != 0 && !start_summary()) write_message("no memory for the summary");
    return summary || trace.path.size() != 0;
  }

  TICKLINE_DETAIL_LOCAL void read(dump_reason reason, bool last, int signal_number = 0,
                                  event_sink* watcher = nullptr) noexcept {
    in_handler_ = reason >= dump_reason::signal;
    trace.writer().next_sink = summary.get();
    reader.blocks = trace.blocks();
    event_sink* const sinks =
        trace.path.size() != 0 && reader.blocks == nullptr ? &trace.writer() : trace.writer().next_sink;
    if (watcher != nullptr) watcher->next_sink = sinks;
    reader.read(reason, last, signal_number, watcher != nullptr ? watcher : sinks, summary.get());
    if (!reader.events.complete()) trace.file.fail(ENOMEM);
  }

  [[nodiscard]] result outcome() const noexcept {
    return describe_failure(trace.path, trace.file.error(), in_handler_);
  }

  /// After the last batch or a failure: ends the trace, unless it is empty, and says where it is or why it is not.
  TICKLINE_DETAIL_LOCAL bool finish_configured_trace() noexcept {
    if (trace.has_content()) trace.finish();
    if (trace.file.error() != 0) write_message(outcome().message());
    if (trace.file.error() != 0 || !trace.has_content() || quiet_) return trace.file.error() == 0;
    const batch_facts& facts = reader.events.facts();
    message_text line;
    line.append("wrote ", trace.event_count(), " events to ", shortened(trace.path),
                reader.blocks != nullptr ? "; `tickline report` and `tickline convert` read it"
                                         : "; open it at https://ui.perfetto.dev");
    const uint64_t lost_events = reader.blocks != nullptr ? reader.blocks->batch.lost_events() : facts.lost_events;
    const uint32_t causes = load_relaxed(process_.image->chunks.drop_causes);
    if (lost_events != 0) line.append("; ", lost_events, " events were lost: ");
    if (lost_events != 0)
      line.append(reader.blocks != nullptr ? describe_loss(reader.blocks->batch.has_overwritten(), causes)
                                           : facts.note(loss_note_key));
    if (facts.unmatched_link_ends != 0)
      line.append("; ", facts.unmatched_link_ends, " ends of arrows or async spans had no partner");
    write_message(line);
    tell_how_to_fetch(trace.path);
    return true;
  }

  /// After the last batch. `source` is this job, or another that has added the summary up.
  TICKLINE_DETAIL_LOCAL bool write_configured_summary(dump_reason reason, const trace_job& source) noexcept {
    const bool idle_child = process_.forked && trace.path.size() != 0 && !trace.has_content();
    if (!source.summary || !source.reader.events.complete() || idle_child) return true;
    {
      const word_lock lock(process_.lock, patience_ms(reason));
      const text pattern = process_.settings.summary.value;
      if (pattern.size == 0) return true;
      expand_configured_path(process_, pattern, suffix_, summary_output.path);
      if (pattern == "stderr") summary_output.path.assign(pattern);
      parse_summary_filter(process_.settings.summary_filter.value, source.summary->facts.filter);
      quiet_ = process_.settings.quiet.value;
    }
    if (summary_output.path == trace.path) {
      write_message("the summary is left out: its path is the trace's");
      return false;
    }
    summary_output.write(*source.summary);
    const int error = summary_output.file.error();
    if (error != 0) {
      write_message(describe_failure(summary_output.path, error, in_handler_).message());
    } else if (!quiet_ && !summary_output.to_terminal()) {
      warn("wrote the summary to ", shortened(summary_output.path),
           source.summary->facts.lost_events != 0 ? "; it leaves out the events that were lost" : "");
      tell_how_to_fetch(summary_output.path);
    }
    return error == 0;
  }

  live_reader reader;
  trace_file trace;
  paged<totals> summary{nullptr};
  summary_file summary_output;

 private:
  process_state& process_;
  text suffix_;
  bool quiet_ = false;
  bool in_handler_ = false;
};

TICKLINE_DETAIL_END_COLD_CODE
