#include "diff.hpp"

#include <filesystem>

#include "comparison.hpp"
#include "messages.hpp"
#include "report/narrowing.hpp"
#include "report/tables.hpp"
#include "report/words.hpp"
#include "saved_summary.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;
using row_test = std::function<bool(const compared_row&)>;

constexpr const char* whole_names[] = {"Host time", "Device time"};

struct diff_options {
  std::array<std::string, 2> sides;
  std::vector<std::string> outputs;
  narrowing narrowed;
  std::string threshold;
  bool allows_incomplete = false;
};

/// Logs, notes and pages may lie beside the runs.
std::vector<std::string> runs_in(const std::string& side) {
  if (!std::filesystem::is_directory(side)) return {side};
  const std::vector<std::string> endings = {".json", ".pftrace", ".gz", ".ring", ".capture", ".csv"};
  std::vector<std::string> runs;
  for (const auto& entry : std::filesystem::directory_iterator(side)) {
    const bool known = std::count(endings.begin(), endings.end(), entry.path().extension()) != 0;
    if (known && entry.path().filename().native()[0] != '.') runs.push_back(entry.path());
  }
  if (runs.empty()) throw std::runtime_error(side + " holds no file that ends in one of " + joined(endings));
  std::sort(runs.begin(), runs.end());
  return runs;
}

/// Returns why runs are incomplete.
std::vector<std::string> add_runs(comparison& compared, size_t side, const std::vector<std::string>& runs,
                                  const question& asked) {
  std::vector<std::string> faults;
  std::string first_kind;
  for (const std::string& path : runs) {
    const std::optional<findings> summary = read_summary(path, asked);
    const std::string kind = (summary ? "summary" : "trace") + std::filesystem::path(path).extension().native();
    if (first_kind.empty()) first_kind = kind;
    if (kind != first_kind)
      throw std::runtime_error(runs[0] + " and " + path +
                               " are of two kinds, and may be one run: keep one kind a folder");
    const findings found = summary ? *summary : examine({path}, asked);
    for (const std::string& fault : found.faults)
      faults.push_back(fault.find(path) != std::string::npos ? fault : joined({path, fault}, ": "));
    compared.add_run(side, found, asked.match);
  }
  return faults;
}

uint64_t whole_of(double value) { return static_cast<uint64_t>(std::llround(smaller(value, 9e18))); }

std::string from_and_to(const measured& time) {
  return "from " + rounded(whole_of(time.before)) + " to " + rounded(whole_of(time.after)) +
         (time.before > 0 ? " (" + cell::of_percent(time.percent(), true).shown + ')' : "");
}

std::string verdict_on(const compared_row& row) {
  if (!row.present[0] || !row.present[1]) return row.present[1] ? "came" : "went";
  if (!row.self.chance) return "";
  if (row.self.is_beyond_noise()) return row.self.change() > 0 ? "slower" : "faster";
  if (row.total.is_beyond_noise()) return row.total.change() > 0 ? "slower inside" : "faster inside";
  return "noise";
}

/// Builds a table of some of the rows.
class change_table {
 public:
  change_table(const comparison& compared, const std::string& title, const row_test& belongs, size_t limit)
      : compared_(compared), rows_(std::make_shared<std::vector<const compared_row*>>()) {
    for (const compared_row& row : compared.rows) {
      if (belongs(row)) rows_->push_back(&row);
    }
    made_ = {"spans", title, smaller(rows_->size(), limit)};
    made_.left_out = rows_->size() - made_.row_count;
  }

  table shown(const std::vector<std::string>& keys, bool on_both_sides) {
    add_sides("self", &compared_row::self, unit::ns, 0);
    if (on_both_sides) add_change("self", "change", &compared_row::self, 0);
    add_share();
    if (on_both_sides) add_change("total", "total", &compared_row::total, 4);
    add_sides("count", &compared_row::count, unit::plain, 3);
    if (on_both_sides && compared_.wholes[0].chance) add_verdict();
    add_names(keys, false);
    return made_;
  }

