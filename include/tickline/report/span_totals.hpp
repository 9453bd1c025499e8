// Adds spans up by name and by call path.
//
// Nothing is kept about a span once it has been left, and one that is open at the end of a batch has its children's
// time taken out of its self time then. So a parent may end many streamed batches after its children, and the sums are
// still exact.
#pragma once

#include <tickline/core/fixed_text.hpp>
#include <tickline/core/loop_table.hpp>
#include <tickline/read/event_sink.hpp>
#include <tickline/report/name_totals.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A GPU scope that carries on across command buffers is a span in each: one without a `part`, then parts 2, 3 and so
/// on. They are one call. This is the newest call of a name, at one depth of one device track.
struct latest_call {
  keyed key;
  uint64_t ns;
  uint64_t invocation;
  uint64_t next_part;  // 0 if none may follow.
  uint32_t name;
  uint32_t path;
  bool waits;  // Its duration is yet to be counted.
};

/// 1 for a span that names none. 0 for one whose `part` is the program's own, or which is no GPU scope.
TICKLINE_DETAIL_NOINLINE inline uint64_t part_of(const event& span, const site_names& sites) noexcept {
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (next.key == "part") return next.bits >= 2 && sites.find(span.site_id).category == "gpu" ? next.bits : 0;
  }
  return 1;
}

/// Where a span stands in both tables.
struct span_place {
  uint32_t name;
  uint32_t path;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the stack is written before it is read.
class span_totals : immovable {
 public:
  static constexpr uint32_t name_limit = 65536;
  static constexpr uint32_t root = call_paths::root;  // In both tables.

