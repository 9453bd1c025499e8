// Finds out whether a row's first spans were so slow that they distort it.
#pragma once

#include <array>
#include <optional>

#include "consumer.hpp"

namespace tickline::command {

class warm_up_watch {
 public:
  /// Later spans are not told apart.
  static constexpr uint16_t counted_limit = 1024;

  struct distortion {
    uint64_t first_mean_ns;
    uint64_t later_mean_ns;
    int64_t end_ns;  // Of the last that is known to be slow.
  };

  /// The span had `earlier` of its row before it on its track.
  void add(uint16_t earlier, uint64_t ns, int64_t end_ns) {
    octave& own = octaves_[earlier != 0 ? static_cast<size_t>(32 - __builtin_clz(earlier)) : 0];
    own.count += 1;
    own.sum_ns += ns;
    if (ns <= own.most_ns) return;
    own.most_ns = ns;
    own.end_ns = end_ns;
  }

  /// What another has seen on other tracks.
  void add(const warm_up_watch& part) {
    for (size_t index = 0; index < octaves_.size(); ++index)
      octaves_[index] = sum_of(octaves_[index], part.octaves_[index]);
  }

  /// The fewest first spans that have over twice the mean and the maximum of the others, and add a tenth to the total.
  [[nodiscard]] std::optional<distortion> find() const {
    for (size_t split = 1; split < octaves_.size(); ++split) {
      const octave first = sum_of(0, split);
      const octave later = sum_of(split, octaves_.size());
      // Unless every track goes on, the first spans may just be those of a track with few and long ones.
      if (first.count == 0 || octaves_[split].count < first.count || later.count == 0 || later.count < 2 * first.count)
        break;
      distortion found{first.sum_ns / first.count, later.sum_ns / later.count, first.end_ns};
      if (found.first_mean_ns <= 2 * found.later_mean_ns || first.most_ns <= 2 * later.most_ns ||
          first.sum_ns - first.count * found.later_mean_ns <= (first.sum_ns + later.sum_ns) / 11)
        continue;
      for (size_t index = 0; index < split; ++index) {
        if (octaves_[index].most_ns > 2 * later.most_ns) found.end_ns = larger(found.end_ns, octaves_[index].end_ns);
      }
      return found;
    }
    return {};
  }

 private:
  /// A track's first span, its second, its next two, its next four and so on.
  struct octave {
    uint64_t count;
    uint64_t sum_ns;
    uint64_t most_ns;
    int64_t end_ns;  // Of the longest.
  };

  static octave sum_of(const octave& first, const octave& next) {
    const octave& longer = next.most_ns > first.most_ns ? next : first;
    return {first.count + next.count, first.sum_ns + next.sum_ns, longer.most_ns, longer.end_ns};
  }

  [[nodiscard]] octave sum_of(size_t begin, size_t end) const {
    octave sum{};
    for (size_t index = begin; index < end; ++index) sum = sum_of(sum, octaves_[index]);
    return sum;
  }

  std::array<octave, 12> octaves_{};
};

}  // namespace tickline::command
