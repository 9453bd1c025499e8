// What each track did at every moment, packed into a few bytes a span. Tracks are read one after another, and the step
// is known only after the last, so all questions about steps are answered from this log and not from the trace.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class chunk_store;

constexpr time_range no_times{UINT64_MAX, 0};

inline uint64_t length_of(time_range times) { return times.end_ns - smaller(times.end_ns, times.begin_ns); }
inline void widen(time_range& times, time_range more) {
  times = {smaller(times.begin_ns, more.begin_ns), larger(times.end_ns, more.end_ns)};
}

/// The innermost span that is open on a track.
struct track_work {
  static constexpr uint32_t no_span = UINT32_MAX;
  static constexpr uint32_t lost = no_span - 1;  // Its spans are missing there.

  uint64_t invocation = 0;
  uint32_t row = no_span;
  uint32_t wait = 0;  // The id of its name if it is a wait, and otherwise 0.

  [[nodiscard]] bool is_blocked() const { return row == no_span || wait != 0; }
};

/// A stretch of self time.
struct segment : track_work {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  bool ends_span = false;
  bool ends_job = false;  // The span that ends has none around it, or none of the same invocation.
};

struct logged_span {
  uint64_t begin_ns;
  uint64_t end_ns;
  uint64_t invocation;
  uint32_t track;
  uint32_t row;
};

struct logged_arrow {
  uint64_t to_ns;
  uint64_t from_ns;
  uint32_t from_track;
};

struct log_chunk {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  uint64_t names = 0;  // A name_bit() for each span that ends in it.
  uint64_t offset = 0;
  const chunk_store* store = nullptr;
  uint32_t size = 0;
  bool has_gap = false;
};

inline uint64_t name_bit(uint32_t name) { return uint64_t{1} << name % 64; }

struct logged_track {
  size_t process = 0;
  size_t run = 0;  // Inputs that overlap in time are one run.
  uint32_t process_id = 0;
  uint32_t os_thread_id = 0;  // 0 for a track that is no thread.
  bool has_device_work = false;
  bool adopts = false;  // It works for invocations that began elsewhere.
  uint64_t waits = 0;   // A name_bit() for each.
  uint64_t arrows_sent = 0;
  std::vector<log_chunk> chunks;
  std::vector<logged_arrow> arrivals;

  [[nodiscard]] uint64_t begin_ns() const { return chunks.empty() ? 0 : chunks.front().begin_ns; }
  [[nodiscard]] uint64_t end_ns() const { return chunks.empty() ? 0 : chunks.back().end_ns; }
};

class segment_log : immovable {
 public:
  static constexpr size_t arrow_limit = size_t{1} << 21U;

  /// What outgrows `held_bytes` goes to a temporary file.
  explicit segment_log(size_t held_bytes);
  ~segment_log();

  /// The calls that follow are for that one of `tracks`.
  void begin_track(size_t index);

  /// The track was doing `work` from where its log ends until `ns`.
  void extend(uint64_t ns, const track_work& work) {
    if (!has_begun_) open_.begin_ns = open_.end_ns = ns;
    has_begun_ = true;
    if (!losses_.empty()) pass_losses(0, ns, work);
    if (ns > open_.end_ns) add_record(ns - open_.end_ns, work, 0);
    if (open_.size >= chunk_bytes) seal();
  }

  /// The same, where a span ends. `name` is 0 unless the span could be a step.
  void end_span(const event& span, const track_work& work, uint32_t name, bool ends_job) {
    if (!losses_.empty()) pass_losses(span.begin_ns, span.end_ns, work);
    const uint64_t length_ns = span.end_ns - smaller(span.end_ns, open_.end_ns);
    add_record(length_ns, work, ends_span_flag | (ends_job ? ends_job_flag : 0));
    put(name);
    put(span.end_ns - span.begin_ns - length_ns);
    open_.names |= name_bit(name);
    if (open_.size >= chunk_bytes) seal();
  }

  /// Before any event that ends later.
  void add_loss(time_range missing) { losses_.push_back(missing); }
  void add_arrow(size_t to_track, const logged_arrow& arrow);
  /// After the last event.
  void finish();
  /// Takes over the tracks of another log, after its own. The two lists give its own id for each row and name there.
  void take(segment_log& part, size_t process, std::vector<uint32_t> row_ids, std::vector<uint32_t> name_ids);

