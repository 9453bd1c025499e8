// --warmup: finds the span that stands for one run of the program's work, and when its first runs are over.
#pragma once

#include <algorithm>
#include <map>
#include <queue>
#include <stdexcept>
#include <unordered_map>

#include "findings.hpp"
#include "words.hpp"

namespace tickline::command {

class run_finder {
 public:
  explicit run_finder(const question& asked) : name_(asked.run_name), skipped_(asked.warm_up_runs) {}

  /// In the order in which a track's spans begin. `origin_ns` is the timeline's on the clock of that process.
  void add(text name, const event& span, size_t track, size_t process, uint64_t origin_ns) {
    if (latest_ != nullptr && latest_->track == track && span.begin_ns < latest_->reached_ns) latest_->has_inner = true;
    latest_ = nullptr;
    if (!name_.empty() && view_of(name) != name_) return;
    const uint64_t key = hash_of(name);
    if (candidates_.size() == span_totals::name_limit && candidates_.count(key) == 0) return;
    candidate& own = candidates_[key];
    if (own.by_process.empty()) own.name = view_of(name);
    if (own.track != track) own.track_ns = own.reached_ns = 0;
    own.track = track;
    if (span.begin_ns < own.reached_ns) return;  // Recursion is part of the run.
    latest_ = &own;
    own.reached_ns = span.end_ns;
    own.track_ns += span.end_ns - span.begin_ns;
    own.most_track_ns = larger(own.most_track_ns, own.track_ns);
    own.is_invocation = own.is_invocation || span.kind == record_kind::invocation;
    runs& seen = own.by_process[process];
    own.most_runs = larger(own.most_runs, ++seen.count);
    seen.first_begins_ns.push(static_cast<int64_t>(span.begin_ns - origin_ns));
    if (seen.first_begins_ns.size() - 1 > skipped_) seen.first_begins_ns.pop();
  }

  /// After the last span. Throws if none ran often enough, or none can be told for a run.
  void choose() {
    for (const auto& [key, each] : candidates_) {
      if (each.most_runs > skipped_ && (chosen_ == nullptr || each.rank() > chosen_->rank())) chosen_ = &each;
    }
    if (chosen_ != nullptr) return refuse_to_guess();
    if (name_.empty())
      throw std::runtime_error("--warmup leaves nothing: no span ran over " + counted(skipped_, "time"));
    if (candidates_.empty()) throw std::runtime_error("--warmup: no span is named " + name_);
    throw std::runtime_error("--warmup leaves nothing: " + name_ + " ran only " +
                             counted(candidates_.begin()->second.most_runs, "time"));
  }

  [[nodiscard]] const std::string& name() const { return chosen_->name; }
  [[nodiscard]] uint64_t most_runs() const { return chosen_->most_runs; }

  /// When the first run that counts begins, from the timeline's origin; nothing if that process has too few. One that
  /// has none at all may work for the others, and so follows the earliest of them.
  [[nodiscard]] std::optional<int64_t> warm_ns(size_t process) const {
    const bool follows = chosen_->by_process.count(process) == 0;
    std::optional<int64_t> earliest_ns;
    for (const auto& [index, seen] : chosen_->by_process) {
      if ((follows || index == process) && seen.count > skipped_)
        earliest_ns = smaller(earliest_ns.value_or(INT64_MAX), seen.first_begins_ns.top());
    }
    return earliest_ns;
  }

 private:
  struct runs {
    uint64_t count = 0;
    std::priority_queue<int64_t> first_begins_ns;
  };

  struct candidate {
    /// Loading may take longer than all the runs, but what it repeats has seldom any spans inside.
    [[nodiscard]] std::tuple<bool, bool, uint64_t, std::string_view> rank() const {
      return {is_invocation, has_inner, most_track_ns, name};
    }

    std::string name;
    bool is_invocation = false;
    bool has_inner = false;
    size_t track = 0;  // Of its latest span, as are the next two.
    uint64_t track_ns = 0;
    uint64_t reached_ns = 0;
    uint64_t most_track_ns = 0;
    uint64_t most_runs = 0;
    std::map<size_t, runs> by_process;
  };

  /// In a row of bare operators, the longest may run many times a run.
  void refuse_to_guess() const {
    constexpr size_t named_limit = 5;
    if (chosen_->is_invocation || chosen_->has_inner) return;
    std::vector<std::pair<uint64_t, std::string>> repeated;
    for (const auto& [key, each] : candidates_) {
      if (each.most_runs > skipped_) repeated.emplace_back(each.most_runs, each.name);
    }
    std::sort(repeated.begin(), repeated.end());
    if (repeated[0].first == chosen_->most_runs) return;
    repeated.resize(smaller(repeated.size(), named_limit));
    std::vector<std::string> rarest;
    rarest.reserve(repeated.size());
    for (const auto& [count, name] : repeated) rarest.push_back(name + " (" + counted(count, "time") + ')');
    throw std::runtime_error(
        "no span holds a whole run, so give --warmup SPAN:N, to start after N of that span; the rarest are " +
        joined(rarest));
  }

  std::string name_;
  uint64_t skipped_;
  std::unordered_map<uint64_t, candidate> candidates_;  // By the hash of their name.
  candidate* latest_ = nullptr;
  const candidate* chosen_ = nullptr;
};

}  // namespace tickline::command
