#include "ring_repair.hpp"

#include <map>
#include <memory>
#include <optional>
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

  /// Returns false if a lane had to be ended early, or has a hole.
  [[nodiscard]] bool mend_lanes() {
    const auto cut = std::make_unique<lane_cut>(image_);
    bool whole = true;
    for (intptr_t offset = header_.newest_lane; offset != 0; offset = link_at(offset).older) {
      const bool has_end = cut->take(link_at(offset).recorder) && is_own_end(offset, cut->end);
      whole = mend_chain(offset, has_end ? cut->end.chunk_offset : end_at_last_whole_chunk(offset)) && has_end && whole;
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

  [[nodiscard]] chunk& chunk_at(intptr_t offset) const { return *at_offset<chunk>(&header_, offset); }

  [[nodiscard]] bool is_chunk(intptr_t offset) const {
    return offset > 0 && offset % chunk_bytes == 0 && offset <= end() - chunk_bytes && chunk_at(offset).state != 0;
  }

  [[nodiscard]] intptr_t writer_of(intptr_t offset) const {
    return offset + static_cast<int32_t>(chunk_at(offset).writer) * intptr_t{chunk_bytes};
  }

  /// In a copy of a file that was being written, another lane may have taken the chunk. One that is empty may not have
  /// been told its writer yet.
  [[nodiscard]] bool is_own_end(intptr_t link_offset, const lane_position& last) const {
    return last.chunk_offset == 0 ||
           (last.generation != 0 && (last.used_slots == 0 || writer_of(last.chunk_offset) == link_offset));
  }

  [[nodiscard]] bool has_previous(const chunk& later) const {
    return is_chunk(later.previous_offset) && later.previous_used_slots <= chunk_slots &&
           generation_of(chunk_at(later.previous_offset).state) == later.previous_generation &&
           chunk_at(later.previous_offset).first_event <= later.first_event;
  }

  /// Whether the lane began with this chunk, or the ring has taken the one before it.
  [[nodiscard]] bool is_oldest(const chunk& later) const {
    if (later.previous_offset == 0 || (later.first_event & chunk_restarting_bit) != 0) return true;
    return is_chunk(later.previous_offset) && is_link(writer_of(later.previous_offset)) &&
           generation_of(chunk_at(later.previous_offset).state) > later.previous_generation;
  }

  /// Only a chunk's successor says how much of it is used. This is a lane's last successor before an event, or null.
  const chunk* find_successor(intptr_t link_offset, uint64_t before_event) {
    if (!successors_) {
      successors_.emplace();
      for (intptr_t offset = chunk_bytes; offset < end(); offset += chunk_bytes) {
        if (is_chunk(offset) && has_previous(chunk_at(offset)))
          successors_->emplace(std::pair(writer_of(offset), chunk_at(offset).first_event), &chunk_at(offset));
      }
    }
    auto found = successors_->lower_bound({link_offset, before_event});
    return found != successors_->begin() && (--found)->first.first == link_offset ? found->second : nullptr;
  }

  /// Links a lane's chunks across those that are missing. Returns false if there were any.
  bool mend_chain(intptr_t link_offset, intptr_t offset) {
    bool whole = true;
    for (intptr_t left = end() / chunk_bytes; left != 0 && offset != 0 && !is_oldest(chunk_at(offset)); --left) {
      chunk& later = chunk_at(offset);
      if (!has_previous(later)) {
        whole = false;
        const chunk* const beyond = find_successor(link_offset, later.first_event);
        if (beyond == nullptr) break;
        later.previous_offset = beyond->previous_offset;
        later.previous_generation = beyond->previous_generation;
        later.previous_used_slots = beyond->previous_used_slots;
      }
      offset = later.previous_offset;
    }
    return whole;
  }

  /// Returns that chunk's offset, or 0. The scopes that are open belong to a later moment.
  intptr_t end_at_last_whole_chunk(intptr_t link_offset) {
    const chunk* const newest = find_successor(link_offset, chunk_restarting_bit);
    lane& recorder = link_at(link_offset).recorder;
    recorder.top = static_cast<int32_t>(outermost_top(depth_limit));
    recorder.cursor = 0;
    if (newest == nullptr) return 0;
    recorder.cursor =
        offset_between(&recorder, chunk_at(newest->previous_offset).records + newest->previous_used_slots);
    return newest->previous_offset;
  }

  image_header& header_;
  trace_image image_;
  std::optional<std::map<std::pair<intptr_t, uint64_t>, const chunk*>> successors_;  // By lane and first event.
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
  return lanes_whole ? "" : "a part of a track is corrupt";
}

}  // namespace tickline::command