  table stored(const std::vector<std::string>& keys) {
    add_names(keys, true);
    add_verdict();
    add_sides("count", &compared_row::count, unit::plain, 0);
    for (const auto& [name, figure] : {std::pair("total", &compared_row::total), {"self", &compared_row::self}}) {
      add_sides(name, figure, unit::ns, 0);
      add_change(name, "", figure, 0);
      add({std::string(name) + "_p", "", {}}, [time = figure](const compared_row& row) {
        return (row.*time).chance ? cell::of(whole_of(1000 * (row.*time).chance.value_or(1)), unit::thousandths)
                                  : cell();
      });
    }
    add_share();
    return made_;
  }

 private:
  void add(table_column described, const std::function<cell(const compared_row&)>& cell_of) {
    described.cell_at = [rows = rows_, cell_of](size_t row) { return cell_of(*(*rows)[row]); };
    made_.columns.push_back(std::move(described));
  }

  void add_sides(const std::string& name, measured compared_row::*figure, unit measure, int need) {
    const std::string key = name + (measure == unit::ns ? "_ns" : "");
    add({"old_" + key, "old " + name, {}, role::figure, need},
        [=](const compared_row& row) { return cell::of(whole_of((row.*figure).before), measure); });
    add({"new_" + key, "new " + name, {}, role::figure, need},
        [=](const compared_row& row) { return cell::of(whole_of((row.*figure).after), measure); });
  }

  void add_change(const std::string& name, const std::string& heading, measured compared_row::*figure, int need) {
    add({name + "_change_percent", heading, {}, role::figure, need},
        [=](const compared_row& row) { return cell::of_percent((row.*figure).percent(), true); });
  }

  void add_share() {
    add({"percent_of_change", "of the whole's", {}, role::figure, 2},
        [&compared = compared_](const compared_row& row) { return cell::of_percent(compared.percent_of_change(row)); });
  }

  void add_verdict() {
    add({"verdict", "verdict", {}, role::words},
        [](const compared_row& row) { return cell::of_text(verdict_on(row)); });
  }

  void add_names(const std::vector<std::string>& keys, bool name_first) {
    const auto add_name = [&] {
      add({"name", "name", {}, role::words}, [](const compared_row& row) { return cell::of_text(row.name); });
    };
    if (name_first) add_name();
    add({"category", "category", {}, role::words, 5},
        [](const compared_row& row) { return cell::of_text(row.category); });
    for (size_t index = 0; index < keys.size(); ++index) {
      add({column_for_key(keys[index], {"verdict"}), keys[index], {}, role::words},
          [index](const compared_row& row) { return cell::of_text(row.values[index]); });
    }
    if (!name_first) add_name();
  }

  const comparison& compared_;
  std::shared_ptr<std::vector<const compared_row*>> rows_;
  table made_;
};

std::vector<std::string> overview_of(const comparison& compared) {
  std::vector<std::string> lines;
  for (size_t index = 0; index < 2; ++index) {
    const measured& whole = compared.wholes[index];
    if (whole.before + whole.after == 0) continue;
    const char* const verdict =
        whole.is_beyond_noise() ? ", which is beyond the noise." : ", which is within the noise.";
    lines.push_back(std::string(whole_names[index]) + " went " + from_and_to(whole) + (whole.chance ? verdict : "."));
  }
  const std::string runs =
      counted(compared.run_counts[0], "old run") + " and " + counted(compared.run_counts[1], "new run");
  lines.push_back(compared.wholes[0].chance ? "Figures are the medians of " + runs + '.'
                                            : "With " + runs + ", it can't tell a change from noise: that takes " +
                                                  std::to_string(least_runs) + " runs a side, or better 5.");
  return lines;
}

