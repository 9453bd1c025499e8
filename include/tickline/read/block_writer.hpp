// Saves a batch as it was cut, in the blocks of a .tickline file. Nothing is nested, paired or formatted here: that is
// left to whoever reads the file.
#pragma once

#include <tickline/image/blocks.hpp>
#include <tickline/read/image_reader.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr uint64_t short_number_limit = 0x8000;

/// One byte or two, as bit 0 says. Times and values choose at random, so there is no branch. It may write a spare byte.
TICKLINE_DETAIL_INLINE char* put_short_number(char* at, uint64_t value) noexcept {
  const uint64_t second = (value + short_number_limit - 0x80) / short_number_limit;
  const auto both = static_cast<uint16_t>(2 * value + second);
  copy_bytes(at, &both, sizeof both);
  return at + 1 + second;
}

/// Two bytes whose second is zero hold the low seven bits of a longer number, whose other bits follow as LEB128.
TICKLINE_DETAIL_INLINE char* put_number(char* at, uint64_t value) noexcept {
  if (value < short_number_limit) return put_short_number(at, value);
  *at++ = static_cast<char>(2 * value + 1);
  *at++ = 0;
  for (value >>= 7U; value >= 0x80; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
  *at = static_cast<char>(value);
  return at + 1;
}

/// Small differences of either sign become small numbers.
TICKLINE_DETAIL_INLINE uint64_t zigzag(uint64_t difference) noexcept {
  return difference << 1U ^ (0 - (difference >> 63U));
}

/// A block's worth of one lane's chunks. Any thread may encode it.
struct lane_piece {
  uint64_t lane_key;
  uint64_t first_event;  // The chunks may also hold events outside these two.
  uint64_t end_event;
  const listed_chunk* chunks;
  size_t count;
};

/// Stores each record as its differences from the last one of its shape, in three columns that compress well. It is
/// large, and touches little: give it pages of its own.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class record_encoder : immovable {
 public:
  /// The block, not yet sealed, lasts until the next call. Chunks that have been overwritten are left out.
  TICKLINE_DETAIL_HOT block_header& encode(const trace_image& image, uint64_t process_key,
                                           const lane_piece& piece) noexcept {
    header_ = {0, block_kind::records, 0, 0, 0, 0, process_key, piece.lane_key, 0, 0, 0, 0};
    for (record_shape& shape : shapes_) shape.key = 0;
    next_shape_ = 0;
    at_ = {body_ + 2 * sizeof(uint32_t), times_, values_, 0, 0};
    for (uint64_t index = 0, event = 0; index < piece.count; ++index) {
      chunk_part part = static_cast<const chunk_part&>(piece.chunks[index]);
      const slot* const copy = piece.chunks[index].copy;
      if (lane_position unused; copy == nullptr && !copy_chunk(image, part, unused, own_copy_)) continue;
      const slot* const start = copy != nullptr ? copy : own_copy_;
      const slot* end = start + part.used_slots;
      const slot* const first = skip_events(start, end, part.first_event, piece.first_event, false);
      if (uint64_t last = part.first_event; last + part.used_slots > piece.end_event)
        end = skip_events(first, end, last, piece.end_event, true);
      char* const counts = put_number(at_.heads, part.first_event - event);
      at_.heads = counts + 2;
      const uint32_t events_before = header_.events;
      const listed_chunk& next = piece.chunks[smaller<uint64_t>(index + 1, piece.count - 1)];
      const auto used = static_cast<uint32_t>(
          encode_records(first, end, offset_between(first, at_offset<char>(image.bytes.data, next.chunk_offset))) -
          first);
      counts[0] = static_cast<char>(used);
      counts[1] = part.generation == 1 && first == start ? 1 : 0;  // Its first record met a new page.
      header_.slot_count += used;
      event = part.first_event + header_.events - events_before;
    }
    const uint32_t sizes[] = {static_cast<uint32_t>(at_.times - times_), static_cast<uint32_t>(at_.values - values_)};
    copy_bytes(body_, sizes, sizeof sizes);
    copy_bytes(at_.heads, times_, sizes[0]);
    copy_bytes(at_.heads + sizes[0], values_, sizes[1]);
    header_.stored_bytes = header_.plain_bytes = static_cast<uint32_t>(at_.heads - body_) + sizes[0] + sizes[1];
    return header_;
  }

 private:
  // A slot takes at most 22 bytes of a column, and 39 of all three.
  static constexpr size_t column_bytes = size_t{block_chunk_limit} * (chunk_slots + 1) * 22;

  struct columns {
    char* heads;
    char* times;
    char* values;
    uint64_t end_ticks;  // These two are the last record's.
    uint32_t frame;
  };

  /// Goes on until `event` is `wanted`. With `all_of_them` it also passes the ends of tracks that follow.
  static const slot* skip_events(const slot* record, const slot* end, uint64_t& event, uint64_t wanted,
                                 bool all_of_them) noexcept {
    for (; record < end; record += (record->meta & extended_bit) != 0 ? record->tail : 1) {
      const bool is_event = kind_of(record->meta) != record_kind::track_end;
      if (event >= wanted && (is_event || !all_of_them)) break;
      if ((record->meta & extended_bit) != 0 && record->tail - 1 >= static_cast<uint32_t>(end - record)) break;
      event += is_event ? 1 : 0;
    }
    return record;
  }

  /// Stops at a record that is malformed.
  TICKLINE_DETAIL_INLINE const slot* encode_records(const slot* record, const slot* end, intptr_t ahead) noexcept {
    constexpr decltype(&record_encoder::put_short_spans<1>) loops[] = {
        &record_encoder::put_short_spans<1>, &record_encoder::put_short_spans<2>, &record_encoder::put_short_spans<3>};
    at_.frame = depth_limit * sizeof(frame);
    while (record < end) {
      const slot* const start = record;
      const uint32_t size = (record->meta & extended_bit) != 0 ? record->tail : 1;
      if (size - 1 >= static_cast<size_t>(end - record) || (size == 1 && (record->meta & extended_bit) != 0)) break;
      if (size <= 3 && !is_mark(kind_of(record->meta)))
        record = (this->*loops[size - 1])(record, end - (size - 1), ahead);
      if (record != start) continue;
      prefetch(record, ahead);
      put_record(record, size);
      record += size;
    }
    return record;
  }

  /// Another processor has written the next chunk, which lies `ahead`.
  TICKLINE_DETAIL_INLINE static void prefetch([[maybe_unused]] const slot* record,
                                              [[maybe_unused]] intptr_t ahead) noexcept {
#ifdef __GNUC__
    __builtin_prefetch(at_offset<char>(record, ahead));
#endif
  }

  TICKLINE_DETAIL_INLINE uint8_t& shape_index(uint64_t key) noexcept {
    return shape_indexes_[key * 0x9E3779B97F4A7C15 >> 52U];
  }

  /// What put_record() does, for the commonest case: a run of spans with up to three values, known shapes and short
  /// numbers. All is held in locals, since a store of bytes might change any member.
  template <uint32_t Size>
  TICKLINE_DETAIL_HOT const slot* put_short_spans(const slot* record, const slot* end, intptr_t ahead) noexcept {
    columns at = at_;
    for (; record < end; record += Size) {
      prefetch(record, ahead);
      const uint32_t meta = record->meta;
      const uint64_t key = join_halves(Size, meta);
      const uint8_t index = shape_index(key);
      record_shape& shape = shapes_[index];
      if (shape.key != key || is_mark(kind_of(meta)) || (Size > 1 && record->tail != Size)) break;
      const uint64_t end_ticks = Size > 1 ? record[1].wide : join_halves(high_half(record->wide), record->tail);
      const uint64_t step = ((meta & frame_mask) > at.frame ? end_ticks : record->wide) - at.end_ticks;
      const uint64_t duration = end_ticks - record->wide;
      constexpr uint32_t word_count = Size > 1 ? 2 * Size - 3 : 0;
      uint64_t words[3] = {};
      copy_bytes(words, at_offset<char>(record, sizeof(slot) + sizeof(uint64_t)), word_count * sizeof(uint64_t));
      const auto change = [&](uint32_t word) {
        return word < word_count ? zigzag(words[word] - shape.words[word]) : 0;
      };
      const uint64_t changes[] = {change(0), change(1), change(2)};
      if ((step | duration | changes[0] | changes[1] | changes[2]) >= short_number_limit) break;
      copy_bytes(shape.words, words, word_count * sizeof(uint64_t));
      *at.heads = static_cast<char>(index);
      at = {at.heads + 1, put_short_number(put_short_number(at.times, step), duration), at.values, end_ticks,
            meta & frame_mask};
      if (Size > 1) at.values = put_short_number(at.values, changes[0]);
      if (Size > 2) at.values = put_short_number(put_short_number(at.values, changes[1]), changes[2]);
    }
    header_.events += static_cast<uint32_t>(at.heads - at_.heads);
    at_ = at;
    return record;
  }

  TICKLINE_DETAIL_INLINE void put_record(const slot* record, uint32_t size) noexcept {
    const uint32_t meta = record->meta;
    const uint64_t key = join_halves(size, meta);
    const uint32_t index = shape_index(key);
    *at_.heads++ = static_cast<char>(index);
    uint64_t* last = shapes_[shapes_[index].key == key ? index : add_shape(key)].words;
    // A parent's end is near its last child's, and a leaf's begin near its elder's end.
    const uint64_t end_ticks = end_ticks_of(record);
    char* at = put_number(at_.times, ((meta & frame_mask) > at_.frame ? end_ticks : record->wide) - at_.end_ticks);
    at_.times = is_mark(kind_of(meta)) ? at : put_number(at, end_ticks - record->wide);
    at_.end_ticks = end_ticks;
    at_.frame = meta & frame_mask;
    header_.events += kind_of(meta) != record_kind::track_end ? 1 : 0;

    at = at_.values;
    const auto put_word = [&](uint64_t word) {
      at = put_number(at, zigzag(word - *last));
      *last++ = word;
    };
    if (size == 1 && is_mark(kind_of(meta))) put_word(record->tail);
    const char* next = at_offset<char>(record + 1, is_mark(kind_of(meta)) ? 0 : sizeof(uint64_t));
    const char* const end = at_offset<char>(record + size, 0);
    for (uint64_t word = 0, left = record_shape::word_limit; next < end && left != 0; next += sizeof word, --left) {
      copy_bytes(&word, next, sizeof word);
      put_word(word);
    }
    if (next < end) copy_bytes(at, next, static_cast<size_t>(end - next));
    at_.values = next < end ? at + (end - next) : at;
  }

  /// In place of the index that has just been written.
  TICKLINE_DETAIL_NOINLINE uint32_t add_shape(uint64_t key) noexcept {
    const uint32_t index = next_shape_++ % record_shape::limit;
    shape_index(key) = static_cast<uint8_t>(index);
    shapes_[index] = {key, {}};
    at_.heads[-1] = static_cast<char>(record_shape::limit);
    copy_bytes(at_.heads, &key, 5);
    at_.heads += 5;
    const record_kind kind = kind_of(low_half(key));
    if (kind == record_kind::invocation || kind == record_kind::hidden_span ||
        (kind >= record_kind::counter && kind != record_kind::track_end))
      header_.flags = block_header::crosses_lanes;
    return index;
  }

  columns at_;
  uint32_t next_shape_ = 0;
  uint8_t shape_indexes_[4096] = {};
  record_shape shapes_[record_shape::limit];
  slot own_copy_[chunk_slots];
  block_header header_;
  char body_[2 * column_bytes];
  char times_[column_bytes];
  char values_[column_bytes];
};

