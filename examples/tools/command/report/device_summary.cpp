#include "device_summary.hpp"

#include "device_tables.hpp"
#include "trace_totals.hpp"

namespace tickline::command {

/// Passes on the devices' tracks, and of the host's keeps only the heaps and the time that pipelines took to create.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class device_summary::filter final : public event_sink {
 public:
  filter(event_sink& target, device_resources& used) : target_(target), used_(used) {}

  void begin_batch(const batch_facts& batch) noexcept override {
    sites_ = batch.sites;
    used_.begin_process();
    target_.begin_batch(batch);
  }

  void begin_track(const track_facts& track) noexcept override {
    on_device_ = queue_use::has_device_work(track);
    if (on_device_) target_.begin_track(track);
  }

  void begin_span(const event& span) noexcept override {
    if (on_device_) target_.begin_span(unbilled(span));
  }

  void end_span(const event& span) noexcept override {
    if (on_device_) return target_.end_span(unbilled(span));
    used_.add_span(span, sites_);
  }

  void add_mark(const event& mark) noexcept override { used_.add_mark(mark, sites_); }

  void end_batch(const batch_facts& batch) noexcept override { target_.end_batch(batch); }

 private:
  /// Invocations would take memory for a table that is not shown.
  static event unbilled(event span) {
    span.invocation = 0;
    return span;
  }

  event_sink& target_;
  device_resources& used_;
  site_names sites_;
  bool on_device_ = false;
};

struct device_summary::state {
  question asked;
  row_groups groups{{}};
  hindsight known;
  row_groups names{asked.name_key};
  trace_totals sums{asked, groups, names, known};
  device_resources used;
  std::deque<filter> filters;
};

device_summary::device_summary() : state_(std::make_unique<state>()) {}
device_summary::~device_summary() = default;

event_sink& device_summary::add_process() {
  return state_->filters.emplace_back(state_->sums.open_process({}), state_->used);
}

std::string device_summary::text() {
  findings found = state_->sums.finish();
  if (found.spans().empty()) return {};
  document made = device_report(found);
  made.closing = describe_resources(state_->used);
  found.notes.clear();
  add_device_notes(found);
  for (const std::string& note : found.notes) made.closing.push_back("Note: " + note + '.');
  return as_text(made, terminal_width(STDERR_FILENO));
}

}  // namespace tickline::command
