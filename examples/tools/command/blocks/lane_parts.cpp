#include "lane_parts.hpp"

#include <algorithm>

namespace tickline::command {
namespace {

struct lane_load {
  uint64_t key = 0;
  uint64_t slots = 0;
  bool is_tied = false;
};

using lane_loads = std::map<uint64_t, lane_load>;

void find_ties(std::string_view state, lane_loads& lanes) {
  lane_load* lane = nullptr;
  for (entry_reader entry(state); entry.next();) {
    if (entry.tag == entry_tag::lane) lane = &lanes[entry[0]];
    const record_kind kind = kind_of(low_half(entry[0]));
    const bool is_device = entry.tag == entry_tag::lane && entry[2] == 0;
    const bool is_invocation =
        entry.tag == entry_tag::frame && (kind == record_kind::invocation || kind == record_kind::hidden_span);
    if (lane != nullptr && (is_device || is_invocation || entry.tag == entry_tag::loop)) lane->is_tied = true;
  }
}

}  // namespace

lane_parts::lane_parts(const stored_process& process) {
  constexpr uint64_t least_slots_a_part = uint64_t{1} << 16U;
  if (process.slots < 2 * least_slots_a_part) return;
  lane_loads lanes;
  std::string body;
  for (const block_place& place : process.blocks) {
    const block_header header = place.source->header_at(place.offset);
    if (header.kind == block_kind::state && place.source->load(place.offset, header, body)) find_ties(body, lanes);
    if (header.kind != block_kind::records) continue;
    lane_load& lane = lanes[header.lane];
    lane.slots += header.slot_count;
    lane.is_tied = lane.is_tied || (header.flags & block_header::crosses_lanes) != 0;
  }
  std::vector<uint64_t> loads(static_cast<size_t>(smaller<uint64_t>(limit, process.slots / least_slots_a_part)));
  std::vector<lane_load> free_lanes;
  for (const auto& [key, lane] : lanes) {
    if (lane.is_tied) loads[0] += lane.slots;
    if (!lane.is_tied && lane.slots != 0) free_lanes.push_back({key, lane.slots, false});
  }
  std::stable_sort(free_lanes.begin(), free_lanes.end(),
                   [](const lane_load& left, const lane_load& right) { return left.slots > right.slots; });
  for (const lane_load& lane : free_lanes) {
    const auto part = static_cast<size_t>(std::min_element(loads.begin(), loads.end()) - loads.begin());
    loads[part] += lane.slots;
    parts_[lane.key] = part;
    count_ = larger(count_, part + 1);
  }
}

}  // namespace tickline::command
