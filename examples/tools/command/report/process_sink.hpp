// One process's way into the totals. Only trace_totals.cpp includes this.
#pragma once

#include "gap_causes.hpp"
#include "loop_groups.hpp"
#include "totals_merger.hpp"
#include "trace_totals.hpp"

namespace tickline::command {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class trace_totals::process_sink final : public event_sink {
 public:
  process_sink(trace_totals& owner, const process_facts& facts)
      : all_(owner),
        facts_(facts),
        totals_(*owner.totals_),
        asked_(owner.asked_),
        index_(owner.processes_.size()),
        process_(owner.processes_.emplace_back(facts)),
        is_repeat_(owner.known_.repeats.count(index_) != 0),
        has_groups_(!owner.groups_.empty() && !owner.surveys_),
        counts_drawn_passes_(asked_.leaves_out_spans() || owner.known_.split_loops.count(index_) != 0),
        groups_loops_(!counts_drawn_passes_ && (has_groups_ || !asked_.name_key.empty())) {
    process_.origin_ns = owner.start_.origin_for(facts.start);
    set_window(owner.window_of(index_, process_.origin_ns));
    for (uint32_t clock = 0; clock < clock_limit; ++clock) {
      if (facts.costs[clock].whole_ps != 0) costs_.emplace_back(clock, facts.costs[clock]);
    }
  }

  [[nodiscard]] size_t index() const { return index_; }
  [[nodiscard]] const process_facts& facts() const { return facts_; }
  [[nodiscard]] time_range window() const { return {from_ns_, to_ns_}; }
  void set_window(time_range window) {
    from_ns_ = window.begin_ns;
    to_ns_ = window.end_ns;
  }

  void begin_batch(const batch_facts& batch) noexcept override {
    if (all_.whole_.has_lost_part_) from_ns_ = UINT64_MAX;  // The rest would be added up in vain.
    // Ending a batch takes time for all the invocations so far, so short processes share one.
    constexpr uint64_t shared_batch_spans = 100'000;
    if (all_.batch_is_open_ && (!batch.last || all_.batch_spans_ > shared_batch_spans)) all_.end_batches(false);
    if (all_.latest_sink_ != this) {
      std::fill(std::begin(totals_.costs), std::end(totals_.costs), scope_cost{});
      for (const auto& [clock, cost] : costs_) totals_.costs[clock] = cost;
    }
    if (all_.latest_sink_ != this) all_.resources_.begin_process();
    all_.latest_sink_ = this;
    own_sites_ = batch.sites;
    is_last_batch_ = batch.last;
    process_.program = string_of(batch.program);
    const auto alias = all_.known_.process_aliases.find(index_);
    process_group_ =
        all_.groups_.with_place(row_groups::blank, "process", index_,
                                alias != all_.known_.process_aliases.end() ? alias->second : process_.program);
    batch_facts shared = batch;
    shared.sites = all_.sites_;
    totals_.begin_batch(shared);
  }

  void begin_track(const track_facts& track) noexcept override {
    if (is_repeat_) return;
    all_.span_names_.end_track(track_index_, !is_last_batch_);
    const auto [known, is_new] = track_indexes_.emplace(track.id, all_.tracks_.size());
    if (is_new) add_track(track);
    track_index_ = known->second;
    track_ = &all_.tracks_[track_index_];
    track_->os_thread_id = track.os_thread_id;
    track_->name = track.name().size != 0 ? string_of(track.name()) : "thread";
    stack_.assign(1, {});
    const auto alias = all_.known_.track_aliases.find({index_, track.id});
    stack_[0].group = all_.groups_.with_place(process_group_, "thread", track_index_,
                                              alias != all_.known_.track_aliases.end() ? alias->second : track_->name);
    loops_.begin_track(track_index_, stack_[0].group);
    if (all_.logs_) all_.log_.begin_track(track_index_);
    totals_.begin_track(track);
  }

  void begin_span(const event& span) noexcept override {
    note_span(span);
    if (!is_outside(span)) enter(adapted(span));
  }

  void end_span(const event& span) noexcept override {
    if (!is_outside(span)) leave(adapted(span), span.end_ns - span.begin_ns);
  }

  void add_leaf(const event& span) noexcept override {
    note_span(span);
    if (is_outside(span)) return;
    const event own = adapted(span);
    enter(own);
    leave(own, span.end_ns - span.begin_ns);
  }

