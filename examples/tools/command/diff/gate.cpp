#include "gate.hpp"

#include <algorithm>

#include "report/words.hpp"

namespace tickline::command {
namespace {

constexpr size_t listed_limit = 10;

class gate {
 public:
  gate(const verdict& whole, const std::vector<std::string>& keys, const gate_rule& rule)
      : whole_(whole), compared_(whole.runs), keys_(keys), rule_(rule) {}

  judgement judge(bool has_faults) {
    check_wholes();
    if (!whole_is_faster()) check_rows();
    if (rule_.gates_p99) check_p99();
    if (has_faults || !slowdowns_.empty()) {
      judgement made{has_faults ? 2 : 1, true, slowdowns_,
                     listed("Slower by more than " + rule_.spelled + ": ", slowdowns_)};
      if (has_faults)
        made.sentences.emplace_back("The gate can't judge incomplete runs. --allow-incomplete accepts them.");
      return made;
    }
    const auto took_time = [](const compared_row& row) { return row.total.before > 0 && row.total.after > 0; };
    if (!compared_.wall.own.is_known && std::none_of(compared_.rows.begin(), compared_.rows.end(), took_time))
      return {2, true, {}, {"The gate can't judge two sides that have no row in common that took any time."}};
    if (first_doubt_ != nullptr) {
      judgement made{2, false, {}, listed("Over " + rule_.spelled + ", but it may be noise: ", doubts_)};
      made.sentences.push_back(whole_.remedy(*first_doubt_));
      return made;
    }
    const measured& first = whole_.wholes[0].time->own;
    const bool is_sure = first.test && first.test->interval(whole_.level).second <= rule_.percent;
    return {0, is_sure, {}, pass_sentences(is_sure || !first.test)};
  }

 private:
  static std::vector<std::string> listed(const std::string& lead, const std::vector<std::string>& items) {
    std::vector<std::string> lines;
    for (size_t index = 0; index < smaller(items.size(), listed_limit); ++index)
      lines.push_back(lead + items[index] + '.');
    if (items.size() > listed_limit) lines.push_back("And " + std::to_string(items.size() - listed_limit) + " more.");
    return lines;
  }

  /// Returns whether the figure rose too much, surely or not.
  bool check(const std::string& subject, const measured& time, bool is_sure, bool is_suspect) {
    if (!time.rose_by_more_than(rule_.percent) || !(is_sure || is_suspect)) return false;
    (is_sure ? slowdowns_ : doubts_).push_back(subject + " went " + from_and_to(time));
    if (!is_sure && first_doubt_ == nullptr) first_doubt_ = &time;
    return true;
  }

  /// The figures after the first are sums, which one interruption can raise, so the fastest runs must bear them out.
  /// The wall time and the lifetime add the start and the end of a run, which vary the most, so all runs must.
  void check_wholes() {
    for (const whole_figure& each : whole_.wholes) {
      const measured& time = each.time->own;
      std::string subject = each.subject;
      subject[0] = static_cast<char>(std::tolower(subject[0]));
      const bool is_first = &each == whole_.wholes.data();
      const bool is_whole_run = each.time == &compared_.wall || each.time == &compared_.lifetime;
      const bool adds_time = each.time != &compared_.lifetime || compared_.outlasts_spans;
      const bool is_suspect = is_whole_run ? adds_time && time.always_rose_by_more_than(rule_.percent)
                                           : time.fastest_rose_by_more_than(rule_.percent);
      check(subject, time, time.is_beyond_noise(whole_.level / (is_first ? 1 : 4)), is_first || is_suspect);
    }
  }

  /// Where the noise is unknown, a gain of the size of the threshold counts.
  [[nodiscard]] bool whole_is_faster() const {
    const measured& first = whole_.wholes[0].time->own;
    return whole_.found == verdict::answer::faster || (!first.test && first.percent() < -larger(rule_.percent, 2.0));
  }

