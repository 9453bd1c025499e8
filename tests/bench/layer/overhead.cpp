// layer_overhead [ROUNDS [DEVICES]]: what the layer costs on the device and on the host, beside timestamps written by
// hand. Each way has devices of its own. They take turns in a shuffled order, and every figure is a median.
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
  way(const char* level, bool by_hand) : gpu_(options_for(level)), by_hand_(by_hand) {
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
  double record_together_us(unsigned count, long rounds) {
    std::vector<double> medians(count);
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (double& result : medians) {
      threads.emplace_back([this, &result, rounds] {
        const example::command_buffer own(gpu_);
        std::vector<double> times(static_cast<std::size_t>(rounds));
        for (double& time : times) time = time_us([&] { record(own, true); });
        result = median(times);
      });
    }
    for (std::thread& one : threads) one.join();
    return median(medians);
  }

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

// Equal devices differ by up to 2%, so each way has several.
struct row {
  row(const char* label, const char* level, bool by_hand, long copies) : name(label) {
    for (long copy = 0; copy < copies; ++copy) ways.emplace_back(level, by_hand);
  }

  [[nodiscard]] double median_of(std::vector<double> way::*times) const {
    std::vector<double> medians;
    for (const way& one : ways) medians.push_back(median(one.*times));
    return median(medians);
  }

  const char* name;
  std::list<way> ways;
};

void compare(std::list<row>& rows, bool barriers, long rounds) {
  std::vector<way*> order;
  for (row& each : rows) {
    for (way& one : each.ways) {
      one.record_us = one.run_us = one.collect_us = {};
      order.push_back(&one);
    }
  }
  std::mt19937 random(1);
  for (long round = 0; round < rounds; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (way* one : order) one->take_turn(barriers);
  }
  const row& plain = rows.front();
  std::printf("\n%u dispatches, %s: %.0f us untimed\n", dispatches, barriers ? "a barrier after each" : "no barriers",
              plain.median_of(&way::run_us));
  std::printf("%-24s %18s %26s %26s\n", "added by", "until finished, us", "recording, ns a dispatch",
              "collecting, ns a dispatch");
  for (const row& one : rows) {
    const auto added_us = [&](auto times) { return one.median_of(times) - plain.median_of(times); };
    std::printf("%-24s %18.1f %26.0f %26.0f\n", one.name, added_us(&way::run_us),
                added_us(&way::record_us) * 1000 / dispatches, added_us(&way::collect_us) * 1000 / dispatches);
  }
}

}  // namespace

int main(int argc, char** argv) {
  setenv("TICKLINE_OUTPUT", "", 1);
  const auto argument = [&](int index, long otherwise) {
    return argc > index ? std::max(1L, std::strtol(argv[index], nullptr, 10)) : otherwise;
  };
  const long rounds = argument(1, 5);
  const long copies = argument(2, 1);
  std::list<row> rows;
  rows.emplace_back("nothing", nullptr, false, copies);
  rows.emplace_back("nothing, again", nullptr, false, copies);
  rows.emplace_back("a timestamp by hand", nullptr, true, copies);
  rows.emplace_back("level batch", "batch", false, copies);
  rows.emplace_back("level barrier", "barrier", false, copies);
  rows.emplace_back("level dispatch", "dispatch", false, copies);
  compare(rows, true, rounds);
  compare(rows, false, rounds);

  const unsigned threads = std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U);
  std::printf("\nrecording with barriers again and again, ns a dispatch in all, on 1 and on %u threads\n", threads);
  for (row& one : rows) {
    std::printf("%-24s", one.name);
    for (const unsigned count : {1U, threads}) {
      std::printf(" %8.0f", one.ways.front().record_together_us(count, 2 * rounds) * 1000 / dispatches);
    }
    std::printf("\n");
  }
}