  void add_mark(const event& mark) noexcept override {
    note_begin(mark.begin_ns);
    if (!is_repeat_) all_.resources_.add_mark(mark, own_sites_);
    if (mark.begin_ns < from_ns_ || mark.begin_ns > to_ns_ || all_.surveys_) return;
    if (!asked_.conditions.empty() && !stack_.back().is_entered) return;
    event own = mark;
    // A site stands for an address space, which no two processes share.
    own.site_id = mark.site_id + static_cast<uint32_t>(index_) * site_limit;
    totals_.add_mark(own);
  }

  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override {
    if (is_repeat_ || all_.surveys_) return;
    totals_.add_gap(begin_ns, end_ns);
    if (track_ != nullptr && track_->states != nullptr) track_->states->add_gap(begin_ns, end_ns);
    if (all_.logs_) all_.log_.add_loss({begin_ns, end_ns});
  }

  void add_loops(const loop_total* loops, size_t count) noexcept override {
    if (is_repeat_ || all_.surveys_) return;
    for (const loop_total* loop = loops; loop != loops + count; ++loop) {
      if (is_pass(loop->kind)) all_.site_passes_[shared_site(loop->site_id)].total += loop->count;
    }
    if (counts_drawn_passes_) {
      for (const loop_total* loop = loops; loop != loops + count; ++loop)
        all_.passes_[loop->parent == loop_node::root ? 1 : 0].total += is_pass(loop->kind) ? loop->count : 0;
      return;
    }
    std::vector<loop_total> own(loops, loops + count);
    for (loop_total& loop : own) loop.site_id = shared_site(loop.site_id);
    loops_.add(std::move(own));
  }

  void add_arrow(const link_place& from, const link_place& to) noexcept override {
    const auto source = track_indexes_.find(from.track);
    const auto target = track_indexes_.find(to.track);
    if (!all_.logs_ || all_.surveys_ || source == track_indexes_.end() || target == track_indexes_.end()) return;
    // A span that starts by taking an arrow that was sent earlier began because of it.
    const bool starts_span = !to.follows_child && from.ns <= to.host_begin_ns;
    all_.log_.add_arrow(target->second, {starts_span ? to.host_begin_ns : to.ns, from.ns, low_half(source->second)});
  }

  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& arguments) noexcept override {
    note_begin(begin.ns);
    if (!asked_.step_name.empty() || !asked_.warm_up_name.empty())
      all_.span_names_.note_async_span(own_sites_.find(begin.site_id).name);
    if (is_outside(begin.ns, end.ns) || all_.surveys_) return;
    event span{};
    span.site_id = begin.site_id;
    span.begin_ns = begin.ns;
    span.end_ns = end.ns;
    span.unfinished = unfinished;
    span.arguments = arguments;
    span = adapted(span);
    const uint32_t group = has_groups_ ? all_.groups_.of_span(process_group_, span, all_.sites_) : process_group_;
    if (!all_.groups_.is_kept(group)) return;
    note_extent(span);
    totals_.spans().group = group;
    totals_.spans().add_async_span(renamed(span).site_id, span.end_ns - span.begin_ns, span.unfinished);
    if (!is_among_slowest(span)) return;
    const auto track = track_indexes_.find(begin.track);
    add_slow_span(span, "async", track != track_indexes_.end() ? track->second : SIZE_MAX);
  }

  void end_batch(const batch_facts& batch) noexcept override {
    all_.span_names_.end_track(track_index_, !is_last_batch_);
    const bool is_full = all_.groups_.is_full() || totals_.spans().names.overflowed() || all_.lacks_sites_;
    if (is_full && &all_.whole_ != &all_) all_.whole_.has_lost_part_ = true;
    if (!is_repeat_) take_notes(batch);
    if (batch.last) add_loop_totals();
    all_.batch_is_open_ = batch.last;
    if (!batch.last) totals_.end_batch(batch);
  }

 private:
  struct open_span {
    track_work work;
    uint64_t drawn_invocation = 0;
    uint32_t row = 0;
    uint32_t group = row_groups::blank;
    uint32_t name = step_finder::none;  // Its own, or that of the innermost span around it that has one.
    uint32_t drawn_depth = 0;
    bool is_entered = false;  // --where leaves out the others.
  };

