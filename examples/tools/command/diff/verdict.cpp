#include "verdict.hpp"

#include <algorithm>
#include <cmath>

#include "report/words.hpp"

namespace tickline::command {
namespace {

/// A smaller change gets no verdict, however steady the runs are.
constexpr double least_percent = 1;
/// Up to three figures of a row are tested, so that fewer than 1 in 200 unchanged rows get a verdict.
constexpr double row_level = 0.001;

bool has_changed(const measured& time, double level) {
  return time.is_beyond_noise(level) && std::abs(time.percent()) >= least_percent;
}

std::string signed_percent(double percent) { return cell::of_percent(percent, true).shown; }

std::vector<whole_figure> wholes_of(const comparison& compared) {
  std::vector<whole_figure> all;
  if (!compared.is_narrowed) {
    const std::string scaling = compared.is_scaled ? " for " + counted(compared.step_count, "step") : "";
    all = {{"The median step (" + compared.step_name + ')', &compared.step},
           {"The wall time for each step", &compared.period},
           {"The wall time" + scaling, &compared.wall},
           {"The program's lifetime" + scaling, &compared.lifetime}};
  }
  if (compared.is_narrowed || !compared.wall.own.is_known)
    all.insert(all.end(), {{"Host time", compared.sums.data()}, {"Device time", &compared.sums[1]}});
  const auto is_lacking = [](const whole_figure& each) { return each.time->own.before + each.time->own.after == 0; };
  all.erase(std::remove_if(all.begin(), all.end(), is_lacking), all.end());
  if (all.empty()) all.push_back({"Host time", compared.sums.data()});
  return all;
}

/// The rows that moved the most in the direction of the whole.
std::string explanation(const comparison& compared, const std::vector<std::string>& keys, bool rose, bool of_steps) {
  constexpr size_t named_limit = 3;
  std::vector<const compared_row*> moved;
  for (const compared_row& row : compared.rows) {
    if (!row.is_wait && !row.is_aside && (row.is_in_steps || !of_steps) &&
        (rose ? row.own_self.change() > 0 : row.own_self.change() < 0))
      moved.push_back(&row);
  }
  const auto size_of = [](const compared_row* row) { return std::abs(row->own_self.change()); };
  std::stable_sort(moved.begin(), moved.end(), [&](auto* left, auto* right) { return size_of(left) > size_of(right); });
  const double steps = static_cast<double>(of_steps ? compared.step_count : 1);
  const double whole_ns =
      compared.is_narrowed ? 0 : steps * std::abs((of_steps ? compared.period : compared.wall).own.change());
  std::vector<std::string> named;
  for (const compared_row* row : moved) {
    if (named.size() == named_limit || size_of(row) < larger(size_of(moved[0]), whole_ns) / 10) break;
    named.push_back(label_of(*row, keys) + (rose ? " (+" : " (-") + rounded(whole_of(size_of(row) / steps)) + ')');
  }
  if (named.empty())
    return compared.is_narrowed ? "" : "No row explains that: the difference lies between the spans, or in waits.";
  return std::string("Self time ") + (of_steps ? "for each step " : "") + (rose ? "rose" : "fell") + " the most in " +
         listed_in_words(named) + '.';
}

}  // namespace

uint64_t whole_of(double value) { return static_cast<uint64_t>(std::llround(smaller(value, 9e18))); }

std::string from_and_to(const measured& time) {
  return "from " + rounded(whole_of(time.before)) + " to " + rounded(whole_of(time.after)) +
         (time.before > 0 ? " (" + signed_percent(time.percent()) + ')' : "");
}

std::string label_of(const compared_row& row, const std::vector<std::string>& keys) {
  return joined({row.name, pairs_of(keys, row.values)}, " with ");
}

verdict::verdict(const comparison& compared, double margin_percent, double chance)
    : runs(compared), level(chance), wholes(wholes_of(compared)) {
  // Steps that got faster are no gain if the time has only moved to between them.
  for (const answer direction : {answer::slower, answer::faster}) {
    for (deciding = 0; deciding < wholes.size(); ++deciding) {
      const measured& time = wholes[deciding].time->own;
      const double share = deciding == 0 ? 1 : 0.25;  // The further figures must not add many false alarms.
      if (!has_changed(time, share * level) || (time.change() > 0) != (direction == answer::slower)) continue;
      found = direction;
      return;
    }
  }
  deciding = 0;
  const measured& first = wholes[0].time->own;
  if (!first.test) return;
  const auto [low, high] = first.test->interval(level);
  if (low >= -margin_percent && high <= margin_percent) found = answer::unchanged;
}

const char* verdict::word() const {
  constexpr const char* words[] = {"faster", "slower", "unchanged", "undecided"};
  return words[static_cast<size_t>(found)];
}

tone verdict::mood() const {
  constexpr tone moods[] = {tone::good, tone::bad, tone::plain, tone::unsure};
  return moods[static_cast<size_t>(found)];
}

std::string verdict::headline() const {
  const measured_time& time = *wholes[deciding].time;
  const bool was_corrected =
      time.own.before < 0.99 * time.by_clock.before || time.own.after < 0.99 * time.by_clock.after;
  const std::string change = std::string("Verdict: ") + word() + ". " + wholes[deciding].subject + " went " +
                             from_and_to(time.own) +
                             (was_corrected ? ", not counting time spent waiting for a processor" : "");
  if (!time.own.test) return change + ", but one run a side can't tell a change from noise.";
  const auto [low, high] = time.own.test->interval(level);
  const std::string confidence = std::to_string(std::lround(100 - 100 * usual_level)) + "% confidence";
  if (high > 1e4 || time.own.before == 0)
    return change + (found == answer::undecided ? "." : ", with " + confidence + '.');
  return change + ". With " + confidence + " the change is between " +
         signed_percent(smaller(low, time.own.percent())) + " and " + signed_percent(larger(high, time.own.percent())) +
         '.';
}

std::vector<std::string> verdict::details(const std::vector<std::string>& keys) const {
  constexpr double noticeable_percent = 5;
  const measured_time& time = *wholes[deciding].time;
  std::vector<std::string> lines;
  const bool has_answer = found == answer::faster || found == answer::slower;
  if (&time == &runs.lifetime) {
    lines.emplace_back("The difference lies before the first span or after the last.");
  } else if (has_answer || (!time.own.test && std::abs(time.own.percent()) >= noticeable_percent)) {
    lines.push_back(explanation(runs, keys, time.own.change() > 0, &time == &runs.step || &time == &runs.period));
  }
  if (std::abs(time.by_clock.percent() - time.own.percent()) >= noticeable_percent) {
    lines.push_back("By the clock it went " + from_and_to(time.by_clock) +
                    (has_answer ? ". The rest of that difference" : ", but that difference") +
                    " is time spent waiting for a processor, which the verdict leaves out.");
  }
  std::vector<whole_figure> others = wholes;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(deciding));
  if (runs.step_p99.own.is_known) others.insert(others.begin(), {"The steps' p99", &runs.step_p99});
  if (!runs.is_narrowed && runs.wall.own.is_known && runs.sums[1].own.before + runs.sums[1].own.after != 0)
    others.push_back({"Device time", &runs.sums[1]});
  for (const whole_figure& each : others) {
    if (each.time == &runs.lifetime && !runs.outlasts_spans) continue;
    const measured& own = each.time->own;
    const bool may_be_noise = own.test && !own.is_beyond_noise(level) && std::abs(own.percent()) >= least_percent;
    lines.push_back(each.subject + " went " + from_and_to(own) + (may_be_noise ? ", which may be noise." : "."));
  }
  lines.erase(std::remove(lines.begin(), lines.end(), ""), lines.end());
  return lines;
}

