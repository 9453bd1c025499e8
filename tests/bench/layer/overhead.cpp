// layer_overhead [ROUNDS]: what the layer costs on the device and on the host, beside timestamps written by hand.
// Each way has an instance of its own. They take turns in a shuffled order, and every figure is a median.
#include <chrono>
#include <common/vulkan_compute.hpp>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <random>
#include <thread>

#include "increment_spirv.h"

namespace {

constexpr std::uint32_t dispatches = 1000;
constexpr std::uint32_t groups = 16;

template <class Work>
double time_us(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double median_difference(std::vector<double> values, const std::vector<double>& less) {
  std::transform(values.begin(), values.end(), less.begin(), values.begin(), std::minus());
  return median(values);
}

// `level` is null for no layer.
example::device_options options_for(const char* level) {
  static VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
  unsetenv("VK_INSTANCE_LAYERS");
  if (level != nullptr) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_TICKLINE_trace", 1);
    setenv("TICKLINE_VULKAN_LEVEL", level, 1);
  }
  example::device_options options;
  options.api_version = VK_API_VERSION_1_2;
  options.optional_features = false;
  options.features = &timeline;
  return options;
}

class way {
 public:
  way(const char* label, const char* level, bool by_hand) : name(label), gpu_(options_for(level)), by_hand_(by_hand) {
    if ((vkGetDeviceProcAddr(gpu_.device, "vkTicklineProgramTraces") != nullptr) != (level != nullptr)) {
      throw std::runtime_error("the layer was not found: put its folder in VK_ADD_LAYER_PATH");
    }
    const VkQueryPoolCreateInfo pool{
        VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, dispatches + 1, 0};
    example::check(vkCreateQueryPool(gpu_.device, &pool, nullptr, &pool_), "vkCreateQueryPool");
    cleanup_.defer(vkDestroyQueryPool, gpu_.device, pool_);
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    example::check(vkCreateSemaphore(gpu_.device, &semaphore, nullptr, &finished_), "vkCreateSemaphore");
    cleanup_.defer(vkDestroySemaphore, gpu_.device, finished_);
  }

  // The first run brings the device back from the other ways' contexts.
  void take_turn(bool barriers) {
    record_us.push_back(0);
    for (int run = 0; run < 2; ++run) {
      record_us.back() = time_us([&] { record(commands_, barriers); });
      const double device_us = time_us([&] { run_until_finished(); });
      std::this_thread::sleep_for(std::chrono::microseconds(100));  // the fence follows the semaphore
      const double host_us = time_us([&] { done_.wait_and_reset(); });
      if (run == 1) {
        run_us.push_back(device_us);
        collect_us.push_back(host_us);
      }
    }
  }

  // The time of one recording, with `count` threads at it.
  double record_together_us(unsigned count) {
    std::vector<double> medians(count);
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (double& result : medians) {
      threads.emplace_back([this, &result] {
        const example::command_buffer own(gpu_);
        std::vector<double> times(201);
        for (double& time : times) time = time_us([&] { record(own, true); });
        result = median(times);
      });
    }
    for (std::thread& one : threads) one.join();
    return median(medians);
  }

  const char* name;
  std::vector<double> record_us;
  std::vector<double> run_us;
  std::vector<double> collect_us;

 private:
  void record(const example::command_buffer& into, bool barriers) const {
    const auto write_timestamp = [&](std::uint32_t query) {
      if (by_hand_) vkCmdWriteTimestamp(into.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_, query);
    };
    into.begin();
    shader_.bind(into.handle);
    if (by_hand_) vkCmdResetQueryPool(into.handle, pool_, 0, dispatches + 1);
    write_timestamp(dispatches);
    for (std::uint32_t index = 0; index < dispatches; ++index) {
      vkCmdDispatch(into.handle, groups, 1, 1);
      write_timestamp(index);
      if (barriers) example::barrier(into.handle);
    }
    into.end();
  }

  // The layer collects in a wait, so this reads the semaphore's counter, which keeps that cost apart.
  void run_until_finished() {
    ++runs_;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &runs_};
    VkSubmitInfo info = commands_.submit_info();
    info.pNext = &values;
    info.signalSemaphoreCount = 1;
    info.pSignalSemaphores = &finished_;
    example::check(vkQueueSubmit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
    for (std::uint64_t reached = 0; reached != runs_;) {
      example::check(vkGetSemaphoreCounterValue(gpu_.device, finished_, &reached), "vkGetSemaphoreCounterValue");
    }
  }

  example::gpu gpu_;
  bool by_hand_;
  example::buffer values_{gpu_, VkDeviceSize{groups} * 64 * 4, example::device_memory};
  example::compute_pipeline shader_{gpu_, example::words(increment_spirv), {&values_}};
  example::fence done_{gpu_};
  example::command_buffer commands_{gpu_};
  VkQueryPool pool_ = VK_NULL_HANDLE;
  VkSemaphore finished_ = VK_NULL_HANDLE;
  std::uint64_t runs_ = 0;
  example::cleanup cleanup_;
};

void compare(std::list<way>& ways, bool barriers, int rounds) {
  std::vector<way*> order;
  for (way& one : ways) {
    one.record_us = one.run_us = one.collect_us = {};
    order.push_back(&one);
  }
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (way* one : order) one->take_turn(barriers);
  }
  const way& plain = ways.front();
  std::printf("\n%u dispatches, %s: %.0f us untimed\n", dispatches, barriers ? "a barrier after each" : "no barriers",
              median(plain.run_us));
  std::printf("%-24s %18s %24s %24s\n", "added by", "until finished, us", "recording, ns a dispatch",
              "collecting, ns a dispatch");
  for (const way& one : ways) {
    std::printf("%-24s %18.1f %24.0f %24.0f\n", one.name, median_difference(one.run_us, plain.run_us),
                median_difference(one.record_us, plain.record_us) * 1000 / dispatches,
                median_difference(one.collect_us, plain.collect_us) * 1000 / dispatches);
  }
}

}  // namespace

int main(int argc, char** argv) {
  setenv("TICKLINE_OUTPUT", "", 1);
  const int rounds = argc > 1 ? static_cast<int>(std::max(1L, std::strtol(argv[1], nullptr, 10))) : 5;
  std::list<way> ways;
  way& plain = ways.emplace_back("nothing", nullptr, false);
  ways.emplace_back("nothing, again", nullptr, false);
  ways.emplace_back("a timestamp by hand", nullptr, true);
  ways.emplace_back("level batch", "batch", false);
  way& standard = ways.emplace_back("level barrier", "barrier", false);
  ways.emplace_back("level dispatch", "dispatch", false);
  compare(ways, true, rounds);
  compare(ways, false, rounds);

  std::printf("\nrecording with barriers at level barrier, ns added a dispatch\n");
  for (const unsigned threads : {1U, std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U)}) {
    const double added_us = standard.record_together_us(threads) - plain.record_together_us(threads);
    std::printf("%u threads: %.0f\n", threads, added_us * 1000 / dispatches);
  }
}