/// Builds a block of entries. An entry is a tag, some numbers and some texts, so a later release can add to any.
class entry_writer : immovable {
 public:
  void clear() noexcept {
    bytes.truncate(0);
    complete = bytes.extend(sizeof(block_header)) != nullptr;
  }

  template <size_t Count, class... Texts>
  TICKLINE_DETAIL_INLINE void add(entry_tag tag, const uint64_t (&numbers)[Count], const Texts&... texts) noexcept {
    const text all[] = {texts..., {}};
    add(tag, numbers, Count, all, sizeof...(Texts));
  }

  TICKLINE_DETAIL_NOINLINE void add(entry_tag tag, const uint64_t* numbers, size_t count, const text* texts,
                                    size_t text_count) noexcept {
    size_t most = 8 + 11 * (count + text_count);
    for (size_t index = 0; index < text_count; ++index) most += texts[index].size;
    char* at = bytes.extend(most);
    complete = complete && at != nullptr;
    if (at == nullptr) return;
    while (count != 0 && numbers[count - 1] == 0) --count;
    at = put_number(put_number(put_number(at, static_cast<uint8_t>(tag)), count), text_count);
    for (size_t index = 0; index < count; ++index) at = put_number(at, numbers[index]);
    for (size_t index = 0; index < text_count; at += texts[index++].size)
      copy_bytes(at = put_number(at, texts[index].size), texts[index].data, texts[index].size);
    bytes.truncate(static_cast<size_t>(at - bytes.data()));
  }

