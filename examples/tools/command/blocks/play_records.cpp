// Gives the library's reader the cuts that were saved, as if it had just taken them from the process's ring.
#include <algorithm>
#include <optional>

#include "lane_parts.hpp"
#include "record_blocks.hpp"
#include "work_pool.hpp"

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
  std::optional<std::vector<open_frame>> awaited;  // Past the wanted times: the scopes whose ends are still wanted.
  bool has_news = false;
};

/// What the parts of a process share.
struct playback {
  const stored_process& process;
  const process_outline& outline;
  block_loader& loader;
  time_range wanted;
  lane_parts parts{};
};

/// Reads a part's lanes into its sink, a batch at a time.
class batch_player : immovable {
 public:
  batch_player(const playback& shared, bool is_main, event_sink& sink)
      : outline_(shared.outline),
        loader_(shared.loader),
        wanted_(shared.wanted),
        is_whole_(shared.process.is_closed && !shared.process.has_hole),
        is_main_(is_main),
        sink_(sink) {
    trace_image image = outline_.image();
    bool in_batches = true;
    reader_.create(image, in_batches);
    if (!reader_) throw std::bad_alloc();
  }

  void play(const image_header& header, uint64_t cut_ns, bool last) {
    const clock_anchor& read = header.clocks[os_clock_index].latest;
    const uint64_t end_ns = cut_ns + (read.ns - read.ticks);
    // A user's own clock may put events at any time.
    const bool keeps_time = header.clock_count <= native_clock_index + 1;
    std::vector<stored_lane*> chosen;
    size_t slot_count = 0;
    // A cut lists the newest lane first.
    for (auto next = lanes.rbegin(); next != lanes.rend(); ++next) {
      stored_lane& lane = **next;
      if (!lane.has_news && lane.frames.empty() && !last) continue;
      if (keeps_time && skip_if_unwanted(lane, read.ns, end_ns) && !last) continue;
      chosen.push_back(&lane);
      for (const waiting_block& block : lane.blocks) slot_count += block.header.slot_count;
    }
    slots_.truncate(0);
    slot* room = slots_.extend(slot_count);
    if (room == nullptr) throw std::bad_alloc();
    reader_->image.bytes = {at_offset<char>(&header, 0), sizeof header};
    reader_->cut_all(last, 0, nullptr);
    for (stored_lane* lane : chosen) add(*lane, room, cut_ns);
    reader_->take_header(&header);
    if (last) add_notes();
    reader_->read(&sink_);
    if (!reader_->complete()) throw std::bad_alloc();
  }

  std::vector<stored_lane*> lanes;

 private:
  void add_notes() {
    if (!is_whole_) reader_->loss_cause = "the file is damaged or cut short";
    for (const trace_note& note : outline_.notes) {
      if (text_in(note.key) == loss_note_key) {
        reader_->loss_cause = text_in(note.value);
      } else if (is_main_) {
        reader_->add_note(text_in(note.key), text_in(note.value));
      }
    }
  }

  /// A record is written at its span's end. So a batch matters if it ends after the wanted times begin, and either
  /// begins before they end or ends a scope that was open by then. The margin is for the error of the clocks.
  bool skip_if_unwanted(stored_lane& lane, uint64_t read_ns, uint64_t end_ns) {
    constexpr uint64_t margin_ns = 10'000'000;
    bool is_unwanted = end_ns + margin_ns < wanted_.begin_ns;
    if (lane.awaited) {
      const auto same = [](const open_frame& left, const open_frame& right) {
        return left.begin_ticks == right.begin_ticks && left.meta == right.meta;
      };
      std::vector<open_frame>& awaited = *lane.awaited;
      const auto ended = std::mismatch(awaited.begin(), awaited.end(), lane.frames.begin(), lane.frames.end(), same);
      is_unwanted = ended.first == awaited.end();
      awaited.erase(ended.first, awaited.end());
    } else if (read_ns - smaller(read_ns, margin_ns) > wanted_.end_ns) {
      lane.awaited = lane.frames;
    }
    const auto crosses = [](const waiting_block& block) {
      return (block.header.flags & block_header::crosses_lanes) != 0;
    };
    if (!is_unwanted || lane.cut.track.os_thread_id == 0 ||
        std::any_of(lane.blocks.begin(), lane.blocks.end(), crosses))
      return false;
    lane.blocks.clear();
    lane_progress& progress = reader_->progress.at(reader_->progress.lanes.find_or_add(lane.key, 0));
    progress.events = lane.cut.events;
    progress.dropped = lane.cut.dropped;
    return true;
  }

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
      if (!loader_.load(block.place, block.header, body_) ||
          !loader_.note(decode_records(body_, room, block.header.slot_count, chunks_))) {
        is_whole_ = false;
      }
      room += block.header.slot_count;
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
  time_range wanted_;
  bool is_whole_;
  bool is_main_;
  event_sink& sink_;
  paged<image_reader> reader_{nullptr};
  buffer<slot> slots_;
  std::vector<decoded_chunk> chunks_;
  std::string body_;
};

