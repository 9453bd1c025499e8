#include "tables.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "answer.hpp"
#include "device_tables.hpp"
#include "row_table.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;

size_t keep_first(row_list& rows, size_t count) {
  const size_t left_out = rows.size() - smaller(rows.size(), count);
  rows.resize(rows.size() - left_out);
  return left_out;
}

/// Keeps the longest paths, each with the way to it, so that one large branch doesn't crowd out the others.
size_t keep_longest(row_list& tree, size_t count) {
  if (tree.size() <= count) return 0;
  std::vector<uint64_t> weights(tree.size());
  std::vector<uint64_t> heaviest_at(depth_limit + 1);
  for (size_t index = tree.size(); index-- > 0;) {
    const uint32_t depth = tree[index]->depth;
    heaviest_at.resize(larger<size_t>(heaviest_at.size(), depth + 2));
    weights[index] = larger(tree[index]->cells[column::total_ns], std::exchange(heaviest_at[depth + 1], 0));
    heaviest_at[depth] = larger(heaviest_at[depth], weights[index]);
  }
  std::vector<size_t> order(tree.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t left, size_t right) { return weights[left] > weights[right]; });
  for (size_t place = count; place < order.size(); ++place) tree[order[place]] = nullptr;
  tree.erase(std::remove(tree.begin(), tree.end(), nullptr), tree.end());
  return order.size() - count;
}

template <class Item>
void add_column(table& target, const std::vector<Item>& items, table_column described,
                const std::function<cell(const Item&)>& cell_of) {
  described.cell_at = [&items, cell_of](size_t row) { return cell_of(items[row]); };
  target.columns.push_back(std::move(described));
}

/// To the microsecond, as a viewer's ruler has it.
cell moment(uint64_t ns) { return {decimal(ns / 1000, 6) + " s", std::to_string(ns)}; }

table queue_table(const std::vector<found_queue>& queues) {
  table made{"device_tracks", "Device tracks, from their first span to their last", queues.size()};
  const auto add = [&](const table_column& described, const std::function<cell(const found_queue&)>& cell_of) {
    add_column(made, queues, described, cell_of);
  };
  add({"busy_percent", "busy", {}}, [](const found_queue& queue) {
    return cell::of_percent(100 * static_cast<double>(queue.busy_ns) / static_cast<double>(queue.elapsed_ns));
  });
  add({"busy_ns", "for", {}}, [](const found_queue& queue) { return cell::of(queue.busy_ns, unit::ns); });
  add({"elapsed_ns", "out of", {}}, [](const found_queue& queue) { return cell::of(queue.elapsed_ns, unit::ns); });
  add({"track", "track", {}, role::name}, [](const found_queue& queue) { return cell::of_text(queue.name); });
  return made;
}

table gap_table(const std::vector<found_queue>& queues, size_t limit, bool stored) {
  const auto gaps = std::make_shared<std::vector<std::pair<const found_queue*, const idle_gap*>>>();
  for (const found_queue& queue : queues) {
    for (const idle_gap& gap : queue.gaps) gaps->emplace_back(&queue, &gap);
  }
  std::stable_sort(gaps->begin(), gaps->end(), [](const auto& left, const auto& right) {
    return left.second->duration_ns > right.second->duration_ns;
  });
  table made{"idle_gaps", "Longest idle gaps", smaller(gaps->size(), limit)};
  made.columns = {
      {"duration_ns", "idle", [gaps](size_t row) { return cell::of((*gaps)[row].second->duration_ns, unit::ns); }},
      {"begin_ns", "at", [gaps](size_t row) { return moment((*gaps)[row].second->begin_ns); }},
      {"track", "track", [gaps](size_t row) { return cell::of_text((*gaps)[row].first->name); }, role::words},
      {"cause", "cause", [gaps](size_t row) { return cell::of_text((*gaps)[row].second->cause); }, role::words}};
  if (queues.size() == 1 && !stored) made.columns.erase(made.columns.begin() + 2);
  return made;
}

