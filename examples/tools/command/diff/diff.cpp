#include "diff.hpp"

#include <set>

#include "gate.hpp"
#include "messages.hpp"
#include "report/narrowing.hpp"
#include "report/run_files.hpp"
#include "report/tables.hpp"
#include "report/words.hpp"
#include "saved_summary.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;
using row_test = std::function<bool(const compared_row&)>;

/// No command line can hold it. An empty threshold is rather a script's unset variable, and must not open the gate.
constexpr std::string_view not_given("\0", 1);

struct diff_options {
  std::array<std::string, 2> sides;
  std::vector<std::string> outputs;
  narrowing narrowed;
  std::string threshold{not_given};
  bool allows_incomplete = false;
};

struct outcome {
  question asked;
  comparison compared;
  std::vector<std::string> faults;
  std::string warm_up;
  std::vector<std::string> notes;
  std::set<std::string> note_topics;
  judgement judged;
};

std::string in_run(const std::string& path, const std::string& sentence) {
  return sentence.find(path + ": ") != std::string::npos ? sentence : path + ": " + sentence;
}

void add_run(outcome& made, size_t side, const std::string& path, const findings& found) {
  made.compared.add_run(side, found, made.asked.match);
  for (const std::string& fault : found.faults) made.faults.push_back(in_run(path, fault));
  if (found.spans().empty()) made.faults.push_back(in_run(path, "it has no spans to compare"));
  // Every run must lose the same warm-up.
  made.asked.run_name = found.run_name;
  if (made.warm_up.empty() && !found.warm_up.empty()) made.warm_up = "In " + path + ", " + found.warm_up + '.';
  // Most runs have the same notes, with other figures.
  if (!found.distortion.empty() && made.note_topics.insert("").second)
    made.notes.push_back(in_run(path, found.advice()));
  for (const std::string& note : found.notes) {
    if (made.note_topics.insert(note.substr(0, note.rfind(": "))).second) made.notes.push_back(in_run(path, note));
  }
}

void add_runs(outcome& made, size_t side, const std::vector<std::string>& runs) {
  std::string first_kind;
  for (const std::string& path : runs) {
    try {
      const std::optional<findings> summary = read_summary(path, made.asked);
      const std::string kind = (summary ? "summary" : "trace") + extension_of(path);
      if (first_kind.empty()) first_kind = kind;
      if (kind != first_kind)
        throw std::runtime_error("it and " + runs[0] + " are of two kinds, and may be one run: keep one kind a folder");
      add_run(made, side, path, summary ? *summary : examine({path}, made.asked));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(in_run(path, error.what()));
    }
  }
}

