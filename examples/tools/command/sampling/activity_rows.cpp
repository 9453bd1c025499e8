#include "activity_rows.hpp"

#include "report/words.hpp"
#include "sampled_frames.hpp"
#include "thread_namer.hpp"

namespace tickline::command {
namespace {

using source = activity_method::source;

double self_of(const found_row& row) { return static_cast<double>(row.cells[column::self_ns]); }
bool is_loop(const found_row& row) { return row.category == "loop"; }

/// The threads whose time outside their spans is added up together.
struct untraced_group {
  std::vector<std::string> values;
  bool has_bare_passes = false;

  bool operator<(const untraced_group& other) const {
    return std::tie(values, has_bare_passes) < std::tie(other.values, other.has_bare_passes);
  }
};

class row_filler {
 public:
  row_filler(const span_activity& joined, const row_context& context, findings& found)
      : joined_(joined),
        context_(context),
        found_(found),
        frames_(joined.stacks),
        function_key_(index_of("function")),
        processor_key_(index_of("processor")) {}

  void fill() {
    describe_sources();
    find_untraced_times();
    add_overview();
    std::vector<activity_tally> of_paths = tallies_of_paths();
    std::vector<activity_tally> of_spans = tallies_of_spans(of_paths);
    if (context_.lists_untraced_time) add_untraced_rows(of_spans, of_paths);
    for (size_t index = 0; index < of_spans.size(); ++index) set_figures(found_.tables[0][index], of_spans[index]);
    for (size_t index = 0; index < of_paths.size(); ++index) set_figures(found_.tables[1][index], of_paths[index]);
    const bool by_function = function_key_ < found_.keys.size() && found_.activity.samples != 0;
    activity_findings& told = found_.activity;
    told.shows_samples = told.samples != 0 && (has_stacks_ || by_function || !told.has_spans);
    found_.flame_tree = frames_.flame_tree(found_.call_tree(), of_paths, told.shows_samples);
    split_rows(of_spans);
  }

 private:
  [[nodiscard]] size_t index_of(const std::string& key) const {
    return static_cast<size_t>(std::find(found_.keys.begin(), found_.keys.end(), key) - found_.keys.begin());
  }

  void describe_sources() {
    activity_findings& told = found_.activity;
    told.is_present = true;
    told.has_spans = !found_.spans().empty();
    uint64_t lost_records = 0;
    for (const auto& each : joined_.sources) {
      told.has_states = told.has_states || each->data->has_states();
      told.has_estimated_states = told.has_estimated_states || each->data->method().states == source::schedstat;
      has_stacks_ = has_stacks_ || each->data->method().has_stacks;
      lost_records += each->data->lost_records();
    }
    if (lost_records != 0) {
      found_.notes.push_back("the kernel dropped " + counted(lost_records, "record") +
                             " of thread states and samples; that time is in no state");
    }
  }

  void find_untraced_times() {
    std::multimap<const activity_thread*, const span_activity::track*> tracks;
    std::map<uint32_t, time_window> windows;  // A warm-up ends at a time of its own in each process.
    for (const span_activity::track& each : joined_.tracks) {
      if (each.thread == nullptr) continue;
      tracks.emplace(each.thread, &each);
      windows.emplace(each.thread->identity.process_id, each.window);
    }
    thread_namer namer(joined_, context_);
    for (const auto& from : joined_.sources) {
      time_window lives{UINT64_MAX, 0};
      for (const activity_thread& thread : from->data->threads()) {
        const time_window asked = windows.emplace(thread.identity.process_id, context_.window).first->second;
        const time_window life{std::max(asked.from_ns, thread.begin_ns), std::min(asked.to_ns, thread.end_ns)};
        if (life.from_ns >= life.to_ns) continue;
        lives = {std::min(lives.from_ns, life.from_ns), std::max(lives.to_ns, life.to_ns)};
        std::vector<const span_activity::track*> own;
        for (auto [next, end] = tracks.equal_range(&thread); next != end; ++next) own.push_back(next->second);
        const row_context::track_names names =
            own.empty() ? namer.names_for(thread.identity) : context_.tracks[own[0]->index];
        add_untraced_time(*from, thread, life, own, untraced_[group_of(names, own)]);
        found_.activity.threads.push_back({names.thread, life.to_ns - life.from_ns,
                                           state_cursor(*from->data, thread).between(life.from_ns, life.to_ns)});
      }
      found_.activity.elapsed_ns += lives.to_ns - std::min(lives.from_ns, lives.to_ns);
    }
  }

  [[nodiscard]] untraced_group group_of(const row_context::track_names& names,
                                        const std::vector<const span_activity::track*>& own) const {
    untraced_group group{std::vector<std::string>(found_.keys.size())};
    if (index_of("thread") < group.values.size()) group.values[index_of("thread")] = names.thread;
    if (index_of("process") < group.values.size()) group.values[index_of("process")] = names.process;
    group.has_bare_passes = std::any_of(own.begin(), own.end(), [](const auto* each) { return each->has_bare_passes; });
    return group;
  }

