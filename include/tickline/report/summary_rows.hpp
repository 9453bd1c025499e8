// Turns the totals into a summary's rows: in order, chosen by the filter, and with the figures that follow from them.
#pragma once

#include <tickline/report/invocation_totals.hpp>
#include <tickline/report/report_row.hpp>
#include <tickline/report/summary_filter.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// What a summary covers, and what it cost to record.
struct report_facts {
  uint64_t lost_events = 0;
  scope_cost cost{};
  summary_filter filter;
  const trace_note* notes = nullptr;
  size_t note_count = 0;
};

/// Every trace has notes on its clocks and on a scope's cost.
TICKLINE_DETAIL_COLD inline bool is_news(text note_key) noexcept {
  return note_key != "clock" && note_key.first(10) != "scope_cost" && note_key != "boot_id" &&
         note_key != "calendar_offset_ns";
}

class summary_rows : immovable {
 public:
  TICKLINE_DETAIL_COLD summary_rows(const span_totals& spans, const invocation_totals& invocations,
                                    const report_facts& known) noexcept
      : facts(known), spans_(spans), invocations_(invocations) {
    names_ = name_memory_.extend(spans.names.end());
    paths_ = path_memory_.extend(spans.paths.table.end());
    if (!complete()) return;
    find_percentiles();
    link_paths();
    choose_paths();
  }

