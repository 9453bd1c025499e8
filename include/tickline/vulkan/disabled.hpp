// The tracer under TICKLINE_DISABLE: it only passes the program's own calls on. It is a type of its own, so that files
// that are built with and without the switch can be linked together.
#pragma once

#include <optional>
#include <tickline/vulkan/submit_info.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {
inline namespace disabled {

class tracer : detail::immovable {
 public:
  explicit tracer(const device_info& device, const options& /*settings*/ = {}) : device_(device, {}) {}

  void set_level(level /*wanted*/) {}
  void name_queue(VkQueue /*queue*/, detail::text /*name*/) {}
  void begin(VkCommandBuffer /*commands*/, std::uint32_t /*queue_family*/, detail::text /*name*/ = {}) {}
  void end(VkCommandBuffer /*commands*/) {}
  void set_view_mask(VkCommandBuffer /*commands*/, std::uint32_t /*view_mask*/) {}
  void forget(VkCommandBuffer /*commands*/) {}
  void collect(const std::vector<graph_operator>& /*operators*/ = {}) {}
  std::vector<batch_result> take_results() { return {}; }
  pipeline_description describe(VkPipeline /*pipeline*/) { return {}; }
  [[nodiscard]] std::uint64_t lost_spans() const { return 0; }
  void close() {}

  void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries) {
    if (device_.usable) device_.vk.CmdExecuteCommands(primary, count, secondaries);
  }

  VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence = VK_NULL_HANDLE) {
    return pass_on(queue, count, infos, fence);
  }

#ifdef VK_VERSION_1_3
  VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence = VK_NULL_HANDLE) {
    return pass_on(queue, count, infos, fence);
  }
#endif

 private:
  friend class data_graph;

  detail::gpu::device& owner() { return device_; }
  static std::optional<std::uint32_t> family_of(VkCommandBuffer /*commands*/) { return std::nullopt; }

  template <class Info>
  VkResult pass_on(VkQueue queue, std::uint32_t count, const Info* infos, VkFence fence) {
    const auto driver_submit = detail::gpu::submit_form<Info>::function(device_);
    return driver_submit != nullptr ? driver_submit(queue, count, infos, fence) : VK_ERROR_INITIALIZATION_FAILED;
  }

  detail::gpu::device device_;
};

class scope : detail::immovable {
 public:
  scope(tracer& /*owner*/, VkCommandBuffer /*commands*/, detail::text /*name*/, std::uint64_t /*token*/ = 0) {}
  scope(tracer& /*owner*/, VkCommandBuffer /*commands*/, detail::text /*name*/, const dispatch& /*work*/) {}
};

}  // namespace disabled
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
