// What follows from a dispatch's description: its traffic, and its sizes as text.
#pragma once

#include <tickline/output/json_text.hpp>
#include <tickline/tickline.hpp>
#include <tickline/vulkan/pipeline_facts.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

inline std::uint64_t bytes_moved(const vulkan::dispatch& work) {
  std::uint64_t bytes = 0;
  for (const vulkan::argument& argument : work.arguments) {
    bytes += argument.access == vulkan::access::read_write ? 2 * argument.bytes : argument.bytes;
  }
  return bytes;
}

// An amount a nanosecond is that many billions a second.
inline double billions_per_second(std::uint64_t amount, double duration_ns) {
  return duration_ns > 0 ? static_cast<double>(amount) / duration_ns : 0;
}

inline const char* access_name(vulkan::access access) {
  if (access == vulkan::access::read_write) {
    return "read_write";
  }
  return access == vulkan::access::read ? "read" : "write";
}

inline const char* boundaries_name(vulkan::boundaries boundaries) {
  if (boundaries == vulkan::boundaries::isolated) return "isolated";
  return boundaries == vulkan::boundaries::separate ? "separate" : "shared";
}

template <class Number, std::size_t Capacity>
std::size_t rank_of(const std::array<Number, Capacity>& sizes) {
  std::size_t rank = Capacity;
  while (rank != 0 && sizes[rank - 1] == 0) {
    --rank;
  }
  return rank;
}

template <class Number, std::size_t Capacity>
char* write_sizes(char* target, const std::array<Number, Capacity>& sizes) {
  for (std::size_t index = 0, rank = rank_of(sizes); index < rank; ++index) {
    if (index != 0) *target++ = 'x';
    const auto size = static_cast<std::int64_t>(sizes[index]);
    if (size >= 0 && size < 10) {
      *target++ = static_cast<char>('0' + size);
      continue;
    }
    if (size < 0) *target++ = '-';
    target = write_integer(target, size < 0 ? 0 - static_cast<std::uint64_t>(size) : static_cast<std::uint64_t>(size));
  }
  return target;
}

// "read 512x512 1048576 B"
inline char* write_argument(char* target, const vulkan::argument& argument) {
  const text access = access_name(argument.access);
  target = write_literal(std::copy(access.begin(), access.end(), target), " ");
  if (rank_of(argument.shape) != 0) target = write_literal(write_sizes(target, argument.shape), " ");
  return write_literal(write_integer(target, argument.bytes), " B");
}

// The span arguments that are the same for every run.
template <class List>
void add_description(List& arguments, const vulkan::dispatch& work) {
  constexpr std::size_t longest_argument = 10 * json_number_limit;
  char letters[text_limit + longest_argument];
  const auto until = [&](const char* end) { return text(letters, static_cast<std::size_t>(end - letters)); };
  if (work.groups[0] != 0) arguments.add("groups", until(write_sizes(letters, work.groups)));
  if (work.local_size[0] != 0) arguments.add("local_size", until(write_sizes(letters, work.local_size)));
  if (work.pipeline != nullptr) work.pipeline->add_to(arguments);
  char* end = letters;
  for (const vulkan::argument& argument : work.arguments) {
    if (end > letters + text_limit) break;  // the list marks a text that is too long as cut
    end = write_argument(end != letters ? write_literal(end, ", ") : end, argument);
  }
  if (end != letters) arguments.add("arguments", until(end));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
