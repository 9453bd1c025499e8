// A track that is no thread: a GPU queue, or a DSP's thread. Its events go through the ring like any others, so the
// cap, streaming, summaries and crash dumps hold for them too.
#pragma once

#include <tickline/core/loop_table.hpp>
#include <tickline/host/adapter_api.hpp>
#include <tickline/host/threads.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A device's span has a name and an invocation besides the arguments of one event. The slots that this leaves of a
/// chunk are for the record's times, and for a few numbers that are added later.
using span_arguments = basic_argument_list<chunk_slots - 10>;

/// A name is never cut to less than this, however many arguments follow it.
constexpr size_t device_name_limit = 256;

TICKLINE_DETAIL_INLINE void pack_span(span_arguments& list, text name, uint64_t invocation, slot_range own,
                                      slot_range more = {}) noexcept {
  const bool has_few = own.count + more.count + text_limit / sizeof(slot) <= argument_slot_limit;
  list.add_name(name, has_few ? text_limit : device_name_limit);
  if (invocation != 0) list.add_invocation(invocation);
  add_packed(list, own);
  add_packed(list, more);
}

/// One caller at a time. Calls come in time order and nest; times are monotonic_ns(), and may tie. Work that really
/// overlaps needs further tracks. It records whether or not tracing is on: ask recording() first.
class track_writer : immovable {
 public:
  explicit track_writer(text name) noexcept {
    if (process_ == nullptr) return;
    const word_lock lock(process_->lock);
    lane_entry* const entry = take_lane(*process_, 0);
    if (entry != nullptr) lane_ = &entry->recorder;
    rename(name);
  }

  ~track_writer() {
    if (lane_ == nullptr) return;
    const word_lock lock(process_->lock);
    entry_of(*lane_).use = lane_use::free;
  }

  void rename(text name) noexcept {
    if (lane_ != nullptr) set_track_name(*lane_, name);
  }

  void begin(text category, text name, uint64_t begin_ns, const argument_list& arguments,
             uint64_t invocation = 0) noexcept {
    begin(category, name, begin_ns, arguments.packed(), invocation, record_kind::span);
  }

  void begin(text category, text name, uint64_t begin_ns, slot_range arguments, uint64_t invocation, record_kind kind,
             text source = {}, text function = {}) noexcept {
    span_arguments list;
    if (kind == record_kind::hidden_span) {
      list.add_invocation(invocation);  // Even 0, which stands for none.
    } else {
      pack_span(list, name, invocation, arguments);
    }
    begin(meta_of(site_for(category, source.size != 0 ? name : text(), source, function), kind), begin_ns,
          list.packed());
  }

  /// `arguments` start as pack_span() makes them.
  void begin(uint32_t meta, uint64_t begin_ns, slot_range arguments, slot_range more = {}) noexcept {
    const int32_t top = accepts(meta) ? reserve_extended_frame(*lane_, arguments, more) : lane::busy;
    if (top >= 0) {
      fill_extended_frame(*lane_, static_cast<uint32_t>(top), meta, begin_ns);
    } else {
      ++dropped_depth_;
    }
  }

  /// Takes the open spans back, as if they had never begun.
  void discard_open() noexcept {
    if (lane_ != nullptr) abandon_frames(*lane_);
    dropped_depth_ = 0;
  }

  void end(uint64_t end_ns, slot_range more_arguments = {}) noexcept {
    if (dropped_depth_ != 0) {
      --dropped_depth_;
      return;
    }
    if (lane_ == nullptr) return;
    const uint32_t top = static_cast<uint32_t>(load_own(lane_->top)) + uint32_t{sizeof(frame)};
    if (top > outermost_top(lane_->frame_count)) return;
    record_frame(*lane_, top, end_ns, more_arguments);
    free_frame(*lane_, top);
  }

  /// A span with nothing inside it, for less than begin() and end().
  TICKLINE_DETAIL_INLINE void leaf(uint32_t meta, uint64_t begin_ns, uint64_t end_ns, slot_range arguments,
                                   slot_range more) noexcept {
    if (accepts(meta)) write_finished_span(*lane_, meta, begin_ns, end_ns, arguments, more);
  }

