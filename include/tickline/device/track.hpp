// A track that is no thread: a GPU queue, or a DSP's thread. Its events go through the ring like any others, so the
// cap, streaming, summaries and crash dumps hold for them too.
#pragma once

#include <tickline/host/adapter_api.hpp>
#include <tickline/host/threads.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Cheaper than a call of memcpy. Returns the slot after the last.
TICKLINE_DETAIL_INLINE slot* copy_few_slots(slot* target, slot_range source) noexcept {
  for (const slot *next = source.data, *const end = next + source.count; next != end; ++next) {
    copy_shared(target++, next, sizeof(slot));
    signal_fence();  // Or the loop becomes that call.
  }
  return target;
}

/// One caller at a time. Calls come in time order and nest; times are monotonic_ns(), and may tie. Work that really
/// overlaps needs further tracks. It records whether or not tracing is on: ask recording() first.
class device_track : immovable {
 public:
  explicit device_track(text name) noexcept {
    if (process_ == nullptr) return;
    const word_lock lock(process_->lock);
    lane_entry* const entry = take_lane(*process_, 0);
    if (entry != nullptr) lane_ = &entry->recorder;
    rename(name);
  }

  ~device_track() {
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
    const uint32_t site_id = site_for(category, source.size != 0 ? name : text(), source, function);
    argument_list head;
    fill_head(head, name, invocation, arguments);
    if (invocation == 0 && kind == record_kind::hidden_span) head.add_number({}, {value_type::invocation, 0});
    const int32_t top = site_id != 0 ? reserve_extended_frame(*lane_, head.packed(), arguments) : lane::busy;
    if (top >= 0) {
      fill_extended_frame(*lane_, static_cast<uint32_t>(top), meta_of(site_id, kind), begin_ns);
    } else {
      ++dropped_depth_;
    }
  }

  /// With a site and arguments as for leaf().
  void begin(uint32_t site_id, uint64_t begin_ns, slot_range named, slot_range more) noexcept {
    const bool records = lane_ != nullptr && dropped_depth_ == 0;
    const int32_t top = records ? reserve_extended_frame(*lane_, named, more) : lane::busy;
    if (top >= 0) {
      return fill_extended_frame(*lane_, static_cast<uint32_t>(top), meta_of(site_id, record_kind::span), begin_ns);
    }
    if (!records) count_lost(1);
    ++dropped_depth_;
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

  /// With this, a leaf's name, a full argument list and a few numbers fit in a chunk.
  static constexpr size_t leaf_name_limit = 256;

  /// A span with nothing inside it, for far less than begin() and end(). `named` starts with its name and invocation.
  /// The site is category_site()'s, which a caller with many leaves asks for once.
  TICKLINE_DETAIL_INLINE void leaf(uint32_t site_id, uint64_t begin_ns, uint64_t end_ns, slot_range named,
                                   slot_range more) noexcept {
    if (lane_ == nullptr || dropped_depth_ != 0 || site_id == 0) return count_lost(1);
    lane& owner = *lane_;
    const int32_t top = load_own(owner.top);
    const uint32_t count = 1 + named.count + more.count;
    const intptr_t cursor = load_own(owner.cursor);
    const uint32_t meta = meta_of(site_id, record_kind::span);
    if (TICKLINE_DETAIL_UNLIKELY(top < 0 || count == 1 ||
                                 cursor + static_cast<intptr_t>(count * sizeof(slot)) > load_own(owner.limit)))
      return write_mark(owner, meta, begin_ns, {value_type::padding, end_ns}, named, more);
    // No signal handler shares this lane, so it need not be marked busy.
    slot* const record = at_offset<slot>(&owner, cursor);
    copy_few_slots(copy_few_slots(record + 1, named), more);
    store_slot(*record, begin_ns, meta | static_cast<uint32_t>(top) | extended_bit, count);
    store_relaxed(record[1].wide, end_ns);
    publish_slots(owner, record, count, 1);
  }

  /// The head of an arrow, in the span that is open.
  void flow_in(uint64_t id, uint64_t at_ns) noexcept {
    if (flow_site_ == 0 && lane_ != nullptr) flow_site_ = category_site(*process_, "flow");
    if (flow_site_ == 0 || dropped_depth_ != 0) return count_lost(1);
    write_mark(*lane_, meta_of(flow_site_, record_kind::flow_in), at_ns, number_of(id), {});
  }

  void instant(text category, text name, uint64_t at_ns, const argument_list& arguments) noexcept {
    mark(record_kind::instant, category, name, at_ns, {}, arguments.packed());
  }

  void mark(record_kind kind, text category, text name, uint64_t at_ns, number value, slot_range arguments) noexcept {
    const uint32_t site_id = site_for(category);
    if (site_id == 0) return;
    argument_list head;
    fill_head(head, name, 0, arguments);
    write_mark(*lane_, meta_of(site_id, kind), at_ns, value, head.packed(), arguments);
  }

  /// Either end of an async span. The two are named, and paired, by their site.
  void async_end(record_kind kind, text category, text name, uint64_t at_ns, number id) noexcept {
    const uint32_t site_id = lane_ != nullptr ? named_site(*process_, name, category) : 0;
    if (site_id == 0) return count_lost(1);
    write_mark(*lane_, meta_of(site_id, kind), at_ns, id, {});
  }

  /// False if there was no memory for it. Its events are then counted as lost.
  [[nodiscard]] bool usable() const noexcept { return lane_ != nullptr; }

  void count_lost(uint64_t events) noexcept {
    if (lane_ != nullptr) {
      count_dropped(*lane_, events);
    } else if (process_ != nullptr) {
      add_relaxed(process_->image->dropped, events);
    }
  }

  /// Null if nothing can be recorded.
  [[nodiscard]] lane* recorder() const noexcept { return lane_; }

 private:
  /// The name is cut to what the arguments leave of a chunk.
  static void fill_head(argument_list& head, text name, uint64_t invocation, slot_range arguments) noexcept {
    char cut[text_limit];
    const size_t room = (chunk_slots - smaller(chunk_slots - 1, arguments.count + 3)) * sizeof(slot);
    head.add_text({}, {cut, copy_cut(cut, smaller(room, text_limit), name)}, value_type::name);
    if (invocation != 0) head.add_number({}, {value_type::invocation, invocation});
  }

  /// Returns 0, having counted a lost event, if this one can't be recorded. Nor can any inside a span that wasn't.
  uint32_t site_for(text category, text name = {}, text source = {}, text function = {}) noexcept {
    const uint32_t id =
        lane_ != nullptr && dropped_depth_ == 0 ? named_site(*process_, name, category, source, function) : 0;
    if (id == 0) count_lost(1);
    return id;
  }

  process_state* process_ = adapter_process();
  lane* lane_ = nullptr;
  uint32_t dropped_depth_ = 0;
  uint32_t flow_site_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