  void add_track(const track_facts& track) {
    all_.tracks_.push_back({index_, {}, queue_use::has_device_work(track) ? &queue_for(track) : nullptr});
    all_.tracks_.back().id = track.id;
    all_.tracks_.back().states =
        all_.joined_.add_track(all_.tracks_.size() - 1, process_.id, track.os_thread_id, {from_ns_, to_ns_});
    if (!all_.logs_) return;
    logged_track& logged = all_.log_.tracks.emplace_back();
    logged.process = index_;
    logged.process_id = process_.id;
    logged.os_thread_id = track.os_thread_id;
    logged.has_device_work = all_.tracks_.back().queue != nullptr;
  }

  void take_notes(const batch_facts& batch) {
    process_.lost_events = batch.lost_events;
    process_.notes.clear();
    for (size_t index = 0; index < batch.note_count; ++index) {
      const text key = text_in(batch.notes[index].key);
      if (is_news(key)) process_.notes.push_back(string_of(key) + ": " + string_of(text_in(batch.notes[index].value)));
    }
  }

  void add_loop_totals() {
    if (groups_loops_ && !loops_.find_groups()) {
      all_.known_.split_loops.insert(index_);
      all_.known_.needs_second_reading = true;
      return;
    }
    for (const loop_groups::lane& each : loops_.lanes) {
      totals_.add_loops(each.totals.data(), each.totals.size());
      if (all_.logs_) log_loop_totals(each);
    }
  }

  void log_loop_totals(const loop_groups::lane& lane) {
    struct place {
      uint32_t row;
      uint32_t depth;
    };
    std::vector<place> places;
    for (const loop_total& total : lane.totals) {
      const bool is_nested = total.parent >= loop_total::first_parent;
      const place outer = is_nested ? places[total.parent - loop_total::first_parent] : place{track_work::no_span, 0};
      const bool has_row = total.kind != record_kind::hidden_span;
      places.push_back(has_row ? place{totals_merger::row_of(totals_.spans(), total), outer.depth + 1} : outer);
      if (!is_pass(total.kind) || !is_placed(total.parent)) continue;
      all_.missing_passes_.add_total(outer.row, places.back().row, outer.depth, total);
      if (outer.depth == 0 && lane.track < all_.tracks_.size()) all_.tracks_[lane.track].busy_ns += total.total_ns;
    }
  }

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

  void note_span(const event& span) {
    if (is_repeat_) return;
    if (is_pass(span.kind) && !span.unfinished) note_pass(span);
    if (is_hidden(span.kind)) return;
    note_begin(span.begin_ns);
    all_.resources_.add_span(span, own_sites_);
    ++all_.batch_spans_;
    process_.add_span(span.begin_ns);
  }

  void note_pass(const event& pass) {
    if (!is_hidden(pass.kind)) ++all_.passes_[pass.depth == 0 ? 1 : 0].drawn;
    if (is_hidden(pass.kind) && counts_drawn_passes_) return;
    site_passes& own = all_.site_passes_[shared_site(pass.site_id)];
    own.logged += 1;
    own.has_later = own.has_later || is_hidden(pass.kind);
  }

