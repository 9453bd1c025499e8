// What the fake driver's handles point to.
#pragma once

#include "fake_driver.hpp"

namespace tickline::test::fake {

using query_pool = std::vector<fake_driver::query>;
using memory = std::vector<std::uint64_t>;

struct buffer {
  VkDeviceSize bytes;
  memory* bound;
};

struct command {
  char kind;
  std::uint64_t amount = 0;
  query_pool* pool = nullptr;
  std::uint32_t first = 0;
  void* target = nullptr;
  bool waits = false;
};

struct command_list {
  VkQueueFamilyProperties family;
  std::vector<command> commands;
};

struct submission {
  std::uint64_t at_ns;
  std::vector<VkCommandBuffer> buffers;
  bool* fence;
};

struct fake_queue {
  fake_driver* driver;
  std::deque<submission> waiting{};
  std::uint64_t time_ns = 0;
  std::uint32_t views = 1;
  std::uint32_t timestamps = 0;
};

template <class Object, class Handle>
Object& object(Handle handle) {
  return *reinterpret_cast<Object*>(handle);
}

}  // namespace tickline::test::fake
