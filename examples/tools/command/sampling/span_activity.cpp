#include "span_activity.hpp"

namespace tickline::command {

span_activity::meter::meter(const source& from, const activity_thread& thread, bool by_processor, uint64_t start_ns)
    : source_(&from),
      period_ns_(thread.method.sample_period_ns),
      states_(*from.data, thread),
      samples_(*from.data, thread),
      by_processor_(by_processor),
      billed_ns_(start_ns) {}

void span_activity::meter::add_processor_time(activity_tally& target, double ns) const {
  activity_tally::processor_time& time = target.processors[processor_];
  time.running_ns += ns * running_share_;
  time.waking_ns += is_waking_ ? ns : 0;
}

void span_activity::meter::find_even_part() {
  const stretch* const next = states_.first_after(billed_ns_);
  const stretch gap{billed_ns_, next != nullptr ? next->begin_ns : UINT64_MAX};
  const stretch& now = next == nullptr || gap.end_ns > billed_ns_ ? gap : *next;
  const uint64_t whole_ns = now.end_ns - now.begin_ns;
  const state_times times = now.times_in(whole_ns);
  const auto share = [&](uint64_t ns) { return static_cast<double>(ns) / static_cast<double>(whole_ns); };
  running_share_ = share(times.running_ns);
  runnable_share_ = share(times.runnable_ns);
  sleeping_share_ = share(times.sleeping_ns);
  is_waking_ = now.state == thread_state::waking;
  processor_ = by_processor_ ? now.processor : no_processor;
  even_until_ns_ = now.end_ns;
}

void span_activity::meter::bill_slowly(activity_tally& target, uint64_t ns) {
  samples_.each_between(billed_ns_, ns, [&](const sample& next) {
    auto& sum = target.samples[{by_processor_ ? next.processor : no_processor, source_->frames[next.frame]}];
    sum.count += 1;
    sum.ns += static_cast<double>(period_ns_);
  });
  while (billed_ns_ < ns) {
    find_even_part();
    add_even_part(target, std::min(ns, even_until_ns_));
  }
  if (const sample* const next = samples_.first_after(ns)) even_until_ns_ = std::min(even_until_ns_, next->ns);
}

bool span_activity::track::begin(uint64_t ns) {
  // The same ids may be in several inputs. This process's own came last.
  for (auto next = owner_->sources.rbegin(); next != owner_->sources.rend() && thread_id_ != 0; ++next) {
    const activity_thread* const found = (*next)->data->find(process_id, thread_id_, ns);
    if (found == nullptr || ns > found->end_ns) continue;
    thread = found;
    first_ns_ = ns;
    meter_.emplace(**next, *thread, owner_->by_processor, ns);
    return true;
  }
  thread_id_ = 0;
  return false;
}

void span_activity::track::add_gap(uint64_t begin_ns, uint64_t end_ns) {
  begin_ns = std::max(begin_ns, window.from_ns);
  end_ns = std::min(end_ns, window.to_ns);
  if (begin_ns >= end_ns || (!meter_ && !begin(begin_ns))) return;
  bill(begin_ns);
  activity_tally lost;
  meter_->bill(lost, end_ns);
}

void span_activity::add(const std::shared_ptr<const activity>& added) {
  const auto is_same = [&](const std::shared_ptr<const source>& known) {
    return known->data->begin_ns() == added->begin_ns() && known->data->end_ns() == added->end_ns() &&
           known->data->threads()[0].identity.key() == added->threads()[0].identity.key();
  };
  if (added->empty() || std::any_of(sources.begin(), sources.end(), is_same)) return;
  source made{added, {stack_table::root}};
  const stack_table& given = added->stacks();
  for (size_t index = 1; index < given.frames.size(); ++index) {
    const stack_table::function& function = given.functions[given.frames[index].function];
    made.frames.push_back(
        stacks.add_frame(made.frames[given.frames[index].caller], stacks.add_function(function.name, function.module)));
  }
  sources.push_back(std::make_shared<source>(std::move(made)));
}

span_activity::track* span_activity::add_track(size_t index, uint32_t process_id, uint32_t thread_id,
                                               time_window window) {
  return !sources.empty() && thread_id != 0 ? &tracks.emplace_back(*this, index, process_id, thread_id, window)
                                            : nullptr;
}

uint32_t span_activity::find_child(uint32_t parent, uint32_t row) const {
  const auto found = children_.find(uint64_t{parent} << 32U | row);
  return found != children_.end() ? found->second : 0;
}

uint32_t span_activity::add_child(uint32_t parent, uint32_t row) {
  constexpr size_t node_limit = 1U << 17U;  // Past it, a row has one node, as the report has one path.
  uint32_t found = find_child(parent, row);
  if (found == 0 && nodes.size() >= node_limit && parent != adopted_root) found = add_child(adopted_root, row);
  if (found == 0) {
    found = children_[uint64_t{parent} << 32U | row] = static_cast<uint32_t>(nodes.size());
    nodes.push_back({parent, row, {}});
  }
  nodes[parent].latest_child_row = row;
  return nodes[parent].latest_child = found;
}

void span_activity::merge(span_activity& part, const std::function<uint32_t(uint32_t)>& row_for,
                          const std::function<size_t(size_t)>& track_for) {
  std::vector<uint32_t> own_ids{root, adopted_root};
  for (size_t index = own_ids.size(); index < part.nodes.size(); ++index) {
    const node& given = part.nodes[index];
    own_ids.push_back(child(own_ids[given.parent], row_for(given.row)));
    nodes[own_ids.back()].own.add(given.own);
  }
  for (track& ended : part.tracks) {
    ended.index = track_for(ended.index);
    tracks.push_back(std::move(ended));
  }
}

}  // namespace tickline::command
