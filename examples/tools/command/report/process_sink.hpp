// One process's way into the totals. Only trace_totals.cpp includes this.
#pragma once

#include "gap_causes.hpp"
#include "trace_totals.hpp"

namespace tickline::command {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class trace_totals::process_sink final : public event_sink {
 public:
  process_sink(trace_totals& owner, const process_facts& facts)
      : all_(owner),
        totals_(*owner.totals_),
        asked_(owner.asked_),
        index_(owner.processes_.size()),
        process_(owner.processes_.emplace_back()),
        counts_drawn_passes_(asked_.divides_spans()),
        finds_runs_(owner.known_.runs && !asked_.cuts_timeline()) {
    process_.origin_ns = owner.start_.origin_for(facts.start);
    const uint64_t start_ns = process_.origin_ns + static_cast<uint64_t>(owner.known_.start_ns);
    if (asked_.from_ns) from_ns_ = start_ns + *asked_.from_ns;
    if (asked_.to_ns) to_ns_ = start_ns + *asked_.to_ns;
    if (asked_.warm_up_runs != 0) {
      const std::optional<int64_t> warm_ns = owner.known_.runs->warm_ns(index_);
      from_ns_ = warm_ns ? larger(from_ns_, process_.origin_ns + static_cast<uint64_t>(*warm_ns)) : UINT64_MAX;
    }
    for (uint32_t clock = 0; clock < clock_limit; ++clock) {
      if (facts.costs[clock].whole_ps != 0) costs_.emplace_back(clock, facts.costs[clock]);
    }
    process_group_ = owner.groups_.with(row_groups::blank, owner.groups_.index_of("process"), std::to_string(index_));
  }

  void begin_batch(const batch_facts& batch) noexcept override {
    if (all_.batch_is_open_) all_.end_batches(false);
    if (all_.latest_sink_ != this) {
      std::fill(std::begin(totals_.costs), std::end(totals_.costs), scope_cost{});
      for (const auto& [clock, cost] : costs_) totals_.costs[clock] = cost;
    }
    all_.latest_sink_ = this;
    own_sites_ = batch.sites;
    process_.program = string_of(batch.program);
    batch_facts shared = batch;
    shared.sites = all_.sites_;
    totals_.begin_batch(shared);
  }

  void begin_track(const track_facts& track) noexcept override {
    const auto [known, is_new] = track_indexes_.emplace(track.id, all_.tracks_.size());
    if (is_new) all_.tracks_.push_back({index_, {}, queue_use::has_device_work(track) ? &queue_for(track) : nullptr});
    track_index_ = known->second;
    track_ = &all_.tracks_[track_index_];
    track_->os_thread_id = track.os_thread_id;
    track_->name = track.name().size != 0 ? string_of(track.name()) : "thread";
    const size_t key = all_.groups_.index_of("thread");
    stack_.assign(1, {0, all_.groups_.with(process_group_, key, std::to_string(track_index_)), 0, 0});
    totals_.begin_track(track);
  }

  void begin_span(const event& span) noexcept override {
    count_pass(span);
    if (!is_outside(span)) enter(adapted(span));
  }

  void end_span(const event& span) noexcept override {
    if (!is_outside(span)) leave(adapted(span), span.end_ns - span.begin_ns);
  }

  void add_leaf(const event& span) noexcept override {
    count_pass(span);
    if (is_outside(span)) return;
    const event own = adapted(span);
    enter(own);
    leave(own, span.end_ns - span.begin_ns);
  }

  void add_mark(const event& mark) noexcept override {
    note_begin(mark.begin_ns);
    if (mark.begin_ns < from_ns_ || mark.begin_ns > to_ns_) return;
    event own = mark;
    // A site stands for an address space, which no two processes share.
    own.site_id = mark.site_id + static_cast<uint32_t>(index_) * site_limit;
    totals_.add_mark(own);
  }

  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override { totals_.add_gap(begin_ns, end_ns); }

  void add_loops(const loop_total* loops, size_t count) noexcept override {
    if (counts_drawn_passes_) {
      for (const loop_total* loop = loops; loop != loops + count; ++loop)
        all_.passes_[loop->parent == loop_node::root ? 1 : 0].total += is_pass(loop->kind) ? loop->count : 0;
      return;
    }
    std::vector<loop_total> own(loops, loops + count);
    for (loop_total& loop : own) loop.site_id = shared_site(loop.site_id);
    totals_.add_loops(own.data(), count);
  }

  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& /*arguments*/) noexcept override {
    note_begin(begin.ns);
    if (is_outside(begin.ns, end.ns)) return;
    totals_.spans().group = process_group_;
    totals_.spans().add_async_span(shared_site(begin.site_id), smaller(end.ns, to_ns_) - larger(begin.ns, from_ns_),
                                   unfinished && end.ns <= to_ns_);
  }