table slowest_table(const std::vector<found_span>& spans) {
  table made{"slowest", "Slowest spans", spans.size()};
  const auto add = [&](const table_column& described, const std::function<cell(const found_span&)>& cell_of) {
    add_column(made, spans, described, cell_of);
  };
  add({"duration_ns", "duration", {}}, [](const found_span& span) { return cell::of(span.duration_ns, unit::ns); });
  add({"begin_ns", "at", {}}, [](const found_span& span) { return moment(span.begin_ns); });
  add({"track", "track", {}, role::words, 1}, [](const found_span& span) { return cell::of_text(span.track); });
  add({"category", "category", {}, role::words, 2},
      [](const found_span& span) { return cell::of_text(span.category); });
  add({"name", "name", {}, role::name}, [](const found_span& span) { return cell::of_text(span.name); });
  add({"arguments", "arguments", {}, role::words},
      [](const found_span& span) { return cell::of_text(span.arguments); });
  return made;
}

table span_table(const findings& found, const row_choice& choice, bool brief, bool on_device) {
  row_list rows = chosen_spans(found, choice, on_device);
  const bool is_split = found.activity.splits_rows && !on_device;
  const auto is_rest = [&](const found_row* row) { return is_split && !shared_ns_of(*row, found.activity); };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_rest), rows.end());
  const size_t left_out = keep_first(rows, choice.top);
  row_table spans(found, 0, rows);
  const bool has_devices =
      std::any_of(found.spans().begin(), found.spans().end(), [](const found_row& row) { return row.on_device; });
  const std::string kind = on_device ? "Device spans" : (has_devices ? "Host spans" : "Spans");
  spans.made.title = kind + ", by " + (choice.order == "self" ? "self time" : choice.order);
  spans.made.left_out = left_out;
  spans.add_keys();
  spans.add_share(on_device);
  if (is_split) {
    spans.made.title = "Running time, by " + joined(found.keys);
    spans.add_figure(column::self_ns, 0);
    if (found.activity.shows_samples) spans.add_if_any("samples", "samples", &found_row::samples, unit::plain, 1);
  } else {
    spans.add_shown_figures(brief || on_device || found.scope_cost_ps == 0, choice.order);
  }
  spans.add_states(true);
  spans.add_if_any("dispatches", "dispatches", &found_row::dispatches, unit::plain);
  spans.add_throughput();
  spans.add_category();
  if (choice.shows_sources && std::count(found.keys.begin(), found.keys.end(), "source") == 0)
    spans.add_source("file:line");
  spans.add_label();
  return spans.made;
}

void add_closing_notes(const findings& found, std::vector<std::string>& lines) {
  for (const std::string& line : describe_resources(found.resources)) lines.push_back(line);
  for (const std::string& remark : remarks_on_estimates(found)) lines.push_back(remark);
  for (const std::string& note : found.notes) lines.push_back("Note: " + note + '.');
}

}  // namespace

void row_choice::check() const {
  if (order == "name" || column_to_order_by(order)) return;
  std::vector<std::string> known;
  for (const column::id id : orders) known.emplace_back(column_formats[id].heading);
  throw std::runtime_error("cannot sort by " + order + "; --sort takes " + joined(known) + " or name");
}

std::string json_lists(const std::vector<std::string>& keys, const std::vector<std::string>& faults,
                       const std::vector<std::string>& notes) {
  return "\"keys\":" + json_strings(keys) + ",\"incomplete\":" + json_strings(faults) +
         ",\"notes\":" + json_strings(notes);
}

std::string column_for_key(const std::string& key, const std::vector<std::string>& metrics) {
  bool taken = string_of(metric_key(key)) != key || key.rfind("by_", 0) == 0 ||
               std::find(metrics.begin(), metrics.end(), key) != metrics.end();
  for (const char* other : {"dispatches", "gb_per_second", "gflop_per_second", "stages", "on_device", "incomplete",
                            "extra_ns", "outside_steps_ns", "running_ns", "runnable_ns", "sleeping_ns"})
    taken = taken || key == other;
  taken = taken || is_shader_column(key);
  return (taken ? "by_" : "") + key;
}