  void note_extent(const event& span) { widen(process_.extent, {span.begin_ns, span.end_ns}); }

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
      const std::string name = all_.names_.values_of(group)[0];
      site.name = text(name).first(text_limit);
      site.named_by_function = false;
      site_id = all_.shared_site(site);
    }
    if (site_id == 0) return span;
    renamed_ = span;
    renamed_.site_id = site_id;
    renamed_.arguments = {};
    return renamed_;
  }

  uint32_t name_id_of(const event& span) {
    const bool on_thread = track_->os_thread_id != 0;
    text own_name;
    const bool has_own_name = !span.arguments.empty() && find_own_name(span.arguments, own_name);
    const size_t index = 2 * size_t{span.site_id} + (on_thread ? 1 : 0);
    if (index >= all_.site_name_ids_.size()) all_.site_name_ids_.resize(index + 1);
    uint32_t& known = all_.site_name_ids_[index];
    if (known != step_finder::none && !has_own_name) return known;
    const site_facts site = all_.sites_.find(span.site_id);
    const uint32_t id = all_.span_names_.id_of(has_own_name ? own_name : site.name, site.category, span, on_thread);
    return has_own_name ? id : known = id;
  }

  static span_activity::track::role role_of(record_kind kind, bool is_adopted) {
    using role = span_activity::track::role;
    if (is_pass(kind) || is_hidden(kind)) return is_pass(kind) ? role::pass : role::hidden;
    return is_adopted && kind != record_kind::invocation ? role::adopted_span : role::span;
  }

  void enter(const event& span) {
    stack_.push_back(stack_.back());
    open_span& own = stack_.back();
    const bool drawn = !is_hidden(span.kind);
    if (drawn && has_groups_) own.group = group_of(span, own);
    const bool is_adopted = span.invocation != own.drawn_invocation && span.invocation != 0;
    if (drawn) own.drawn_invocation = span.invocation;
    own.is_entered = own.is_entered || !has_groups_ || all_.groups_.is_kept(own.group);
    if (!own.is_entered) return;
    own.drawn_depth += drawn ? 1 : 0;
    const event& named = renamed(span);
    if (groups_loops_) loops_.note(span, &named == &span ? own.group : loop_groups::mixed);
    if (!all_.surveys_) own.row = totals_.enter(named, own.group);
    if (track_->states != nullptr) track_->states->enter(own.row, role_of(span.kind, is_adopted), span.begin_ns);
    if (all_.logs_) log_begin(named, own);
  }

  void log_begin(const event& span, open_span& own) {
    all_.log_.extend(span.begin_ns, own.work);
    if (span.invocation != own.work.invocation && span.invocation != 0 && span.kind != record_kind::invocation)
      all_.log_.tracks[track_index_].adopts = true;
    own.work.invocation = span.invocation;
    if (span.kind == record_kind::hidden_span) return;
    const uint32_t id = name_id_of(span);
    if (id != own.name) all_.span_names_[own.name].has_inner = true;
    span_name& name = all_.span_names_[own.name = id];
    name.recurs = name.open_count++ != 0 || name.recurs;
    name.is_invocation = name.is_invocation || span.kind == record_kind::invocation;
    own.work.row = own.row;
    own.work.wait = name.is_wait ? id : 0;
  }

  void log_end(const event& span, const open_span& own, bool is_cut) {
    const bool has_name = span.kind != record_kind::hidden_span;
    const bool is_outermost = has_name && --all_.span_names_[own.name].open_count == 0;
    if (span.goes_on) return all_.log_.extend(span.end_ns, own.work);
    // A part of a step would distort the steps' figures, but a warm-up counts every step that began.
    const bool is_whole = all_.surveys_ || (!is_cut && !span.unfinished);
    const bool counts = is_outermost && is_whole && (track_->queue == nullptr || part_of(span, all_.sites_) <= 1);
    if (counts) all_.span_names_.count(own.name, span.end_ns - span.begin_ns);
    const track_work& outer = stack_.back().work;
    if (is_pass(span.kind) && !span.unfinished) {
      all_.missing_passes_.add_logged(outer.row, own.row, span.end_ns - span.begin_ns);
    } else if (outer.row == track_work::no_span && has_name) {
      track_->busy_ns += span.end_ns - span.begin_ns;
    }
    all_.log_.end_span(span, own.work, counts ? own.name : step_finder::none,
                       outer.row == track_work::no_span || outer.invocation != own.work.invocation);
  }

  /// Work for an invocation inherits from it too, on whichever track it runs.
  uint32_t group_of(const event& span, const open_span& outer) {
    if (span.invocation == 0 || (span.invocation == outer.drawn_invocation && span.kind != record_kind::invocation))
      return all_.groups_.of_span(outer.group, span, all_.sites_);
    key_table& by_token = all_.known_.invocations;
    const uint32_t id = by_token.find(span.invocation, 0);
    auto& giver = by_token.at<hindsight::inheritance>(id != 0 ? id : by_token.find_or_add(span.invocation, 0));
    if (span.kind != record_kind::invocation)
      return all_.groups_.of_span(all_.groups_.inheriting(outer.group, giver.group), span, all_.sites_);
    const uint32_t group = all_.groups_.of_span(outer.group, span, all_.sites_);
    if (!giver.key.live) return group;
    giver.group = all_.groups_.inheriting(row_groups::blank, group);
    if (id != 0 && !giver.is_known && giver.group != row_groups::blank) all_.known_.needs_second_reading = true;
    giver.is_known = true;
    return group;
  }

  /// Nothing tells when a metric grew within its span, so a span that is cut keeps a share of it.
  void cut_metrics(uint32_t row, const event& span, uint64_t uncut_ns) {
    span_totals& spans = totals_.spans();
    if (spans.name_at(row).open_count != 0 || is_pass(span.kind)) return;
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      for (uint32_t index = 0; next.type == value_type::metric && index < spans.metric_count; ++index) {
        if (spans.metric_names[index] != next.key) continue;
        spans.name_at(row).metrics[index] -= next.bits - scaled(next.bits, span.end_ns - span.begin_ns, uncut_ns);
        all_.has_cut_metrics_ = true;
      }
    }
  }

  void move_to_this_track(uint32_t id, row_state& row) {
    if (row.earlier != 0) all_.earlier_[join_halves(id, low_half(row.track))] = row.earlier;
    row.track = track_index_;
    const auto known = all_.earlier_.find(join_halves(id, low_half(row.track)));
    row.earlier = known != all_.earlier_.end() ? known->second : 0;
  }

  void leave(const event& span, uint64_t uncut_ns) {
    const open_span own = stack_.back();
    stack_.pop_back();
    if (!own.is_entered) return;
    const uint64_t ns = span.end_ns - span.begin_ns;
    if (all_.logs_) log_end(span, own, ns != uncut_ns);
    if (all_.surveys_) return;
    totals_.end_span(span);
    if (track_->states != nullptr) track_->states->leave(span.end_ns, span.goes_on);
    if (span.goes_on || is_hidden(span.kind) || (has_groups_ && !all_.groups_.is_kept(own.group))) return;
    note_extent(span);
    if (ns != uncut_ns) cut_metrics(own.row, span, uncut_ns);
    if (own.row >= all_.rows_.size()) all_.rows_.resize(own.row + 1);
    row_state& row = all_.rows_[own.row];
    row.is_wait = own.work.wait != 0;
    if (row.track != track_index_) move_to_this_track(own.row, row);
    const bool is_call = !totals_.spans().continued;
    if (is_call) row.warmth.add(row.earlier, ns, static_cast<int64_t>(span.end_ns - process_.origin_ns));
    if (is_call && row.earlier < warm_up_watch::counted_limit) ++row.earlier;
    (track_->os_thread_id == 0 ? row.on_device : row.on_thread) = true;
    if (track_->queue != nullptr && !row.work) row.work = std::make_shared<device_work>();
    if (track_->queue != nullptr) row.work->add(span, uncut_ns, is_call);
    if (track_->queue != nullptr && own.drawn_depth == 1)
      track_->queue->add(span, ns == uncut_ns && span.begin_ns != from_ns_);
    if (is_among_slowest(span) && row.matches.value_or(true))
      row.matches = add_slow_span(span, all_.sites_.find(span.site_id).category, track_index_);
  }

  [[nodiscard]] bool is_among_slowest(const event& span) const {
    const std::vector<slow_span>& slowest = all_.slowest_;
    return asked_.slowest != 0 &&
           (slowest.size() < asked_.slowest || span.end_ns - span.begin_ns > slowest.front().span.duration_ns);
  }

  /// Returns false if --match leaves it out.
  bool add_slow_span(const event& span, text category, size_t track) {
    found_span found{string_of(name_of(renamed(span), all_.sites_)),
                     string_of(category),
                     {},
                     span.invocation != 0 ? "instance=" + std::to_string(token_in_trace(span.invocation)) : "",
                     span.begin_ns,
                     span.end_ns - span.begin_ns};
    if (!asked_.match.accepts(found.name, found.category)) return false;
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      if (!is_listed(next)) continue;
      append_value(found.arguments.append(found.arguments.empty() ? "" : ", ").append(view_of(next.key)) += '=', next);
    }
    all_.keep_if_slow({std::move(found), index_, track});
    return true;
  }

  trace_totals& all_;
  const process_facts facts_;
  totals& totals_;
  const question& asked_;
  const size_t index_;
  process_state& process_;
  const bool is_repeat_;
  const bool has_groups_;
  const bool counts_drawn_passes_;  // A loop's totals have no times or arguments to narrow or split them by.
  const bool groups_loops_;
  bool is_last_batch_ = false;
  loop_groups loops_;
  uint64_t from_ns_ = 0;
  uint64_t to_ns_ = UINT64_MAX;
  std::vector<std::pair<uint32_t, scope_cost>> costs_;
  uint32_t process_group_ = 0;
  site_names own_sites_;
  std::vector<uint32_t> shared_sites_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> renamed_sites_;
  event renamed_{};
  std::unordered_map<uint32_t, size_t> track_indexes_;
  std::map<std::string, queue_use*> queues_;
  size_t track_index_ = 0;
  track_state* track_ = nullptr;
  std::vector<open_span> stack_;
};

}  // namespace tickline::command
