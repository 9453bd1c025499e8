// Gives the library's reader the cuts that were saved, as if it had just taken them from the process's ring.
#include <algorithm>

#include "record_blocks.hpp"
#include "stored_process.hpp"

namespace tickline::command {
namespace {

struct waiting_block {
  block_place place;
  block_header header;
};

/// As the latest state has it. A state leaves out the lanes that have not changed.
struct stored_lane {
  uint64_t key = 0;
  cut_lane cut{};
  std::vector<open_frame> frames;
  std::vector<slot> arguments;
  std::vector<loop_node> loops;
  std::vector<waiting_block> blocks;
  bool has_news = false;
};

/// Reads some of a process's lanes into one sink.
class lane_group : immovable {
 public:
  lane_group(const process_outline& outline, block_loader& loader, event_sink& sink)
      : outline_(outline), loader_(loader), sink_(sink) {
    trace_image image = outline.image();
    bool in_batches = true;
    reader_.create(image, in_batches);
    if (!reader_) throw std::bad_alloc();
  }

  void play(const image_header& header, uint64_t cut_ns, bool last) {
    size_t slot_count = 0;
    for (const stored_lane* lane : lanes) {
      for (const waiting_block& block : lane->blocks) slot_count += block.header.slots;
    }
    slots_.truncate(0);
    slot* room = slots_.extend(slot_count);
    if (room == nullptr) throw std::bad_alloc();
    reader_->cut_all(last, 0, nullptr);
    // A cut lists the newest lane first.
    for (auto lane = lanes.rbegin(); lane != lanes.rend(); ++lane) {
      if ((*lane)->has_news || !(*lane)->frames.empty() || last) add(**lane, room, cut_ns);
    }
    reader_->take_header(&header);
    for (size_t index = 0; index < outline_.notes.size() && last; ++index)
      reader_->add_note(text_in(outline_.notes[index].key), text_in(outline_.notes[index].value));
    reader_->read(&sink_);
    if (!reader_->complete()) throw std::bad_alloc();
  }

  std::vector<stored_lane*> lanes;

 private:
  template <class Item, class Source>
  static item_range append(buffer<Item>& target, const std::vector<Source>& items) {
    const item_range range{target.size(), items.size()};
    Item* const room = target.extend(items.size());
    if (room == nullptr) throw std::bad_alloc();
    std::copy(items.begin(), items.end(), room);
    return range;
  }

  void decode(stored_lane& lane, slot*& room) {
    chunks_.clear();
    for (const waiting_block& block : lane.blocks) {
      if (loader_.load(block.place, block.header, body_))
        loader_.note(decode_records(body_, room, block.header.slots, chunks_));
      room += block.header.slots;
    }
    lane.blocks.clear();
    // Threads write a batch's blocks in any order, and a ring that a killed run left may repeat some.
    std::stable_sort(chunks_.begin(), chunks_.end(), [](const decoded_chunk& left, const decoded_chunk& right) {
      return std::pair(left.first_event, left.end_event) < std::pair(right.first_event, right.end_event);
    });
    size_t kept = 0;
    for (const decoded_chunk& next : chunks_) {
      if (kept == 0 || next.end_event > chunks_[kept - 1].end_event || next.first_event == chunks_[kept - 1].end_event)
        chunks_[kept++] = next;
    }
    chunks_.resize(kept);
  }

  void add(stored_lane& lane, slot*& room, uint64_t cut_ns) {
    decode(lane, room);
    if (!chunks_.empty() && chunks_.back().end_event > lane.cut.events) {  // Their state is damaged.
      lane.cut.events = chunks_.back().end_event;
      lane.frames.clear();
    }
    snapshot& cuts = reader_->cuts;
    cut_lane cut = lane.cut;
    cut.cut_ns = cut.cut_ns != 0 ? cut.cut_ns : cut_ns;
    cut.progress_id = reader_->progress.lanes.find_or_add(lane.key, 0);
    cut.first_argument = append(cuts.arguments, lane.arguments).first;
    cut.open = append(cuts.frames, lane.frames);
    cut.chunks = append(cuts.chunks, chunks_);
    cut.loops = append(cuts.loops, lane.loops);
    if (cut.progress_id == 0 || !cuts.lanes.append(&cut, 1)) throw std::bad_alloc();
    lane.has_news = false;
  }

  const process_outline& outline_;
  block_loader& loader_;
  event_sink& sink_;
  paged<image_reader> reader_{nullptr};
  buffer<slot> slots_;
  std::vector<decoded_chunk> chunks_;
  std::string body_;
};

class record_player : immovable {
 public:
  record_player(process_outline& outline, block_loader& loader, event_sink& sink)
      : header_(outline.header()), loader_(loader), group_(outline, loader, sink) {}

