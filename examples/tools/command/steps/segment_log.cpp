#include "segment_log.hpp"

#include <algorithm>
#include <numeric>
#include <protozero/varint.hpp>
#include <queue>

#include "saved/spool.hpp"
#include "work_pool.hpp"

namespace tickline::command {

/// The bytes of one log's chunks.
class chunk_store {
 public:
  explicit chunk_store(size_t held_limit) : held_limit_(held_limit) {}

  /// Returns their offset.
  uint64_t add(text bytes) {
    if (held_.size() + bytes.size > held_limit_) {
      if (!file_) file_ = std::make_unique<temporary_file>();
      file_->write(file_bytes_, held_);
      file_bytes_ += held_.size();
      held_.clear();
    }
    held_.append(view_of(bytes));
    return file_bytes_ + held_.size() - bytes.size;
  }

  /// It uses `spare` if they are in the file.
  const char* bytes_of(const log_chunk& chunk, char* spare) const {
    if (chunk.offset >= file_bytes_) return &held_[chunk.offset - file_bytes_];
    file_->read(chunk.offset, spare, chunk.size);
    return spare;
  }

  std::vector<uint32_t> row_ids;  // These two are empty unless another log has taken it over.
  std::vector<uint32_t> name_ids;

 private:
  size_t held_limit_;
  std::string held_;  // What follows the file.
  std::unique_ptr<temporary_file> file_;
  uint64_t file_bytes_ = 0;
};

segment_log::segment_log(size_t held_bytes) { stores_.push_back(std::make_unique<chunk_store>(held_bytes)); }
segment_log::~segment_log() = default;

void segment_log::begin_track(size_t index) {
  seal();
  track_ = &tracks[index];
  losses_.clear();
  has_begun_ = !track_->chunks.empty();
  open_.begin_ns = open_.end_ns = track_->end_ns();
}

void segment_log::pass_losses(uint64_t span_begin_ns, uint64_t ns, const track_work& work) {
  for (; !losses_.empty() && losses_.front().begin_ns < ns; losses_.pop_front()) {
    const auto [begin_ns, end_ns] = losses_.front();
    if (span_begin_ns >= begin_ns && ns < end_ns) return;  // A span that lies wholly inside has lost nothing.
    if (begin_ns > open_.end_ns) add_record(begin_ns - open_.end_ns, work, 0);
    if (smaller(ns, end_ns) > open_.end_ns)
      add_record(smaller(ns, end_ns) - open_.end_ns, {work.invocation, track_work::lost, 0}, 0);
    if (open_.size >= chunk_bytes) seal();
    if (end_ns > ns) return;
  }
}

void segment_log::seal() {
  if (open_.size == 0) return;
  open_.store = stores_[0].get();
  open_.offset = stores_[0]->add({bytes_.data(), open_.size});
  track_->chunks.push_back(open_);
  open_ = {open_.end_ns, open_.end_ns};
  invocation_ = 0;
}

void segment_log::take(segment_log& part, size_t process, std::vector<uint32_t> row_ids,
                       std::vector<uint32_t> name_ids) {
  part.seal();
  std::array<uint64_t, 64> own_bits{};
  for (uint32_t id = 0; id < name_ids.size(); ++id) own_bits[id % own_bits.size()] |= name_bit(name_ids[id]);
  const auto translated = [&](uint64_t given) {
    uint64_t bits = 0;
    for (; given != 0; given &= given - 1) bits |= own_bits[static_cast<size_t>(__builtin_ctzll(given))];
    return bits;
  };
  for (logged_track& track : part.tracks) {
    track.process = process;
    track.waits = translated(track.waits);
    for (log_chunk& chunk : track.chunks) chunk.names = translated(chunk.names);
    tracks.push_back(std::move(track));
  }
  stores_.push_back(std::move(part.stores_[0]));
  stores_.back()->row_ids = std::move(row_ids);
  stores_.back()->name_ids = std::move(name_ids);
}

void segment_log::add_arrow(size_t to_track, const logged_arrow& arrow) {
  ++tracks[arrow.from_track].arrows_sent;
  if (to_track != arrow.from_track && ++arrow_count_ <= arrow_limit) tracks[to_track].arrivals.push_back(arrow);
}

void segment_log::finish() {
  seal();
  for (logged_track& track : tracks) {
    std::sort(track.arrivals.begin(), track.arrivals.end(), [](const logged_arrow& left, const logged_arrow& right) {
      return std::tie(left.to_ns, left.from_ns, left.from_track) <
             std::tie(right.to_ns, right.from_ns, right.from_track);
    });
  }
}

/// Calls `take(segment, name, duration_ns)`, with the name and the duration of the span that ends there, or zeros.
template <class Take>
void segment_log::decode(const log_chunk& chunk, Take take) const {
  std::array<char, chunk_bytes + record_limit> spare;
  const chunk_store& store = *chunk.store;
  const auto own = [](const std::vector<uint32_t>& ids, uint32_t id) { return id < ids.size() ? ids[id] : id; };
  const char* next = store.bytes_of(chunk, spare.data());
  const char* const end = next + chunk.size;
  const auto number = [&] { return protozero::decode_varint(&next, end); };
  segment found;
  found.end_ns = chunk.begin_ns;
  while (next != end) {
    const uint64_t head = number();
    const uint64_t row = number();
    found.begin_ns = found.end_ns;
    found.end_ns += head >> flag_bits;
    found.row = own(store.row_ids, low_half(row >> 1U) - 1);
    found.wait = (row & 1U) != 0 ? own(store.name_ids, low_half(number())) : 0;
    if ((head & invocation_flag) != 0) found.invocation = number();
    found.ends_span = (head & ends_span_flag) != 0;
    found.ends_job = (head & ends_job_flag) != 0;
    const uint32_t name = found.ends_span ? own(store.name_ids, low_half(number())) : 0;
    take(found, name, found.ends_span ? number() + (head >> flag_bits) : 0);
  }
}

void segment_log::unpack(const log_chunk& chunk, std::vector<segment>& segments) const {
  segments.clear();
  decode(chunk, [&](const segment& found, uint32_t /*name*/, uint64_t /*duration_ns*/) {
    if (found.end_ns != found.begin_ns) {
      segments.push_back(found);
    } else if (!segments.empty() && found.ends_job) {
      segments.back().ends_job = true;
    }
  });
}

void segment_log::unpack_busy_times(const log_chunk& chunk, std::vector<time_range>& times) const {
  times.clear();
  decode(chunk, [&](const segment& found, uint32_t /*name*/, uint64_t /*duration_ns*/) {
    if (found.row == track_work::no_span) return;
    if (times.empty() || times.back().end_ns != found.begin_ns) times.push_back({found.begin_ns, 0});
    times.back().end_ns = found.end_ns;
  });
}

void segment_log::unpack_spans(size_t track, const log_chunk& chunk, uint32_t name,
                               std::vector<logged_span>& spans) const {
  spans.clear();
  decode(chunk, [&](const segment& found, uint32_t ended, uint64_t duration_ns) {
    if (ended == name)
      spans.push_back({found.end_ns - duration_ns, found.end_ns, found.invocation, low_half(track), found.row});
  });
}

namespace {

/// Goes forward through the times at which one track had a span. Most chunks need no unpacking for that.
class busy_times {
 public:
  busy_times(const segment_log& log, const logged_track& track, uint64_t from_ns) : log_(&log), track_(&track) {
    const auto is_over = [&](const log_chunk& chunk) { return chunk.end_ns <= from_ns; };
    chunk_ = static_cast<size_t>(std::partition_point(track.chunks.begin(), track.chunks.end(), is_over) -
                                 track.chunks.begin());
  }