  /// Those from `first` on. Returns the id after the last.
  TICKLINE_DETAIL_COLD uint32_t add_sites(const site_names& sites, uint32_t first) noexcept {
    for (const uint32_t end = sites.end(); first < end; ++first) {
      const site_facts site = sites.find(first);
      add(entry_tag::site, {first, site.clock, site.named_by_function}, site.name, site.category, site.signature,
          site.source, site.function);
    }
    return first;
  }

  /// Only if `complete`.
  block_header& block(block_kind kind, uint16_t flags, uint64_t process_key) const noexcept {
    const auto size = static_cast<uint32_t>(bytes.size() - sizeof(block_header));
    return *new (bytes.data()) block_header{0, kind, 0, flags, size, size, process_key, 0, 0, 0, 0, 0};
  }

  byte_buffer bytes;
  bool complete = false;  // False once memory has run out.
};

/// One process's way into a file. A batch is its state and then its pieces; the last is followed by the closing state.
class batch_saver : immovable {
 public:
  explicit batch_saver(uint64_t process_key) noexcept : key(process_key) {}

  /// After the reader has taken this header, and before it reads. Returns false if memory has run out.
  TICKLINE_DETAIL_COLD bool take(const image_reader& reader, const image_header& header) noexcept {
    pieces.truncate(0);
    has_news = header.cleared_ns != cleared_ns_ || load_relaxed(header.dropped) != dropped_ || reader.facts().last;
    cleared_ns_ = header.cleared_ns;
    dropped_ = load_relaxed(header.dropped);
    open_scopes = reader.cuts.frames.size();
    has_lanes_ = reader.cuts.lanes.size() != 0;
    if (!lanes_.usable()) return false;
    describe(state, reader, header, false);
    if (reader.facts().last) describe(closing_state, reader, header, true);
    return state.complete && (closing_state.complete || !reader.facts().last);
  }

