#include "device_summary.hpp"

#include "tables.hpp"
#include "trace_totals.hpp"

namespace tickline::command {

/// Passes on the devices' tracks, and of the host's keeps only the time that pipelines took to create.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class device_summary::filter final : public event_sink {
 public:
  explicit filter(event_sink& target) : target_(target) {}

  void begin_batch(const batch_facts& batch) noexcept override {
    sites_ = batch.sites;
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
    if (!span.goes_on && creates_pipelines(span.site_id)) creation_ns += span.end_ns - span.begin_ns;
  }

  void end_batch(const batch_facts& batch) noexcept override { target_.end_batch(batch); }

  uint64_t creation_ns = 0;

 private:
  enum class site_kind : uint8_t { unknown, creation, other };

  /// Invocations would take memory for a table that is not shown.
  static event unbilled(event span) {
    span.invocation = 0;
    return span;
  }

  bool creates_pipelines(uint32_t site_id) {
    if (site_id >= kinds_.size()) kinds_.resize(site_id + 1);
    if (kinds_[site_id] == site_kind::unknown) {
      const std::string_view name = view_of(sites_.find(site_id).name);
      const bool creates = name.rfind("vkCreate", 0) == 0 && name.find("Pipelines") != std::string_view::npos;
      kinds_[site_id] = creates ? site_kind::creation : site_kind::other;
    }
    return kinds_[site_id] == site_kind::creation;
  }

  event_sink& target_;
  site_names sites_;
  bool on_device_ = false;
  std::vector<site_kind> kinds_;
};

struct device_summary::state {
  question asked;
  row_groups groups{{}};
  hindsight known;
  row_groups names{asked.name_key};
  trace_totals sums{asked, groups, names, known};
  std::deque<filter> filters;
};

device_summary::device_summary() : state_(std::make_unique<state>()) {}
device_summary::~device_summary() = default;

event_sink& device_summary::add_process() { return state_->filters.emplace_back(state_->sums.open_process({})); }

std::string device_summary::text() {
  const findings found = state_->sums.finish();
  if (found.spans().empty()) return {};
  document made = device_report(found);
  uint64_t creation_ns = 0;
  for (const filter& each : state_->filters) creation_ns += each.creation_ns;
  if (creation_ns != 0) made.closing.push_back("Creating pipelines took the host " + rounded(creation_ns) + '.');
  return as_text(made, terminal_width(STDERR_FILENO));
}

}  // namespace tickline::command