/// A row that came has no earlier time, so it counts only through the totals around it and the whole.
std::vector<std::string> slowdowns_of(const comparison& compared, const std::vector<std::string>& keys,
                                      double threshold) {
  std::vector<std::string> lines;
  for (const compared_row& row : compared.rows) {
    const auto fails = [&](const measured& time) {
      return compared.matters(row, time) && time.surely_rose_by_more_than(threshold);
    };
    if (!fails(row.self) && !fails(row.total)) continue;
    lines.push_back(joined({row.name, pairs_of(keys, row.values)}, " with ") +
                    (fails(row.self) ? ": self time went " + from_and_to(row.self)
                                     : ": total time went " + from_and_to(row.total)));
  }
  for (size_t index = 0; index < 2; ++index) {
    if (compared.wholes[index].surely_rose_by_more_than(threshold))
      lines.push_back(std::string(whole_names[index]) + " went " + from_and_to(compared.wholes[index]));
  }
  return lines;
}

struct outcome {
  std::vector<std::string> keys;
  comparison compared;
  std::vector<std::string> faults;
  std::vector<std::string> slowdowns;
  std::vector<std::string> verdict;
  int status = 0;
};

void judge(outcome& made, const diff_options& given, double threshold) {
  constexpr size_t listed_limit = 10;
  made.slowdowns = slowdowns_of(made.compared, made.keys, threshold);
  if (!made.slowdowns.empty()) {
    made.status = 1;
    for (size_t index = 0; index < smaller(made.slowdowns.size(), listed_limit); ++index)
      made.verdict.push_back("Slower by more than " + given.threshold + ": " + made.slowdowns[index] + '.');
    if (made.slowdowns.size() > listed_limit)
      made.verdict.push_back("And " + std::to_string(made.slowdowns.size() - listed_limit) + " more.");
  } else if (!made.faults.empty() && !given.allows_incomplete) {
    made.status = 2;
    made.verdict = {"No verdict: incomplete runs may hide a slowdown. --allow-incomplete accepts them."};
  } else if (made.compared.wholes[0].after + made.compared.wholes[1].after == 0 ||
             std::none_of(made.compared.rows.begin(), made.compared.rows.end(),
                          [](const compared_row& row) { return row.present[0] && row.present[1]; })) {
    made.status = 2;
    made.verdict = {"No verdict: the two sides have no row in common that took any time."};
  } else {
    made.verdict = {"No row that matters is slower by more than " + given.threshold +
                    (made.compared.wholes[0].chance ? " and beyond the noise." : ".")};
    const auto doubtful =
        std::count_if(made.compared.rows.begin(), made.compared.rows.end(), [&](const compared_row& row) {
          return made.compared.matters(row, row.self) && row.self.rose_by_more_than(threshold);
        });
    if (doubtful != 0) {
      made.verdict.push_back("The median of " + counted(static_cast<uint64_t>(doubtful), "row") +
                             " rose by that much, but the runs vary too much to tell; more runs would help.");
    }
  }
}

std::string json_members_of(const outcome& made, const std::vector<std::string>& keys) {
  const comparison& compared = made.compared;
  std::string members = R"("format":"tickline-diff","version":1,"old_runs":)" + std::to_string(compared.run_counts[0]) +
                        ",\"new_runs\":" + std::to_string(compared.run_counts[1]);
  for (size_t index = 0; index < 2; ++index) {
    const std::string key = index == 0 ? "host_ns\":" : "device_ns\":";
    members.append(",\"old_").append(key).append(std::to_string(whole_of(compared.wholes[index].before)));
    members.append(",\"new_").append(key).append(std::to_string(whole_of(compared.wholes[index].after)));
  }
  return members + ",\"keys\":" + json_strings(keys) + ",\"incomplete\":" + json_strings(made.faults) +
         ",\"slowdowns\":" + json_strings(made.slowdowns);
}