  /// Moves to the first that ends after `ns`. Returns false if there is none.
  bool advance(uint64_t ns) {
    for (;;) {
      for (; index_ < segments_.size(); ++index_) {
        if (segments_[index_].end_ns > ns) return take(segments_[index_]);
      }
      while (chunk_ < track_->chunks.size() && track_->chunks[chunk_].end_ns <= ns) ++chunk_;
      if (chunk_ == track_->chunks.size()) break;
      const log_chunk& next = track_->chunks[chunk_++];
      if (!next.has_gap) return take(next);
      log_->unpack_busy_times(next, segments_);
      index_ = 0;
    }
    segments_ = std::vector<time_range>();
    return false;
  }

  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;

 private:
  template <class Interval>
  bool take(const Interval& busy) {
    begin_ns = busy.begin_ns;
    end_ns = busy.end_ns;
    return true;
  }

  const segment_log* log_;
  const logged_track* track_;
  size_t chunk_ = 0;
  std::vector<time_range> segments_;
  size_t index_ = 0;
};

uint64_t covered_between(const segment_log& log, uint64_t from_ns, uint64_t to_ns) {
  using entry = std::pair<uint64_t, size_t>;  // When a track is next busy.
  std::priority_queue<entry, std::vector<entry>, std::greater<>> waiting;
  std::vector<busy_times> all;
  for (const logged_track& track : log.tracks) {
    if ((track.os_thread_id == 0 && !track.has_device_work) || track.end_ns() <= from_ns) continue;
    waiting.emplace(track.begin_ns(), all.size());
    all.emplace_back(log, track, from_ns);
  }
  uint64_t covered_ns = 0;
  uint64_t reached_ns = from_ns;
  while (!waiting.empty() && larger(reached_ns, waiting.top().first) < to_ns) {
    const size_t index = waiting.top().second;
    waiting.pop();
    for (busy_times& track = all[index];
         reached_ns < to_ns && (track.end_ns > reached_ns || track.advance(reached_ns));) {
      if (track.begin_ns >= to_ns || (!waiting.empty() && track.begin_ns > larger(reached_ns, waiting.top().first))) {
        waiting.emplace(track.begin_ns, index);
        break;
      }
      covered_ns += smaller(track.end_ns, to_ns) - larger(track.begin_ns, reached_ns);
      reached_ns = track.end_ns;
    }
  }
  return covered_ns;
}

}  // namespace

size_t segment_log::piece_count() const {
  constexpr size_t chunks_a_piece = 128;
  constexpr size_t piece_limit = 16;
  size_t chunks = 0;
  for (const logged_track& track : tracks) chunks += track.chunks.size() - (track.chunks.empty() ? 0 : 1);
  return smaller(chunks / chunks_a_piece + 1, piece_limit);
}

uint64_t segment_log::covered_ns() const {
  time_range whole{UINT64_MAX, 0};
  for (const logged_track& track : tracks) {
    if (!track.chunks.empty())
      whole = {smaller(whole.begin_ns, track.begin_ns()), larger(whole.end_ns, track.end_ns())};
  }
  if (whole.end_ns == 0) return 0;
  std::vector<uint64_t> covered(piece_count());
  const uint64_t piece_ns = (whole.end_ns - whole.begin_ns) / covered.size() + 1;
  work_pool().run(covered.size(), [&](size_t piece, size_t /*thread*/) {
    covered[piece] = covered_between(*this, whole.begin_ns + piece * piece_ns, whole.begin_ns + (piece + 1) * piece_ns);
  });
  return std::accumulate(covered.begin(), covered.end(), uint64_t{0});
}

const segment& segment_cursor::seek(uint64_t ns) {
  if (ns <= track_->begin_ns() || ns > track_->end_ns()) {
    const bool is_after = ns > track_->end_ns();
    outside_.begin_ns = is_after ? track_->end_ns() : 0;
    outside_.end_ns = is_after ? UINT64_MAX : track_->begin_ns();
    return outside_;
  }
  const auto ends_earlier = [ns](const auto& each) { return each.end_ns < ns; };
  if (segments_.empty() || ns <= segments_.front().begin_ns || ns > segments_.back().end_ns)
    log_->unpack(*std::partition_point(track_->chunks.begin(), track_->chunks.end(), ends_earlier), segments_);
  index_ =
      static_cast<size_t>(std::partition_point(segments_.begin(), segments_.end(), ends_earlier) - segments_.begin());
  return segments_[index_];
}

}  // namespace tickline::command