  /// A row that came has no earlier time, so it counts only through the whole. A wait is the time of other work.
  [[nodiscard]] bool is_gated(const compared_row& row) const {
    return row.is_on_both_sides() && !row.is_wait && row.is_comparable && row.count.after != 0 &&
           compared_.matters(row, row.total);
  }

  /// The rows share the chance of a false alarm that the whole has, but only those that vary so much that noise could
  /// carry them over the threshold need a part of it. A test's chance is to either side, and only one side fails.
  [[nodiscard]] double row_level() const {
    constexpr double noisy_row_limit = 20;
    double count = 0;
    for (const compared_row& row : compared_.rows) {
      const measured& time = compared_.matters(row, row.own_self) ? row.own_self : row.total;
      if (!is_gated(row) || !time.test) continue;
      const auto [low, high] = time.test->interval(whole_.level);
      count += (high - low) / 2 > rule_.percent ? 1 : 0;
    }
    return 2 * whole_.level / std::clamp(count, 1.0, noisy_row_limit);
  }

  void check_rows() {
    const double level = row_level();
    for (const compared_row& row : compared_.rows) {
      if (!is_gated(row)) continue;
      const auto check_time = [&](const char* name, const measured& time) {
        // A few interrupted spans swamp a row's sums, but leave its typical span and the fastest runs alone.
        const bool has_p50 = row.p50.is_known && !compared_.was_preempted;
        const bool p50_is_sure = has_p50 && row.p50.rose_by_more_than(rule_.percent) && row.p50.is_beyond_noise(level);
        const bool p50_stayed =
            has_p50 && !row.p50.rose_by_more_than(rule_.percent / 2) && !row.count.rose_by_more_than(rule_.percent / 2);
        return compared_.matters(row, time) &&
               check(label_of(row, keys_) + ": " + name, time, time.is_beyond_noise(level) || p50_is_sure,
                     !p50_stayed && time.fastest_rose_by_more_than(rule_.percent));
      };
      const bool is_whole = row.name == compared_.step_name && !compared_.is_narrowed;
      if (!check_time("self time", row.own_self) && !compared_.was_preempted && !is_whole)
        check_time("total time", row.total);
    }
  }

  void check_p99() {
    const measured& steps = compared_.step_p99.own;
    if (steps.is_known && !compared_.is_narrowed) {
      check("the steps' p99", steps, steps.is_beyond_noise(whole_.level), true);
      return;
    }
    const double level = row_level();
    bool has_any = false;
    for (const compared_row& row : compared_.rows) {
      if (!is_gated(row) || !row.p99.is_known) continue;
      has_any = true;
      check(label_of(row, keys_) + ": p99", row.p99, row.p99.is_beyond_noise(level), true);
    }
    if (!has_any) throw std::runtime_error("--gate p99: neither a step nor a row has a p99 in every run");
  }

  [[nodiscard]] std::vector<std::string> pass_sentences(bool is_plain) const {
    constexpr size_t named_limit = 3;
    std::vector<std::string> lines = {"The gate passes: it found no slowdown of more than " + rule_.spelled +
                                      (is_plain ? "." : ", but the noise could hide one.")};
    std::vector<std::string> names;
    size_t count = 0;
    for (const compared_row& row : compared_.rows) {
      if (!row.is_on_both_sides() && compared_.matters(row, row.total) && count++ < named_limit)
        names.push_back(label_of(row, keys_));
    }
    if (count > named_limit) names.push_back("and " + counted(count - named_limit, "more row"));
    if (count != 0)
      lines.push_back("Only one side has these, so they count only in the whole: " + joined(names, "; ") + '.');
    return lines;
  }

  const verdict& whole_;
  const comparison& compared_;
  const std::vector<std::string>& keys_;
  const gate_rule& rule_;
  std::vector<std::string> slowdowns_;
  std::vector<std::string> doubts_;
  const measured* first_doubt_ = nullptr;
};

}  // namespace

judgement judge(const verdict& whole, const std::vector<std::string>& keys, const gate_rule& rule, bool has_faults) {
  return gate(whole, keys, rule).judge(has_faults);
}

}  // namespace tickline::command