row_list chosen_spans(const findings& found, const row_choice& choice, std::optional<bool> on_device) {
  row_list rows;
  for (const found_row& row : found.spans()) {
    if (row.on_device == on_device.value_or(row.on_device) && choice.match.accepts(row.name, row.category))
      rows.push_back(&row);
  }
  const std::optional<uint32_t> id = column_to_order_by(choice.order);
  std::stable_sort(rows.begin(), rows.end(), [&](const found_row* left, const found_row* right) {
    // One more puts a figure that is absent last.
    return id ? left->cells[*id] + 1 > right->cells[*id] + 1
              : std::tie(left->name, left->values) < std::tie(right->name, right->values);
  });
  return rows;
}

row_list matching_paths(const std::vector<found_row>& tree, const name_filter& match, std::vector<bool>* is_way) {
  row_list rows;
  row_list way;
  size_t listed = 0;  // Of the way.
  uint32_t match_depth = UINT32_MAX;
  for (const found_row& row : tree) {
    way.resize(row.depth);
    listed = smaller(listed, way.size());
    way.push_back(&row);
    if (row.depth <= match_depth) match_depth = match.accepts(row.name, row.category) ? row.depth : UINT32_MAX;
    for (; match_depth != UINT32_MAX && listed < way.size(); ++listed) {
      rows.push_back(way[listed]);
      if (is_way != nullptr) is_way->push_back(way[listed] != &row);
    }
  }
  return rows;
}

std::vector<std::string> remarks_on(const findings& found) {
  std::vector<std::string> lines;
  if (!found.warm_up.empty()) lines.push_back(found.warm_up + '.');
  if (const std::string waiting = remark_on_waiting(found); !waiting.empty()) lines.push_back(waiting);
  if (found.spans().empty()) lines.emplace_back("There are no spans.");
  return lines;
}

document shown_report(const findings& found, const row_choice& choice, bool brief) {
  document made;
  made.warnings = found.faults;
  made.opening = answer_of(found);
  for (const std::string& remark : remarks_on(found)) made.opening.push_back(remark);
  if (!found.distortion.empty()) made.opening.push_back("Warning: " + found.advice() + '.');
  made.tables = step_tables(found, choice, false);
  if (found.activity.is_present && !found.activity.has_spans && found.keys.empty()) {
    made.tables = activity_tables(found.activity, choice.match, choice.top);
  } else {
    made.tables.insert(made.tables.end(), {span_table(found, choice, brief, false),
                                           span_table(found, choice, brief, true), shader_table(found, choice)});
  }
  made.tables_before_figures = made.tables.size();
  made.tables.insert(made.tables.end(), {slowest_table(found.slowest), queue_table(found.queues), idle_table(found),
                                         gap_table(found.queues, choice.top, false)});
  for (size_t index = 1; index < found.tables.size(); ++index) {
    row_list rows = matching_paths(found.tables[index], choice.match);
    const auto is_inner = [](const found_row* row) { return row->depth != 0; };
    const bool lists_invocations = static_cast<report_table>(index) == report_table::invocations;
    if (lists_invocations) rows.erase(std::remove_if(rows.begin(), rows.end(), is_inner), rows.end());
    if (index == 1 && found.activity.splits_rows) continue;                        // It is not split.
    if (index == 1 && std::none_of(rows.begin(), rows.end(), is_inner)) continue;  // It would repeat the spans.
    const size_t left_out = index == 1 ? keep_longest(rows, choice.top) : keep_first(rows, choice.top);
    row_table listed(found, index, rows);
    listed.add_keys();
    listed.add_shown_figures(brief || found.scope_cost_ps == 0, "");
    listed.add_category();
    listed.add_label();
    listed.made.left_out = left_out + (lists_invocations ? found.unlisted_invocations : 0);
    made.tables.push_back(listed.made);
  }
  const auto has_corrected = [](const table& each) {
    return std::any_of(each.columns.begin(), each.columns.end(),
                       [](const table_column& shown) { return shown.key.rfind("corrected_", 0) == 0; });
  };
  if (found.scope_cost_ps != 0 && std::any_of(made.tables.begin(), made.tables.end(), has_corrected)) {
    made.closing.push_back("Corrected times leave out the tracer's own cost, measured as " +
                           rounded(found.scope_cost_ps, unit::thousandths) + " ns a scope." +
                           (brief ? " They are shown where they differ by more than 5%." : ""));
  }
  add_closing_notes(found, made.closing);
  return made;
}

