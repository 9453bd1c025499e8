// Watches a trace_job's events go by, and makes the summary of them. Like the job, it is safe in a signal handler.
#pragma once

#include <new>

#include <tickline/host/api.hpp>
#include <tickline/host/scope_cost.hpp>
#include <tickline/host/settings.hpp>
#include <tickline/output/summary_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class summary_job;  // NOLINT(cppcoreguidelines-virtual-class-destructor): as at its definition.

/// Where a summary goes, and the way there.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a writer is built in writer_.
class summary_output : immovable {
 public:
  /// `serial` tells apart the files that one process writes at once.
  TICKLINE_DETAIL_LOCAL void write(summary_job& source, uint32_t serial) noexcept;

  [[nodiscard]] TICKLINE_DETAIL_COLD bool to_terminal() const noexcept { return path == "stderr"; }

  path_text path;
  output_file file;

 private:
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD static void write_report(void* output, report& source) noexcept {
    auto& self = *static_cast<summary_output*>(output);
    summary_format format = self.to_terminal() ? summary_format::terminal : summary_format::text;
    if (ends_with(self.path, ".csv")) format = summary_format::csv;
    if (ends_with(self.path, ".json")) format = summary_format::json;
    (new (self.writer_) summary_writer({&write_bytes, &self}, source))->write(format);
  }

  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD static void write_bytes(void* output, text bytes) noexcept {
    auto& self = *static_cast<summary_output*>(output);
    if (self.to_terminal()) return write_to_stderr(bytes);
    self.file.write(bytes);
  }

  alignas(summary_writer) char writer_[sizeof(summary_writer)];  // Too large for a signal handler's stack.
};

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): destroy() is the only way to end one.
class summary_job final : public event_observer {
 public:
  /// Null if there is no memory.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD static summary_job* create(const site_table& sites,
                                                                        const scope_costs& costs) noexcept {
    void* const pages = map_pages(sizeof(summary_job));
    summary_job* const job = pages != nullptr ? new (pages) summary_job(sites, costs) : nullptr;
    if (job == nullptr || (job->spans_.usable() && job->invocations_.usable())) return job;
    job->destroy();
    return nullptr;
  }

  TICKLINE_DETAIL_COLD void destroy() noexcept {
    this->~summary_job();
    unmap_pages(this, sizeof(summary_job));
  }

  /// Takes over what another job has added up so far.
  bool copy(const summary_job& source) noexcept {
    return spans_.copy(source.spans_) && invocations_.copy(source.invocations_);
  }

  void begin_batch(bool last) noexcept {
    last_batch_ = last;
    invocations_.read_ns = monotonic_ns();
  }

  /// Between a lane's cut and its events, so that the loops and the spans around them stop at the same moment.
  void add_loops(const lane& source, const clock_reading* clocks) noexcept {
    if (last_batch_ && load_relaxed(source.loop_count) != 0) spans_.add_loops(source, clocks, costs_.by_clock);
  }

  void end_batch(uint64_t lost_events) noexcept {
    invocations_.end_batch(last_batch_);
    facts.lost_events = lost_events;
    facts.cost = costs_.of_default();
  }

  /// Whether the last batch has been read.
  [[nodiscard]] bool whole() const noexcept { return last_batch_; }

  void begin_track(const track_identity& track, uint64_t floor_ns) noexcept override {
    on_thread_ = track.os_thread_id != 0;
    invocations_.begin_track(floor_ns);
  }

  TICKLINE_DETAIL_HOT void enter(const event& entered, bool new_page) noexcept override {
    if (new_page) spans_.add_cost(cost_of(entered).page_ps);
    if (is_mark(entered.kind)) {
      spans_.add_cost(cost_of(entered).whole_ps);
      if (entered.kind == record_kind::counter) invocations_.add_mark(entered);
      return;
    }
    const bool goes_on = entered.unfinished && !last_batch_;
    invocations_.enter(entered, spans_.enter(entered),
                       goes_on ? smaller(entered.end_ns, invocations_.read_ns) : entered.end_ns);
  }

  TICKLINE_DETAIL_HOT void leave(const event& span) noexcept override {
    const bool ended = !span.unfinished || last_batch_;
    spans_.leave(span, ended && (span.unfinished || !is_pass(span.kind)), cost_of(span));
    invocations_.leave(span, ended);
  }

  /// After the last batch. Returns false if memory ran out.
  TICKLINE_DETAIL_COLD bool read(report_consumer consume, void* context) noexcept {
    report made(spans_, invocations_, facts);
    if (made.complete()) consume(context, made);
    return made.complete();
  }

  report_facts facts;
  summary_output output;

 private:
  TICKLINE_DETAIL_LOCAL summary_job(const site_table& sites, const scope_costs& costs) noexcept
      : sites_(sites), costs_(costs), spans_(sites) {}
  ~summary_job() = default;

  /// A device's times hold none of the host's cost.
  [[nodiscard]] TICKLINE_DETAIL_INLINE const scope_cost& cost_of(const event& recorded) const noexcept {
    return on_thread_ ? costs_.by_clock[entry_of(sites_, recorded.site_id).clock] : no_cost_;
  }

  const site_table& sites_;
  const scope_costs& costs_;
  bool last_batch_ = false;
  bool on_thread_ = false;
  const scope_cost no_cost_{};
  invocation_totals invocations_;
  span_totals spans_;
};

TICKLINE_DETAIL_COLD inline void summary_output::write(summary_job& source, uint32_t serial) noexcept {
  if (!to_terminal()) file.open(path, file_mode::replace, serial);
  if (file.error() == 0 && !source.read(&write_report, this)) file.fail(ENOMEM);
  file.commit();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
