#include "activity_tables.hpp"

#include <unistd.h>

#include <cstdio>

#include "report/words.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;

cell percent(uint64_t part, uint64_t whole) {
  return cell::of_percent(100 * static_cast<double>(part) / static_cast<double>(whole));
}

table function_table(const std::vector<found_function>& all, const name_filter& match, size_t row_limit) {
  uint64_t all_ns = 0;
  const auto rows = std::make_shared<std::vector<found_function>>();
  for (const found_function& each : all) {
    all_ns += each.ns;
    if (match.accepts(each.name, each.module)) rows->push_back(each);
  }
  table made{"functions", "Hottest functions, by running time", std::min(rows->size(), row_limit)};
  made.left_out = rows->size() - made.row_count;
  made.columns = {
      {"name", "function", [rows](size_t row) { return cell::of_function((*rows)[row].name); }, role::name},
      {"share_percent", "share", [rows, all_ns](size_t row) { return percent((*rows)[row].ns, all_ns); }},
      {"running_ns", "running", [rows](size_t row) { return cell::of((*rows)[row].ns, unit::ns); }},
      {"samples", "samples", [rows](size_t row) { return cell::of((*rows)[row].samples, unit::plain); }, role::figure,
       1},
      {"module", "module", [rows](size_t row) { return cell::of_any_text((*rows)[row].module); }, role::words, 2}};
  return made;
}

table thread_table(const std::vector<found_thread>& threads, size_t row_limit) {
  table made{"threads", "Threads, by running time", std::min(threads.size(), row_limit)};
  made.left_out = threads.size() - made.row_count;
  const found_thread* const rows = threads.data();
  const auto time = [rows](uint64_t state_times::*state) {
    return [rows, state](size_t row) { return cell::of(rows[row].times.*state, unit::ns); };
  };
  made.columns = {
      {"name", "thread", [rows](size_t row) { return cell::of_text(rows[row].name); }, role::name},
      {"busy_percent", "busy", [rows](size_t row) { return percent(rows[row].times.running_ns, rows[row].life_ns); }},
      {"running_ns", "running", time(&state_times::running_ns)},
      {"runnable_ns", "runnable", time(&state_times::runnable_ns)},
      {"sleeping_ns", "sleeping", time(&state_times::sleeping_ns)}};
  return made;
}

bool has_states(const found_row& row) { return row.running_ns != report_row::absent; }

}  // namespace

bool do_states_matter(const std::vector<const found_row*>& rows) {
  uint64_t all_ns = 0;
  for (const found_row* row : rows) all_ns += row->category != untraced_category ? row->cells[column::self_ns] : 0;
  return std::any_of(rows.begin(), rows.end(), [all_ns](const found_row* row) {
    const uint64_t idle_ns = has_states(*row) ? row->runnable_ns + row->sleeping_ns : 0;
    if (row->category == untraced_category) return idle_ns > all_ns / 10;
    return idle_ns > row->cells[column::self_ns] / 20 && idle_ns > all_ns / 100;
  });
}

std::optional<uint64_t> shared_ns_of(const found_row& row, const activity_findings& found) {
  const bool has_none = found.splits_rows ? std::count(row.values.begin(), row.values.end(), not_running) != 0
                                          : found.has_spans && row.category == untraced_category;
  return has_none ? std::nullopt : std::optional(row.cells[column::self_ns]);
}

std::string remark_on_waiting(const findings& found) {
  const state_times& all = found.activity.times;
  const uint64_t awake_ns = all.running_ns + all.runnable_ns;
  if (all.runnable_ns <= awake_ns / 10 || all.runnable_ns <= found.activity.elapsed_ns / 20) return {};
  const found_row* worst = nullptr;
  for (const found_row& row : found.spans()) {
    if (has_states(row) && (worst == nullptr || row.runnable_ns > worst->runnable_ns)) worst = &row;
  }
  const bool names_row = worst != nullptr && worst->category != untraced_category;
  return "Threads were waiting for a processor for " + percent_of(all.runnable_ns, awake_ns) +
         " of the time that they could have run (" + rounded(all.runnable_ns) +
         (names_row ? ", the most in " + worst->name : "") + "): the machine was busy, or there are too many threads.";
}

std::vector<std::string> remarks_on_estimates(const findings& found, bool stored) {
  std::vector<std::string> lines;
  const activity_findings& told = found.activity;
  if (told.has_estimated_states)
    lines.emplace_back("Thread states are estimates from schedstat, which suit sums and spans over 100 ms.");
  if (told.shows_samples) {
    lines.push_back("The times of functions are estimates from " + counted(told.samples, "sample") + '.');
  } else if (told.samples != 0 && !stored) {
    lines.push_back("--by function splits the running time by " + counted(told.samples, "sample") + '.');
  }
  return lines;
}

std::vector<table> activity_tables(const activity_findings& found, const name_filter& match, size_t row_limit) {
  std::vector<table> tables;
  if (!found.functions.empty()) tables.push_back(function_table(found.functions, match, row_limit));
  if (found.has_states) tables.push_back(thread_table(found.threads, row_limit));
  for (table& each : tables) {
    for (table_column& shown : each.columns) shown.always_shown = true;
  }
  return tables;
}

void print_activity_overview(const std::string& path) {
  constexpr size_t row_limit = 10;
  const findings found = examine({path}, {});
  document made;
  made.tables = activity_tables(found.activity, {}, row_limit);
  if (found.activity.shows_samples) made.closing = remarks_on_estimates(found);
  if (const std::string waiting = remark_on_waiting(found); !waiting.empty()) made.closing.push_back(waiting);
  std::fputs(as_text(made, terminal_width(STDERR_FILENO)).c_str(), stderr);
}

}  // namespace tickline::command
