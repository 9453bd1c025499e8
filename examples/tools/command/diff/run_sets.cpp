#include "run_sets.hpp"

#include <algorithm>

#include "report/document.hpp"
#include "saved_summary.hpp"
#include "work_pool.hpp"

namespace tickline::command {
namespace {

void read_run(run_figures& run, const question& asked) {
  try {
    std::optional<findings> summary = read_summary(run.path, asked);
    run.is_summary = summary.has_value();
    run.found = summary ? std::move(*summary) : examine({run.path}, asked);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(in_run(run.name, error.what()));
  }
  run.rows.clear();
  for (found_row& row : run.found.tables[0]) {
    run.rows.push_back({std::move(row.name), std::move(row.category), std::move(row.values), row.on_device, row.is_wait,
                        row.cells[column::count], row.cells[column::total_ns], row.cells[column::self_ns],
                        row.cells[column::p50_ns], row.cells[column::p99_ns], row.cells[column::max_ns],
                        row.outside_steps_ns, row.running_ns, row.runnable_ns, row.sleeping_ns});
  }
  run.found.tables = {};
  run.found.flame_tree = {};
  run.found.slow_steps = run.found.critical_path = std::vector<found_row>();
}

/// The error is that of the first run that has one, however many threads there are.
void read_runs(const std::vector<run_figures*>& runs, const question& asked) {
  constexpr size_t thread_limit = 8;  // Each holds a trace's totals.
  std::vector<std::exception_ptr> errors(runs.size());
  const auto read_one = [&](size_t index, size_t /*thread*/) {
    try {
      read_run(*runs[index], asked);
    } catch (const std::runtime_error&) {
      errors[index] = std::current_exception();
    }
  };
  work_pool().run(runs.size(), read_one, thread_limit);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// A process's own summary names no step, but its rows show one much as a trace does.
std::string step_among(const std::vector<run_row>& rows) {
  const auto rank = [](const run_row& row) {
    const bool may_be_step = row.count >= 3 && row.p50_ns != report_row::absent && !row.is_wait && !row.on_device;
    return std::tuple(may_be_step && row.category == "invocation",
                      may_be_step && row.total_ns > row.self_ns && row.category != "async", row.total_ns);
  };
  const auto best =
      std::max_element(rows.begin(), rows.end(), [&](auto& left, auto& right) { return rank(left) < rank(right); });
  return best != rows.end() && (std::get<0>(rank(*best)) || std::get<1>(rank(*best))) ? best->name : "";
}

/// Only if the name has one row, since percentiles don't add up.
void take_step_from_rows(run_figures& run, const std::string& name) {
  const auto is_named = [&](const run_row& row) { return row.name == name; };
  const auto row = std::find_if(run.rows.begin(), run.rows.end(), is_named);
  run.found.step = {};
  if (std::count_if(row, run.rows.end(), is_named) != 1 || row->p50_ns == report_row::absent || row->count == 0) return;
  run.found.step.name = name;
  run.found.step.count = row->count;
  run.found.step.p50_ns = row->p50_ns;
  run.found.step.p99_ns = row->p99_ns != report_row::absent ? row->p99_ns : 0;
}

}  // namespace

std::string in_run(const std::string& name, const std::string& sentence) {
  return sentence.find(name + ": ") != std::string::npos ? sentence : name + ": " + sentence;
}

run_sets::run_sets(question asked) : asked_(std::move(asked)), step_was_named_(!asked_.step_name.empty()) {
  asked_.examines_steps = true;
}

void run_sets::add(size_t side, const std::string& path, const std::string& name) {
  run_figures& added = sides[side].emplace_back();
  added.path = path;
  added.name = name;
}

void run_sets::read() {
  const bool is_first = read_counts_[0] == 0;
  std::vector<run_figures*> runs;
  for (size_t side = 0; side < 2; ++side) {
    while (read_counts_[side] < sides[side].size()) runs.push_back(&sides[side][read_counts_[side]++]);
  }
  read_runs(runs, asked_);
  refuse_two_kinds();
  if (is_first) choose_step();
  const auto agrees = [&](run_figures* run) {
    const bool has_step = asked_.step_name.empty() || run->found.step.name == asked_.step_name;
    if (run->is_summary && !has_step) take_step_from_rows(*run, asked_.step_name);
    return run->is_summary || run->path == "-" || !is_first ||
           (has_step && run->found.warm_up_name == asked_.warm_up_name);
  };
  std::vector<run_figures*> differing = runs;
  differing.erase(std::remove_if(differing.begin(), differing.end(), agrees), differing.end());
  read_runs(differing, asked_);
  for (const run_figures* run : runs) {
    if (run->found.step.name == asked_.step_name) continue;
    if (step_was_named_) {
      const std::string& cause = run->found.step_refusal;
      throw std::runtime_error(
          in_run(run->name, "--step: " + (cause.empty() ? "it has no steps named " + asked_.step_name : cause)));
    }
    step_name_.clear();
  }
}

/// Every run must lose the same warm-up and count the same step, so the first that knows them decides.
void run_sets::choose_step() {
  asked_.warm_up_name = sides[0][0].found.warm_up_name;
  const run_figures& first =
      sides[0][0].found.wall_ns != 0 || sides[1][0].found.wall_ns == 0 ? sides[0][0] : sides[1][0];
  if (!step_was_named_) asked_.step_name = first.found.wall_ns != 0 ? first.found.step.name : step_among(first.rows);
  step_name_ = asked_.step_name;
}

void run_sets::refuse_two_kinds() const {
  for (const std::vector<run_figures>& runs : sides) {
    for (const run_figures& run : runs) {
      if (run.is_summary == runs[0].is_summary && extension_of(run.path) == extension_of(runs[0].path)) continue;
      throw std::runtime_error(run.name + ": it and " + runs[0].name +
                               " are of two kinds, and may be one run: keep one kind a folder");
    }
  }
}

}  // namespace tickline::command
