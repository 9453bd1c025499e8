// --fail-above: whether anything that matters got slower, and what that verdict can't cover.
#pragma once

#include "comparison.hpp"
#include "report/words.hpp"

namespace tickline::command {

constexpr const char* whole_names[] = {"Host time", "Device time"};

inline uint64_t whole_of(double value) { return static_cast<uint64_t>(std::llround(smaller(value, 9e18))); }

inline std::string from_and_to(const measured& time) {
  return "from " + rounded(whole_of(time.before)) + " to " + rounded(whole_of(time.after)) +
         (time.before > 0 ? " (" + cell::of_percent(time.percent(), true).shown + ')' : "");
}

struct judgement {
  int status = 0;
  std::vector<std::string> slowdowns;
  std::vector<std::string> sentences;
};

class gate {
 public:
  /// `spelled` is the threshold as it was given.
  gate(const comparison& compared, const std::vector<std::string>& keys, double threshold_percent, std::string spelled)
      : compared_(compared), keys_(keys), threshold_(threshold_percent), spelled_(std::move(spelled)) {}

  [[nodiscard]] judgement judge(bool has_faults) const {
    constexpr size_t listed_limit = 10;
    judgement made{1, slowdowns(), {}};
    for (size_t index = 0; index < smaller(made.slowdowns.size(), listed_limit); ++index)
      made.sentences.push_back("Slower by more than " + spelled_ + ": " + made.slowdowns[index] + '.');
    if (made.slowdowns.size() > listed_limit)
      made.sentences.push_back("And " + std::to_string(made.slowdowns.size() - listed_limit) + " more.");
    if (!made.slowdowns.empty()) return made;
    if (has_faults)
      return {2, {}, {"No verdict: incomplete runs may hide a slowdown. --allow-incomplete accepts them."}};
    if (std::none_of(compared_.rows.begin(), compared_.rows.end(),
                     [](const compared_row& row) { return row.total.before > 0 && row.total.after > 0; }))
      return {2, {}, {"No verdict: the two sides have no row in common that took any time."}};
    return {0, {}, pass_with_doubts()};
  }

 private:
  [[nodiscard]] std::string label_of(const compared_row& row) const {
    return joined({row.name, pairs_of(keys_, row.values)}, " with ");
  }

  /// A row that came has no earlier time, so it counts only through the totals around it and the whole.
  [[nodiscard]] std::vector<std::string> slowdowns() const {
    std::vector<std::string> lines;
    for (const bool on_device : {true, false}) {  // The host may only have waited for the device.
      std::vector<std::string> inside;
      const size_t earlier = lines.size();
      for (const compared_row& row : compared_.rows) {
        if (row.on_device != on_device) continue;
        if (fails(row, row.self)) {
          lines.push_back(label_of(row) + ": self time went " + from_and_to(row.self));
        } else if (fails(row, row.total)) {
          inside.push_back(label_of(row) + ": total time went " + from_and_to(row.total));
        }
      }
      lines.insert(lines.end(), inside.begin(), inside.end());
      const size_t index = on_device ? 1 : 0;
      if (lines.size() == earlier && compared_.wholes[index].surely_rose_by_more_than(threshold_))
        lines.push_back(std::string(whole_names[index]) + " went " + from_and_to(compared_.wholes[index]));
    }
    return lines;
  }

  [[nodiscard]] bool fails(const compared_row& row, const measured& time) const {
    return compared_.matters(row, time) && time.rose_by_more_than(threshold_) &&
           (time.surely_rose_by_more_than(threshold_) ||
            (row.p50_bears_out(time) && row.p50.rose_by_more_than(threshold_)));
  }

  [[nodiscard]] std::vector<std::string> pass_with_doubts() const {
    std::vector<std::string> lines = {"No row that matters is slower by more than " + spelled_ +
                                      (compared_.wholes[0].test ? " and beyond the noise." : ".")};
    add_doubt(lines, "The median rose by that much, but the runs vary too much to tell; more would help",
              [&](const compared_row& /*row*/, const measured& time) { return time.rose_by_more_than(threshold_); });
    // A benchmark that runs for a fixed time slows down in this way, and so does work that was put into batches.
    add_doubt(lines, "Each span is slower by that much, but there are fewer",
              [&](const compared_row& row, const measured& time) {
                return row.count.after < row.count.before && time.before > 0 &&
                       time.after * row.count.before > time.before * row.count.after * (1 + threshold_ / 100);
              });
    add_doubt(lines, "Only one side has these, so they were not compared",
              [](const compared_row& row, const measured& /*time*/) { return !row.is_on_both_sides(); });
    return lines;
  }

  template <class Test>
  void add_doubt(std::vector<std::string>& lines, const std::string& sentence, const Test& holds) const {
    constexpr size_t named_limit = 3;
    std::vector<std::string> names;
    size_t count = 0;
    for (const compared_row& row : compared_.rows) {
      const auto applies = [&](const measured& time) { return compared_.matters(row, time) && holds(row, time); };
      if ((applies(row.self) || applies(row.total)) && count++ < named_limit) names.push_back(label_of(row));
    }
    if (count > named_limit) names.push_back("and " + counted(count - named_limit, "more row"));
    if (count != 0) lines.push_back(sentence + ": " + joined(names, "; ") + '.');
  }

  const comparison& compared_;
  const std::vector<std::string>& keys_;
  double threshold_;
  std::string spelled_;
};

}  // namespace tickline::command