std::string written_as(const std::string& format, const outcome& made, const diff_options& given) {
  const std::vector<std::string>& keys = made.keys;
  const auto table_of = [&](const std::string& title, const row_test& belongs) {
    return change_table(made.compared, title, belongs, given.narrowed.row_limit(format));
  };
  document shown{
      given.sides[0] + " against " + given.sides[1], made.faults, overview_of(made.compared), {}, made.verdict, {}, {}};
  if (format == ".csv" || format == ".json") {
    shown.tables = {table_of("", [](const compared_row& /*row*/) { return true; }).stored(keys)};
    shown.json_members = json_members_of(made, keys);
    return format == ".csv" ? as_csv(shown.tables[0]) : as_json(shown);
  }
  for (const bool on_device : {false, true}) {
    const auto belongs = [=](const compared_row& row) {
      return row.present[0] && row.present[1] && row.on_device == on_device;
    };
    shown.tables.push_back(
        table_of(std::string(on_device ? "Device" : "Host") + " spans, by the change in self time", belongs)
            .shown(keys, true));
  }
  shown.tables.push_back(
      table_of("Rows that came", [](const compared_row& row) { return !row.present[0]; }).shown(keys, false));
  shown.tables.push_back(
      table_of("Rows that went", [](const compared_row& row) { return !row.present[1]; }).shown(keys, false));
  if (format == ".md") return as_markdown(shown);
  return format == ".html" ? as_html(shown) : as_text(shown, format.empty() ? terminal_width(STDOUT_FILENO) : 0);
}

std::optional<double> threshold_in(const std::string& given) {
  if (given.empty()) return {};
  const std::string complaint = "--fail-above takes a percentage, such as 10%; not " + given;
  const auto [percent, suffix] = number_and_unit(given, complaint);
  if (suffix != "%") throw std::runtime_error(complaint);
  return percent;
}

int run_diff(const diff_options& given) {
  const question asked = given.narrowed.asked();
  const std::optional<double> threshold = threshold_in(given.threshold);
  const std::vector<std::string> runs[] = {runs_in(given.sides[0]), runs_in(given.sides[1])};
  std::vector<std::string> inputs = runs[0];
  inputs.insert(inputs.end(), runs[1].begin(), runs[1].end());
  std::vector<std::string> formats;
  formats.reserve(given.outputs.size());
  for (const std::string& output : given.outputs)
    formats.push_back(format_of(output, {".txt", ".csv", ".json", ".md", ".html"}, inputs));

  outcome made;
  made.keys = asked.keys;
  for (size_t side = 0; side < 2; ++side) {
    const std::vector<std::string> faults = add_runs(made.compared, side, runs[side], asked);
    made.faults.insert(made.faults.end(), faults.begin(), faults.end());
  }
  if (made.compared.rows.empty())
    throw std::runtime_error(asked.match.pattern().empty() ? "there are no spans"
                                                           : "no row matches " + asked.match.pattern());
  made.compared.conclude();
  if (threshold) judge(made, given, *threshold);

  if (given.outputs.empty()) {
    print(written_as("", made, given));
    return made.status;
  }
  for (const std::string& fault : made.faults) say(fault);
  for (size_t index = 0; index < formats.size(); ++index)
    save(given.outputs[index], written_as(formats[index], made, given));
  for (const std::string& line : made.verdict) say(line);
  return made.status;
}

}  // namespace

subcommand diff_subcommand() {
  const auto given = std::make_shared<diff_options>();
  std::vector<option> options = {
      {"OLD", "PATH", "A trace, a summary, or a folder of repeated runs", given->sides.data(), true},
      {"NEW", "PATH", "The same, after the change", &given->sides[1], true},
      {"-o,--output", "FILE", "Ends in .txt, .csv, .json, .md or .html; may be repeated", &given->outputs},
      {"--fail-above", "PERCENT", "Exit with 1 if a row that matters is slower by more than this, such as 10%",
       &given->threshold},
      {"--allow-incomplete", "", "Let --fail-above pass on runs with lost events or unfinished spans",
       &given->allows_incomplete}};
  given->narrowed.add_options(options);
  return {"diff", "Compare two traces or summaries, or two folders of repeated runs",
          "  tickline diff before.json after.json --by shape\n"
          "  tickline diff main/ branch/ --warmup 1 --fail-above 10% -o comment.md\n",
          options, [given] { return run_diff(*given); }};
}

}  // namespace tickline::command
