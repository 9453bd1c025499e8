// Output files on Windows. Paths are UTF-8, and may be longer than MAX_PATH. posix_file.hpp describes the interface.
#pragma once

#include <tickline/host/platform/windows.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline int write_all(windows::handle file, text bytes) noexcept {
  for (windows::dword written = 0; bytes.size != 0; bytes = bytes.after(written)) {
    const auto size = static_cast<windows::dword>(smaller(bytes.size, size_t{1} << 30U));
    if (windows::write_file(file, bytes.data, size, &written, nullptr) == 0) return last_system_error();
  }
  return 0;
}

/// No new file takes the place of a standard handle.
inline uint64_t stderr_identity = 0;
inline uint64_t identify_stderr(bool /*at_start*/) noexcept { return 0; }

/// A console would show UTF-8 in its own code page.
inline void write_to_stderr(text bytes) noexcept {
  const windows::handle stream = windows::standard_handle(-12);
  wchar_t wide[1100];
  const auto size = static_cast<windows::dword>(widen(bytes, wide));
  windows::dword written = 0;
  if (windows::write_console(stream, wide, size, &written, nullptr) == 0) write_all(stream, bytes);
}

/// NUL, CON, a pipe and the like, once the path is in full.
inline bool is_device(const wchar_t* path) noexcept {
  return path[0] == L'\\' && path[1] == L'\\' && path[2] == L'.' && path[3] == L'\\';
}

inline void anchor_path(text path, path_text& anchored) noexcept {
  wchar_t given[path_limit + 1];
  wchar_t found[path_limit + 1] = {};
  const size_t size = widen(path, given);
  windows::full_path(given, path_limit, found, nullptr);
  const bool relative = size != 0 && !is_separator(given[0]) && given[1] != L':' && !is_device(found);
  anchored.assign();
  if (relative && windows::working_folder(path_limit, found) - 1 < path_limit - 1) {
    path_text folder;
    append_wide(folder, found);
    append_as_pattern(anchored, folder.append("\\"));
  }
  anchored.append(path);
}

inline text folder_of(text path) noexcept {
  while (path.size != 0 && path.data[path.size - 1] != '/' && path.data[path.size - 1] != '\\') --path.size;
  return path;
}

/// False where it can't tell: for a device's or a share's path, and for one beyond MAX_PATH.
inline bool is_missing(text path) noexcept {
  wchar_t wide[248];
  if (widen(path, wide) < 2 || is_separator(wide[1]) || windows::file_attributes(wide) != UINT32_MAX) return false;
  return windows::last_error() == 2 || windows::last_error() == 3;  // ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND
}

inline bool is_pipe_or_device(text path) noexcept { return path.first(4) == R"(\\.\)" || lowered(path) == "nul"; }

/// A named mapping exists as long as a process has it open.
class path_claim : public claim_outcome {
 public:
  void take(const path_text& path, const char* /*variable*/) noexcept {
    const auto name = fixed_text<63>().append("Local\\tickline-output-", hash_of(path));
    mapping_ = windows::create_mapping(-1, nullptr, page_read_write, 0, 1, name.data());
    is_taken = windows::last_error() == 183;  // ERROR_ALREADY_EXISTS
  }

  void release() noexcept {
    if (mapping_ != nullptr) windows::close_handle(mapping_);
    mapping_ = nullptr;
    is_taken = false;
  }

 private:
  windows::handle mapping_;
};

class output_file : immovable {
 public:
  output_file() = default;
  ~output_file() { discard(); }

  void open(const path_text& path, file_mode mode, uint32_t serial) noexcept {
    constexpr windows::dword to_write = 0x40000000;
    constexpr windows::dword others_may_read = 1;
    constexpr windows::dword create_always = 2;
    constexpr windows::dword open_existing = 3;
    if (path.cut() || !resolve(path)) return fail(206 | system_error_bit);  // ERROR_FILENAME_EXCED_RANGE
    in_order_ = is_device(path_);
    if (mode == file_mode::replace && !in_order_) name_temporary(serial);
    file_ = windows::create_file(temporary_[0] != 0 ? temporary_ : path_, to_write, others_may_read, nullptr,
                                 in_order_ ? open_existing : create_always, 0, nullptr);
    if (reinterpret_cast<intptr_t>(file_) != -1) return;
    file_ = nullptr;
    fail(last_system_error());
  }

  void write(text bytes) noexcept {
    if (error_ != 0) return;
    error_ = write_all(file_, bytes);
    if (error_ == 0) {
      size_ += bytes.size;
    } else if (!in_order_ && windows::seek_file(file_, size_, nullptr, 0) != 0) {
      windows::end_file_here(file_);
    }
  }

  [[nodiscard]] bool can_rewrite() const noexcept { return !in_order_; }

  void rewrite_start(text bytes) noexcept {
    if (error_ != 0) return;
    error_ = windows::seek_file(file_, 0, nullptr, 0) != 0 ? write_all(file_, bytes) : last_system_error();
  }

  void commit() noexcept {
    close();
    const bool moves = error_ == 0 && temporary_[0] != 0;
    if (moves && windows::move_file(temporary_, path_, 1 /* replace */) == 0) fail(last_system_error());
    discard();
  }

  void disown() noexcept { close(); }
  static bool resume(const output_file& /*earlier*/, uint64_t /*offset*/) noexcept { return false; }
  [[nodiscard]] uint64_t size() const noexcept { return size_; }
  void wait_for_reader_while(const bool* /*patient*/) noexcept {}

  [[nodiscard]] int error() const noexcept { return error_; }
  void fail(int error) noexcept { error_ = error_ != 0 ? error_ : error; }

 private:
  static constexpr size_t name_room = 64;

  void close() noexcept {
    if (file_ != nullptr) windows::close_handle(file_);
    file_ = nullptr;
  }

  void discard() noexcept {
    close();
    if (temporary_[0] != 0) windows::delete_file(temporary_);
    temporary_[0] = 0;
  }

  /// Sets path_ to the full path. One on a drive gets the prefix that lifts the limit on its length.
  bool resolve(text path) noexcept {
    constexpr size_t prefix_size = 4;
    widen(path, temporary_);
    const size_t size = windows::full_path(temporary_, path_limit, path_, nullptr);
    temporary_[0] = 0;
    if (size == 0 || size >= path_limit) return false;
    if (path_[1] == L':') {
      memmove(path_ + prefix_size, path_, (size + 1) * sizeof(wchar_t));
      copy_bytes(path_, L"\\\\?\\", prefix_size * sizeof(wchar_t));
    }
    return true;
  }

  void name_temporary(uint32_t serial) noexcept {
    wchar_t name[name_room - 8];
    const size_t size = widen(fixed_text<47>().append(".tickline-", process_id(), "-", serial, ".tmp"), name);
    copy_bytes(temporary_, path_, sizeof path_);
    copy_bytes(file_name_of(temporary_), name, (size + 1) * sizeof(wchar_t));
  }

  wchar_t path_[path_limit + name_room] = {};
  wchar_t temporary_[path_limit + name_room] = {};
  windows::handle file_ = nullptr;
  uint64_t size_ = 0;
  int error_ = 0;
  bool in_order_ = false;
};

TICKLINE_DETAIL_END_COLD_CODE
