// A .tickline file is an opening and then blocks, each of which can be checked and decoded without the others.
// docs/internals/layouts.md has the bytes. Every later release must read version 1.
#pragma once

#include <tickline/core/ring.hpp>
#include <tickline/core/text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr text block_file_opening{"TICKLINE\1\0\0\0\r\n\x1A\n", 16};

enum class block_kind : uint8_t { state = 1, records, events, activity, ring_folder };

/// A `state` or an `events` block is a list of entries, each with one of these tags.
enum class entry_tag : uint8_t { process = 1, clock, site, note, lane, frame, loop };

/// Followed by `stored_bytes`.
struct block_header {
  static constexpr uint32_t whole_mark = 0x424C4BD4;
  enum : uint16_t {
    closes = 1,        // The process's last state, which repeats all that earlier ones said.
    crosses_lanes = 2  // Some records are counters, or belong to arrows, async spans or invocations.
  };

  uint32_t mark;
  block_kind kind;
  uint8_t compression;  // 1: the bytes are a zstd frame.
  uint16_t flags;
  uint32_t stored_bytes;
  uint32_t plain_bytes;
  uint64_t process;  // These two are keys, which only tell the file's processes and a process's lanes apart.
  uint64_t lane;
  uint32_t slot_count;  // That the records take when they are decoded.
  uint32_t events;
  uint32_t body_checksum;
  uint32_t header_checksum;  // Of the bytes before it.
};

inline uint32_t checksum_of(text bytes) noexcept {
  uint64_t hash = bytes.size;
  const auto add = [&hash](const char* start, size_t size) {
    uint64_t word = 0;
    copy_bytes(&word, start, size);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32U;
  };
  const char* at = bytes.data;
  for (const char* const end = at + bytes.size / 8 * 8; at != end; at += 8) add(at, 8);
  if (at != bytes.end()) add(at, bytes.size % 8);
  return low_half(hash);
}

/// Completes a header whose body follows it, and returns both.
inline text seal(block_header& header) noexcept {
  const char* const start = at_offset<char>(&header, 0);
  header.mark = block_header::whole_mark;
  header.body_checksum = checksum_of({start + sizeof header, header.stored_bytes});
  header.header_checksum = checksum_of({start, offsetof(block_header, header_checksum)});
  return {start, sizeof header + header.stored_bytes};
}

/// What the coder and the decoder of records both remember of those with one meta word and size.
struct record_shape {
  static constexpr uint32_t limit = 255;  // As an index, it announces a new shape.
  static constexpr uint32_t word_limit = 15;

  uint64_t key;                // The size in slots, and the meta word.
  uint64_t words[word_limit];  // The last record's values.
};

/// A block of records holds at most so many chunks. The kernel takes smaller writes much more slowly.
constexpr uint32_t block_chunk_limit = 512;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
