#include "trace_totals.hpp"

#include "collector.hpp"
#include "totals_part.hpp"

namespace tickline::command {

constexpr uint32_t mebibyte = 1U << 20U;
constexpr uint32_t invocation_choice_limit = 1'000'000;

trace_totals::trace_totals(const question& asked, row_groups& groups, row_groups& names, hindsight& known, purpose aim,
                           trace_totals* whole)
    : asked_(asked),
      groups_(groups),
      names_(names),
      known_(known),
      surveys_(aim == purpose::survey),
      logs_(surveys_ ? asked.warm_up_steps != 0 : asked.examines_steps),
      whole_(whole != nullptr ? *whole : *this),
      log_(whole != nullptr ? 2 * mebibyte : 16 * mebibyte) {
  const uint32_t text_capacity = (whole != nullptr ? 4 : 64) * mebibyte;
  char* const site_bytes = site_memory_.extend(site_table_bytes(site_limit, text_capacity));
  if (!totals_ || !totals_->usable() || site_bytes == nullptr || !known.invocations.usable()) throw std::bad_alloc();
  // An order or a pattern may choose any of them.
  const bool chooses =
      asked.listed_invocations != 0 && (!asked.invocation_order.empty() || !asked.match.pattern().empty());
  uint32_t& limit = totals_->invocations().listed_limit;
  limit = chooses ? invocation_choice_limit : low_half(std::clamp<size_t>(asked.listed_invocations, limit, UINT32_MAX));
  site_table_ = new (site_bytes) site_table{};
  start_site_table(*site_table_, site_limit, text_capacity);
  sites_ = site_names({site_bytes, site_memory_.size()});
}

trace_totals::~trace_totals() = default;

event_sink& trace_totals::open_process(const process_facts& process) {
  if (totals_->facts.cost.whole_ps == 0) totals_->facts.cost = process.default_cost;
  auto sink = std::make_unique<process_sink>(*this, process);
  std::unique_ptr<process_sink>& place = sinks_[sink.get()];
  place = std::move(sink);
  return *place;
}

void trace_totals::add_activity(const std::shared_ptr<const activity>& added) {
  if (added->empty()) return;
  activities_.push_back(added);
  known_.start_ns = smaller(known_.start_ns, static_cast<int64_t>(added->begin_ns() - start_.origin_ns));
  if (!surveys_) joined_.add(added);
}

void trace_totals::refuse_unknown_keys() {
  groups_.refuse_unknown_keys(keys_of(joined_));
  names_.refuse_unknown_keys();
}

time_range trace_totals::window_of(size_t process, uint64_t origin_ns) const {
  time_range window{0, UINT64_MAX};
  if (known_.repeats.count(process) != 0) return {UINT64_MAX, UINT64_MAX};
  if (surveys_) return window;
  const uint64_t start_ns = origin_ns + static_cast<uint64_t>(known_.start_ns);
  if (asked_.from_ns) window.begin_ns = start_ns + *asked_.from_ns;
  if (asked_.to_ns) window.end_ns = start_ns + *asked_.to_ns;
  if (asked_.warm_up_steps == 0) return window;
  const auto own = known_.warm_ns.find(process);
  const std::optional<uint64_t> warm_ns = own != known_.warm_ns.end() ? own->second : known_.first_warm_ns;
  return {larger(window.begin_ns, warm_ns.value_or(UINT64_MAX)), window.end_ns};
}

event_sink* trace_totals::open_part(event_sink& process) {
  const process_sink& sink = *sinks_.at(&process);
  if (!known_.allows_parts || known_.repeats.count(sink.index()) != 0 || (!parts_.empty() && divided_sink_ != &process))
    return nullptr;
  divided_sink_ = &process;
  return &parts_.emplace_back(std::make_unique<part>(*this, sink))->sink();
}

void trace_totals::keep_if_slow(slow_span added) {
  const auto longer = [](const slow_span& left, const slow_span& right) {
    return left.span.duration_ns > right.span.duration_ns;
  };
  slowest_.push_back(std::move(added));
  std::push_heap(slowest_.begin(), slowest_.end(), longer);
  if (slowest_.size() <= asked_.slowest) return;
  std::pop_heap(slowest_.begin(), slowest_.end(), longer);
  slowest_.pop_back();
}

void trace_totals::close_process(event_sink& sink) {
  for (size_t index = 0; &sink == divided_sink_ && index < parts_.size(); ++index) {
    if (!has_lost_part_) parts_[index]->merge();
    parts_[index].reset();
  }
  if (&sink == divided_sink_) parts_.clear();
  latest_sink_ = nullptr;
  sinks_.erase(&sink);
}

uint32_t trace_totals::shared_site(const site_facts& site) {
  const std::string key = string_of(site.name) + '\0' + string_of(site.category) + '\0' + string_of(site.source);
  const auto known = site_ids_.find(key);
  if (known != site_ids_.end()) return known->second;
  const uint32_t id =
      add_site(*site_table_, {site.name, site.category, {}, site.source, {}}, 0, site.named_by_function);
  if (id != 0) site_ids_.emplace(key, id);
  lacks_sites_ = lacks_sites_ || id == 0;
  return id;
}

void trace_totals::end_batches(bool last) {
  batch_facts batch;
  batch.sites = sites_;
  batch.read_ns = UINT64_MAX;
  batch.last = last;
  for (size_t index = 0; last && index < processes_.size(); ++index) batch.lost_events += processes_[index].lost_events;
  totals_->begin_batch(batch);
  totals_->end_batch(batch);
  batch_is_open_ = false;
  batch_spans_ = 0;
}

void trace_totals::find_repeats() {
  for (const auto& [process, note] : repeats_among(processes_)) {
    known_.repeats[process] = note;
    known_.needs_second_reading = true;
  }
}

const span_name& trace_totals::find_warm_up() {
  log_.finish();
  const uint64_t skipped = asked_.warm_up_steps;
  const std::string& named = asked_.warm_up_name.empty() ? asked_.step_name : asked_.warm_up_name;
  const uint32_t name = named.empty() ? span_names_.find_for_warm_up(skipped) : span_names_.find_named(named);
  if (name == step_finder::none) throw std::runtime_error("--warmup: " + span_names_.cause_of_absence(named));
  known_.warm_ns = begins_after(log_, name, skipped);
  for (const auto& [process, ns] : known_.warm_ns) {
    if (ns) known_.first_warm_ns = smaller(*ns, known_.first_warm_ns.value_or(UINT64_MAX));
  }
  const span_name& counted_span = span_names_[name];
  if (known_.first_warm_ns) return counted_span;
  throw std::runtime_error("--warmup leaves nothing: " + counted_span.name + " ran only " +
                           counted(counted_span.count, "time") +
                           (known_.warm_ns.size() > 1 ? " in all processes" : ""));
}

findings trace_totals::finish() {
  end_batches(true);
  return collector(*this).collect();
}

}  // namespace tickline::command
