// Stands in for linux_mapped_file.hpp where a mapping is not known to keep a file's lock. No file can be created.
#pragma once

#include <errno.h>

#include <tickline/host/platform/common.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

inline bool is_folder(const path_text& /*path*/) noexcept { return false; }

struct mapped_file {
  static int create(const path_text& /*aside*/) noexcept { return ENOSYS; }
  static int reopen() noexcept { return ENOSYS; }
  static int extend(uint64_t /*size*/, uint64_t /*new_size*/) noexcept { return ENOSYS; }
  static void* map(void* /*place*/, size_t /*bytes*/) noexcept { return nullptr; }
  static void close() noexcept {}
  static void remove() noexcept {}
  static void disown(void* /*place*/, size_t /*used*/, size_t /*bytes*/) noexcept {}

  path_text path;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