  /// False if memory has run out.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool complete() const noexcept {
    return names_ != nullptr && paths_ != nullptr && ranked_all_;
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t metric_count() const noexcept { return spans_.metric_count; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE text metric_name(uint32_t index) const noexcept {
    return spans_.metric_names[index];
  }

  TICKLINE_DETAIL_COLD void each_row(report_table table, row_consumer consume, void* context) noexcept {
    consume_ = consume;
    context_ = context;
    if (table == report_table::spans) return each_name();
    if (table == report_table::call_tree) return each_path();
    each_account(table == report_table::pipelines ? invocations_.pipelines : invocations_.runs);
  }

  /// Takes the next of the sentences that say where the figures are not the whole truth, and then of the trace's own
  /// notes; null after the last. It lasts until the next call.
  TICKLINE_DETAIL_COLD const char* next_note(uint32_t& index) noexcept {
    const bool applies[] = {facts.lost_events != 0,    rounded_ && !spans_.coarse_durations,
                            spans_.coarse_durations,   spans_.names.overflowed(),
                            spans_.paths.overflowed(), spans_.unplaced_loops,
                            spans_.too_many_metrics,   invocations_.unlisted_runs != 0,
                            !invocations_.complete()};
    const char* const notes[] = {
        ("events were lost, so this covers only what the ring kept; loop totals are whole, and the time of overwritten "
         "spans is in no self time"),
        "some percentiles are rounded, by at most 0.1%",
        "some percentiles are rounded, by at most 6.25%, or left out",
        "names beyond the first 65536 are added up as (other names)",
        "the call tree shows only its first 131072 paths",
        ("some loops ran under too many call paths, or for several pipelines: they stand at the top, and their "
         "callers' "
         "self times include them"),
        "metrics beyond the first 16 are left out",
        "invocations beyond the first 10000 count in their pipelines but may not be listed",
        "there were too many invocations or live blocks at once, so their figures are incomplete"};
    while (index < sizeof applies && !applies[index]) ++index;
    if (index < sizeof applies) return notes[index++];
    while (index - sizeof applies < facts.note_count) {
      const trace_note& own = facts.notes[index++ - sizeof applies];
      if (is_news(text_in(own.key))) return note_.assign(text_in(own.key), ": ", text_in(own.value)).data();
    }
    return nullptr;
  }

  const report_facts facts;

 private:
  struct rank {
    uint64_t first;
    uint64_t second;
    uint32_t id;
  };

  struct name_facts {
    uint64_t seen;
    uint64_t percentile_ns[2];  // Plus one; 0 until it is found.
    uint32_t next_rank;
    bool chosen;
  };

  struct path_facts {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t loops_above;
    uint32_t loops_below;  // On the longest chain.
    uint32_t loop_children;
    uint32_t depth;  // Among the paths that are chosen.
    bool chosen;
  };

  TICKLINE_DETAIL_COLD void add_rank(uint64_t first, uint64_t second, uint32_t id) noexcept {
    rank* const added = ranks_.extend(1);
    if (added != nullptr) *added = {first, second, id};
    ranked_all_ = ranked_all_ && added != nullptr;
  }

  void sort_ranks() noexcept { sort_ranks(0, ranks_.size()); }

  TICKLINE_DETAIL_HOT void sort_ranks(size_t first, size_t end) noexcept {
    sort(ranks_.begin() + first, end - first, [](const rank& left, const rank& right) {
      if (left.first != right.first) return left.first < right.first;
      return left.second != right.second ? left.second < right.second : left.id < right.id;
    });
  }

  /// By nearest rank: the least duration that this share of the spans does not exceed.
  TICKLINE_DETAIL_COLD void find_percentiles() noexcept {
    // Each name's durations are put together first. Many small sorts stay in the cache, and one large one would not.
    const key_table& durations = spans_.durations;
    ranked_all_ = ranks_.extend(durations.end() - 1) != nullptr;
    if (!ranked_all_) return;
    for (uint32_t id = 1; id < durations.end(); ++id) ++names_[durations.at<keyed>(id).first_key].next_rank;
    for (uint32_t name = 1; name < spans_.names.end(); ++name) names_[name].next_rank += names_[name - 1].next_rank;
    for (uint32_t id = 1; id < durations.end(); ++id) {
      const keyed& key = durations.at<keyed>(id);
      ranks_[--names_[key.first_key].next_rank] = {key.first_key, key.second_key, id};
    }
    for (size_t name = spans_.names.end(), end = ranks_.size(); name-- != 0; end = names_[name].next_rank)
      sort_ranks(names_[name].next_rank, end);
    for (const rank& next : ranks_) {
      const name_totals& totals = spans_.name_at(low_half(next.first));
      name_facts& known = names_[next.first];
      known.seen += spans_.durations.at<duration_count>(next.id).count;
      rounded_ = rounded_ || totals.rounded;
      const uint64_t ns = smaller(larger(next.second, ~totals.least_ns), totals.most_ns);
      if (known.percentile_ns[0] == 0 && known.seen * 2 >= totals.sums.count) known.percentile_ns[0] = ns + 1;
      if (known.percentile_ns[1] == 0 && known.seen * 100 >= totals.sums.count * 99) known.percentile_ns[1] = ns + 1;
    }
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t parent_of(uint32_t path) const noexcept {
    return low_half(spans_.path_at(path).key.first_key);
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t name_of(uint32_t path) const noexcept {
    return low_half(spans_.path_at(path).key.second_key);
  }
  [[nodiscard]] TICKLINE_DETAIL_COLD uint32_t loops_at(uint32_t path) const noexcept {
    return spans_.name_at(name_of(path)).loop ? 1 : 0;
  }

  /// Children are linked with the longest first. A path's id is always higher than its parent's.
  TICKLINE_DETAIL_COLD void link_paths() noexcept {
    ranks_.truncate(0);
    for (uint32_t path = spans_.paths.table.end() - 1; path > span_totals::root; --path) {
      path_facts& parent = paths_[parent_of(path)];
      parent.loops_below = larger(parent.loops_below, paths_[path].loops_below + loops_at(path));
      parent.loop_children += loops_at(path);
      add_rank(spans_.path_at(path).sums.total_ns, 0, path);
    }
    sort_ranks();
    for (const rank& next : ranks_) {
      path_facts& parent = paths_[parent_of(next.id)];
      paths_[next.id].next_sibling = parent.first_child;
      parent.first_child = next.id;
    }
  }

  TICKLINE_DETAIL_COLD void choose_paths() noexcept {
    for (uint32_t path = span_totals::root + 1; path < spans_.paths.table.end(); ++path) {
      const path_facts& parent = paths_[parent_of(path)];
      path_facts& own = paths_[path];
      own.loops_above = parent.loops_above + loops_at(parent_of(path));
      own.depth = parent.depth + (parent.chosen ? 1 : 0);
      own.chosen = loops_at(path) != 0
                       ? facts.filter.chooses_loop(own.loops_above, own.loops_below, parent.loop_children > 1)
                       : !facts.filter.loops_only;
      names_[name_of(path)].chosen = names_[name_of(path)].chosen || own.chosen;
    }
  }

  /// A sum is below zero when spans were overwritten but their children were not.
  static uint64_t at_least_zero(uint64_t ns) noexcept { return ns >> 63U == 0 ? ns : 0; }

  /// Rounded to the nearest.
  TICKLINE_DETAIL_COLD static uint64_t ratio(uint64_t amount, uint64_t whole, uint64_t scale = 1) noexcept {
    if (whole == 0) return report_row::absent;
    const double fraction = static_cast<double>(amount % whole) / static_cast<double>(whole);
    return amount / whole * scale + (static_cast<uint64_t>(2 * fraction * static_cast<double>(scale)) + 1) / 2;
  }

  TICKLINE_DETAIL_COLD void fill_tally(report_row& row, uint32_t name, const tally& sums) const noexcept {
    spans_.read_name(row.name_id = name, row.name, row.category);
    row.cells[column::count] = sums.count;
    row.cells[column::total_ns] = sums.total_ns;
    row.cells[column::self_ns] = at_least_zero(sums.self_ns);
    row.cells[column::mean_ns] = ratio(sums.total_ns, sums.count);
    row.cells[column::corrected_total_ns] = at_least_zero(sums.total_ns - sums.total_cost_ps / 1000);
    row.cells[column::corrected_self_ns] = at_least_zero(sums.self_ns - sums.self_cost_ps / 1000);
  }

  TICKLINE_DETAIL_COLD void each_name() noexcept {
    ranks_.truncate(0);
    for (uint32_t id = 0; id < spans_.names.end(); ++id) {
      const name_totals& totals = spans_.name_at(id);
      // A name may have no path if the tree is full.
      const bool chosen =
          names_[id].chosen || ((!totals.loop || spans_.paths.overflowed()) && !facts.filter.loops_only);
      if (totals.sums.count != 0 && chosen) add_rank(~at_least_zero(totals.sums.self_ns), ~totals.sums.total_ns, id);
    }
    sort_ranks();
    for (const rank& next : ranks_) {
      const name_totals& totals = spans_.name_at(next.id);
      const name_facts& known = names_[next.id];
      report_row row;
      fill_tally(row, next.id, totals.sums);
      row.cells[column::mean_ns] = ratio(totals.every_call_ns, totals.sums.count);
      row.cells[column::min_ns] = ~totals.least_ns;
      row.cells[column::max_ns] = totals.most_ns;
      row.cells[column::unfinished] = totals.unfinished;
      row.cells[column::lost_events] = facts.lost_events;
      if (known.seen == totals.sums.count && !totals.loop) {
        row.cells[column::p50_ns] = known.percentile_ns[0] - 1;
        row.cells[column::p99_ns] = known.percentile_ns[1] - 1;
      }
      fill_metrics(row, totals);
      row.overloaded = totals.overloaded;
      for (uint32_t index = 0; index < listed_site_limit; ++index)
        row.sources[index] = spans_.sites.find(totals.site_ids[index]).source;
      consume_(context_, row);
    }
  }

  TICKLINE_DETAIL_COLD void fill_metrics(report_row& row, const name_totals& totals) const noexcept {
    for (uint32_t index = 0; index < spans_.metric_count; ++index) {
      uint64_t& cell = row.cells[column::first_metric + index];
      if ((totals.missing_metrics >> index & 1U) != 0) {
        cell = report_row::unavailable;
      } else if ((totals.measured_metrics >> index & 1U) != 0) {
        cell = totals.metrics[index];
        if (metric_name(index) == "cycles") row.cells[column::mhz] = ratio(cell, totals.sums.total_ns, 1'000'000);
      }
    }
  }

  TICKLINE_DETAIL_COLD void each_path() noexcept {
    for (uint32_t path = paths_[span_totals::root].first_child; path != 0;) {
      if (paths_[path].chosen) {
        report_row row;
        fill_tally(row, name_of(path), spans_.path_at(path).sums);
        row.cells[column::depth] = row.depth = paths_[path].depth;
        consume_(context_, row);
      }
      uint32_t next = paths_[path].first_child;
      for (; next == 0 && path != span_totals::root; path = parent_of(path)) next = paths_[path].next_sibling;
      path = next;
    }
  }

  /// Pipelines come with the longest first, invocations in the order of their tokens, and stages by their work.
  TICKLINE_DETAIL_COLD void each_account(const key_table& table) noexcept {
    ranks_.truncate(0);
    for (uint32_t id = 1; id < table.end(); ++id) {
      const account& part = table.at<account>(id);
      if (!part.key.live || part.key.second_key == account::waiting) continue;
      const account& whole = table.at<account>(part.whole_id);
      const uint64_t longest_first = ~whole.time_ns >> 18U << 18U | part.whole_id;
      add_rank(&table == &invocations_.runs ? whole.key.first_key : longest_first, &part == &whole ? 0 : ~part.work_ns,
               id);
    }
    sort_ranks();
    for (const rank& next : ranks_) {
      const account& part = table.at<account>(next.id);
      report_row row;
      fill_account(row, part, table.at<account>(part.whole_id));
      if (&table == &invocations_.runs && row.depth == 0) row.cells[column::token] = part.key.first_key;
      if (row.depth == 0 || (part.count | part.work_ns | part.allocations) != 0) consume_(context_, row);
    }
  }

  TICKLINE_DETAIL_COLD void fill_account(report_row& row, const account& part, const account& whole) const noexcept {
    const uint32_t name = &part == &whole ? whole.pipeline : low_half(part.key.second_key);
    row.name = name == account::no_stage ? "(no stage)" : "(unknown)";
    if (name < account::unknown_pipeline) spans_.read_name(row.name_id = name, row.name, row.category);
    if (&part == &whole) {
      row.cells[column::runs] = part.count;
      row.cells[column::wait_ns] = part.wait_ns;
      row.cells[column::unfinished] = part.unfinished;
    } else {
      row.depth = 1;
      row.cells[column::count] = part.count;
      row.cells[column::share_percent] = ratio(part.work_ns, whole.work_ns, 100'000);
    }
    row.cells[column::time_ns] = part.time_ns;
    row.cells[column::time_per_run_ns] = ratio(part.time_ns, whole.count);
    row.cells[column::work_ns] = part.work_ns;
    row.cells[column::threads] = ratio(part.work_ns, part.time_ns, 1000);
    row.cells[column::allocations] = part.allocations;
    row.cells[column::mean_allocation_bytes] = ratio(part.allocated_bytes, part.allocations);
    row.cells[column::peak_heap_bytes] = part.peak_bytes;
  }

  const span_totals& spans_;
  const invocation_totals& invocations_;
  buffer<name_facts> name_memory_;
  buffer<path_facts> path_memory_;
  buffer<rank> ranks_;
  name_facts* names_ = nullptr;
  path_facts* paths_ = nullptr;
  row_consumer consume_ = nullptr;
  void* context_ = nullptr;
  fixed_text<sizeof(trace_note)> note_;
  bool ranked_all_ = true;
  bool rounded_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
