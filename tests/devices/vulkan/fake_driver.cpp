#include "fake_driver.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "fake_objects.hpp"

namespace tickline::test {
namespace {

using namespace fake;  // NOLINT(google-build-using-namespace): they are parts of this file.

std::uint64_t now_ns() {
  const std::chrono::nanoseconds since_start = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(since_start.count());
}

struct in_driver {
  in_driver() { ++fake_driver::depth; }
  ~in_driver() { --fake_driver::depth; }
};

void record(VkCommandBuffer commands, const command& one) {
  const in_driver inside;
  command_list& list = object<command_list>(commands);
  const bool computes = (list.family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  if (std::strchr(list.family.timestampValidBits == 0 ? "trc" : (computes ? "" : "rc"), one.kind) != nullptr) {
    FAIL_CHECK("a query command on a queue family that allows none");
  }
  list.commands.push_back(one);
}

}  // namespace

thread_local int fake_driver::depth = 0;

struct fake_driver::state {
  std::mutex mutex;
  std::deque<fake_queue> queues;
  std::list<command_list> lists;
  std::list<bool> fences;
  std::map<void*, std::shared_ptr<void>> objects;
  VkDeviceQueueCreateInfo queue_info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 2, nullptr};
  VkDeviceCreateInfo create_info{};
  std::uint64_t origin_ticks = 1'800'000'000'000'000'001;  // as on real hardware, too large for a double
  std::uint64_t origin_ns = now_ns();
};

struct fake_functions {
  static std::uint64_t ticks_at(const fake_driver& driver, std::uint64_t at_ns) {
    const auto elapsed_ns = static_cast<double>(static_cast<std::int64_t>(at_ns - driver.state_->origin_ns));
    const std::uint32_t bits = driver.families[0].timestampValidBits;
    const auto elapsed = static_cast<std::int64_t>(std::floor(elapsed_ns * (1 + driver.drift) / driver.period_ns));
    return (driver.state_->origin_ticks + static_cast<std::uint64_t>(elapsed)) & (UINT64_MAX >> (64 - bits) % 64);
  }

  static void write_timestamp(fake_queue& queue, const command& one) {
    for (std::uint32_t view = 0; view < queue.views; ++view) {
      fake_driver::query& query = one.pool->at(one.first + view);
      if (!query.is_reset && !queue.driver->allows_misuse) {
        FAIL_CHECK("a timestamp was written to a query that is not reset");
      }
      query = {view == 0 ? ticks_at(*queue.driver, queue.time_ns) : 0, true, false};
      if (queue.driver->tamper) {
        queue.driver->tamper(queue.timestamps++, query);
      }
    }
  }

  static void copy(const command& one) {
    for (std::uint64_t index = 0; index < one.amount; ++index) {
      const fake_driver::query& query = one.pool->at(one.first + index);
      std::uint64_t* result = static_cast<std::uint64_t*>(one.target) + 2 * index;
      if (one.waits && !query.available) {
        FAIL_CHECK("the device waits for ever for a query that nothing writes");
      }
      result[0] = query.available ? query.value : result[0];
      result[1] = query.available ? 1 : 0;
    }
  }

  static void execute(fake_queue& queue, const command_list& list) {
    for (const command& one : list.commands) {
      if (one.kind == 'w') {
        queue.driver->executions.push_back({queue.time_ns, queue.time_ns + one.amount});
        queue.time_ns += one.amount;
      } else if (one.kind == 't') {
        write_timestamp(queue, one);
      } else if (one.kind == 'r') {
        for (std::uint64_t index = 0; index < one.amount; ++index) {
          one.pool->at(one.first + index) = {0, false, true};
        }
      } else if (one.kind == 'c') {
        copy(one);
      } else if (one.kind == 'e') {
        execute(queue, *static_cast<const command_list*>(one.target));
      } else if (one.kind == 'v') {
        queue.views = static_cast<std::uint32_t>(one.amount);
      }
    }
  }

  static bool fails(VkDevice device) {
    int& calls = object<fake_driver>(device).calls_until_failure;
    return calls >= 0 && calls-- == 0;
  }

