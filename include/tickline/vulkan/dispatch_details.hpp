// What follows from a dispatch's description: its traffic, and its sizes as text.
#pragma once

#include <charconv>
#include <string>
#include <tickline/tickline.hpp>
#include <tickline/vulkan/pipeline_facts.hpp>

namespace tickline::detail::gpu {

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
  return boundaries == vulkan::boundaries::shared ? "shared" : "separate";
}

template <class Number, std::size_t Capacity>
std::size_t rank_of(const std::array<Number, Capacity>& sizes) {
  std::size_t rank = Capacity;
  while (rank != 0 && sizes[rank - 1] == 0) {
    --rank;
  }
  return rank;
}

// "64x1x1", without the heap.
class sizes_text {
 public:
  template <class Number, std::size_t Capacity>
  explicit sizes_text(const std::array<Number, Capacity>& sizes) {
    static_assert(Capacity <= max_rank);
    for (std::size_t index = 0, rank = rank_of(sizes); index < rank; ++index) {
      if (index != 0) {
        *end_++ = 'x';
      }
      end_ = std::to_chars(end_, end_ + max_digits, sizes[index]).ptr;
    }
  }
  sizes_text(const sizes_text&) = delete;
  sizes_text& operator=(const sizes_text&) = delete;

  [[nodiscard]] std::string_view view() const { return {characters_, static_cast<std::size_t>(end_ - characters_)}; }

 private:
  static constexpr std::size_t max_rank = 8;
  static constexpr std::size_t max_digits = 20;

  char characters_[max_rank * (max_digits + 1)];
  char* end_ = characters_;
};

// "read 512x512 1048576 B, write 512 2048 B"
inline void append_arguments(std::string& out, const vulkan::dispatch& work) {
  for (const vulkan::argument& argument : work.arguments) {
    out.append(out.empty() ? "" : ", ").append(access_name(argument.access)).append(" ");
    if (rank_of(argument.shape) != 0) {
      out.append(sizes_text(argument.shape).view()).append(" ");
    }
    out.append(std::to_string(argument.bytes)).append(" B");
  }
}

// The span arguments that are the same for every run.
inline void add_description(argument_list& arguments, const vulkan::dispatch& work, std::string& scratch) {
  if (work.groups[0] != 0) arguments.add("groups", sizes_text(work.groups).view());
  if (work.local_size[0] != 0) arguments.add("local_size", sizes_text(work.local_size).view());
  if (work.pipeline != nullptr) work.pipeline->add_to(arguments);
  scratch.clear();
  append_arguments(scratch, work);
  if (!scratch.empty()) arguments.add("arguments", scratch);
}

}  // namespace tickline::detail::gpu
