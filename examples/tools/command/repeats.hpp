// Finds the processes that two inputs hold, as a ring file and its trace do.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

/// What tells one process from another.
struct process_identity {
  explicit process_identity(const process_facts& facts)
      : path(facts.path),
        id(facts.process_id),
        is_ours(facts.default_cost.whole_ps != 0 || facts.start.boot_ahead_ns != 0),
        own_origin_ns(facts.start.origin_ns) {}

  void add_span(uint64_t begin_ns) {
    ++span_count;
    first_begin_ns = smaller(first_begin_ns, begin_ns);
    last_begin_ns = larger(last_begin_ns, begin_ns);
  }

  /// Containers give many processes one id, and other tools start every trace at 0, so an id alone proves nothing.
  [[nodiscard]] bool is_same_as(const process_identity& other) const {
    constexpr uint64_t clock_error_ns = 10'000;
    const auto is_near = [](uint64_t left, uint64_t right) {
      return larger(left, right) - smaller(left, right) < clock_error_ns;
    };
    if (id != other.id || !is_ours || !other.is_ours || (path == other.path && span_count != other.span_count))
      return false;
    return own_origin_ns == other.own_origin_ns || is_near(first_begin_ns, other.first_begin_ns) ||
           is_near(last_begin_ns, other.last_begin_ns);
  }

  std::string path;
  uint32_t id;
  bool is_ours;
  uint64_t own_origin_ns;
  uint64_t span_count = 0;  // These three are of all its spans, whatever is left out.
  uint64_t first_begin_ns = UINT64_MAX;
  uint64_t last_begin_ns = 0;
};

/// The indexes of the process_identities to leave out, with a note on each. The copy with the most spans stays.
template <class Processes>
std::map<size_t, std::string> repeats_among(const Processes& all) {
  std::vector<size_t> order;
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].span_count != 0) order.push_back(index);
  }
  std::stable_sort(order.begin(), order.end(), [&](size_t left, size_t right) {
    return std::tie(all[left].id, all[left].first_begin_ns) < std::tie(all[right].id, all[right].first_begin_ns);
  });
  std::map<size_t, std::string> repeats;
  for (size_t place = 1; place < order.size(); ++place) {
    const process_identity& earlier = all[order[place - 1]];
    const process_identity& later = all[order[place]];
    // The dumps before and after a clear() share no span, so both count.
    if (later.first_begin_ns > earlier.last_begin_ns || !earlier.is_same_as(later)) continue;
    if (earlier.span_count >= later.span_count) std::swap(order[place - 1], order[place]);
    const process_identity& kept = all[order[place]];
    repeats[order[place - 1]] = "process " + std::to_string(kept.id) + " is in both " + kept.path + " and " +
                                all[order[place - 1]].path + ", so only the first counts";
  }
  return repeats;
}

}  // namespace tickline::command