  /// The head of an arrow, in the span that is open.
  void flow_in(uint64_t id, uint64_t at_ns) noexcept {
    if (flow_site_ == 0) flow_site_ = site_for("flow");
    const uint32_t meta = meta_of(flow_site_, record_kind::flow_in);
    if (accepts(meta)) write_mark(*lane_, meta, at_ns, number_of(id), {});
  }

  void mark(record_kind kind, text category, text name, uint64_t at_ns, number value, slot_range arguments) noexcept {
    const uint32_t meta = meta_of(site_for(category), kind);
    span_arguments list;
    pack_span(list, name, 0, arguments);
    if (accepts(meta)) write_mark(*lane_, meta, at_ns, value, list.packed());
  }

  /// Either end of an async span. The two are named, and paired, by their site.
  void async_end(record_kind kind, text category, text name, uint64_t at_ns, number id) noexcept {
    const uint32_t site_id = site_for(category, name);
    if (site_id == 0) return count_lost(1);
    write_mark(*lane_, meta_of(site_id, kind), at_ns, id, {});
  }

  /// False if there was no memory for it. Its events are then counted as lost.
  [[nodiscard]] bool usable() const noexcept { return lane_ != nullptr; }

  void count_lost(uint64_t events) noexcept {
    if (lane_ != nullptr) {
      count_dropped(*lane_, drop_cause::device, events);
    } else if (process_ != nullptr) {
      count_dropped(*process_, drop_cause::device, events);
    }
  }

  /// Null if nothing can be recorded.
  [[nodiscard]] lane* recorder() const noexcept { return lane_; }

 private:
  /// 0 if there is no room for it.
  uint32_t site_for(text category, text name = {}, text source = {}, text function = {}) noexcept {
    return lane_ != nullptr ? named_site(*process_, name, category, source, function) : 0;
  }

  /// Counts a lost event if this one can't be recorded. Nor can any inside a span that wasn't.
  TICKLINE_DETAIL_INLINE bool accepts(uint32_t meta) noexcept {
    const bool records = lane_ != nullptr && dropped_depth_ == 0 && site_id_of(meta) != 0;
    if (TICKLINE_DETAIL_UNLIKELY(!records)) count_lost(1);
    return records;
  }

  process_state* process_ = adapter_process();
  lane* lane_ = nullptr;
  uint32_t dropped_depth_ = 0;
  uint32_t flow_site_ = 0;
};

/// Loop totals that were counted elsewhere, such as on a DSP.
struct imported_loop {
  uint32_t parent = loop_node::root;  // What an earlier import on this track returned, or a loop_node constant.
  record_kind kind = record_kind::hidden_pass;  // Any other kind: a span that loops ran under, which has no totals.
  text category;
  text name;
  uint64_t name_hash = 0;  // Stands for the name of a span that is named at run time.
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t least_ns = 0;
  uint64_t most_ns = 0;
  uint64_t cycles = 0;
};

/// Adds to the totals that the summary reports, and returns the `parent` for what ran inside.
TICKLINE_DETAIL_LOCAL inline uint32_t import_loop(track_writer& track, const imported_loop& added) noexcept {
  lane* const owner = track.recorder();
  const uint32_t site_id = owner != nullptr ? named_site(*adapter_process(), added.name, added.category) : 0;
  const uint32_t meta = meta_of(site_id, added.kind) | extended_bit;  // Marks it as imported.
  uint32_t offset = site_id != 0 ? find_node(*owner, added.parent, meta, added.name_hash) : 0;
  if (offset == 0 && site_id != 0 && is_pass(added.kind)) offset = find_node(*owner, loop_node::unplaced, meta, 0);
  if (offset == 0) {
    track.count_lost(added.count);
    return loop_node::unplaced;
  }
  loop_node& node = node_at(*owner, offset);
  if (added.count != 0) widen_range(node, added.least_ns, added.most_ns);
  store_relaxed(node.cycles, load_own(node.cycles) + added.cycles);
  add_passes(node, added.count, added.total_ns);
  return offset;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