  void add_untraced_time(const span_activity::source& from, const activity_thread& thread, time_window life,
                         std::vector<const span_activity::track*>& own, activity_tally& tally) const {
    std::sort(own.begin(), own.end(),
              [](const auto* left, const auto* right) { return left->billed().from_ns < right->billed().from_ns; });
    const auto bill_until = [&](uint64_t ns) {
      span_activity::meter(from, thread, joined_.by_processor, life.from_ns).bill(tally, std::min(ns, life.to_ns));
    };
    for (const span_activity::track* each : own) {
      bill_until(each->billed().from_ns);
      life.from_ns = std::max(life.from_ns, each->billed().to_ns);
      tally.add(each->between_spans);
    }
    bill_until(life.to_ns);
  }

  void add_overview() {
    activity_findings& told = found_.activity;
    activity_tally all;
    for (const auto& [group, tally] : untraced_) all.add(tally);
    for (const span_activity::node& each : joined_.nodes) all.add(each.own);
    told.samples = whole_number(all.sample_count());
    if (told.samples != 0) told.functions = frames_.functions_in(all);
    for (const found_thread& thread : told.threads) told.times += thread.times;
    std::stable_sort(told.threads.begin(), told.threads.end(), [](const found_thread& left, const found_thread& right) {
      return left.times.running_ns > right.times.running_ns;
    });
  }

  /// The nodes that hold a path's time. For a loop, they are those of the span around it.
  [[nodiscard]] std::vector<uint32_t> nodes_of(const found_row& row, const std::vector<uint32_t>& outer) const {
    std::vector<uint32_t> own;
    double elapsed_ns = 0;
    for (const uint32_t parent : outer) {
      const uint32_t child = joined_.find_child(parent, row.row_id);
      if (child != 0) own.push_back(child);
      elapsed_ns += child != 0 ? joined_.nodes[child].own.elapsed_ns : 0;
    }
    const uint32_t adopted = joined_.find_child(span_activity::adopted_root, row.row_id);
    if (adopted != 0 && (own.empty() || elapsed_ns < self_of(row))) own.push_back(adopted);
    return own;
  }

  /// A path takes its self time's share of its nodes. That is all of them, unless it has loops or was adopted.
  std::vector<activity_tally> tallies_of_paths() {
    activity_tally around_bare_loops;
    for (const auto& [group, tally] : untraced_) {
      if (group.has_bare_passes) around_bare_loops.add(tally);
    }
    std::vector<activity_tally> tallies;
    std::vector<std::vector<uint32_t>> stack{{span_activity::root}};
    for (const found_row& row : found_.call_tree()) {
      stack.resize(row.depth + 1);
      std::vector<uint32_t> own = row.on_device ? std::vector<uint32_t>() : nodes_of(row, stack.back());
      const bool is_inside = own.empty() && is_loop(row) && !row.on_device;
      if (is_inside) own = stack.back();
      activity_tally whole;
      for (const uint32_t id : own) whole.add(id != span_activity::root ? joined_.nodes[id].own : around_bare_loops);
      const double share = whole.elapsed_ns > self_of(row) ? self_of(row) / whole.elapsed_ns : 1;
      tallies.emplace_back().add(whole, share);
      for (size_t index = 0; is_inside && index < own.size(); ++index) loop_shares_[own[index]] += share;
      if (is_inside) loop_paths_.push_back(tallies.size() - 1);
      stack.push_back(std::move(own));
    }
    return tallies;
  }

  [[nodiscard]] double share_beside_loops(uint32_t node) const {
    const auto taken = loop_shares_.find(node);
    return taken != loop_shares_.end() ? std::max(0.0, 1 - taken->second) : 1;
  }

  [[nodiscard]] std::vector<activity_tally> tallies_of_spans(const std::vector<activity_tally>& of_paths) const {
    std::unordered_map<uint32_t, activity_tally> by_id;
    for (uint32_t id = span_activity::adopted_root + 1; id < joined_.nodes.size(); ++id)
      by_id[joined_.nodes[id].row].add(joined_.nodes[id].own, share_beside_loops(id));
    for (const size_t path : loop_paths_) by_id[found_.call_tree()[path].row_id].add(of_paths[path]);
    std::vector<activity_tally> tallies;
    for (const found_row& row : found_.spans()) {
      const activity_tally& whole = by_id[row.row_id];
      tallies.emplace_back().add(whole, whole.elapsed_ns > self_of(row) ? self_of(row) / whole.elapsed_ns : 1);
    }
    return tallies;
  }

  void add_untraced_rows(std::vector<activity_tally>& of_spans, std::vector<activity_tally>& of_paths) {
    std::map<std::vector<std::string>, activity_tally> by_values;
    for (const auto& [group, tally] : untraced_)
      by_values[group.values].add(tally, group.has_bare_passes ? share_beside_loops(span_activity::root) : 1);
    for (const auto& [values, tally] : by_values) {
      found_row row = row_without_spans(untraced_name, untraced_category, whole_number(tally.elapsed_ns));
      row.values = values;
      for (const size_t table : {size_t{0}, size_t{1}}) found_.tables[table].push_back(row);
      found_.tables[1].back().cells[column::depth] = 0;
      of_spans.push_back(tally);
      of_paths.push_back(tally);
    }
  }

