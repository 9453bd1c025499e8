#include "outcome.hpp"

#include "resource_changes.hpp"

#include <tickline/output/json_list.hpp>

#include "change_table.hpp"
#include "messages.hpp"
#include "report/words.hpp"

namespace tickline::command {
namespace {

std::string format_of_output(const std::string& output, const std::vector<std::string>& inputs) {
  return format_of(output, {".txt", ".csv", ".json", ".md", ".html"}, inputs);
}

/// The largest change that may hide in "unchanged".
double margin_of(const std::optional<gate_rule>& rule) { return rule ? larger(rule->percent, 2.0) : 5; }

std::string scaling_sentence(const comparison& compared) {
  const measured& counts = compared.unscaled_step_count;
  const bool has_wall = compared.unscaled_wall.before != 0 && compared.unscaled_wall.after != 0;
  return "The old runs have " + counted(whole_of(counts.before), "step") + " and the new ones " +
         std::to_string(whole_of(counts.after)) + ", so all figures are scaled to " +
         counted(compared.step_count, "step") + '.' +
         (has_wall ? " Unscaled, the wall time went " + from_and_to(compared.unscaled_wall) + '.' : "");
}

std::string both_sides(const std::string& key, const measured& time) {
  if (!time.is_known) return {};
  return ",\"old_" + key + "\":" + std::to_string(whole_of(time.before)) + ",\"new_" + key +
         "\":" + std::to_string(whole_of(time.after));
}

}  // namespace

void diff_options::add_options(std::vector<option>& options) {
  options.insert(
      options.end(),
      {{"-o,--output", "FILE",
        "Ends in .txt, .csv, .json, .md or .html, or is - for the standard output; may be repeated", &outputs},
       {"--fail-above", "PERCENT",
        "Exit with 1 if the steps or a row are slower by more than this, such as 10%, and with 2 if noise leaves that "
        "open",
        &threshold},
       {"--gate", "p99", "Let --fail-above fail on the steps' p99 too", &gated},
       {"--allow-incomplete", "", "Let --fail-above judge runs that lost events or ended early", &allows_incomplete}});
  narrowed.add_options(options);
}

void diff_options::check(const std::vector<std::string>& inputs) const {
  if (!gated.empty() && gated != "p99") throw std::runtime_error("--gate takes p99; not " + gated);
  if (!rule() && !gated.empty()) throw std::runtime_error("--gate needs a threshold, such as --fail-above 10%");
  for (const std::string& output : outputs) format_of_output(output, inputs);
}

std::optional<gate_rule> diff_options::rule() const {
  if (threshold == not_given) return {};
  const std::string complaint =
      "--fail-above takes a percentage, such as 10%; not " + (threshold.empty() ? "an empty word" : threshold);
  const auto [percent, suffix] = number_and_unit(threshold, complaint);
  if (suffix != "%") throw std::runtime_error(complaint);
  return gate_rule{percent, threshold, !gated.empty()};
}

outcome::outcome(const run_sets& runs, const diff_options& given, double level)
    : given_(given), asked_(runs.asked()), compared_(runs), whole_(compared_, margin_of(given.rule()), level) {
  const std::string& pattern = asked_.match.pattern();
  if (compared_.rows.empty())
    throw std::runtime_error(pattern.empty() ? "there are no spans" : "no row matches " + pattern);
  std::set<std::string> topics;
  resources_ = resource_changes(runs);
  for (const std::vector<run_figures>& side : runs.sides) {
    for (const run_figures& run : side) add_remarks(run, topics);
    // A warm-up shows in most runs, unlike an interruption. It ends at another time in each, so --from is no remedy.
    const auto is_distorted = [](const run_figures& run) { return !run.found.distortion.empty(); };
    const auto first = std::find_if(side.begin(), side.end(), is_distorted);
    if (2 * static_cast<size_t>(std::count_if(first, side.end(), is_distorted)) > side.size() &&
        topics.insert("").second)
      notes_.push_back(in_run(first->name, first->found.distortion + ". --warmup N leaves out the first N steps"));
  }
  if (compared_.step_name.empty() && !asked_.step_name.empty())
    notes_.push_back("not every run has the step " + asked_.step_name + ", so whole runs are compared");
  if (compared_.ignores_known_waits)
    notes_.emplace_back(
        "not every run is a trace with thread states, so the verdict includes the wait for a processor");
  if (const std::optional<gate_rule> rule = given.rule())
    judged_ = judge(whole_, asked_.keys, *rule, !faults_.empty() && !given.allows_incomplete);
}

/// Most runs have the same notes, with other figures, so each topic is taken once.
void outcome::add_remarks(const run_figures& run, std::set<std::string>& topics) {
  const findings& found = run.found;
  for (const std::string& fault : found.faults) faults_.push_back(in_run(run.name, fault));
  if (run.rows.empty() || run.has_spans() != compared_.has_spans)
    faults_.push_back(in_run(run.name, "it has no spans to compare"));
  if (warm_up_.empty() && !found.warm_up.empty()) warm_up_ = "In " + run.name + ", " + found.warm_up + '.';
  for (const std::string& note : found.notes) {
    if (topics.insert(note.substr(0, note.rfind(": "))).second) notes_.push_back(in_run(run.name, note));
  }
}

bool outcome::is_clear() const {
  return judged_.is_settled && (judged_.status != 0 || whole_.found != verdict::answer::undecided);
}

std::string outcome::so_far() const {
  return cell::of_percent(whole_.wholes[whole_.deciding].time->own.percent(), true).shown + " so far";
}

std::vector<std::string> outcome::opening() const {
  std::vector<std::string> lines = judged_.sentences;
  if (compared_.is_scaled) lines.push_back(scaling_sentence(compared_));
  if (whole_.found == verdict::answer::undecided && judged_.status != 2)
    lines.push_back(whole_.remedy(whole_.wholes[0].time->own));
  for (const std::string& line : whole_.details(asked_.keys)) lines.push_back(line);
  if (!warm_up_.empty()) lines.push_back(warm_up_);
  if (compared_.is_narrowed)
    lines.push_back("Only rows that match " + asked_.match.pattern() + " count, in the sums too.");
  if (compared_.run_counts[0] + compared_.run_counts[1] > 2) {
    lines.push_back("Figures are the medians of " + counted(compared_.run_counts[0], "old run") + " and " +
                    counted(compared_.run_counts[1], "new run") + remark + '.');
  }
  return lines;
}

std::string outcome::json_members() const {
  std::string members =
      R"("format":"tickline-diff","version":1,"old_runs":)" + std::to_string(compared_.run_counts[0]) +
      ",\"new_runs\":" + std::to_string(compared_.run_counts[1]) + both_sides("host_ns", compared_.sums[0].by_clock) +
      both_sides("device_ns", compared_.sums[1].by_clock) + R"(,"verdict":")" + whole_.word() + '"';
  const std::string change = cell::of_percent(whole_.wholes[whole_.deciding].time->own.percent()).stored;
  if (!change.empty()) members += ",\"change_percent\":" + change;
  members += both_sides("wall_ns", compared_.wall.by_clock);
  if (!compared_.step_name.empty()) {
    members += R"(,"step":{"name":)" + json_list::quoted(compared_.step_name) +
               both_sides("p50_ns", compared_.step.by_clock) + both_sides("p99_ns", compared_.step_p99.by_clock) + '}';
  }
  std::vector<std::string> notes = notes_;
  if (!warm_up_.empty()) notes.insert(notes.begin(), warm_up_);
  if (compared_.is_scaled) notes.push_back(scaling_sentence(compared_));
  return members + ',' + json_lists(asked_.keys, faults_, notes) + ",\"slowdowns\":" + json_strings(judged_.slowdowns);
}

