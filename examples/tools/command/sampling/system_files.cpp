#include "system_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace tickline::command {

owned_descriptor::~owned_descriptor() {
  if (number_ >= 0) close(number_);
}

owned_descriptor owned_descriptor::for_reading(const std::string& path) {
  return owned_descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::string owned_descriptor::read(size_t size, uint64_t offset) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(number_, bytes.data(), size, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::string polled_file::read(size_t size) {
  if (file_ || path_.empty()) return file_.read(size);
  owned_descriptor opened = owned_descriptor::for_reading(path_);
  std::string bytes = opened.read(size);
  if (opened.get() < getdtablesize() / 4) file_ = std::move(opened);
  return bytes;
}

uint64_t take_number(std::string_view& rest, int base) {
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t")));
  if (base == 16 && rest.substr(0, 2) == "0x") rest.remove_prefix(2);
  uint64_t value = 0;
  const char* const end = std::from_chars(rest.data(), rest.data() + rest.size(), value, base).ptr;
  rest.remove_prefix(static_cast<size_t>(end - rest.data()));
  return value;
}

std::string folder_of(const thread_identity& thread) {
  return "/proc/" + std::to_string(thread.process_id) + "/task/" + std::to_string(thread.thread_id) + '/';
}

bool proc_shows_own_ids() {
  const std::string status = owned_descriptor::for_reading("/proc/self/stat").read(32);
  std::string_view rest = status;
  return take_number(rest) == static_cast<uint64_t>(getpid());
}

bool read_own_ids(thread_identity& thread) {
  const std::string status = owned_descriptor::for_reading(folder_of(thread) + "status").read();
  const auto innermost = [&](std::string_view key, uint32_t id) {
    const size_t place = status.find(key);
    std::string_view rest = place != std::string::npos ? std::string_view(status).substr(place + key.size()) : "";
    for (uint64_t next = take_number(rest); next != 0; next = take_number(rest)) id = static_cast<uint32_t>(next);
    return id;
  };
  thread.own_process_id = innermost("\nNStgid:", thread.process_id);
  thread.own_thread_id = innermost("\nNSpid:", thread.thread_id);
  return !status.empty();
}

std::optional<schedstat> schedstat::read(polled_file& file) {
  const std::string line = file.read(64);
  if (line.empty()) return {};
  std::string_view rest = line;
  return schedstat{take_number(rest), take_number(rest)};
}

std::optional<thread_status> thread_status::read(polled_file& file) {
  constexpr int exit_signal_field = 38;
  const std::string line = file.read(1024);
  const size_t name_begin = line.find('(') + 1;
  const size_t name_end = line.rfind(')');
  if (name_begin == 0 || name_end == std::string::npos || name_end + 2 >= line.size()) return {};
  thread_status status{line.substr(name_begin, name_end - name_begin), line[name_end + 2]};
  std::string_view rest = std::string_view(line).substr(name_end + 2);
  const auto skip_field = [&] { rest.remove_prefix(rest.find(' ') + 1); };
  for (int field = 3; field < exit_signal_field; ++field) skip_field();
  status.has_exit_signal = rest.substr(0, 2) != "0 ";
  skip_field();
  status.processor = static_cast<uint32_t>(std::min<uint64_t>(take_number(rest), no_processor));
  return status;
}

}  // namespace tickline::command