  void end_batch(const batch_facts& batch) noexcept override {
    process_.lost_events = batch.lost_events;
    process_.lost_by_devices = batch.lost_by_devices;
    process_.notes.clear();
    for (size_t index = 0; index < batch.note_count; ++index) {
      const text key = text_in(batch.notes[index].key);
      if (is_news(key)) process_.notes.push_back(string_of(key) + ": " + string_of(text_in(batch.notes[index].value)));
    }
    all_.batch_is_open_ = batch.last;
    if (!batch.last) totals_.end_batch(batch);
  }

 private:
  struct open_span {
    uint32_t row;
    uint32_t group;
    uint64_t invocation;
    uint32_t drawn_depth;
  };

  queue_use& queue_for(const track_facts& track) {
    const std::string name(queue_use::queue_of(view_of(track.name())));
    queue_use*& queue = queues_[name];
    if (queue == nullptr) {
      queue = &all_.queues_.emplace_back();
      queue->found = {name, index_, {}, 0, 0, 0, {}};
    }
    queue->found.tracks.push_back(track.id);
    return *queue;
  }

  uint32_t shared_site(uint32_t id) {
    id %= site_limit;
    if (id >= shared_sites_.size()) shared_sites_.resize(id + 1, UINT32_MAX);
    if (shared_sites_[id] == UINT32_MAX) shared_sites_[id] = all_.shared_site(own_sites_.find(id));
    return shared_sites_[id];
  }

  void count_pass(const event& span) {
    if (span.kind == record_kind::pass && !span.unfinished) ++all_.passes_[span.depth == 0 ? 1 : 0].drawn;
  }

  void note_begin(uint64_t ns) {
    all_.known_.start_ns = smaller(all_.known_.start_ns, static_cast<int64_t>(ns - process_.origin_ns));
  }

  [[nodiscard]] bool is_outside(uint64_t begin_ns, uint64_t end_ns) const {
    return begin_ns >= to_ns_ || (end_ns <= from_ns_ && begin_ns < from_ns_) || from_ns_ >= to_ns_;
  }
  [[nodiscard]] bool is_outside(const event& span) const { return is_outside(span.begin_ns, span.end_ns); }

  event adapted(const event& span) {
    event own = span;
    own.site_id = shared_site(span.site_id);
    own.begin_ns = larger(span.begin_ns, from_ns_);
    own.end_ns = smaller(span.end_ns, to_ns_);
    own.unfinished = span.unfinished && span.end_ns <= to_ns_;
    own.invocation = token_among_all(span.invocation, index_);
    if (is_pass(span.kind) && counts_drawn_passes_)
      own.kind = is_hidden(span.kind) ? record_kind::hidden_span : record_kind::span;
    return own;
  }

  /// For --name-by. It lasts until the next call, and may lack the arguments.
  const event& renamed(const event& span) {
    if (asked_.name_key.empty() || is_hidden(span.kind)) return span;
    const uint32_t group = all_.names_.of_span(row_groups::blank, span, all_.sites_);
    if (group == row_groups::blank) return span;
    uint32_t& site_id = renamed_sites_[{span.site_id, group}];
    if (site_id == 0) {
      site_facts site = all_.sites_.find(span.site_id);
      site.name = text(all_.names_.values_of(group)[0]).first(text_limit);
      site.named_by_function = false;
      site_id = all_.shared_site(site);
    }
    if (site_id == 0) return span;
    renamed_ = span;
    renamed_.site_id = site_id;
    renamed_.arguments = {};
    return renamed_;
  }

  void enter(const event& span) {
    open_span own = stack_.back();
    const bool drawn = !is_hidden(span.kind);
    if (drawn && !asked_.keys.empty()) own.group = group_of(span);
    if (drawn) own.invocation = span.invocation;
    if (drawn) note_begin(span.begin_ns);
    own.drawn_depth += drawn ? 1 : 0;
    const event& named = renamed(span);
    if (drawn && finds_runs_ && !span.goes_on && (track_->queue == nullptr || part_of(span, all_.sites_) <= 1))
      all_.known_.runs->add(name_of(named, all_.sites_), span, track_index_, index_, process_.origin_ns);
    own.row = totals_.enter(named, own.group);
    stack_.push_back(own);
  }

  /// Work for an invocation inherits from it too, on whichever track it runs.
  uint32_t group_of(const event& span) {
    uint32_t group = stack_.back().group;
    auto& by_token = all_.known_.invocation_groups;
    if (span.invocation != stack_.back().invocation && span.invocation != 0 && span.kind != record_kind::invocation) {
      const auto giver = by_token.find(span.invocation);
      if (giver != by_token.end()) group = all_.groups_.inheriting(group, giver->second);
      if (giver == by_token.end()) all_.awaited_tokens_.insert(span.invocation);
    }
    group = all_.groups_.of_span(group, span, all_.sites_);
    if (span.kind != record_kind::invocation) return group;
    const uint32_t given = by_token[span.invocation] = all_.groups_.inheriting(row_groups::blank, group);
    if (all_.awaited_tokens_.erase(span.invocation) != 0 && given != row_groups::blank)
      all_.known_.needs_second_reading = true;
    return group;
  }

