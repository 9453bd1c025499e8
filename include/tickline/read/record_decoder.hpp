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

  /// 0 for null.
  TICKLINE_DETAIL_INLINE uint64_t end_ns_of(const slot* record) noexcept {
    return record != nullptr ? to_ns(record->meta, end_ticks_of(record)) : 0;
  }

  /// The event's arguments stay in the record.
  TICKLINE_DETAIL_INLINE void decode(event& found, const slot* record, uint32_t depth) noexcept {
    decode(found, record->meta, depth, record->wide, end_ticks_of(record));
    found.value = {value_type::signed_integer, static_cast<uint64_t>(static_cast<int32_t>(record->tail))};
    if ((record->meta & extended_bit) == 0) return;
    found.value = {static_cast<value_type>(record[1].meta), record[1].wide};
    if (image_.is_capture()) found.cycles = join_halves(record[1].tail, record[1].meta);
    const size_t lead = image_.is_capture() || found.kind > record_kind::instant ? sizeof(slot) : lead_bytes;
    found.arguments = {bytes_of({record + 1, record->tail - 1}, lead), site_of_id(found.site_id).signature};
  }

  /// The scope ends at the cut. `arguments` are those of its lane's open scopes.
  TICKLINE_DETAIL_INLINE void decode(event& found, const open_frame& open, uint32_t depth, const slot* arguments,
                                     uint64_t cut_ns) noexcept {
    decode(found, open.meta, depth, open.begin_ticks, open.begin_ticks);
    found.end_ns = larger(found.begin_ns, clocks_.now_ns(found.clock, cut_ns));
    found.unfinished = true;
    found.arguments = {bytes_of({arguments + open.first_argument, open.argument_count}, image_.argument_lead()),
                       site_of_id(found.site_id).signature};
  }

  /// An invocation stands before the user's arguments.
  TICKLINE_DETAIL_NOINLINE static void find_invocation(event& span) noexcept {
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next) && next.key.size == 0;) {
      if (next.type == value_type::invocation) span.invocation = next.bits;
    }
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

  TICKLINE_DETAIL_INLINE void decode(event& found, uint32_t meta, uint32_t depth, uint64_t begin_ticks,
                                     uint64_t end_ticks) noexcept {
    const uint8_t clock = clock_of(site_id_of(meta));
    const uint64_t begin_ns = larger(clocks_[clock].to_ns(begin_ticks), clock <= native_clock_index ? cleared_ns : 0);
    const uint64_t end_ns = larger(begin_ns, clocks_[clock].to_ns(end_ticks));
    found = {begin_ns,         end_ns, begin_ns,      end_ns, 0,     0,     {},   {},
             site_id_of(meta), depth,  kind_of(meta), clock,  false, false, false};
  }

  const trace_image& image_;
  const clock_scales& clocks_;
  known_site sites_[cached_site_count] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
