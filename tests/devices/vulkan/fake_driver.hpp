// A Vulkan driver for what lavapipe can't show: narrow counters, drift, several queues, bad results and failures.
// Nothing runs until the test says so. It fails the test on any misuse of a query, and on a leak.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <tickline/vulkan/types.hpp>
#include <vector>

// An entry of a function table. Generic lambdas take their types from Vulkan's own.
#define TICKLINE_FAKE(name, ...)                    \
  std::pair<const std::string, PFN_vkVoidFunction>( \
      #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(__VA_ARGS__)))

namespace tickline::test {

class fake_driver {
 public:
  struct query {
    std::uint64_t value = 0;
    bool available = false;
    bool is_reset = false;
  };

  // When a piece of work really ran, on the host's clock.
  struct execution {
    std::uint64_t begin_ns;
    std::uint64_t end_ns;
  };

  fake_driver();
  ~fake_driver();
  fake_driver(const fake_driver&) = delete;
  fake_driver& operator=(const fake_driver&) = delete;

  // Set these before the tracer is made.
  std::string name = "fake";
  std::vector<VkPhysicalDevice> cards;  // that its instance lists
  float period_ns = 1;
  std::uint32_t vendor = 0;
  VkTimeDomainEXT time_domain = VK_TIME_DOMAIN_DEVICE_EXT;  // the one that it lists
  std::vector<VkQueueFamilyProperties> families{{VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 2, 64, {}}};
  std::vector<const char*> extensions{"VK_KHR_calibrated_timestamps"};
  const void* features = nullptr;
  std::map<std::string, PFN_vkVoidFunction, std::less<>> more_functions;

  // Set these at any time.
  double drift = 0;                        // how much faster than its period the counter runs
  std::int64_t calibration_offset_ns = 0;  // between the calibrated clock and the queries'
  int calls_until_failure = -1;            // counts the calls that can run out of memory; -1 for never
  VkResult submit_result = VK_SUCCESS;
  int failing_empty_submits = 0;
  VkResult fence_error = VK_SUCCESS;
  bool runs_when_polled = false;
  bool allows_misuse = false;
  // Sees each timestamp as it is written, with its number within the submission.
  std::function<void(std::uint32_t, query&)> tamper;

  vulkan::device_info info();
  VkQueue queue(std::uint32_t index = 0);
  VkCommandBuffer command_buffer(std::uint32_t family = 0);
  VkFence fence();
  static bool signalled(VkFence fence);
  static void clear(VkCommandBuffer commands);
  static void work(VkCommandBuffer commands, std::uint64_t duration_ns);
  static void set_views(VkCommandBuffer commands, std::uint32_t views);
  // One letter a command: w(ork), t(imestamp), b(arrier), r(eset), c(opy), e(xecute), v(iews).
  static std::string commands_of(VkCommandBuffer commands);

  void set_counter(std::uint64_t ticks, std::uint64_t at_ns);
  // Runs what has been submitted, starting no earlier than `from_ns`, and returns when the host's clock has caught up.
  void run(std::uint64_t from_ns = 0);
  void run_queue(VkQueue handle, std::uint64_t from_ns = 0);

  std::vector<execution> executions;
  std::size_t submitted_buffers = 0;
  int live_objects = 0;
  bool expects_leak = false;
  // Above 0 while this thread is in the driver, whose allocations are not the tracer's.
  static thread_local int depth;

 private:
  friend struct fake_functions;
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace tickline::test