std::string verdict_on(const compared_row& row) {
  if (!row.is_on_both_sides()) return row.present[1] ? "came" : "went";
  if (!row.self.test) return "";
  if (row.self.is_beyond_noise()) return row.self.change() > 0 ? "slower" : "faster";
  if (row.total.is_beyond_noise()) return row.total.change() > 0 ? "slower inside" : "faster inside";
  if (row.p50_bears_out(row.self)) return row.self.change() > 0 ? "slower p50" : "faster p50";
  return "within noise";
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
    if (on_both_sides) add_change("total", "in total", &compared_row::total, 4);
    if (on_both_sides) add_change("p50", "in p50", &compared_row::p50, 3);
    add_sides("count", &compared_row::count, unit::plain, 3);
    if (on_both_sides && compared_.wholes[0].test) add_verdict();
    add_names(keys, false);
    return made_;
  }

  table stored(const std::vector<std::string>& keys) {
    add_names(keys, true);
    add_verdict();
    add_sides("count", &compared_row::count, unit::plain, 0);
    for (const auto& [name, figure] :
         {std::pair("total", &compared_row::total), {"self", &compared_row::self}, {"p50", &compared_row::p50}}) {
      add_sides(name, figure, unit::ns, 0);
      add_change(name, "", figure, 0);
      add({std::string(name) + "_p", "", {}}, [time = figure](const compared_row& row) {
        const std::optional<rank_test>& test = (row.*time).test;
        return test ? cell::of(whole_of(1000 * test->chance), unit::thousandths) : cell();
      });
    }
    add_share();
    if (std::any_of(rows_->begin(), rows_->end(), [](const compared_row* row) { return row->on_device; }))
      add({"on_device", "", {}}, [](const compared_row& row) { return cell::of(row.on_device ? 1 : 0, unit::plain); });
    return made_;
  }

 private:
  static bool lacks(const compared_row& row, measured compared_row::*figure) {
    return figure == &compared_row::p50 && !row.has_p50;
  }

  void add(table_column described, const std::function<cell(const compared_row&)>& cell_of) {
    described.cell_at = [rows = rows_, cell_of](size_t row) { return cell_of(*(*rows)[row]); };
    made_.columns.push_back(std::move(described));
  }

  void add_sides(const std::string& name, measured compared_row::*figure, unit measure, int need) {
    const std::string key = name + (measure == unit::ns ? "_ns" : "");
    add({"old_" + key, "old " + name, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of(whole_of((row.*figure).before), measure);
    });
    add({"new_" + key, "new " + name, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of(whole_of((row.*figure).after), measure);
    });
  }

  void add_change(const std::string& name, const std::string& heading, measured compared_row::*figure, int need) {
    add({name + "_change_percent", heading, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of_percent((row.*figure).percent(), true);
    });
  }

  void add_share() {
    add({"share_of_change_percent", "share of change", {}, role::figure, 2},
        [&compared = compared_](const compared_row& row) { return cell::of_percent(compared.share_of_change(row)); });
  }

  void add_verdict() {
    add({"verdict", "verdict", {}, role::words},
        [](const compared_row& row) { return cell::of_any_text(verdict_on(row)); });
  }

  void add_names(const std::vector<std::string>& keys, bool name_first) {
    const auto add_name = [&] {
      add({"name", "name", {}, role::words}, [](const compared_row& row) { return cell::of_text(row.name); });
    };
    std::vector<std::string> own_columns = {"verdict", "old_count", "new_count", "share_of_change_percent"};
    for (const std::string time : {"total", "self", "p50"})
      own_columns.insert(own_columns.end(),
                         {"old_" + time + "_ns", "new_" + time + "_ns", time + "_change_percent", time + "_p"});
    if (name_first) add_name();
    add({"category", "category", {}, role::words, 5},
        [](const compared_row& row) { return cell::of_text(row.category); });
    for (size_t index = 0; index < keys.size(); ++index) {
      add({column_for_key(keys[index], own_columns), keys[index], {}, role::words},
          [index](const compared_row& row) { return cell::of_any_text(row.values[index]); });
    }
    if (!name_first) add_name();
  }

  const comparison& compared_;
  std::shared_ptr<std::vector<const compared_row*>> rows_;
  table made_;
};

std::vector<std::string> overview_of(const outcome& made) {
  const comparison& compared = made.compared;
  const std::string& pattern = made.asked.match.pattern();
  std::vector<std::string> lines;
  if (!made.warm_up.empty()) lines.push_back(made.warm_up);
  if (!pattern.empty()) lines.push_back("Only rows that match " + pattern + " count, in the sums too.");
  for (size_t index = 0; index < 2; ++index) {
    const measured& whole = compared.wholes[index];
    if (whole.before + whole.after == 0) continue;
    const char* const verdict =
        whole.is_beyond_noise() ? ", which is beyond the noise." : ", which is within the noise.";
    lines.push_back(std::string(whole_names[index]) + " went " + from_and_to(whole) + (whole.test ? verdict : "."));
  }
  const std::string runs =
      counted(compared.run_counts[0], "old run") + " and " + counted(compared.run_counts[1], "new run");
  lines.push_back(compared.wholes[0].test ? "Figures are the medians of " + runs + '.'
                                          : "With " + runs + ", it can't tell a change from noise: that takes " +
                                                std::to_string(least_runs) + " runs a side, or better 5.");
  return lines;
}

std::string json_members_of(const outcome& made) {
  const comparison& compared = made.compared;
  std::string members = R"("format":"tickline-diff","version":1,"old_runs":)" + std::to_string(compared.run_counts[0]) +
                        ",\"new_runs\":" + std::to_string(compared.run_counts[1]);
  for (size_t index = 0; index < 2; ++index) {
    const std::string key = index == 0 ? "host_ns\":" : "device_ns\":";
    members.append(",\"old_").append(key).append(std::to_string(whole_of(compared.wholes[index].before)));
    members.append(",\"new_").append(key).append(std::to_string(whole_of(compared.wholes[index].after)));
  }
  std::vector<std::string> notes = made.notes;
  if (!made.warm_up.empty()) notes.insert(notes.begin(), made.warm_up);
  return members + ',' + json_lists(made.asked.keys, made.faults, notes) +
         ",\"slowdowns\":" + json_strings(made.judged.slowdowns);
}