/// Goes through all of a process's blocks for one part, and decodes only that part's records.
class part_player : immovable {
 public:
  part_player(const playback& shared, size_t part, event_sink& sink)
      : shared_(shared), loader_(shared.loader), part_(part), batches_(shared, part == 0, sink) {
    copy_bytes(&header_, shared.outline.image().header(), offsetof(image_header, clocks));
  }

  /// A sink learns the sites from its first batch.
  void play_nothing() { batches_.play(header_, 0, false); }

  void play_all() {
    for (const block_place& place : shared_.process.blocks) take(place);
    play(true);
  }

 private:
  /// Every part meets a damaged state, and one counts it.
  bool note(bool is_sound) { return part_ == 0 ? loader_.note(is_sound) : is_sound; }

  void take(const block_place& place) {
    const block_header header = place.source->header_at(place.offset);
    if (header.kind == block_kind::records && note(header.slot_count <= block_chunk_limit * chunk_slots)) {
      if (stored_lane* const lane = lane_for(header.lane)) lane->blocks.push_back({place, header});
      waiting_slots_ += header.slot_count;
    }
    if (header.kind != block_kind::state || !note(place.source->load(place.offset, header, body_))) return;
    entry_reader entry(body_);
    if (!note(entry.next() && entry.tag == entry_tag::process)) return;
    if ((header.flags & block_header::closes) == 0 && ends_batch(entry)) play(false);
    do take(entry);
    while (entry.next());
    note(entry.is_sound());
  }

  void play(bool last) {
    batches_.play(header_, cut_ns_, last);
    waiting_slots_ = 0;
    batch_begin_ns_ = cut_ns_;
  }

  /// Saved batches are joined, so that a short run reads as its dump would. The clocks are still followed as they
  /// drift.
  [[nodiscard]] bool ends_batch(const entry_reader& next_process) const {
    constexpr size_t enough_slots = (size_t{8} << 20U) / sizeof(slot);
    constexpr uint64_t enough_ns = 2'000'000'000;
    return header_.clock_count != 0 && (waiting_slots_ >= enough_slots || next_process[4] != header_.cleared_ns ||
                                        next_process[5] - smaller(next_process[5], batch_begin_ns_) >= enough_ns);
  }

  /// Null if it is another part's.
  stored_lane* lane_for(uint64_t key) {
    if (shared_.parts.part_of(key) != part_) return nullptr;
    const auto [found, is_new] = lanes_.try_emplace(key);
    if (is_new) batches_.lanes.push_back(&found->second);
    found->second.key = key;
    found->second.has_news = true;
    return &found->second;
  }

  void take(const entry_reader& entry) {
    if (entry.tag == entry_tag::process) {
      header_.dropped = part_ == 0 ? entry[3] : 0;
      header_.cleared_ns = entry[4];
      header_.chunks.drop_causes = static_cast<uint8_t>(entry[7]);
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
    lane_ = lane_for(entry[0]);
    if (lane_ == nullptr) return;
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

  const playback& shared_;
  block_loader& loader_;
  size_t part_;
  image_header header_{};
  batch_player batches_;
  std::map<uint64_t, stored_lane> lanes_;
  stored_lane* lane_ = nullptr;  // That a state's frames and loops belong to.
  std::string body_;
  size_t waiting_slots_ = 0;
  uint64_t cut_ns_ = 0;
  uint64_t batch_begin_ns_ = 0;
};

}  // namespace

void play_records(const stored_process& process, const process_outline& outline, block_loader& loader,
                  trace_consumer& consumer, event_sink& sink) {
  playback shared{process, outline, loader, consumer.wanted_times(outline.facts)};
  shared.parts = lane_parts(process);
  auto main = std::make_unique<part_player>(shared, 0, sink);
  std::vector<event_sink*> sinks{&sink};
  if (shared.parts.count() > 1) main->play_nothing();
  while (sinks.size() < shared.parts.count()) {
    sinks.push_back(consumer.open_part(sink));
    if (sinks.back() == nullptr) shared.parts = {};
  }
  work_pool().run(shared.parts.count(), [&](size_t part, size_t /*thread*/) {
    if (part == 0) return main->play_all();
    std::make_unique<part_player>(shared, part, *sinks[part])->play_all();
  });
  consumer.close_process(sink);
}

}  // namespace tickline::command
