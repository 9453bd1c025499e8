// Stands in for linux_mapped_file.hpp where a mapping is not known to keep a file's lock. No file can be created.
#pragma once

#include <errno.h>

#include <tickline/core/atomic.hpp>
#include <tickline/host/platform/common.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline bool is_folder(const path_text& /*path*/) noexcept { return false; }
inline void make_folder(const path_text& /*path*/) noexcept {}
inline uint64_t own_pid_namespace() noexcept { return 0; }

inline bool prepare_file_pages(void* /*pages*/, size_t /*bytes*/) noexcept { return false; }

struct mapped_file {
  static int create(const path_text& /*aside*/) noexcept { return ENOSYS; }
  static int reopen() noexcept { return ENOSYS; }
  static int extend(uint64_t /*new_size*/) noexcept { return ENOSYS; }
  static void* map(void* /*place*/, size_t /*bytes*/) noexcept { return nullptr; }
  static void close() noexcept {}
  static void keep_lock() noexcept {}
  static void drop_lock() noexcept {}
  static void remove() noexcept {}
  static void disown(void* /*place*/, size_t /*used*/, size_t /*bytes*/) noexcept {}

  path_text path;
};

TICKLINE_DETAIL_END_COLD_CODE