  [[nodiscard]] bool has_content() const noexcept { return has_lanes_ || dropped_ != 0; }
  [[nodiscard]] uint64_t lost_events() const noexcept {
    return recorded_events - saved_events + dropped_events + dropped_;
  }
  [[nodiscard]] bool has_overwritten() const noexcept { return saved_events != recorded_events; }

  const uint64_t key;
  entry_writer state;
  entry_writer closing_state;
  buffer<lane_piece> pieces;
  bool has_news = false;  // Otherwise the batch need not be written.
  uint64_t open_scopes = 0;
  uint64_t recorded_events = 0;
  uint64_t dropped_events = 0;  // By lanes.
  uint64_t saved_events = 0;    // The caller adds each block's.

 private:
  struct saved_lane {
    keyed key;
    uint64_t events;
    uint64_t dropped;
    uint32_t checksum;  // Of its entries.
  };

  TICKLINE_DETAIL_COLD void describe(entry_writer& out, const image_reader& reader, const image_header& header,
                                     bool whole) noexcept {
    out.clear();
    // A lane's own time is left to the closing state, or an idle lane would have to be saved in every batch.
    const uint64_t cut_ns = reader.cuts.lanes.size() != 0 ? reader.cuts.lanes.end()[-1].cut_ns : 0;
    out.add(entry_tag::process,
            {header.process_id, header.origin_ns, header.boot_ahead_ns, dropped_, cleared_ns_, cut_ns, 0,
             load_relaxed(header.chunks.drop_causes)},
            text_in(header.program));
    const clock_anchor& os = header.clocks[os_clock_index].latest;
    out.add(entry_tag::clock,
            {os_clock_index, 0, 0, 0, reader.facts().read_ns - (os.ns - os.ticks), reader.facts().read_ns});
    for (uint32_t index = native_clock_index; index < smaller(header.clock_count, clock_limit); ++index) {
      const clock_pairs& pairs = header.clocks[index];
      out.add(entry_tag::clock,
              {index, pairs.ticks_per_second, pairs.first.ticks, pairs.first.ns, pairs.latest.ticks, pairs.latest.ns});
    }
    const uint32_t site_end = out.add_sites(reader.image.sites, whole ? 1 : site_end_);
    if (has_lanes_) {
      has_news = has_news || site_end != site_end_;
      site_end_ = site_end;
    }
    for (const trace_note& note : reader.notes()) out.add(entry_tag::note, {0}, text_in(note.key), text_in(note.value));
    for (size_t index = reader.cuts.lanes.size(); index-- != 0 && out.complete;) {
      const cut_lane& cut = reader.cuts.lanes[index];
      const auto lane_key = static_cast<uint64_t>(cut.offset);
      const size_t start = out.bytes.size();
      describe_lane(out, reader.cuts, cut, lane_key, whole);
      if (whole || !out.complete) continue;
      auto& saved = lanes_.at<saved_lane>(lanes_.find_or_add(lane_key, 0));
      const uint32_t checksum = checksum_of({out.bytes.data() + start, out.bytes.size() - start});
      if (checksum == saved.checksum && cut.events == saved.events) out.bytes.truncate(start);
      has_news = has_news || out.bytes.size() != start;
      out.complete = add_pieces(reader.cuts, cut, lane_key, saved) && !lanes_.overflowed();
      saved = {saved.key, cut.events, cut.dropped, checksum};
    }
  }

