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

table function_table(const std::vector<found_function>& functions, size_t row_limit) {
  uint64_t all_ns = 0;
  for (const found_function& each : functions) all_ns += each.ns;
  table made{"functions", "Hottest functions, by running time", std::min(functions.size(), row_limit)};
  made.left_out = functions.size() - made.row_count;
  const found_function* const rows = functions.data();
  made.columns = {
      {"name", "function", [rows](size_t row) { return cell::of_text(rows[row].name); }, role::name},
      {"share_percent", "share", [rows, all_ns](size_t row) { return percent(rows[row].ns, all_ns); }},
      {"running_ns", "running", [rows](size_t row) { return cell::of(rows[row].ns, unit::ns); }},
      {"samples", "samples", [rows](size_t row) { return cell::of(rows[row].samples, unit::plain); }, role::figure, 1},
      {"module", "module", [rows](size_t row) { return cell::of_any_text(rows[row].module); }, role::words, 2}};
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
bool is_by_function(const findings& found) { return std::count(found.keys.begin(), found.keys.end(), "function") != 0; }

}  // namespace

bool do_states_matter(const std::vector<const found_row*>& rows) {
  uint64_t all_ns = 0;
  for (const found_row* row : rows) all_ns += row->category != untraced_category ? row->cells[column::self_ns] : 0;
  return std::any_of(rows.begin(), rows.end(), [all_ns](const found_row* row) {
    const uint64_t idle_ns = has_states(*row) ? row->runnable_ns + row->sleeping_ns : 0;
    return idle_ns > row->cells[column::self_ns] / 20 && idle_ns > all_ns / 100;
  });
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

std::vector<std::string> remarks_on_estimates(const findings& found) {
  std::vector<std::string> lines;
  const activity_findings& told = found.activity;
  if (told.has_estimated_states)
    lines.emplace_back("Thread states are estimates from schedstat, which suit sums and spans over 100 ms.");
  if (told.shows_samples) {
    lines.push_back("The times of functions are estimates from " + counted(told.samples, "sample") + '.');
  } else if (told.samples != 0 && !is_by_function(found)) {
    lines.push_back("--by function splits the running time by " + counted(told.samples, "sample") + '.');
  }
  return lines;
}

std::vector<table> activity_tables(const activity_findings& found, size_t row_limit) {
  std::vector<table> tables;
  if (!found.functions.empty()) tables.push_back(function_table(found.functions, row_limit));
  if (found.has_states) tables.push_back(thread_table(found.threads, row_limit));
  return tables;
}

void print_activity_overview(const std::string& path) {
  constexpr size_t row_limit = 10;
  const findings found = examine({path}, {});
  document made;
  made.tables = activity_tables(found.activity, row_limit);
  if (found.activity.shows_samples) made.closing = remarks_on_estimates(found);
  if (const std::string waiting = remark_on_waiting(found); !waiting.empty()) made.closing.push_back(waiting);
  std::fputs(as_text(made, terminal_width(STDERR_FILENO)).c_str(), stderr);
}

}  // namespace tickline::command