  void leave(const event& span, uint64_t uncut_ns) {
    const open_span own = stack_.back();
    stack_.pop_back();
    totals_.end_span(span);
    if (span.goes_on || is_hidden(span.kind)) return;
    if (own.row >= all_.rows_.size()) all_.rows_.resize(own.row + 1);
    row_state& row = all_.rows_[own.row];
    const uint64_t ns = span.end_ns - span.begin_ns;
    if (row.track != track_index_) {
      all_.earlier_[{own.row, row.track}] = row.earlier;
      row.track = track_index_;
      row.earlier = all_.earlier_[{own.row, row.track}];
    }
    const bool is_call = !totals_.spans().continued;
    if (is_call) row.warmth.add(row.earlier, ns, static_cast<int64_t>(span.end_ns - process_.origin_ns));
    if (is_call && row.earlier < warm_up_watch::counted_limit) ++row.earlier;
    (track_->os_thread_id == 0 ? row.on_device : row.on_thread) = true;
    if (track_->queue != nullptr) add_device_work(row, span, uncut_ns, is_call);
    if (track_->queue != nullptr && own.drawn_depth == 1) track_->queue->add(span.begin_ns, span.end_ns);
    const std::vector<slow_span>& slowest = all_.slowest_;
    if (asked_.slowest != 0 && (slowest.size() < asked_.slowest || ns > slowest.front().span.duration_ns))
      add_slow_span(row, span);
  }

  /// The amounts are for all of `ns`, even if the span has been cut. Release 1.0 gave rates in their place.
  static void add_device_work(row_state& row, const event& span, uint64_t ns, bool is_call) {
    double bytes = 0;
    double flops = 0;
    double dispatches = is_call ? 1 : 0;
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      const double value = is_plain_number(next.type) ? to_double({next.type, next.bits}) : 0;
      if (!(value > 0 && value < 1e18)) continue;
      if (next.key == "bytes") bytes = value;
      if (next.key == "flops") flops = value;
      if (next.key == "dispatches") dispatches = value;
      row.states_dispatches = row.states_dispatches || next.key == "dispatches";
      if (next.key == "gb_per_second" && bytes == 0) bytes = value * static_cast<double>(ns);
      if (next.key == "gflop_per_second" && flops == 0) flops = value * static_cast<double>(ns);
    }
    if (bytes != 0) row.bytes = {row.bytes.sum + bytes, row.bytes.ns + ns};
    if (flops != 0) row.flops = {row.flops.sum + flops, row.flops.ns + ns};
    row.dispatches += static_cast<uint64_t>(dispatches);
  }

  void add_slow_span(row_state& row, const event& span) {
    if (!row.matches.value_or(true)) return;
    found_span found{string_of(name_of(renamed(span), all_.sites_)),
                     string_of(all_.sites_.find(span.site_id).category),
                     {},
                     span.invocation != 0 ? "instance=" + std::to_string(token_in_trace(span.invocation)) : "",
                     span.begin_ns,
                     span.end_ns - span.begin_ns};
    row.matches = asked_.match.accepts(found.name, found.category);
    if (!*row.matches) return;
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      if (!is_listed(next)) continue;
      append_value(found.arguments.append(found.arguments.empty() ? "" : ", ").append(view_of(next.key)) += '=', next);
    }
    std::vector<slow_span>& heap = all_.slowest_;
    const auto longer = [](const slow_span& left, const slow_span& right) {
      return left.span.duration_ns > right.span.duration_ns;
    };
    heap.push_back({std::move(found), track_index_});
    std::push_heap(heap.begin(), heap.end(), longer);
    if (heap.size() <= asked_.slowest) return;
    std::pop_heap(heap.begin(), heap.end(), longer);
    heap.pop_back();
  }

  trace_totals& all_;
  totals& totals_;
  const question& asked_;
  const size_t index_;
  process_state& process_;
  const bool counts_drawn_passes_;  // A loop's totals have no times or arguments to narrow or split them by.
  const bool finds_runs_;
  uint64_t from_ns_ = 0;
  uint64_t to_ns_ = UINT64_MAX;
  std::vector<std::pair<uint32_t, scope_cost>> costs_;
  uint32_t process_group_ = 0;
  site_names own_sites_;
  std::vector<uint32_t> shared_sites_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> renamed_sites_;
  event renamed_{};
  std::map<uint32_t, size_t> track_indexes_;
  std::map<std::string, queue_use*> queues_;
  size_t track_index_ = 0;
  track_state* track_ = nullptr;
  std::vector<open_span> stack_;
};

}  // namespace tickline::command
