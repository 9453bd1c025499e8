// The call tree's totals. Adopted work belongs under its invocation, which another thread's track may only show later,
// so such paths are provisional until their batch ends.
#pragma once

#include <tickline/memory/key_table.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct tally {
  uint64_t count;
  uint64_t total_ns;
  uint64_t self_ns;  // Wraps below zero while a parent is still to come.
  uint64_t total_cost_ps;
  uint64_t self_cost_ps;
};

/// Its keys are its parent's id and its name's id.
struct path_totals {
  keyed key;
  tally sums;
  uint32_t settled;  // The path that a provisional one has become.
  bool adopted;      // Work that another thread adopted begins here.
};

class call_paths : immovable {
 public:
  static constexpr uint32_t root = 1;

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept { return table.usable() && provisional_.usable(); }

  [[nodiscard]] TICKLINE_DETAIL_HOT path_totals& at(uint32_t id) const noexcept {
    return (id < provisional_bit ? table : provisional_).at<path_totals>(id % provisional_bit);
  }

  TICKLINE_DETAIL_INLINE uint32_t child(uint32_t parent, uint32_t name) noexcept {
    return (parent < provisional_bit ? table : provisional_).find_or_add(parent, name) | (parent & provisional_bit);
  }

  /// Stands in for the path of that invocation's span.
  TICKLINE_DETAIL_INLINE uint32_t of_invocation(uint64_t token) noexcept {
    return provisional_.find_or_add(token, stand_in) | provisional_bit;
  }

  /// A loop's totals know that a span was adopted, but not for whom. Returns 0 if it could stand in several places.
  TICKLINE_DETAIL_COLD uint32_t adopted_child(uint32_t parent, uint32_t name) noexcept {
    uint32_t found = table.find(parent, name);
    for (uint32_t id = root; id < table.end(); ++id) {
      if (!at(id).adopted || at(id).key.second_key != name || id == found) continue;
      if (found != 0) return 0;
      found = id;
    }
    return found != 0 ? found : child(parent, name);
  }

  /// After settle(), and 0 before it.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t settled(uint32_t id) const noexcept {
    return id < provisional_bit ? id : at(id).settled;
  }

  /// `path_of` gives the path of a token's invocation, or the root. That may itself lie in adopted work, hence the
  /// rounds; what the last leaves goes to the root.
  template <class PathOf>
  TICKLINE_DETAIL_INLINE void settle(PathOf path_of) noexcept {
    for (uint32_t round = 0; round < 8; ++round) {
      for (uint32_t id = 1; id < provisional_.end(); ++id) {
        path_totals& own = provisional_.at<path_totals>(id);
        if (!own.key.live || own.settled != 0) continue;
        if (own.key.second_key != stand_in) {
          move(own);
        } else {
          own.settled = larger(settled(path_of(own.key.first_key)), round == 7 ? root : 0);
        }
      }
    }
  }

  /// From the last, so that they are given out in order again.
  TICKLINE_DETAIL_COLD void forget_provisional() noexcept {
    for (uint32_t id = provisional_.end(); --id != 0;) {
      if (provisional_.at<keyed>(id).live) provisional_.erase(id);
    }
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool overflowed() const noexcept {
    return table.overflowed() || provisional_.overflowed();
  }

  key_table table{sizeof(path_totals), 131072 + 1};

 private:
  static constexpr uint32_t provisional_bit = 1U << 31U;
  static constexpr uint64_t stand_in = UINT64_MAX;

  TICKLINE_DETAIL_COLD void move(path_totals& own) noexcept {
    const uint32_t parent = settled(low_half(own.key.first_key));
    if (parent == 0) return;
    own.settled = table.find_or_add(parent, own.key.second_key);
    if (at(low_half(own.key.first_key)).key.second_key == stand_in) at(own.settled).adopted = true;
    tally& sums = at(own.settled).sums;
    sums = {sums.count + own.sums.count, sums.total_ns + own.sums.total_ns, sums.self_ns + own.sums.self_ns,
            sums.total_cost_ps + own.sums.total_cost_ps, sums.self_cost_ps + own.sums.self_cost_ps};
  }

  key_table provisional_{sizeof(path_totals), 1U << 22U};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
