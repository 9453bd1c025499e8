// What a tracer knows of its device: the functions, the queue families and what the program has enabled.
#pragma once

#include <cmath>
#include <map>
#include <mutex>
#include <tickline/host/paths.hpp>
#include <tickline/vulkan/support.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// Programs call exit() in signal handlers. The exit must then not wait for a lock that its own thread has.
class noted_mutex {
 public:
  // Where a call enters the tracer, this means that the thread has interrupted another such call.
  static bool any_held_here() { return held_here() != 0; }

  void lock() {
    int& held = ++held_here();
    mutex_.lock();
    held_ = &held;
  }

  void unlock() {
    int& held = *held_;
    mutex_.unlock();
    --held;
  }

 private:
  TICKLINE_DETAIL_LOCAL static int& held_here() {
    static thread_local int held = 0;
    return held;
  }

  std::mutex mutex_;
  int* held_ = nullptr;  // Each module has its own count, and another's code may unlock.
};

// The variable's place among `words`; nothing if it is not set, or is none of them.
inline std::optional<std::uint8_t> read_choice(const char* variable, text words) {
  path_text value;
  if (!read_variable(variable, value) || trimmed(value).size == 0) return std::nullopt;
  const auto word = lowered(trimmed(value));
  std::uint8_t place = 0;
  for (text rest = words; rest.size != 0; ++place)
    if (take_item(rest) == word) return place;
  warn(source_of_option(variable), " is \"", text(value).first(80), "\", but accepts one of ", words,
       "; it is ignored");
  return std::nullopt;
}

struct queue_family {
  std::uint32_t valid_bits = 0;  // 0 where the tracer may record no command, whatever the reason
  float period_ns = 0;
  bool computes = false;
  bool only_graphs = false;
  bool draws = false;
  bool host_reads = false;  // it can write queries, but neither reset nor copy them
  const char* why_untimed = "its queue family does not exist";
};

class device {
 public:
  device(const vulkan::device_info& device_info, const vulkan::options& tracer_options)
      : info(device_info), handle(info.device), options(tracer_options) {
    usable = load_functions();
    if (!usable) {
      problems.tell(problem::no_feature, "the device_info lacks a handle or a way to look up functions; ",
                    "GPU work is not traced");
      return;
    }
    const VkDeviceCreateInfo create = info.create_info != nullptr ? *info.create_info : VkDeviceCreateInfo{};
    use_enabled_features(create);
    read_properties();
    find_queues(create);
  }

  [[nodiscard]] queue_family family(std::uint32_t index) const {
    return index < families_.size() ? families_[index] : queue_family{};
  }

  // Known only for the queues that the create info lists.
  [[nodiscard]] std::optional<std::uint32_t> family_of(VkQueue queue) const {
    const auto found = queues_.find(queue);
    return found != queues_.end() ? std::optional(found->second) : std::nullopt;
  }

  // Whether a call that prepares something worked; a failure is told.
  bool worked(VkResult result, const char* what) {
    if (result != VK_SUCCESS)
      problems.tell(problem::allocation, "could not make ", what, " (VkResult -", -result, "); GPU spans are dropped");
    return result == VK_SUCCESS;
  }

  // Calls a vkCreate function, unless `object` exists. A failed call leaves its output undefined, so it gets a copy.
  template <class Function, class Info, class Object>
  bool create(Function function, const Info& wanted, Object& object, const char* what) {
    Object made{};
    if (object == Object{} && worked(function(handle, &wanted, nullptr, &made), what)) object = made;
    return object != Object{};
  }

  bool create_query_pool(VkQueryType type, std::uint32_t count, VkQueryPool& pool) {
    VkQueryPoolCreateInfo wanted{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, type, count, 0};
    if (type == VK_QUERY_TYPE_PIPELINE_STATISTICS)
      wanted.pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;
    return create(vk.CreateQueryPool, wanted, pool, "a query pool");
  }

  // Every timestamp waits for all earlier work. That stage is the only one valid around every kind of command.
  void write_timestamp(VkCommandBuffer commands, VkQueryPool pool, std::uint32_t query) const {
    vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, pool, query);
  }

  void wait_for_earlier_work(VkCommandBuffer commands, VkPipelineStageFlags before) const {
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, before, 0, 0, nullptr, 0, nullptr, 0, nullptr);
  }