std::string written_as(const std::string& format, const outcome& made, const diff_options& given) {
  const std::vector<std::string>& keys = made.asked.keys;
  const auto table_of = [&](const std::string& title, const row_test& belongs) {
    return change_table(made.compared, title, belongs, given.narrowed.row_limit(format));
  };
  document shown{given.sides[0] + " against " + given.sides[1], made.faults, overview_of(made), {}, {}, {}, {}};
  for (const std::string& note : made.notes) shown.closing.push_back("Note: " + note + '.');
  // A terminal shows its last lines, and a file its first.
  std::vector<std::string>& seen_first = format.empty() ? shown.closing : shown.opening;
  seen_first.insert(seen_first.end(), made.judged.sentences.begin(), made.judged.sentences.end());
  if (format == ".csv" || format == ".json") {
    shown.tables = {table_of("", [](const compared_row& /*row*/) { return true; }).stored(keys)};
    shown.json_members = json_members_of(made);
    return format == ".csv" ? as_csv(shown.tables[0]) : as_json(shown);
  }
  for (const bool on_device : {false, true}) {
    const auto belongs = [=](const compared_row& row) { return row.is_on_both_sides() && row.on_device == on_device; };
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
  if (given == not_given) return {};
  const std::string complaint =
      "--fail-above takes a percentage, such as 10%; not " + (given.empty() ? "an empty word" : given);
  const auto [percent, suffix] = number_and_unit(given, complaint);
  if (suffix != "%") throw std::runtime_error(complaint);
  return percent;
}

int run_diff(const diff_options& given) {
  outcome made;
  made.asked = given.narrowed.asked();
  const std::optional<double> threshold = threshold_in(given.threshold);
  const std::vector<std::string> runs[] = {runs_in(given.sides[0]), runs_in(given.sides[1])};
  std::vector<std::string> inputs = runs[0];
  inputs.insert(inputs.end(), runs[1].begin(), runs[1].end());
  std::vector<std::string> formats;
  formats.reserve(given.outputs.size());
  for (const std::string& output : given.outputs)
    formats.push_back(format_of(output, {".txt", ".csv", ".json", ".md", ".html"}, inputs));

  for (size_t side = 0; side < 2; ++side) add_runs(made, side, runs[side]);
  const std::string& pattern = made.asked.match.pattern();
  if (made.compared.rows.empty())
    throw std::runtime_error(pattern.empty() ? "there are no spans" : "no row matches " + pattern);
  made.compared.conclude();
  if (threshold) {
    made.judged = gate(made.compared, made.asked.keys, *threshold, given.threshold)
                      .judge(!made.faults.empty() && !given.allows_incomplete);
  }

  if (given.outputs.empty()) {
    print(written_as("", made, given));
    return made.judged.status;
  }
  for (const std::string& fault : made.faults) say(fault);
  if (!made.warm_up.empty()) say(made.warm_up);
  for (size_t index = 0; index < formats.size(); ++index)
    save(given.outputs[index], written_as(formats[index], made, given));
  for (const std::string& line : made.judged.sentences) say(line);
  return made.judged.status;
}

}  // namespace

subcommand diff_subcommand() {
  const auto given = std::make_shared<diff_options>();
  std::vector<option> options = {
      {"OLD", "PATH", "A trace, a summary, or a folder of repeated runs; telling noise takes 4 a side",
       given->sides.data(), true},
      {"NEW", "PATH", "The same, after the change", &given->sides[1], true},
      {"-o,--output", "FILE", "Ends in .txt, .csv, .json, .md or .html; may be repeated", &given->outputs},
      {"--fail-above", "PERCENT",
       "Exit with 1 if a row that matters is slower by more than this, such as 10%, and with 2 if a run is incomplete",
       &given->threshold},
      {"--allow-incomplete", "", "Let --fail-above pass on runs that lost events, or ended early",
       &given->allows_incomplete}};
  given->narrowed.add_options(options);
  return {"diff", "Compare two traces or summaries, or two folders of repeated runs",
          "  tickline diff before.json after.json --by shape\n"
          "  tickline diff main/ branch/ --warmup 1 --fail-above 10% -o comment.md\n",
          options, [given] { return run_diff(*given); }};
}

}  // namespace tickline::command