  void unpack(const log_chunk& chunk, std::vector<segment>& segments) const;
  void unpack_busy_times(const log_chunk& chunk, std::vector<time_range>& times) const;
  void unpack_spans(size_t track, const log_chunk& chunk, uint32_t name, std::vector<logged_span>& spans) const;

  /// Calls `take(logged_span)` for each of the track's.
  template <class Take>
  void each_span(size_t track, uint32_t name, Take take) const {
    std::vector<logged_span> spans;
    for (const log_chunk& chunk : tracks[track].chunks) {
      if ((chunk.names & name_bit(name)) == 0) continue;
      unpack_spans(track, chunk, name, spans);
      for (const logged_span& span : spans) take(span);
    }
  }

  /// Into how many pieces work on the log is cut, for threads to share. It doesn't depend on their number.
  [[nodiscard]] size_t piece_count() const;
  /// While any track had a span.
  [[nodiscard]] uint64_t covered_ns() const;
  [[nodiscard]] bool lacks_arrows() const { return arrow_count_ > arrow_limit; }

  std::deque<logged_track> tracks;
  std::vector<bool> barriers;  // By a wait's name: whether that says that threads meet there.

 private:
  static constexpr uint32_t chunk_bytes = 2048;
  static constexpr uint32_t record_limit = 64;
  static constexpr uint64_t ends_span_flag = 1;
  static constexpr uint64_t ends_job_flag = 2;
  static constexpr uint64_t invocation_flag = 4;
  static constexpr uint32_t flag_bits = 3;

  void put(uint64_t value) {
    uint32_t size = open_.size;
    for (; value >= 0x80; value >>= 7U) bytes_[size++] = static_cast<char>(value | 0x80U);
    bytes_[size] = static_cast<char>(value);
    open_.size = size + 1;
  }

  /// Varints: the length with the flags; the row plus one, with a bit for a wait; then the wait and a new invocation.
  void add_record(uint64_t length_ns, const track_work& work, uint64_t flags) {
    const bool changes_invocation = work.invocation != invocation_;
    put(length_ns << flag_bits | flags | (changes_invocation ? invocation_flag : 0));
    put(uint64_t{work.row + 1} << 1U | (work.wait != 0 ? 1 : 0));
    if (work.wait != 0) {
      put(work.wait);
      track_->waits |= name_bit(work.wait);
    }
    if (changes_invocation) put(invocation_ = work.invocation);
    open_.end_ns += length_ns;
    open_.has_gap = open_.has_gap || work.row == track_work::no_span;
  }

  void pass_losses(uint64_t span_begin_ns, uint64_t ns, const track_work& work);
  void seal();
  template <class Take>
  void decode(const log_chunk& chunk, Take take) const;

  logged_track* track_ = nullptr;
  bool has_begun_ = false;
  std::deque<time_range> losses_;  // That the log has not passed yet.
  log_chunk open_;
  uint64_t invocation_ = 0;
  std::array<char, chunk_bytes + record_limit> bytes_{};
  std::vector<std::unique_ptr<chunk_store>> stores_;  // The first is its own.
  size_t arrow_count_ = 0;
};

/// Looks moments up in one track's log. Going backward is cheap.
class segment_cursor {
 public:
  segment_cursor(const segment_log& log, size_t track) : log_(&log), track_(&log.tracks[track]) {}

  /// The segment that holds the nanosecond before `ns`. Before and after the log, the track has no span.
  const segment& before(uint64_t ns) {
    if (index_ != 0 && ns == segments_[index_].begin_ns) return segments_[--index_];
    return seek(ns);
  }

  /// Calls `take(segment, ns)` with the part of each that lies in the interval, the last first.
  template <class Take>
  void each_between(uint64_t from_ns, uint64_t to_ns, Take take) {
    while (to_ns > from_ns) {
      const segment& next = before(to_ns);
      take(next, to_ns - larger(next.begin_ns, from_ns));
      to_ns = next.begin_ns;
    }
  }

 private:
  const segment& seek(uint64_t ns);

  const segment_log* log_;
  const logged_track* track_;
  std::vector<segment> segments_;
  size_t index_ = 0;
  segment outside_;
};

}  // namespace tickline::command