// clang-format off
#define TICKLINE_DETAIL_VULKAN_FUNCTIONS(each)                                                                      \
  each(AllocateCommandBuffers) each(AllocateMemory) each(BeginCommandBuffer) each(BindBufferMemory)                 \
  each(CmdBeginQuery) each(CmdCopyQueryPoolResults) each(CmdEndQuery)                                               \
  each(CmdPipelineBarrier) each(CmdResetQueryPool) each(CmdWriteTimestamp) each(CreateBuffer)                       \
  each(CreateCommandPool) each(CreateFence) each(CreateQueryPool) each(DestroyBuffer) each(DestroyCommandPool)      \
  each(DestroyFence) each(DestroyQueryPool) each(EndCommandBuffer) each(FreeMemory)                                 \
  each(GetBufferMemoryRequirements) each(GetFenceStatus) each(GetQueryPoolResults) each(MapMemory) each(ResetFences)
  // clang-format on

  // Without the "vk", which some loaders define as macros.
  struct functions {
#define TICKLINE_DETAIL_DECLARE(name) PFN_vk##name name = nullptr;
    TICKLINE_DETAIL_VULKAN_FUNCTIONS(TICKLINE_DETAIL_DECLARE)
#undef TICKLINE_DETAIL_DECLARE
    PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps = nullptr;
    PFN_vkResetQueryPoolEXT ResetQueryPool = nullptr;
  };

  vulkan::device_info info;  // Its create_info is gone after the constructor.
  VkDevice handle;
  vulkan::options options;
  gpu::problems problems;
  functions vk;
  bool usable = false;
  bool has_pipeline_statistics = false;
  bool is_tile_based = false;
  bool is_on_metal = false;
  bool reads_from_host = false;  // It has hostQueryReset, and vkGetQueryPoolResults does not block.
  std::string name;
  std::uint32_t twin_index = 0;  // Its card's place among those of its model...
  std::uint32_t twin_count = 1;  // ...and how many those are.
  VkPhysicalDeviceMemoryProperties memory{};

 private:
  bool load_functions() {
    bool complete = info.physical_device != VK_NULL_HANDLE &&
                    instance_function(info, "vkGetPhysicalDeviceProperties").address != nullptr;
#define TICKLINE_DETAIL_LOAD(name)             \
  vk.name = device_function(info, "vk" #name); \
  complete &= vk.name != nullptr;
    TICKLINE_DETAIL_VULKAN_FUNCTIONS(TICKLINE_DETAIL_LOAD)
#undef TICKLINE_DETAIL_LOAD
#undef TICKLINE_DETAIL_VULKAN_FUNCTIONS
    return complete;
  }

  void rank_among_twins(PFN_vkGetPhysicalDeviceProperties get_properties) {
    const PFN_vkEnumeratePhysicalDevices list_cards = instance_function(info, "vkEnumeratePhysicalDevices");
    std::vector<VkPhysicalDevice> cards;
    enumerate(cards, VkPhysicalDevice{}, list_cards, info.instance);
    for (VkPhysicalDevice card : cards) {
      VkPhysicalDeviceProperties properties{};
      get_properties(card, &properties);
      if (card == info.physical_device) twin_index = twin_count - 1;
      if (card != info.physical_device && name == properties.deviceName) ++twin_count;
    }
  }

  void read_properties() {
    const PFN_vkGetPhysicalDeviceProperties get_properties = instance_function(info, "vkGetPhysicalDeviceProperties");
    const PFN_vkGetPhysicalDeviceMemoryProperties get_memory =
        instance_function(info, "vkGetPhysicalDeviceMemoryProperties");
    const PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
        instance_function(info, "vkGetPhysicalDeviceQueueFamilyProperties");

    VkPhysicalDeviceProperties properties{};
    get_properties(info.physical_device, &properties);
    name = properties.deviceName;
    rank_among_twins(get_properties);
    // Lavapipe's vkGetQueryPoolResults waits for the whole device, even for work that waits for the host.
    const bool blocks = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    reads_from_host = vk.ResetQueryPool != nullptr &&
                      read_choice("TICKLINE_VULKAN_READBACK", "host, copy").value_or(blocks ? 1 : 0) == 0;
    // Imagination, Apple, Arm, Broadcom and Qualcomm.
    for (const std::uint32_t vendor : {0x1010U, 0x106BU, 0x13B5U, 0x14E4U, 0x5143U})
      is_tile_based |= properties.vendorID == vendor;
    get_memory(info.physical_device, &memory);

    std::uint32_t count = 0;
    get_families(info.physical_device, &count, nullptr);
    std::vector<VkQueueFamilyProperties> all(count);
    get_families(info.physical_device, &count, all.data());
    for (const VkQueueFamilyProperties& one : all)
      families_.push_back(family_from(one, properties.limits.timestampPeriod));
  }

  [[nodiscard]] queue_family family_from(const VkQueueFamilyProperties& properties, float period_ns) const {
    constexpr VkQueueFlags data_graph_bit = 0x400;  // VK_QUEUE_DATA_GRAPH_BIT_ARM, which older headers lack
    queue_family made{0, period_ns};
    made.computes = (properties.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
    made.draws = (properties.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
    made.host_reads = !made.computes && !made.draws;
    made.only_graphs = made.host_reads && (properties.queueFlags & data_graph_bit) != 0;
    if (!std::isfinite(period_ns) || period_ns <= 0) {
      made.why_untimed = "the device's period is 0";
    } else if (properties.timestampValidBits == 0 || made.only_graphs) {
      made.why_untimed = "its queue family can't write them";
    } else if (made.host_reads && vk.ResetQueryPool == nullptr) {
      made.why_untimed = "its queue family can't reset them, and the hostQueryReset feature is not enabled";
    } else {
      made.valid_bits = smaller(properties.timestampValidBits, 64U);
    }
    return made;
  }

  void find_queues(const VkDeviceCreateInfo& create) {
    const PFN_vkGetDeviceQueue get_queue = device_function(info, "vkGetDeviceQueue");
    const PFN_vkGetDeviceQueue2 get_flagged_queue = device_function(info, "vkGetDeviceQueue2");
    for (std::uint32_t entry = 0; entry < create.queueCreateInfoCount; ++entry) {
      const VkDeviceQueueCreateInfo& made = create.pQueueCreateInfos[entry];
      VkDeviceQueueInfo2 wanted{VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, made.flags, made.queueFamilyIndex, 0};
      for (VkQueue found{}; wanted.queueIndex < made.queueCount; ++wanted.queueIndex) {
        if (made.flags != 0 && get_flagged_queue != nullptr) get_flagged_queue(handle, &wanted, &found);
        if (made.flags == 0 && get_queue != nullptr)
          get_queue(handle, made.queueFamilyIndex, wanted.queueIndex, &found);
        queues_[found] = made.queueFamilyIndex;
      }
    }
  }

  // Only a time domain that the device lists may be asked for, even its own.
  void use_calibration(const std::string& suffix) {
    const PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list_domains =
        instance_function(info, ("vkGetPhysicalDeviceCalibrateableTimeDomains" + suffix).c_str());
    std::vector<VkTimeDomainEXT> domains;
    enumerate(domains, VK_TIME_DOMAIN_DEVICE_EXT, list_domains, info.physical_device);
    if (std::count(domains.begin(), domains.end(), VK_TIME_DOMAIN_DEVICE_EXT) != 0) {
      vk.GetCalibratedTimestamps = device_function(info, ("vkGetCalibratedTimestamps" + suffix).c_str());
    } else {
      problems.tell(problem::calibration, "calibrated timestamps are enabled, but the device does not list its own ",
                    "time domain; submit and completion times are used instead");
    }
  }

  void use_enabled_features(const VkDeviceCreateInfo& create) {
    const auto enabled = [&](std::string_view extension) {
      return std::count(create.ppEnabledExtensionNames, create.ppEnabledExtensionNames + create.enabledExtensionCount,
                        extension) != 0;
    };
    const bool has_newer = enabled("VK_KHR_calibrated_timestamps");
    if (has_newer || enabled("VK_EXT_calibrated_timestamps")) use_calibration(has_newer ? "KHR" : "EXT");
#ifdef __APPLE__
    is_on_metal = true;
#endif
    is_on_metal |= enabled("VK_KHR_portability_subset");  // which a program on MoltenVK has to enable
#ifdef VK_VERSION_1_2
    if (enables(create.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                &VkPhysicalDeviceHostQueryResetFeatures::hostQueryReset) ||
        enables(create.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                &VkPhysicalDeviceVulkan12Features::hostQueryReset))
      vk.ResetQueryPool = promoted_function(info, "vkResetQueryPoolEXT", "vkResetQueryPool");
#endif
    has_pipeline_statistics =
        enables(create.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
                &VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR::pipelineExecutableInfo);
    const auto* chained =
        find_in_chain<VkPhysicalDeviceFeatures2>(create.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    const VkPhysicalDeviceFeatures* features = chained != nullptr ? &chained->features : create.pEnabledFeatures;
    if (options.count_invocations && (features == nullptr || features->pipelineStatisticsQuery == VK_FALSE)) {
      options.count_invocations = false;
      problems.tell(problem::no_feature, "count_invocations needs the pipelineStatisticsQuery feature in ",
                    "device_info::create_info; invocations are not counted");
    }
  }

  std::vector<queue_family> families_;
  std::map<VkQueue, std::uint32_t> queues_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