  void take(const block_place& place) {
    const block_header header = place.source->header_at(place.offset);
    if (header.kind == block_kind::records && loader_.note(header.slots <= block_chunk_limit * chunk_slots)) {
      lane_for(header.lane).blocks.push_back({place, header});
      waiting_slots_ += header.slots;
    }
    if (header.kind != block_kind::state || !loader_.load(place, header, body_)) return;
    entry_reader entry(body_);
    if (!loader_.note(entry.next() && entry.tag == entry_tag::process)) return;
    if ((header.flags & block_header::closes) == 0 && ends_batch(entry)) play(false);
    do take(entry);
    while (entry.next());
    loader_.note(entry.is_sound());
  }

  void play(bool last) {
    group_.play(header_, cut_ns_, last);
    waiting_slots_ = 0;
    batch_begin_ns_ = cut_ns_;
  }

 private:
  /// Saved batches are joined, so that a short run reads as its dump would. The clocks are still followed as they
  /// drift.
  [[nodiscard]] bool ends_batch(const entry_reader& next_process) const {
    constexpr size_t enough_slots = (size_t{8} << 20U) / sizeof(slot);
    constexpr uint64_t enough_ns = 2'000'000'000;
    return header_.clock_count != 0 && (waiting_slots_ >= enough_slots || next_process[4] != header_.cleared_ns ||
                                        next_process[5] - smaller(next_process[5], batch_begin_ns_) >= enough_ns);
  }

  stored_lane& lane_for(uint64_t key) {
    const auto [found, is_new] = lanes_.try_emplace(key);
    if (is_new) group_.lanes.push_back(&found->second);
    found->second.key = key;
    found->second.has_news = true;
    return found->second;
  }

  void take(const entry_reader& entry) {
    if (entry.tag == entry_tag::process) {
      header_.dropped = entry[3];
      header_.cleared_ns = entry[4];
      cut_ns_ = entry[5];
      if (batch_begin_ns_ == 0) batch_begin_ns_ = cut_ns_;
      lane_ = nullptr;
    } else if (entry.tag == entry_tag::clock && entry[0] < clock_limit) {
      header_.clocks[entry[0]] = {entry[1], {entry[2], entry[3]}, {entry[4], entry[5]}, {}};
      header_.clock_count = larger(header_.clock_count, low_half(entry[0]) + 1);
    } else if (entry.tag == entry_tag::lane) {
      take_lane(entry);
    } else if (entry.tag == entry_tag::frame && lane_ != nullptr) {
      take_frame(entry);
    } else if (entry.tag == entry_tag::loop && lane_ != nullptr) {
      lane_->loops.push_back({low_half(entry[0]), low_half(entry[1]), 0, 0, entry[2], 0, entry[3], entry[4], entry[5],
                              entry[6], entry[7]});
    }
  }

  void take_lane(const entry_reader& entry) {
    lane_ = &lane_for(entry[0]);
    cut_lane& cut = lane_->cut = {};
    cut.track.id = low_half(entry[1]);
    cut.track.os_thread_id = low_half(entry[2]);
    entry.text_at(0).copy(at_offset<char>(cut.track.name_slots, 0), sizeof cut.track.name_slots);
    cut.events = entry[3] % chunk_restarting_bit;
    cut.dropped = entry[4];
    cut.cleared_events = smaller(entry[5], cut.events);
    cut.cleared_dropped = entry[6];
    cut.cleared_ns = entry[7];
    cut.cut_ns = entry[8];
    lane_->frames.clear();
    lane_->arguments.clear();
    lane_->loops.clear();
  }

  void take_frame(const entry_reader& entry) {
    const size_t first = lane_->arguments.size();
    const size_t count = entry.text_at(0).size() / sizeof(slot);
    if (!loader_.note(lane_->frames.size() < depth_limit && count <= chunk_slots)) return;
    lane_->frames.push_back({entry[1], low_half(first), low_half(count), low_half(entry[0])});
    lane_->arguments.resize(first + count);
    entry.text_at(0).copy(at_offset<char>(lane_->arguments.data() + first, 0), count * sizeof(slot));
  }

  image_header& header_;
  block_loader& loader_;
  lane_group group_;
  std::map<uint64_t, stored_lane> lanes_;
  stored_lane* lane_ = nullptr;  // That a state's frames and loops belong to.
  std::string body_;
  size_t waiting_slots_ = 0;
  uint64_t cut_ns_ = 0;
  uint64_t batch_begin_ns_ = 0;
};

}  // namespace

void play_records(const stored_process& process, process_outline& outline, block_loader& loader,
                  trace_consumer& consumer, event_sink& sink) {
  record_player player(outline, loader, sink);
  for (const block_place& place : process.blocks) player.take(place);
  player.play(true);
  consumer.close_process(sink);
}

}  // namespace tickline::command