  template <class Object, class Handle, class... Arguments>
  static VkResult create(VkDevice device, Handle* handle, Arguments... arguments) {
    const in_driver inside;
    if (fails(device)) {
      *handle = reinterpret_cast<Handle>(1);  // the output of a failed call is undefined
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    auto& driver = object<fake_driver>(device);
    const std::lock_guard lock(driver.state_->mutex);
    const auto made = std::make_shared<Object>(arguments...);
    driver.state_->objects[made.get()] = made;
    ++driver.live_objects;
    *handle = reinterpret_cast<Handle>(made.get());
    return VK_SUCCESS;
  }

  template <class Handle>
  static void destroy(VkDevice device, Handle handle, const VkAllocationCallbacks* /*allocator*/) {
    if (handle == VK_NULL_HANDLE) return;
    auto& driver = object<fake_driver>(device);
    const std::lock_guard lock(driver.state_->mutex);
    if (driver.state_->objects.erase(handle) == 0) FAIL_CHECK("an object was destroyed that does not exist");
    --driver.live_objects;
  }

  static VkResult submit(VkQueue handle, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
    const in_driver inside;
    fake_queue& queue = object<fake_queue>(handle);
    const std::lock_guard lock(queue.driver->state_->mutex);
    if (queue.driver->submit_result != VK_SUCCESS) {
      return queue.driver->submit_result;
    }
    if (count == 0 && queue.driver->failing_empty_submits-- > 0) return VK_ERROR_OUT_OF_HOST_MEMORY;
    submission made{now_ns(), {}, reinterpret_cast<bool*>(fence)};
    for (const VkSubmitInfo* info = infos; info != infos + count; ++info) {
      made.buffers.insert(made.buffers.end(), info->pCommandBuffers, info->pCommandBuffers + info->commandBufferCount);
    }
    queue.driver->submitted_buffers += made.buffers.size();
    queue.waiting.push_back(made);
    return VK_SUCCESS;
  }

  static VkResult fence_status(VkDevice device, VkFence fence) {
    fake_driver& driver = object<fake_driver>(device);
    if (driver.runs_when_polled) driver.run();
    const std::lock_guard lock(driver.state_->mutex);
    if (driver.fence_error != VK_SUCCESS) {
      return driver.fence_error;
    }
    return object<bool>(fence) ? VK_SUCCESS : VK_NOT_READY;
  }

  static VkResult calibrate(VkDevice device, std::uint32_t /*count*/, const VkCalibratedTimestampInfoEXT* domains,
                            std::uint64_t* ticks, std::uint64_t* deviation) {
    const fake_driver& driver = object<fake_driver>(device);
    if (domains->timeDomain != driver.time_domain) FAIL_CHECK("a time domain that the device does not list");
    *ticks = ticks_at(driver, now_ns() + static_cast<std::uint64_t>(driver.calibration_offset_ns));
    *deviation = 1;
    return VK_SUCCESS;
  }

  static VkResult list_domains(VkPhysicalDevice device, std::uint32_t* count, VkTimeDomainEXT* domains) {
    *count = 1;
    if (domains != nullptr) *domains = object<fake_driver>(device).time_domain;
    return VK_SUCCESS;
  }

  static VkResult read_queries(VkDevice /*device*/, VkQueryPool pool, std::uint32_t first, std::uint32_t count,
                               std::size_t bytes, void* target, VkDeviceSize stride, VkQueryResultFlags flags) {
    CHECK(count * stride <= bytes);
    query_pool& queries = object<query_pool>(pool);
    copy({'c', count, &queries, first, target, (flags & VK_QUERY_RESULT_WAIT_BIT) != 0});
    const bool ready = std::all_of(&queries[first], &queries[first] + count, [](auto& one) { return one.available; });
    return ready ? VK_SUCCESS : VK_NOT_READY;
  }

  static PFN_vkVoidFunction look_up(fake_driver& driver, const char* name);
};

PFN_vkVoidFunction fake_functions::look_up(fake_driver& driver, const char* name) {
  static const std::map<std::string, PFN_vkVoidFunction, std::less<>> functions{
      TICKLINE_FAKE(vkGetDeviceProcAddr,
                    [](VkDevice device, auto wanted) { return look_up(object<fake_driver>(device), wanted); }),
      TICKLINE_FAKE(vkEnumeratePhysicalDevices,
                    [](VkInstance instance, auto* count, auto* devices) {
                      const auto& cards = object<fake_driver>(instance).cards;
                      *count = static_cast<std::uint32_t>(cards.size());
                      std::copy_n(cards.begin(), devices != nullptr ? *count : 0, devices);
                      return VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkGetPhysicalDeviceProperties,
                    [](VkPhysicalDevice device, auto* properties) {
                      object<fake_driver>(device).name.copy(properties->deviceName, sizeof properties->deviceName - 1);
                      properties->limits.timestampPeriod = object<fake_driver>(device).period_ns;
                      properties->vendorID = object<fake_driver>(device).vendor;
                    }),
      TICKLINE_FAKE(vkGetPhysicalDeviceMemoryProperties,
                    [](VkPhysicalDevice, auto* properties) {
                      properties->memoryTypeCount = 2;
                      properties->memoryTypes[1].propertyFlags =
                          VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
                    }),
      TICKLINE_FAKE(vkGetPhysicalDeviceQueueFamilyProperties,
                    [](VkPhysicalDevice device, auto* count, auto* properties) {
                      const auto& families = object<fake_driver>(device).families;
                      *count = static_cast<std::uint32_t>(families.size());
                      std::copy_n(families.begin(), properties != nullptr ? *count : 0, properties);
                    }),
      TICKLINE_FAKE(vkCreateQueryPool,
                    [](auto device, auto* info, auto, auto* pool) {
                      return create<query_pool>(device, pool, std::size_t{info->queryCount});
                    }),
      TICKLINE_FAKE(vkCreateBuffer,
                    [](auto device, auto* info, auto, auto* made) {
                      return create<buffer>(device, made, buffer{info->size, nullptr});
                    }),
      TICKLINE_FAKE(vkAllocateMemory,
                    [](auto device, auto* info, auto, auto* made) {
                      CHECK(info->memoryTypeIndex == 1);
                      return create<memory>(device, made, static_cast<std::size_t>(info->allocationSize / 8));
                    }),
      TICKLINE_FAKE(vkCreateFence,
                    [](auto device, auto, auto, auto* made) { return create<bool>(device, made, false); }),
      TICKLINE_FAKE(vkCreateCommandPool,
                    [](auto device, auto* info, auto, auto* made) {
                      return create<std::uint32_t>(device, made, info->queueFamilyIndex);
                    }),
      TICKLINE_FAKE(vkDestroyQueryPool, destroy),
      TICKLINE_FAKE(vkDestroyBuffer, destroy),
      TICKLINE_FAKE(vkFreeMemory, destroy),
      TICKLINE_FAKE(vkDestroyFence, destroy),
      TICKLINE_FAKE(vkDestroyCommandPool, destroy),
      TICKLINE_FAKE(vkGetBufferMemoryRequirements,
                    [](auto, auto handle, auto* needs) {
                      *needs = {object<buffer>(handle).bytes, 8, 3};
                    }),
      TICKLINE_FAKE(vkBindBufferMemory,
                    [](auto device, auto handle, auto bound, auto) {
                      object<buffer>(handle).bound = &object<memory>(bound);
                      return fails(device) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkMapMemory,
                    [](auto device, auto handle, auto, auto, auto, auto** mapped) {
                      *mapped = object<memory>(handle).data();
                      return fails(device) ? VK_ERROR_MEMORY_MAP_FAILED : VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkAllocateCommandBuffers,
                    [](auto device, auto* info, auto* made) {
                      *made =
                          fails(device)
                              ? VK_NULL_HANDLE
                              : object<fake_driver>(device).command_buffer(object<std::uint32_t>(info->commandPool));
                      return *made == VK_NULL_HANDLE ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkBeginCommandBuffer,
                    [](auto commands, auto) {
                      fake_driver::clear(commands);
                      return VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkEndCommandBuffer, [](auto) { return VK_SUCCESS; }),
      TICKLINE_FAKE(vkResetFences,
                    [](auto, auto, auto* fences) {
                      object<bool>(*fences) = false;
                      return VK_SUCCESS;
                    }),
      TICKLINE_FAKE(vkCmdWriteTimestamp,
                    [](auto commands, auto, auto pool, auto query) {
                      record(commands, {'t', 1, &object<query_pool>(pool), query});
                    }),
      TICKLINE_FAKE(vkCmdResetQueryPool,
                    [](auto commands, auto pool, auto first, auto count) {
                      record(commands, {'r', count, &object<query_pool>(pool), first});
                    }),
      TICKLINE_FAKE(
          vkCmdCopyQueryPoolResults,
          [](auto commands, auto pool, auto first, auto count, auto to, auto offset, auto stride, auto flags) {
            CHECK(offset + count * stride <= object<buffer>(to).bytes);
            record(commands, {'c', count, &object<query_pool>(pool), first,
                              object<buffer>(to).bound->data() + offset / 8, (flags & VK_QUERY_RESULT_WAIT_BIT) != 0});
          }),
      TICKLINE_FAKE(vkCmdPipelineBarrier, [](auto commands, auto...) { record(commands, {'b'}); }),
      TICKLINE_FAKE(vkCmdExecuteCommands,
                    [](auto commands, auto count, auto* inner) {
                      std::for_each(inner, inner + count, [&](VkCommandBuffer one) {
                        record(commands, {'e', 0, nullptr, 0, one});
                      });
                    }),
      TICKLINE_FAKE(vkCmdBeginQuery, [](auto...) { FAIL_CHECK("the fake has no pipeline statistics queries"); }),
      TICKLINE_FAKE(vkCmdEndQuery, [](auto...) {}),
      TICKLINE_FAKE(vkQueueSubmit, submit),
      TICKLINE_FAKE(vkGetDeviceQueue, [](auto device, auto, auto index,
                                         auto* queue) { *queue = object<fake_driver>(device).queue(index); }),
      TICKLINE_FAKE(vkGetFenceStatus, fence_status),
      TICKLINE_FAKE(vkGetQueryPoolResults, read_queries),
      TICKLINE_FAKE(vkResetQueryPool,
                    [](auto, auto pool, auto first, auto count) {
                      std::fill_n(&object<query_pool>(pool).at(first), count, fake_driver::query{0, false, true});
                    }),
      {"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR", reinterpret_cast<PFN_vkVoidFunction>(list_domains)},
      {"vkGetCalibratedTimestampsKHR", reinterpret_cast<PFN_vkVoidFunction>(calibrate)},
  };
  for (const auto* table : {&std::as_const(driver.more_functions), &functions}) {
    if (const auto found = table->find(name); found != table->end()) {
      return found->second;
    }
  }
  return nullptr;
}

fake_driver::fake_driver() : state_(std::make_unique<state>()) { state_->queues.assign(2, {this}); }

fake_driver::~fake_driver() { CHECK((live_objects != 0) == expects_leak); }

vulkan::device_info fake_driver::info() {
  state_->create_info.pNext = features;
  state_->create_info.queueCreateInfoCount = 1;
  state_->create_info.pQueueCreateInfos = &state_->queue_info;
  state_->create_info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  state_->create_info.ppEnabledExtensionNames = extensions.data();
  const PFN_vkGetInstanceProcAddr look_up = [](VkInstance instance, const char* wanted) {
    const in_driver inside;
    return fake_functions::look_up(object<fake_driver>(instance), wanted);
  };
  return {look_up, reinterpret_cast<VkInstance>(this), reinterpret_cast<VkPhysicalDevice>(this),
          reinterpret_cast<VkDevice>(this), &state_->create_info};
}

VkQueue fake_driver::queue(std::uint32_t index) { return reinterpret_cast<VkQueue>(&state_->queues.at(index)); }

VkCommandBuffer fake_driver::command_buffer(std::uint32_t family) {
  const in_driver inside;
  const std::lock_guard lock(state_->mutex);
  return reinterpret_cast<VkCommandBuffer>(&state_->lists.emplace_back(command_list{families.at(family), {}}));
}

VkFence fake_driver::fence() { return reinterpret_cast<VkFence>(&state_->fences.emplace_back(false)); }
bool fake_driver::signalled(VkFence fence) { return object<bool>(fence); }
void fake_driver::clear(VkCommandBuffer commands) { object<command_list>(commands).commands.clear(); }
void fake_driver::work(VkCommandBuffer commands, std::uint64_t duration_ns) { record(commands, {'w', duration_ns}); }
void fake_driver::set_views(VkCommandBuffer commands, std::uint32_t views) { record(commands, {'v', views}); }

std::string fake_driver::commands_of(VkCommandBuffer commands) {
  std::string letters;
  for (const command& one : object<command_list>(commands).commands) {
    letters += one.kind;
  }
  return letters;
}

void fake_driver::set_counter(std::uint64_t ticks, std::uint64_t at_ns) {
  state_->origin_ticks = ticks;
  state_->origin_ns = at_ns;
}

void fake_driver::run(std::uint64_t from_ns) {
  run_queue(queue(0), from_ns);
  run_queue(queue(1), from_ns);
}

void fake_driver::run_queue(VkQueue handle, std::uint64_t from_ns) {
  const in_driver inside;
  const std::lock_guard lock(state_->mutex);
  for (fake_queue& queue = object<fake_queue>(handle); !queue.waiting.empty(); queue.waiting.pop_front()) {
    const submission& next = queue.waiting.front();
    queue.time_ns = std::max({queue.time_ns, next.at_ns, from_ns});
    queue.timestamps = 0;
    for (VkCommandBuffer commands : next.buffers) {
      fake_functions::execute(queue, object<command_list>(commands));
    }
    if (const std::uint64_t host_ns = now_ns(); host_ns < queue.time_ns) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(queue.time_ns - host_ns));
    }
    if (next.fence != nullptr) *next.fence = true;
  }
}

}  // namespace tickline::test
