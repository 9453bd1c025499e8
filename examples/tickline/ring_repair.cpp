#include "ring_repair.hpp"

#include <memory>
#include <tickline/read/lane_cut.hpp>

#include "consumer.hpp"

namespace tickline::command {
namespace {

class ring_mender {
 public:
  ring_mender(ring_file_header& header, uint64_t size)
      : header_(*at_offset<image_header>(&header, ring_file_header::image_offset)),
        image_(image_of_ring_file(header, {at_offset<char>(&header_, 0), size - ring_file_header::image_offset})) {}

  /// Each lane lies after the one that was made before it.
  [[nodiscard]] bool is_list_whole() const {
    intptr_t later = INTPTR_MAX;
    for (intptr_t offset = header_.newest_lane; offset != 0; later = offset, offset = link_at(offset).older) {
      if (offset >= later || !is_link(offset)) return false;
    }
    return true;
  }

  void rebuild_list() {
    header_.newest_lane = 0;
    for (intptr_t offset = chunk_bytes; offset < end(); offset += chunk_bytes) {
      if (!is_link(offset)) continue;
      link_at(offset).older = header_.newest_lane;
      header_.newest_lane = offset;
    }
  }

  /// Returns false if a lane had to be ended early.
  [[nodiscard]] bool mend_lanes() const {
    const auto cut = std::make_unique<lane_cut>(image_);
    bool whole = true;
    for (intptr_t offset = header_.newest_lane; offset != 0; offset = link_at(offset).older) {
      if (cut->take(link_at(offset).recorder)) continue;
      end_at_last_whole_chunk(offset);
      whole = false;
    }
    return whole;
  }

 private:
  [[nodiscard]] intptr_t end() const { return static_cast<intptr_t>(image_.bytes.size); }
  [[nodiscard]] lane_link& link_at(intptr_t offset) const { return *at_offset<lane_link>(&header_, offset); }

  [[nodiscard]] bool is_link(intptr_t offset) const {
    if (offset <= 0 || offset >= end() || offset % chunk_bytes != 0) return false;
    const lane* const found = image_.lane_at(offset + lane_after_stand_in);
    return found != nullptr && found->offset == offset + lane_after_stand_in && found->frame_count == depth_limit;
  }

  /// Only a chunk's successor says how much of it is used. The scopes that are open belong to a later moment.
  void end_at_last_whole_chunk(intptr_t link_offset) const {
    const chunk* newest = nullptr;
    for (intptr_t offset = chunk_bytes; offset + chunk_bytes <= end(); offset += chunk_bytes) {
      const chunk& candidate = *at_offset<chunk>(&header_, offset);
      const bool own = candidate.state != 0 && offset != link_offset &&
                       offset + static_cast<int32_t>(candidate.writer) * intptr_t{chunk_bytes} == link_offset;
      const chunk* const previous = image_.bytes.find<chunk>(candidate.previous_offset);
      if (own && candidate.previous_offset != 0 && previous != nullptr &&
          candidate.previous_used_slots <= chunk_slots &&
          generation_of(previous->state) == candidate.previous_generation &&
          (newest == nullptr || candidate.first_event > newest->first_event)) {
        newest = &candidate;
      }
    }
    lane& recorder = link_at(link_offset).recorder;
    recorder.top = static_cast<int32_t>(outermost_top(depth_limit));
    recorder.cursor = 0;
    if (newest == nullptr) return;
    recorder.cursor = offset_between(
        &recorder, at_offset<chunk>(&header_, newest->previous_offset)->records + newest->previous_used_slots);
  }

  image_header& header_;
  trace_image image_;
};

}  // namespace

std::string repair_ring_file(ring_file_header& header, uint64_t size) {
  ring_mender mender(header, size);
  const bool list_whole = mender.is_list_whole();
  if (!list_whole) mender.rebuild_list();
  const bool lanes_whole = mender.mend_lanes();
  if (size < header.size)
    return "it is cut short, at " + std::to_string(size) + " of " + std::to_string(header.size) + " bytes";
  if (!list_whole) return "its list of tracks is corrupt";
  return lanes_whole ? "" : "a track's position is corrupt";
}

}  // namespace tickline::command