namespace {

std::vector<std::string> stored_notes(const findings& found) {
  std::vector<std::string> notes;
  if (!found.distortion.empty()) notes.push_back(found.advice());
  if (!found.warm_up.empty()) notes.push_back(found.warm_up);
  if (found.unlisted_invocations != 0)
    notes.push_back("the list leaves out " + counted(found.unlisted_invocations, "invocation") +
                    "; --top N lists more");
  for (const std::string& remark : remarks_on_estimates(found, true)) notes.push_back(remark);
  notes.insert(notes.end(), found.notes.begin(), found.notes.end());
  return notes;
}

row_list stored_rows(const findings& found, size_t index, const row_choice& choice) {
  row_list rows = index == 0 ? chosen_spans(found, choice) : matching_paths(found.tables[index], choice.match);
  if (index < 2) (index == 0 ? keep_first : keep_longest)(rows, choice.top);
  return rows;
}

}  // namespace

document stored_report(const findings& found, const row_choice& choice, bool for_csv) {
  document made;
  std::vector<std::string> faults = found.faults;
  if (const size_t count = chosen_spans(found, choice).size(); count > choice.top)
    faults.push_back("--top left out " + counted(count - choice.top, "row"));
  made.json_members = "\"version\":1,\"lost_events\":" + std::to_string(found.lost_events) +
                      ",\"scope_cost_ns\":" + decimal(found.scope_cost_ps, 3) + ',' +
                      json_lists(found.keys, faults, stored_notes(found)) + step_json_members(found) +
                      resource_json_members(found.resources);
  const bool by_source = std::count(found.keys.begin(), found.keys.end(), "source") != 0;
  for (size_t index = 0; index < found.tables.size(); ++index) {
    const row_list rows = stored_rows(found, index, choice);
    row_table listed(found, index, rows);
    listed.add("name", "", [for_csv](const found_row& row) { return cell::of_text(for_csv ? row.label() : row.name); });
    listed.add_category();
    listed.add_keys();
    listed.add_stored_figures();
    listed.add_states(false);
    listed.add_sample_counts();
    listed.add_if_any("dispatches", "", &found_row::dispatches, unit::plain);
    listed.add_throughput();
    add_shader_columns(listed, choice.peak);
    if (index == 0 && listed.any([](const found_row& row) { return row.on_device; }))
      listed.add("on_device", "", [](const found_row& row) { return cell::of(row.on_device ? 1 : 0, unit::plain); });
    if (index == 0 && !for_csv && !found.step.name.empty())
      listed.add_if_any("outside_steps_ns", "", &found_row::outside_steps_ns, unit::ns);
    if (for_csv && !faults.empty())
      listed.add("incomplete", "", [all = joined(faults, "; ")](const found_row&) { return cell::of_text(all); });
    if (!by_source && !for_csv) listed.add_source("");
    made.tables.push_back(listed.made);
  }
  for (const table& each : step_tables(found, choice, true)) made.tables.push_back(each);
  for (const table& more : {slowest_table(found.slowest), queue_table(found.queues), idle_table(found),
                            gap_table(found.queues, choice.top, true)}) {
    if (more.row_count != 0) made.tables.push_back(more);
  }
  return made;
}

document device_report(const findings& found) {
  constexpr size_t row_limit = 15;
  row_list rows = chosen_spans(found, {}, true);
  const size_t left_out = keep_first(rows, row_limit);
  row_table work(found, 0, rows);
  work.made.title = "Device work, by self time";
  work.made.left_out = left_out;
  work.add_share(true);
  work.add_if_any("", "dispatches", &found_row::dispatches, unit::plain);
  if (work.made.columns.size() == 1) work.add_figure(column::count, 0);
  work.add_figure(column::total_ns, 6);
  work.add_figure(column::self_ns, 0);
  work.add_figure(column::max_ns, 7);
  work.add_throughput();
  work.add_label();
  document made;
  made.warnings = found.faults;
  if (!found.distortion.empty())
    made.warnings.push_back(found.distortion + ". `tickline report --warmup N` leaves out the first N steps");
  made.tables = {work.made, queue_table(found.queues)};
  return made;
}

}  // namespace tickline::command