  TICKLINE_DETAIL_COLD static void describe_lane(entry_writer& out, const snapshot& cuts, const cut_lane& cut,
                                                 uint64_t lane_key, bool with_time) noexcept {
    out.add(entry_tag::lane,
            {lane_key, cut.track.id, cut.track.os_thread_id, cut.events, cut.dropped, cut.cleared_events,
             cut.cleared_dropped, cut.cleared_ns, with_time ? cut.cut_ns : 0},
            cut.track.name());
    for (size_t index = 0; index < cut.open.count; ++index) {
      const open_frame& open = cuts.frames[cut.open.first + index];
      const slot* const arguments = cuts.arguments.begin() + cut.first_argument + open.first_argument;
      out.add(entry_tag::frame, {open.meta, open.begin_ticks},
              open.argument_count != 0 ? bytes_of({arguments, open.argument_count}, 0) : text());
    }
    for (size_t index = 0; index < cut.loops.count; ++index) {
      const loop_node& node = cuts.loops[cut.loops.first + index];
      out.add(entry_tag::loop, {node.meta, node.parent, node.name_hash, node.count, node.total_ticks, node.least_ticks,
                                node.most_ticks, node.cycles});
    }
  }

  TICKLINE_DETAIL_COLD bool add_pieces(const snapshot& cuts, const cut_lane& cut, uint64_t lane_key,
                                       const saved_lane& saved) noexcept {
    const uint64_t first_event = larger(saved.events, cut.cleared_events);
    recorded_events += cut.events - smaller(cut.events, first_event);
    dropped_events += cut.dropped - smaller(cut.dropped, larger(saved.dropped, cut.cleared_dropped));
    for (size_t done = 0; done < cut.chunks.count && first_event < cut.events; done += block_chunk_limit) {
      const lane_piece piece{lane_key, first_event, cut.events, &cuts.chunks[cut.chunks.first + done],
                             smaller<size_t>(block_chunk_limit, cut.chunks.count - done)};
      if (!pieces.append(&piece, 1)) return false;
    }
    return true;
  }

  key_table lanes_{sizeof(saved_lane), UINT32_MAX / 2};
  uint32_t site_end_ = 1;
  uint64_t cleared_ns_ = 0;
  uint64_t dropped_ = 0;
  bool has_lanes_ = false;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
