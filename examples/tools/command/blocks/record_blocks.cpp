#include "record_blocks.hpp"

namespace tickline::command {
namespace {

class block_decoder {
 public:
  block_decoder(std::string_view heads, std::string_view times, std::string_view values, record_shape* shapes)
      : heads_(heads), times_(times), values_(values), shapes_(shapes) {}

  TICKLINE_DETAIL_INLINE bool decode(slot* record, const slot* room_end, std::vector<decoded_chunk>& chunks) {
    for (uint64_t event = 0; heads_.at != heads_.end;) {
      decoded_chunk found{};
      found.first_event = event += heads_.number();
      found.used_slots = heads_.byte();
      found.generation = heads_.byte() != 0 ? 1 : 2;
      found.copy = record;
      if (found.used_slots > chunk_slots || found.used_slots > room_end - record) return false;
      last_frame_ = depth_limit * sizeof(frame);
      for (const slot* const end = record + found.used_slots; record != end;) {
        const uint32_t size = decode_record(record, static_cast<uint32_t>(end - record));
        if (size == 0) return false;
        event += kind_of(record->meta) != record_kind::track_end ? 1 : 0;
        record += size;
      }
      found.end_event = event;
      if (event >= chunk_restarting_bit || event < found.first_event) return false;
      if (found.used_slots != 0) chunks.push_back(found);
    }
    return heads_.sound && times_.sound && values_.sound;
  }

 private:
  /// Returns its size, or 0 if it is corrupt.
  TICKLINE_DETAIL_INLINE uint32_t decode_record(slot* record, uint32_t room) {
    uint32_t index = heads_.byte();
    if (TICKLINE_DETAIL_UNLIKELY(index == record_shape::limit)) {
      index = next_shape_++ % record_shape::limit;
      shapes_[index] = {};
      heads_.bytes(5).copy(at_offset<char>(&shapes_[index].key, 0), 5);
    }
    record_shape& shape = shapes_[index];
    const uint32_t meta = low_half(shape.key);
    const uint32_t size = high_half(shape.key);
    if (size - 1 >= room || (size != 1) != ((meta & extended_bit) != 0)) return 0;
    const bool is_span = !is_mark(kind_of(meta));
    const uint64_t near_ticks = end_ticks_ + times_.number();
    const uint64_t duration = is_span ? times_.number() : 0;
    const uint64_t begin_ticks = (meta & frame_mask) > last_frame_ ? near_ticks - duration : near_ticks;
    end_ticks_ = begin_ticks + duration;
    last_frame_ = meta & frame_mask;
    if (size != 1) {
      *record = {begin_ticks, meta, size};
      record[1].wide = end_ticks_;
      decode_words(at_offset<char>(record, 0), is_span ? 3 : 2, size_t{2} * size, shape.words);
    } else {
      *record = {begin_ticks, meta, low_half(is_span ? end_ticks_ : shape.words[0] += unzigzag(values_.number()))};
    }
    return size;
  }

  TICKLINE_DETAIL_INLINE void decode_words(char* bytes, size_t first, size_t end, uint64_t* last) {
    for (const size_t coded_end = smaller<size_t>(end, first + record_shape::word_limit); first < coded_end; ++first) {
      *last += unzigzag(values_.number());
      copy_bytes(bytes + first * sizeof *last, last, sizeof *last);
      ++last;
    }
    const size_t rest = (end - first) * sizeof *last;
    if (TICKLINE_DETAIL_UNLIKELY(rest != 0)) values_.bytes(rest).copy(bytes + first * sizeof *last, rest);
  }

  number_reader heads_;
  number_reader times_;
  number_reader values_;
  record_shape* shapes_;
  uint64_t end_ticks_ = 0;
  uint32_t last_frame_ = 0;
  uint32_t next_shape_ = 0;
};

}  // namespace

bool decode_records(std::string_view body, slot* target, uint32_t slot_count, std::vector<decoded_chunk>& chunks) {
  uint32_t sizes[2] = {};
  if (!byte_view{body.data(), body.size()}.read(0, sizes) || uint64_t{sizes[0]} + sizes[1] > body.size() - sizeof sizes)
    return false;
  body.remove_prefix(sizeof sizes);
  const size_t head_bytes = body.size() - sizes[0] - sizes[1];
  record_shape shapes[record_shape::limit];
  for (record_shape& shape : shapes) shape.key = 0;
  block_decoder decoder(body.substr(0, head_bytes), body.substr(head_bytes, sizes[0]),
                        body.substr(head_bytes + sizes[0]), shapes);
  const size_t earlier_count = chunks.size();
  const bool is_sound = decoder.decode(target, target + slot_count, chunks);
  if (!is_sound) chunks.resize(earlier_count);
  return is_sound;
}

}  // namespace tickline::command