std::string verdict::remedy(const measured& time) const {
  constexpr double least_runs = 5;
  constexpr double run_limit = 200;
  const auto given = static_cast<double>(smaller(runs.run_counts[0], runs.run_counts[1]));
  double needed = least_runs;
  if (time.test && given >= least_runs) {
    const auto [low, high] = time.test->interval(level);
    const double reach = std::log((100 + high) / (100 + low)) / 2;
    const double size = larger(std::abs(std::log1p(time.percent() / 100)), 0.05);
    needed = larger(2 * given, std::ceil(given * std::pow(reach / size, 2)));
  }
  if (!(needed <= run_limit)) return "The runs vary too much: a quieter machine or longer runs would settle it.";
  return "About " + counted(whole_of(needed), "run") +
         " a side would settle it; tickline compare makes up to --max-runs.";
}

cell verdict_on(const compared_row& row, const comparison& compared) {
  if (!row.is_on_both_sides()) return cell::of_text(row.present[1] ? "came" : "went");
  if (!row.is_comparable || row.is_aside) return {};
  const auto said = [](const measured& time, const std::string& more) {
    return cell::of_text((time.change() > 0 ? "slower" : "faster") + more)
        .in(time.change() > 0 ? tone::bad : tone::good);
  };
  const bool self_changed = has_changed(row.own_self, row_level);
  // A span that got shorter is faster, even if some of the work has moved into its self time.
  if (!compared.was_preempted && has_changed(row.total, row_level))
    return said(row.total, self_changed && row.self.change() * row.total.change() > 0 ? "" : " inside");
  if (self_changed) return said(row.own_self, "");
  if (compared.was_preempted) return has_changed(row.self, row_level) ? cell::of_text("processor wait") : cell();
  // On a busy machine a few interrupted spans swamp a row's sums, but leave its typical span alone.
  if (has_changed(row.p50, row_level) && row.p50.change() * row.self.change() > 0) return said(row.p50, " p50");
  return {};
}

}  // namespace tickline::command
