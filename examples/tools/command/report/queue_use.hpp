// How busy a device's queue was. Its work may overlap, on several tracks that are read one after another.
#pragma once

#include <algorithm>

#include "findings.hpp"

namespace tickline::command {

class queue_use {
 public:
  /// "GPU (overlap 2)" is a track of the queue "GPU".
  static std::string_view queue_of(std::string_view track) { return track.substr(0, track.rfind(" (overlap")); }

  /// The track "GPU pending" shows what had been submitted but not timed when the trace ended. The layer also has
  /// tracks for the steps and for the host's compiling.
  static bool has_device_work(const track_facts& track) {
    const text name = track.name();
    const auto ends_with = [&](text end) { return name.after(name.size - smaller(name.size, end.size)) == end; };
    return track.os_thread_id == 0 && !ends_with(" pending") && !ends_with(" steps") &&
           queue_of(view_of(name)) != "pipeline creation";
  }

  /// A span that has none around it. Unless the time before it `counts`, its idle time is left out.
  void add(const event& span, bool counts) {
    const uint64_t begin_ns = span.begin_ns;
    const uint64_t end_ns = span.end_ns;
    if (!span.arguments.empty()) found.idle.add(span, counts && has_work_);
    has_work_ = true;
    is_exact = is_exact && begin_ns >= folded_ns_;
    work_.emplace_back(begin_ns, end_ns);
    if (work_.size() == held_limit) fold(held_limit / 2);
  }

  /// Completes `found`.
  void finish(uint64_t start_ns) {
    fold(work_.size());
    found.start_ns = start_ns;
    for (idle_gap& gap : found.gaps) gap.begin_ns -= start_ns;
  }

  found_queue found;
  bool is_exact = true;  // Otherwise work came for a time that had been added up already.

 private:
  static constexpr size_t held_limit = size_t{1} << 20U;
  static constexpr size_t gap_limit = 5;
  static constexpr uint64_t least_gap_ns = 1000;

  void fold(size_t count) {
    std::sort(work_.begin(), work_.end());
    for (size_t index = 0; index < count; ++index) {
      const auto [begin_ns, end_ns] = work_[index];
      if (!started_) reached_ns_ = begin_ns;
      started_ = true;
      if (begin_ns >= reached_ns_ + least_gap_ns) add_gap(reached_ns_, begin_ns - reached_ns_);
      folded_ns_ = larger(folded_ns_, begin_ns);
      if (end_ns <= reached_ns_) continue;
      found.busy_ns += end_ns - larger(begin_ns, reached_ns_);
      found.elapsed_ns += end_ns - reached_ns_;
      reached_ns_ = end_ns;
    }
    work_.erase(work_.begin(), work_.begin() + static_cast<std::ptrdiff_t>(count));
  }

  void add_gap(uint64_t begin_ns, uint64_t duration_ns) {
    const auto place = std::find_if(found.gaps.begin(), found.gaps.end(),
                                    [&](const idle_gap& other) { return other.duration_ns < duration_ns; });
    found.gaps.insert(place, {begin_ns, duration_ns, "unknown: it takes a second reading"});
    found.gaps.resize(smaller(found.gaps.size(), gap_limit));
  }

  std::vector<std::pair<uint64_t, uint64_t>> work_;
  bool has_work_ = false;
  bool started_ = false;
  uint64_t reached_ns_ = 0;
  uint64_t folded_ns_ = 0;
};

}  // namespace tickline::command
