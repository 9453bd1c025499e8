// Finds the packets of a Perfetto trace, and hands each to the reader of its sequence.
#include <zstd.h>

#include "own_sequence.hpp"
#include "parallel_blocks.hpp"
#include "readers.hpp"
#include "sampling/activity_formats.hpp"
#include "track_events.hpp"

namespace tickline::command {
namespace {

constexpr size_t block_bytes = size_t{64} * 1024;
constexpr size_t packet_limit = size_t{16} << 20U;
constexpr char packet_key = '\x0A';

enum class framing { whole, unfinished, broken };

/// Takes a packet off the front if it is whole.
TICKLINE_DETAIL_INLINE framing take_packet(text& rest, text& bytes) noexcept {
  if (rest.size == 0) return framing::unfinished;
  if (rest.data[0] != packet_key) return framing::broken;
  const char* at = rest.data + 1;
  uint64_t size = 0;
  try {
    size = protozero::decode_varint(&at, rest.end());
  } catch (const protozero::end_of_buffer_exception&) {
    return framing::unfinished;
  } catch (const protozero::exception&) {
    return framing::broken;
  }
  if (size > packet_limit) return framing::broken;
  if (size > static_cast<size_t>(rest.end() - at)) return framing::unfinished;
  bytes = {at, static_cast<size_t>(size)};
  rest = {bytes.end(), static_cast<size_t>(rest.end() - bytes.end())};
  return framing::whole;
}

bool is_leaf(const std::vector<packet>& packets, size_t index) noexcept {
  if (index + 1 == packets.size() || !packets[index].is_plain(event_type::begin)) return false;
  const packet& end = packets[index + 1];
  return end.is_plain(event_type::end) && end.annotation_count == 0 && end.sequence == packets[index].sequence;
}

struct packet_block {
  void decode() {
    decoded.clear();
    text rest(memory.data(), size);
    for (text bytes; take_packet(rest, bytes) == framing::whole;) decoded.add(bytes);
  }

  std::string memory;
  size_t size = 0;                 // Of its whole packets.
  framing after = framing::whole;  // What follows them, in the last block.
  decoded_packets decoded;
};

class packet_file_reader {
 public:
  packet_file_reader(byte_source& source, saved_file& file) noexcept : source_(source), file_(file), others_(file) {}

  bool fill(packet_block& block) {
    const size_t wanted = larger(block_bytes, carried_.size());
    block.memory.resize(larger(block.memory.size(), carried_.size() + wanted));
    char* const target = block.memory.data();
    const size_t count = source_.read(target + carried_.copy(target, carried_.size()), wanted);
    text rest(target, carried_.size() + count);
    framing found = framing::whole;
    for (text bytes; found == framing::whole;) found = take_packet(rest, bytes);
    block.size = static_cast<size_t>(rest.data - target);
    carried_ = view_of(rest);
    const bool is_last = count != wanted || found == framing::broken;
    block.after = is_last && rest.size != 0 ? found : framing::whole;
    return !is_last;
  }

  bool apply(packet_block& block) {
    const std::vector<packet>& packets = block.decoded.packets;
    for (size_t index = 0; index < packets.size(); ++index) {
      const char* const start = index != 0 ? packets[index - 1].bytes.end() : block.memory.data();
      if (!read_packet(block.decoded, index, true)) note_corruption(static_cast<size_t>(start - block.memory.data()));
    }
    if (block.after == framing::broken) note_corruption(block.size);
    if (block.after == framing::unfinished) file_.outcome.cut_short = true;
    offset_ += block.size;
    return true;
  }

  void finish() {
    for (auto& [id, sequence] : sequences_) finish(*sequence);
    others_.finish();
    // Ours count from their origin, and the others from the machine's start.
    const auto ours = std::find_if(file_.processes.begin(), file_.processes.end(),
                                   [](const auto& process) { return process->is_ours(); });
    for (const auto& process : file_.processes) {
      if (ours == file_.processes.end() || process->is_ours()) continue;
      const timeline& start = process->facts.start = (*ours)->facts.start;
      process->saved_origin_ns += start.origin_ns + start.boot_ahead_ns;
    }
  }

 private:
  void finish(own_sequence& sequence) { file_.outcome.cut_short = !sequence.finish() || file_.outcome.cut_short; }

