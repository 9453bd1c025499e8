// Turns one record, or one open frame, into an event with times on the timeline.
#pragma once

#include <tickline/read/clock_scales.hpp>
#include <tickline/read/snapshot.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class record_decoder : immovable {
 public:
  record_decoder(const trace_image& image, const clock_scales& clocks) noexcept : image_(image), clocks_(clocks) {}

  TICKLINE_DETAIL_INLINE uint8_t clock_of(uint32_t site_id) noexcept { return site_of_id(site_id).clock; }

  TICKLINE_DETAIL_INLINE uint64_t to_ns(uint32_t meta, uint64_t ticks) noexcept {
    return clocks_[clock_of(site_id_of(meta))].to_ns(ticks);
  }

  [[nodiscard]] uint64_t cut_time_ns(const cut_lane& source) const noexcept {
    return clocks_.now_ns(os_clock_index, source.cut_ns);
  }

  /// 0 for null.
  TICKLINE_DETAIL_INLINE uint64_t end_ns_of(const slot* record) noexcept {
    return record != nullptr ? to_ns(record->meta, end_ticks_of(record)) : 0;
  }

  /// The event's arguments stay in the record.
  TICKLINE_DETAIL_INLINE void decode(event& found, const slot* record, uint32_t depth) noexcept {
    const known_site& site = site_of_id(site_id_of(record->meta));
    describe(found, record->meta, depth, site);
    set_times(found, record->wide, end_ticks_of(record), clocks_[site.clock], floor_of(site.clock));
    found.value = {value_type::signed_integer, static_cast<uint64_t>(static_cast<int32_t>(record->tail))};
    if ((record->meta & extended_bit) != 0) decode_extension(found, record, site);
  }

  /// The same for a run of spans at one depth. Most share their site with the one before.
  TICKLINE_DETAIL_HOT void decode(event* found, const chunk_records& records, uint32_t first, uint32_t count) noexcept {
    const uint32_t depth = records.depth_at(first);
    const uint32_t end = first + count;
    for (uint32_t index = first; index != end;) {
      const slot* record = records.at(index);
      const uint32_t meta = record->meta;
      const known_site& site = site_of_id(site_id_of(meta));
      const tick_scale scale = clocks_[site.clock];
      const uint64_t floor_ns = floor_of(site.clock);
      do {
        const bool is_extended = (meta & extended_bit) != 0;
        const uint64_t end_ticks = is_extended ? record[1].wide : join_halves(high_half(record->wide), record->tail);
        set_times(*found, record->wide, end_ticks, scale, floor_ns);
        describe(*found, meta, depth, site);
        if (is_extended) decode_extension(*found, record, site);
        ++found;
      } while (++index != end && (record = records.at(index))->meta == meta);
    }
  }

  /// The scope ends at the cut. `arguments` are those of its lane's open scopes.
  TICKLINE_DETAIL_INLINE void decode(event& found, const open_frame& open, uint32_t depth, const slot* arguments,
                                     uint64_t cut_ns) noexcept {
    const known_site& site = site_of_id(site_id_of(open.meta));
    describe(found, open.meta, depth, site);
    set_times(found, open.begin_ticks, open.begin_ticks, clocks_[site.clock], floor_of(site.clock));
    found.end_ns = larger(found.begin_ns, clocks_.now_ns(found.clock, cut_ns));
    found.unfinished = true;
    found.arguments = {bytes_of({arguments + open.first_argument, open.argument_count}, image_.argument_lead()),
                       site.signature};
  }

  uint64_t cleared_ns = 0;  // A scope that was open then begins then. A user's clock may lie behind the timeline's.

 private:
  static constexpr uint32_t cached_site_count = 1024;

  struct known_site {
    uint32_t id;
    uint8_t clock;
    text signature;
  };

  TICKLINE_DETAIL_INLINE const known_site& site_of_id(uint32_t site_id) noexcept {
    known_site& known = sites_[site_id % cached_site_count];
    if (TICKLINE_DETAIL_UNLIKELY(known.id != site_id)) learn_site(known, site_id);
    return known;
  }

  TICKLINE_DETAIL_COLD void learn_site(known_site& known, uint32_t site_id) const noexcept {
    const site_facts found = image_.sites.find(site_id);
    known = {site_id, static_cast<uint8_t>(found.clock), found.signature};
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint64_t floor_of(uint8_t clock) const noexcept {
    return clock <= native_clock_index ? cleared_ns : 0;
  }

  TICKLINE_DETAIL_INLINE static void set_times(event& found, uint64_t begin_ticks, uint64_t end_ticks,
                                               const tick_scale& scale, uint64_t floor_ns) noexcept {
    const uint64_t begin_ns = larger(scale.to_ns(begin_ticks), floor_ns);
    found.drawn_end_ns = found.end_ns = larger(begin_ns, scale.to_ns(end_ticks));
    found.drawn_begin_ns = found.begin_ns = begin_ns;
  }

  /// Field by field, because GCC would clear the whole event with a slow string instruction first.
  TICKLINE_DETAIL_INLINE static void describe(event& found, uint32_t meta, uint32_t depth,
                                              const known_site& site) noexcept {
    found.cycles = 0;
    found.arguments = {};
    found.site_id = site_id_of(meta);
    found.depth = depth;
    found.kind = kind_of(meta);
    found.clock = site.clock;
    found.unfinished = found.goes_on = found.new_page = false;
  }

  TICKLINE_DETAIL_INLINE void decode_extension(event& found, const slot* record,
                                               const known_site& site) const noexcept {
    found.value = {static_cast<value_type>(record[1].meta), record[1].wide};
    if (image_.is_capture()) found.cycles = join_halves(record[1].tail, record[1].meta);
    const size_t lead = image_.is_capture() || found.kind > record_kind::instant ? sizeof(slot) : lead_bytes;
    found.arguments = {bytes_of({record + 1, record->tail - 1}, lead), site.signature};
  }

  const trace_image& image_;
  const clock_scales& clocks_;
  known_site sites_[cached_site_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