  TICKLINE_DETAIL_COLD span_totals() noexcept {
    if (!usable()) return;
    set_name(0, "(other names)", {});
    stack_[0] = {{names.find_or_add(0, 0), paths.table.find_or_add(UINT64_MAX, 0)}, 0, 0, 0, 0, 0, {}};
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept {
    return names.usable() && paths.usable() && durations.usable() && latest_calls_.usable() && site_rows_.usable();
  }

  /// A thread's work for an invocation stands under it. A device's stays apart from the host's time.
  TICKLINE_DETAIL_INLINE span_place enter(const event& span, bool on_thread) noexcept {
    span_place place = stack_[size_].place;
    uint64_t invocation = stack_[size_].invocation;
    if (span.kind != record_kind::hidden_span) {
      if (span.invocation != invocation && span.invocation != 0 && span.kind != record_kind::invocation && on_thread)
        place.path = paths.of_invocation(span.invocation);
      invocation = span.invocation;
      place = find_place(span, place.path);
      ++name_at(place.name).open_count;
    }
    open_span& own = stack_[++size_];
    own.place = place;
    own.children_ns = own.self_cost_ps = own.inner_cost_ps = own.last_child_ns = 0;
    own.invocation = invocation;
    own.times = {span.begin_ns, span.end_ns};
    return place;
  }

  /// A span is not counted if it will be in a later batch, or is a pass that its loop's node has counted.
  TICKLINE_DETAIL_INLINE void leave(const event& span, scope_cost cost) noexcept {
    const bool counted = !span.goes_on && (span.unfinished || !is_pass(span.kind));
    continued = false;
    const open_span& own = stack_[size_];
    open_span& outer = stack_[--size_];
    const uint64_t ns = counted ? span.end_ns - span.begin_ns : 0;
    bill_parent(outer, span, cost, counted ? 1 : 0, own.inner_cost_ps);
    if (span.kind == record_kind::hidden_span) {
      // Its children are its parent's, and all of its cost is that one's own.
      outer.children_ns += own.children_ns - ns;
      outer.self_cost_ps += own.self_cost_ps + cost.inside_ps;
      return;
    }
    name_totals& totals = name_at(own.place.name);
    const bool outermost = --totals.open_count == 0;
    add_to(own.place, outermost,
           {counted ? 1U : 0U, ns, ns - own.children_ns, own.inner_cost_ps + cost.inside_ps,
            own.self_cost_ps + cost.inside_ps});
    if (!counted && !span.goes_on) path_at(own.place.path).seen_ns += span.end_ns - span.begin_ns;
    if (!counted) return;
    const bool may_have_metrics = span.kind != record_kind::invocation || device_track != 0;
    if (may_have_metrics && !has_only_numbers(span.arguments)) add_arguments(totals, span.arguments, outermost);
    totals.unfinished += span.unfinished ? 1 : 0;
    device_track != 0 ? add_to_call(own.place, span) : add_duration_of(own.place.name, ns);
  }

  /// What enter() and leave() do for a finished span of a thread, with no children and its parent's invocation.
  TICKLINE_DETAIL_INLINE span_place add_leaf(const event& span, scope_cost cost) noexcept {
    open_span& outer = stack_[size_];
    const span_place place = find_place(span, outer.place.path);
    const uint64_t ns = span.end_ns - span.begin_ns;
    bill_parent(outer, span, cost, 1, 0);
    name_totals& totals = name_at(place.name);
    add_to(place, totals.open_count == 0, {1, ns, ns, cost.inside_ps, cost.inside_ps});
    if (!has_only_numbers(span.arguments)) add_arguments(totals, span.arguments, totals.open_count == 0);
    add_duration_of(place.name, ns);
    continued = false;
    return place;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_simple_leaf(const event& span) const noexcept {
    return (span.kind == record_kind::span || span.kind == record_kind::call) && !span.unfinished && !span.new_page &&
           device_track == 0 && span.invocation == stack_[size_].invocation && !has_gaps();
  }

  /// The innermost span has been on its own since its last child, until `ns`. Takes what lies in the track's gaps out
  /// of its self time, and returns that. A span that lies wholly inside a gap has lost nothing.
  TICKLINE_DETAIL_COLD uint64_t leave_out_gaps(uint64_t ns) noexcept {
    const open_span& own = stack_[size_];
    const uint64_t from_ns = larger(own.times.begin_ns, own.last_child_ns);
    while (has_gaps() && gaps_[next_gap_].end_ns <= from_ns) ++next_gap_;
    uint64_t missing_ns = 0;
    for (const time_range* gap = gaps_.begin() + next_gap_; gap != gaps_.end() && gap->begin_ns < ns; ++gap) {
      if (size_ == 0 || (own.times.begin_ns >= gap->begin_ns && own.times.end_ns < gap->end_ns)) continue;
      missing_ns += larger(smaller(ns, gap->end_ns), from_ns) - larger(from_ns, gap->begin_ns);
    }
    take_from(own.place, missing_ns, 0);
    path_at(own.place.path).missing_ns += missing_ns;
    return missing_ns;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool has_gaps() const noexcept { return next_gap_ != gaps_.size(); }

  /// Gaps come in time order, but one may reach back over those before it.
  TICKLINE_DETAIL_COLD void add_gap(time_range gap) noexcept {
    for (; gaps_.size() != 0 && gaps_.end()[-1].end_ns >= gap.begin_ns; gaps_.truncate(gaps_.size() - 1))
      gap = {smaller(gap.begin_ns, gaps_.end()[-1].begin_ns), larger(gap.end_ns, gaps_.end()[-1].end_ns)};
    next_gap_ = smaller(next_gap_, gaps_.size());
    if (gap.begin_ns < gap.end_ns) gaps_.append(&gap, 1);
  }

  void begin_track(const track_facts& track) noexcept {
    device_track = track.os_thread_id != 0 ? 0 : uint64_t{track.id} + 1;
    stack_[0].last_child_ns = 0;
    gaps_.truncate(next_gap_ = 0);
  }

  /// Before a report.
  TICKLINE_DETAIL_COLD void end_calls() noexcept {
    for (uint32_t id = 0; id < latest_calls_.end(); ++id) end_call(latest_calls_.at<latest_call>(id));
  }

  /// It is no thread's time, so it has no self time and no place in the call tree.
  TICKLINE_DETAIL_HOT void add_async_span(uint32_t site_id, uint64_t ns, bool unfinished) noexcept {
    const uint32_t id = row_of_site(site_id, site_use::async_span, nullptr).place.name;
    name_totals& totals = name_at(id);
    totals.sums.count += 1;
    totals.sums.total_ns += ns;
    totals.every_call_ns += ns;
    totals.unfinished += unfinished ? 1 : 0;
    add_duration_of(id, ns);
  }

  TICKLINE_DETAIL_INLINE void add_cost(uint64_t cost_ps) noexcept {
    stack_[size_].inner_cost_ps += cost_ps;
    stack_[size_].self_cost_ps += cost_ps;
  }

  /// `costs` is by clock.
  TICKLINE_DETAIL_COLD void add_loops(const loop_total* loops, size_t count, const scope_cost* costs) noexcept {
    buffer<span_place> memory;
    span_place* const places = memory.extend(count);
    for (size_t index = 0; index < count && places != nullptr; ++index) {
      const loop_total& loop = loops[index];
      const bool nested = loop.parent >= loop_total::first_parent;
      const span_place outer = nested ? places[loop.parent - loop_total::first_parent] : span_place{root, root};
      span_place& place = places[index] = outer;
      if (loop.kind == record_kind::hidden_span) continue;
      group = loop.group;
      place.name = find_name(loop.site_id, is_pass(loop.kind), nullptr, loop.name_hash);
      const bool adopted = nested && loops[loop.parent - loop_total::first_parent].kind == record_kind::hidden_span;
      place.path = adopted ? paths.adopted_child(outer.path, place.name) : 0;
      unplaced_loops = unplaced_loops || !is_placed(loop.parent) || (adopted && place.path == 0);
      if (place.path == 0) place.path = paths.child(outer.path, place.name);
      if (loop.count != 0) add_passes_of(loop, place, outer, loop.imported ? scope_cost{} : costs[loop.clock]);
    }
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE name_totals& name_at(uint32_t id) const noexcept {
    return names.at<name_totals>(id);
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE path_totals& path_at(uint32_t id) const noexcept { return paths.at(id); }

  TICKLINE_DETAIL_COLD void read_name(uint32_t id, text& name, text& category) const noexcept {
    const name_totals& totals = name_at(id);
    name = {texts_.data() + totals.text_offset, totals.name_size};
    category = {name.end(), totals.category_size};
  }

  TICKLINE_DETAIL_COLD bool copy(const span_totals& source) noexcept {
    copy_bytes(static_cast<void*>(metric_names), source.metric_names, sizeof metric_names);
    metric_count = source.metric_count;
    too_many_metrics = source.too_many_metrics;
    coarse_durations = source.coarse_durations;
    return names.copy(source.names) && paths.copy(source.paths) && durations.copy(source.durations) &&
           texts_.copy(source.texts_) && latest_calls_.copy(source.latest_calls_);
  }

  site_names sites;
  uint32_t group = 0;         // Of the next span. Each group has rows of its own.
  uint64_t device_track = 0;  // Its id plus one; 0 on a thread.
  bool continued = false;     // The span that was left last is a later part of a call.

  key_table names{sizeof(name_totals), name_limit + 1};
  call_paths paths;
  key_table durations{sizeof(duration_count), 2 * fine_duration_limit};
  fixed_text<95> metric_names[metric_limit];
  uint32_t metric_count = 0;
  bool too_many_metrics = false;
  bool unplaced_loops = false;
  bool coarse_durations = false;

 private:
  friend class totals_merger;  // The command's, which adds up lanes in parallel.

  static constexpr uint32_t recent_count = 1024;
  static constexpr uint32_t exact_duration_limit = 1U << 17U;
  static constexpr uint32_t fine_duration_limit = 1U << 19U;

  struct open_span {
    span_place place;
    uint64_t children_ns;
    uint64_t self_cost_ps;
    uint64_t inner_cost_ps;
    uint64_t last_child_ns;  // When its latest child ended.
    uint64_t invocation;     // Of the innermost span that is not hidden.
    time_range times;
  };

  enum class site_use : uint32_t { span, loop, async_span };

  /// Where a site's last span stood. Its keys are the site with its use and group, and the hash of a run-time name.
  struct site_row {
    keyed key;
    uint32_t parent_path;  // 0 while `place.path` is not known.
    span_place place;
  };

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t key_of(uint32_t site_id, site_use use) const noexcept {
    return join_halves(group, site_id + site_limit * static_cast<uint32_t>(use));
  }

  TICKLINE_DETAIL_INLINE span_place find_place(const event& span, uint32_t parent_path) noexcept {
    const site_use use = is_pass(span.kind) ? site_use::loop : site_use::span;
    const site_row& recent = recent_[span.site_id % recent_count];
    const bool is_named = !span.arguments.empty() && has_own_name(span.arguments);
    const bool is_same =
        !is_named && recent.key.first_key == key_of(span.site_id, use) && recent.parent_path == parent_path;
    return is_same ? recent.place : look_up_place(span, use, is_named, parent_path);
  }

  TICKLINE_DETAIL_HOT span_place look_up_place(const event& span, site_use use, bool is_named,
                                               uint32_t parent_path) noexcept {
    text own_name;
    site_row& row =
        row_of_site(span.site_id, use, is_named && find_own_name(span.arguments, own_name) ? &own_name : nullptr);
    if (row.parent_path != parent_path || !row.key.live || parent_path == 0)
      row.place.path = paths.child(parent_path, row.place.name);
    row.parent_path = call_paths::is_provisional(parent_path) ? 0 : parent_path;  // Those ids are given out again.
    if (!is_named && row.parent_path != 0 && row.key.live) recent_[span.site_id % recent_count] = row;
    return row.place;
  }

  /// A run-time name is the first argument.
  TICKLINE_DETAIL_INLINE static bool has_own_name(const packed_arguments& arguments) noexcept {
    const char first = arguments.signature.size != 0 ? arguments.signature.data[0] : arguments.bytes.data[0];
    return first == 0 || static_cast<value_type>(first) == value_type::name;
  }

  TICKLINE_DETAIL_INLINE site_row& row_of_site(uint32_t site_id, site_use use, const text* own_name) noexcept {
    const uint64_t name_hash = own_name != nullptr ? hash_of(*own_name) : 0;
    auto& row = site_rows_.at<site_row>(site_rows_.find_or_add(key_of(site_id, use), name_hash));
    if (row.key.live && row.place.name != 0) return row;
    row.place.name =
        use == site_use::async_span ? find_async_name(site_id) : find_name(site_id, use == site_use::loop, own_name, 0);
    row.parent_path = 0;
    return row;
  }

  TICKLINE_DETAIL_COLD uint32_t find_async_name(uint32_t site_id) noexcept {
    const text name = sites.find(site_id).name;
    const text category = "async";
    const uint32_t id = find_row(hash_of(name), hash_of(category));
    if (id != 0 && !name_at(id).named) set_name(id, name, category);
    name_at(id).named = id != 0;
    return id;
  }

  TICKLINE_DETAIL_INLINE uint32_t find_row(uint64_t name_hash, uint64_t kind_hash) noexcept {
    const uint32_t id = names.find_or_add(name_hash, kind_hash + 2 * uint64_t{group});
    name_at(id).group = id != 0 ? group : 0;
    return id;
  }

  /// A loop's node has only the hash of a run-time name. The name follows if one of those spans is still in the ring.
  TICKLINE_DETAIL_NOINLINE uint32_t find_name(uint32_t site_id, bool loop, const text* own_name,
                                              uint64_t name_hash) noexcept {
    const site_facts site = sites.find(site_id);
    const text name = own_name != nullptr ? *own_name : site.name;
    const text category = site.category;
    uint32_t id = find_row(name_hash != 0 ? name_hash : hash_of(name), hash_of(category) - (loop ? 1 : 0));
    if (site.named_by_function) id = find_overload(id, site);
    name_totals& totals = name_at(id);
    for (uint32_t& listed : totals.site_ids) {
      if (id == 0 || site.source.size == 0 || listed == site_id ||
          (listed != 0 && sites.find(listed).source == site.source))
        break;
      if (listed != 0) continue;
      listed = site_id;
      break;
    }
    if (id != 0 && !totals.named && (name_hash == 0 || totals.name_size == 0)) {
      set_name(id, name_hash == 0 ? name : "(name overwritten)", category);
      totals.named = name_hash == 0;
      totals.loop = loop;
    }
    return id;
  }

  /// The instances of a template share their source, and so their totals.
  TICKLINE_DETAIL_COLD uint32_t find_overload(uint32_t id, const site_facts& site) noexcept {
    const site_facts first = sites.find(name_at(id).site_ids[0]);
    if (!first.named_by_function || first.source == site.source) return id;
    name_at(id).overloaded = true;
    id = find_row(hash_of(site.name), hash_of(site.source));
    name_at(id).overloaded = true;
    return id;
  }

  TICKLINE_DETAIL_COLD void set_name(uint32_t id, text name, text category) noexcept {
    char* const bytes = texts_.extend(name.size + category.size);
    if (bytes == nullptr) return;
    copy_bytes(bytes, name.data, name.size);
    copy_bytes(bytes + name.size, category.data, category.size);
    name_totals& totals = name_at(id);
    totals.text_offset = static_cast<uint32_t>(bytes - texts_.data());
    totals.name_size = static_cast<uint32_t>(name.size);
    totals.category_size = static_cast<uint32_t>(category.size);
  }

  /// Turns `cost` into that of this span, which has a `count` of 1, or 0 if it is not counted here.
  TICKLINE_DETAIL_INLINE static void bill_parent(open_span& outer, const event& span, scope_cost& cost, uint64_t count,
                                                 uint64_t inner_cost_ps) noexcept {
    const uint64_t ns = count * (span.end_ns - span.begin_ns);
    cost.scale_to(count, ns);
    if (span.begin_ns == outer.last_child_ns) cost.whole_ps = cost.inside_ps;  // One clock read served both.
    outer.last_child_ns = span.end_ns;
    outer.children_ns += ns;
    outer.self_cost_ps += cost.whole_ps - cost.inside_ps;
    outer.inner_cost_ps += inner_cost_ps + cost.whole_ps;
  }

  TICKLINE_DETAIL_INLINE void add_to(span_place place, bool outermost, tally added) noexcept {
    path_at(place.path).sums.add(added);
    name_totals& totals = name_at(place.name);
    totals.every_call_ns += added.total_ns;
    if (!outermost) added.total_ns = added.total_cost_ps = 0;
    totals.sums.add(added);
  }

  TICKLINE_DETAIL_INLINE void take_from(span_place parent, uint64_t ns, uint64_t cost_ps) noexcept {
    tally& by_name = name_at(parent.name).sums;
    tally& by_path = path_at(parent.path).sums;
    by_name.self_ns -= ns;
    by_path.self_ns -= ns;
    by_name.self_cost_ps += cost_ps;
    by_path.self_cost_ps += cost_ps;
  }

  TICKLINE_DETAIL_NOINLINE void add_to_call(span_place place, const event& span) noexcept {
    const uint64_t part = part_of(span, sites);
    auto& call = latest_calls_.at<latest_call>(latest_calls_.find_or_add(place.name, device_track << 16U | size_));
    continued = part > 1 && part == call.next_part && call.name == place.name && call.invocation == span.invocation;
    if (continued) {
      name_at(place.name).sums.count -= 1;
      path_at(place.path).sums.count -= call.path == place.path ? 1 : 0;
    } else {
      end_call(call);
    }
    call = {call.key,
            call.ns + (span.end_ns - span.begin_ns),
            span.invocation,
            continued || part == 1 ? part + 1 : 0,
            place.name,
            place.path,
            true};
  }

  TICKLINE_DETAIL_INLINE void end_call(latest_call& call) noexcept {
    if (call.waits) add_duration_of(call.name, call.ns);
    call = {call.key, 0, 0, 0, 0, 0, false};
  }

  TICKLINE_DETAIL_HOT void add_duration_of(uint32_t name, uint64_t ns) noexcept {
    name_totals& totals = name_at(name);
    totals.least_ns = larger(totals.least_ns, ~ns);
    totals.most_ns = larger(totals.most_ns, ns);
    const uint32_t seen = durations.find(name, ns);
    ++durations.at<duration_count>(seen != 0 ? seen : add_duration(name, ns)).count;
  }

  /// Percentiles need every duration. Past a limit, new ones are rounded: to 0.1%, and at last to 6%.
  TICKLINE_DETAIL_COLD uint32_t add_duration(uint32_t name, uint64_t ns) noexcept {
    const bool fine = durations.end() < fine_duration_limit;
    const bool exact = durations.end() < exact_duration_limit || (fine && name_at(name).sums.count <= 1000);
    uint64_t step = 1;
    for (uint64_t high = ns >> (fine ? 10U : 4U); high != 0 && !exact; high /= 2) step *= 2;
    if (step != 1) {
      ns = (ns & (0 - step)) + step / 2;
      name_at(name).rounded = true;
      coarse_durations = coarse_durations || !fine;
    }
    return durations.find_or_add(name, ns);
  }

  TICKLINE_DETAIL_HOT void add_arguments(name_totals& totals, const packed_arguments& arguments,
                                         bool outermost) noexcept {
    argument_reader reader(arguments);
    for (argument next; reader.next_inline(next);) {
      totals.unfinished += next.type == value_type::cut_short ? 1 : 0;
      if (outermost && (next.type == value_type::metric || next.type == value_type::missing_metric)) {
        add_metric(totals, next.key, next.bits, next.type == value_type::missing_metric);
      }
    }
  }

  TICKLINE_DETAIL_COLD void add_metric(name_totals& totals, text name, uint64_t value, bool missing) noexcept {
    uint32_t index = 0;
    while (index < metric_count && metric_names[index] != name) ++index;
    too_many_metrics = too_many_metrics || index == metric_limit;
    if (index == metric_limit) return;
    if (index == metric_count) metric_names[metric_count++].append(name);
    (missing ? totals.missing_metrics : totals.measured_metrics) |= 1U << index;
    totals.metrics[index] += value;
  }

  TICKLINE_DETAIL_COLD void add_passes_of(const loop_total& loop, span_place place, span_place outer,
                                          scope_cost cost) noexcept {
    cost.scale_to(loop.count, loop.total_ns);
    // Under recursion a name stands on the path more than once, and must bear the cost once.
    for (uint32_t path = outer.path; path > root; path = low_half(path_at(path).key.first_key)) {
      name_totals& above = name_at(low_half(path_at(path).key.second_key));
      path_at(path).sums.total_cost_ps += cost.whole_ps;
      if (above.open_count++ == 0) above.sums.total_cost_ps += cost.whole_ps;
    }
    name_totals& totals = name_at(place.name);
    const bool outermost = totals.open_count == 0 && loop.parent != loop_node::repeated;
    for (uint32_t path = outer.path; path > root; path = low_half(path_at(path).key.first_key)) {
      name_at(low_half(path_at(path).key.second_key)).open_count = 0;
    }
    // Passes that lie in a gap are out of the outer span's self time already. Any spans inside them are lost.
    path_totals& own = path_at(place.path);
    const uint64_t in_gaps_ns =
        smaller(path_at(outer.path).missing_ns, loop.total_ns - smaller(loop.total_ns, own.seen_ns));
    const uint64_t missing_ns = own.sums.self_ns >> 63U != 0 ? in_gaps_ns : 0;
    path_at(outer.path).missing_ns -= in_gaps_ns;
    own.missing_ns += missing_ns;
    own.seen_ns -= smaller(own.seen_ns, loop.total_ns);
    add_to(place, outermost, {loop.count, loop.total_ns, loop.total_ns - missing_ns, cost.inside_ps, cost.inside_ps});
    take_from(outer, loop.total_ns - in_gaps_ns, cost.whole_ps - cost.inside_ps);
    totals.least_ns = larger(totals.least_ns, ~loop.least_ns);
    totals.most_ns = larger(totals.most_ns, loop.most_ns);
    if (loop.cycles != 0 && outermost) add_metric(totals, "cycles", loop.cycles, false);
  }

  key_table latest_calls_{sizeof(latest_call), 1U << 20U};
  key_table site_rows_{sizeof(site_row), 2 * name_limit};
  buffer<time_range> gaps_;
  size_t next_gap_ = 0;  // Those before it have been passed.
  byte_buffer texts_;
  uint32_t size_ = 0;
  open_span stack_[depth_limit + 1];
  site_row recent_[recent_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