std::string outcome::written_as(const std::string& format) const {
  const auto table_of = [&](const std::string& title, const row_test& belongs) {
    return change_table(compared_, title, belongs, given_.narrowed.row_limit(format));
  };
  document shown;
  if (format == ".csv" || format == ".json") {
    shown.tables = {table_of("", [](const compared_row& /*row*/) { return true; }).stored(asked_.keys)};
    if (resources_.row_count != 0) shown.tables.push_back(resources_);
    shown.json_members = json_members();
    return format == ".csv" ? as_csv(shown.tables[0]) : as_json(shown);
  }
  shown.title = given_.sides[0] + " against " + given_.sides[1];
  shown.headline = whole_.headline();
  shown.mood = whole_.mood();
  shown.warnings = faults_;
  shown.opening = opening();
  for (const std::string& note : notes_) shown.closing.push_back("Note: " + note + '.');
  const bool has_devices = compared_.sums[1].own.before + compared_.sums[1].own.after != 0;
  for (const bool on_device : {false, true}) {
    const auto belongs = [&](const compared_row& row) {
      return row.is_on_both_sides() && row.on_device == on_device && !compared_.is_only_idle(row);
    };
    const std::string kind = on_device ? "Device spans" : (has_devices ? "Host spans" : "Spans");
    const char* const caveat = compared_.was_preempted && !on_device ? " without the wait for a processor" : "";
    shown.tables.push_back(table_of(kind + ", by the change in self time" + caveat, belongs).shown(asked_.keys, true));
  }
  shown.tables.push_back(
      table_of("Rows that came", [](const compared_row& row) { return !row.present[0]; }).shown(asked_.keys, false));
  shown.tables.push_back(
      table_of("Rows that went", [](const compared_row& row) { return !row.present[1]; }).shown(asked_.keys, false));
  shown.tables.push_back(resources_);
  if (format.empty()) return as_terminal_text(shown);
  if (format == ".md") return as_markdown(shown);
  return format == ".html" ? as_html(shown) : as_text(shown, 0);
}

int outcome::write() const {
  if (given_.outputs.empty()) print(written_as(""));
  for (const std::string& output : given_.outputs) save(output, written_as(format_of_output(output, {})));
  if (given_.outputs.empty() || std::count(given_.outputs.begin(), given_.outputs.end(), "-") != 0)
    return judged_.status;
  for (const std::string& fault : faults_) say(fault);
  if (!warm_up_.empty()) say(warm_up_);
  say(whole_.headline());
  if (compared_.is_scaled) say(scaling_sentence(compared_));
  for (const std::string& line : judged_.sentences) say(line);
  return judged_.status;
}

}  // namespace tickline::command