  /// It may take the next packet too, and then advances `index`. Returns false if what it has taken is corrupt.
  bool read_packet(const decoded_packets& block, size_t& index, bool may_hold_packets) {
    const packet& next = block.packets[index];
    if (next.is_corrupt) return false;
    if (next.sequence == activity_sequence_id) return read_activity_packet(view_of(next.bytes), file_.thread_activity);
    try {
      if (next.has_more && !next.has_event) {
        if (may_hold_packets && is_compressed(next)) return read_compressed(message(next.bytes));
        if (own_sequence::starts_with(next)) start_own_sequence(next.sequence);
      }
      if (latest_ == nullptr || next.sequence != latest_id_) {
        const auto known = sequences_.find(latest_id_ = next.sequence);
        latest_ = known != sequences_.end() ? known->second.get() : nullptr;
      }
      if (latest_ == nullptr) {
        others_.read(next, block);
      } else if (is_leaf(block.packets, index) && latest_->read_leaf(next, block.packets[index + 1], block)) {
        ++index;
      } else {
        latest_->read(next, block);
      }
    } catch (const protozero::exception&) {
      workspace_.is_corrupt = true;
    }
    return !std::exchange(workspace_.is_corrupt, false);
  }

  void start_own_sequence(uint32_t id) {
    auto started = std::make_unique<own_sequence>(file_, workspace_);
    latest_ = nullptr;
    if (const std::unique_ptr<own_sequence> earlier = std::exchange(sequences_[id], std::move(started)))
      finish(*earlier);
  }

  static bool is_compressed(const packet& next) {
    const message fields(next.bytes);
    return fields.has(other_packet_field::zlib_packets) || fields.has(other_packet_field::zstd_packets);
  }

  bool read_compressed(const message& fields) {
    unpacked_.resize(packet_limit);
    uLongf size = unpacked_.size();
    bool is_sound = true;
    if (const text zlib = fields.text_at(other_packet_field::zlib_packets); zlib.size != 0) {
      is_sound = uncompress(reinterpret_cast<Bytef*>(unpacked_.data()), &size,
                            reinterpret_cast<const Bytef*>(zlib.data), zlib.size) == Z_OK;
    } else {
      const text zstd = fields.text_at(other_packet_field::zstd_packets);
      size = ZSTD_decompress(unpacked_.data(), unpacked_.size(), zstd.data, zstd.size);
      if (ZSTD_isError(size) != 0) return false;
    }
    if (is_too_much_unpacked(offset_ + block_bytes, unpacked_bytes_ += size)) throw past_limit(too_much_unpacked);
    text rest(unpacked_.data(), size);
    for (text bytes; take_packet(rest, bytes) == framing::whole;) {
      inner_.clear();
      inner_.add(bytes);
      size_t first = 0;
      is_sound = read_packet(inner_, first, false) && is_sound;
    }
    return is_sound && rest.size == 0;
  }

  void note_corruption(size_t at) {
    file_.outcome.note("the packet at byte " + std::to_string(offset_ + at) + " is corrupt");
  }

  byte_source& source_;
  std::string carried_;  // What the last block that was filled had of its next packet.

  saved_file& file_;
  uint64_t offset_ = 0;  // Of the block in the file.
  own_sequence::workspace workspace_;
  std::map<uint32_t, std::unique_ptr<own_sequence>> sequences_;
  own_sequence* latest_ = nullptr;
  uint32_t latest_id_ = 0;
  track_events others_;
  std::string unpacked_;
  uint64_t unpacked_bytes_ = 0;
  decoded_packets inner_;
};

}  // namespace

/// The format has no mark of its own, and a packet's key is also a line feed, with which JSON may start.
bool is_perfetto_head(text head) noexcept {
  if (head.first(1) != "\x0A") return false;
  const std::string_view start = view_of(head.first(64));
  return std::any_of(start.begin(), start.end(),
                     [](char byte) {
                       return static_cast<uint8_t>(byte) < ' ' && byte != '\n' && byte != '\r' && byte != '\t';
                     }) ||
         start.find_first_of("[{") != start.find_first_not_of(" \t\r\n");
}

void read_perfetto(byte_source& source, saved_file& file, unsigned threads) {
  packet_file_reader reader(source, file);
  try {
    read_in_blocks<packet_block>(reader, threads);
  } catch (const past_limit& limit) {
    file.outcome.give_up(limit.what());
  }
  reader.finish();
}

}  // namespace tickline::command