  void set_figures(found_row& row, const activity_tally& tally) const {
    if (tally.elapsed_ns == 0 && (row.on_device || self_of(row) != 0 || row.category == "async")) return;
    if (found_.activity.samples != 0) row.samples = whole_number(tally.sample_count());
    if (found_.activity.has_states) set_times(row, tally.times());
  }

  static void set_times(found_row& row, const state_times& times) {
    row.running_ns = times.running_ns;
    row.runnable_ns = times.runnable_ns;
    row.sleeping_ns = times.sleeping_ns;
  }

  void split_rows(const std::vector<activity_tally>& of_spans) {
    std::vector<found_row> rows;
    for (size_t index = 0; index < of_spans.size(); ++index) split_row(found_.tables[0][index], of_spans[index], rows);
    std::stable_sort(rows.begin(), rows.end(),
                     [](const found_row& left, const found_row& right) { return self_of(left) > self_of(right); });
    found_.tables[0] = std::move(rows);
  }

  static void take_running_time(found_row& row, uint64_t ns) {
    const uint64_t rest_ns = row.cells[column::self_ns] - std::min(row.cells[column::self_ns], ns);
    if (row.outside_steps_ns != report_row::absent)
      row.outside_steps_ns = scaled(row.outside_steps_ns, rest_ns, row.cells[column::self_ns]);
    row.cells[column::self_ns] = rest_ns;
    row.cells[column::corrected_self_ns] = report_row::absent;
    if (row.category == untraced_category) row.cells[column::total_ns] = row.cells[column::self_ns];
    if (row.running_ns != report_row::absent) row.running_ns = 0;
    if (row.samples != report_row::absent) row.samples = 0;
  }

  /// The running time goes to rows of its own, as if to children. The row keeps its spans' figures and the rest.
  void split_row(found_row& row, const activity_tally& tally, std::vector<found_row>& rows) {
    const auto is_open = [&](size_t key) { return key < row.values.size() && row.values[key].empty(); };
    const bool by_function = is_open(function_key_) && found_.activity.samples != 0;
    const bool by_processor = is_open(processor_key_);
    if (tally.elapsed_ns == 0 || (!by_function && !by_processor)) return rows.push_back(std::move(row));
    std::map<std::vector<std::string>, activity_tally::sample_sum> parts;
    for (const activity_tally::piece& piece : tally.pieces(frames_.kernel_frame())) {
      std::vector<std::string> values = row.values;
      if (by_function) values[function_key_] = frames_.function_of(piece.frame).name;
      if (by_processor)
        values[processor_key_] = piece.processor != no_processor ? std::to_string(piece.processor) : "(unknown)";
      parts[values].ns += piece.ns;
      parts[values].count += piece.samples;
    }
    found_.activity.splits_rows = true;
    double split_ns = 0;
    for (const auto& [values, sum] : parts) {
      const uint64_t ns = whole_number(split_ns + sum.ns) - whole_number(split_ns);
      split_ns += sum.ns;
      found_row& part = rows.emplace_back(row_without_spans(row.name, row.category, ns));
      part.sources = row.sources;
      part.overload = row.overload;
      part.values = values;
      part.is_wait = row.is_wait;
      if (row.outside_steps_ns != report_row::absent)
        part.outside_steps_ns = scaled(row.outside_steps_ns, ns, row.cells[column::self_ns]);
      if (row.samples != report_row::absent) part.samples = whole_number(sum.count);
      if (found_.activity.has_states) set_times(part, {ns, 0, 0});
    }
    take_running_time(row, whole_number(split_ns));
    if (by_function) row.values[function_key_] = not_running;
    if (by_processor) row.values[processor_key_] = not_running;
    if (row.cells[column::self_ns] != 0 || row.cells[column::count] != 0) rows.push_back(std::move(row));
  }

  const span_activity& joined_;
  const row_context& context_;
  findings& found_;
  sampled_frames frames_;
  const size_t function_key_;
  const size_t processor_key_;
  bool has_stacks_ = false;
  std::map<untraced_group, activity_tally> untraced_;
  std::map<uint32_t, double> loop_shares_;  // By node: how much of it is the self time of loops.
  std::vector<size_t> loop_paths_;
};

}  // namespace

void add_activity_to_rows(const span_activity& joined, const row_context& context, findings& found) {
  if (!joined.sources.empty()) row_filler(joined, context, found).fill();
}

std::vector<std::string> keys_of(const span_activity& joined) {
  const auto has_samples = [](const auto& each) { return each->data->method().sample_period_ns != 0; };
  if (std::any_of(joined.sources.begin(), joined.sources.end(), has_samples)) return {"function", "processor"};
  return joined.sources.empty() ? std::vector<std::string>() : std::vector<std::string>{"processor"};
}

}  // namespace tickline::command
