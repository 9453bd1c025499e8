// A ring file is this header and then a process's image, exactly as the process maps them. A change to anything in the
// image needs a new version, and a reader for the old one. docs/internals/layouts.md has the bytes.
#pragma once

#include <tickline/image/trace_image.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct ring_file_header {
  static constexpr uint64_t whole_magic = 0x474E49524B434954;  // "TICKRING"
  static constexpr uint32_t present_version = 1;
  static constexpr size_t image_offset = chunk_bytes;

  uint64_t magic;  // Written last.
  uint32_t version;
  uint32_t pointer_bytes;
  uint64_t size;  // Released before anything points into a new part.
  uint64_t size_limit;
  uint64_t scope_cost_ps[4];
  uint32_t has_exited;  // Its last module has left in good order.

  // Between a process and a follower, which reads the file from outside as the stream does from inside.
  uint32_t waits_for_follower;
  uint32_t follower_progress;

  // The parts that are not yet given out before the ring. Lanes go there first, so a file that is cut short has them.
  uint32_t next_early_offset;
  uint32_t early_end;

  uint32_t is_followed;    // It was when the file was made.
  uint64_t pid_namespace;  // Its inode, or 0. Only if it is followed.
  uint64_t follower_key;   // The process's key in the follower's .tickline file.
};

/// `bytes` are the file's, from the image on.
inline trace_image image_of_ring_file(const ring_file_header& header, byte_view bytes) noexcept {
  trace_image image = trace_image::of_process(bytes);
  if (header.pointer_bytes == 4) image.offset_mask = UINT32_MAX;
  return image;
}

/// In a folder of ring files: a follower holds a lock on this file.
constexpr const char* follower_file_name = "follower";
/// A process that can't be followed leaves an empty folder there, named PID-ERRNO and this.
constexpr const char* unfollowed_extension = ".unfollowed";

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
