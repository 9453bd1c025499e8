// The call tree's totals. Adopted work belongs under its invocation, which another thread's track may only show later,
// so such paths are provisional until that is known.
#pragma once

#include <tickline/memory/key_table.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct tally {
  uint64_t count;
  uint64_t total_ns;
  uint64_t self_ns;  // Wraps below zero while a parent is still to come.
  uint64_t total_cost_ps;
  uint64_t self_cost_ps;

  TICKLINE_DETAIL_INLINE void add(const tally& more) noexcept {
    *this = {count + more.count, total_ns + more.total_ns, self_ns + more.self_ns, total_cost_ps + more.total_cost_ps,
             self_cost_ps + more.self_cost_ps};
  }
};

/// Its keys are its parent's id and its name's id.
struct path_totals {
  keyed key;
  tally sums;
  uint64_t missing_ns;  // Left out of its self time, because the spans in it were lost.
  uint64_t seen_ns;     // A loop's time in the passes that left a record.
  uint32_t settled;     // The path that a provisional one has become.
  bool is_settled;
  bool adopted;  // Work that another thread adopted begins here.
};

class call_paths : immovable {
 public:
  static constexpr uint32_t root = 1;
  static constexpr uint32_t not_yet = UINT32_MAX;

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept { return table.usable() && provisional_.usable(); }

  [[nodiscard]] TICKLINE_DETAIL_INLINE path_totals& at(uint32_t id) const noexcept {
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

  TICKLINE_DETAIL_INLINE static bool is_provisional(uint32_t id) noexcept { return id >= provisional_bit; }

  /// The path that `id` has become, or `id` itself while that is not known.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t settled(uint32_t id) const noexcept {
    return is_provisional(id) && at(id).is_settled ? at(id).settled : id;
  }

  /// `path_of` gives the path of a token's invocation, or `not_yet`. That may itself lie in adopted work, hence the
  /// rounds. After the `last` batch, what they leave goes to the root. Returns whether any path was provisional.
  template <class PathOf>
  TICKLINE_DETAIL_INLINE bool settle(bool last, PathOf path_of) noexcept {
    for (bool has_moved = true; has_moved;) has_moved = settle_round(path_of);
    for (bool has_moved = last; has_moved;) has_moved = settle_round([](uint64_t /*token*/) { return root; });
    return provisional_.end() != 1;
  }

  /// From the last, so that their ids are given out in order again.
  TICKLINE_DETAIL_COLD void forget_settled() noexcept {
    for (uint32_t id = provisional_.end(); --id != 0;) {
      if (provisional_.at<path_totals>(id).is_settled) provisional_.erase(id);
    }
  }

  bool copy(const call_paths& source) noexcept {
    return table.copy(source.table) && provisional_.copy(source.provisional_);
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool overflowed() const noexcept {
    return table.overflowed() || provisional_.overflowed();
  }

  key_table table{sizeof(path_totals), 131072 + 1};

 private:
  static constexpr uint32_t provisional_bit = 1U << 31U;
  static constexpr uint64_t stand_in = UINT64_MAX;

  /// Returns whether it has moved any path.
  template <class PathOf>
  TICKLINE_DETAIL_INLINE bool settle_round(PathOf path_of) noexcept {
    bool has_moved = false;
    for (uint32_t id = 1; id < provisional_.end(); ++id) {
      path_totals& own = provisional_.at<path_totals>(id);
      if (!own.key.live || own.is_settled) continue;
      const uint32_t parent = own.key.second_key == stand_in ? path_of(own.key.first_key) : low_half(own.key.first_key);
      if (parent == not_yet || is_provisional(settled(parent))) continue;
      move(own, settled(parent));
      has_moved = true;
    }
    return has_moved;
  }

  TICKLINE_DETAIL_NOINLINE void move(path_totals& own, uint32_t parent) noexcept {
    own.is_settled = true;
    own.settled = own.key.second_key == stand_in ? parent : table.find_or_add(parent, own.key.second_key);
    if (own.key.second_key == stand_in) return;
    path_totals& target = at(own.settled);
    target.adopted = target.adopted || at(low_half(own.key.first_key)).key.second_key == stand_in;
    target.sums.add(own.sums);
    target.missing_ns += own.missing_ns;
    target.seen_ns += own.seen_ns;
  }

  key_table provisional_{sizeof(path_totals), 1U << 22U};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
