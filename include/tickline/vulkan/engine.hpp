// What stands behind a tracer. This one only passes the program's own calls on, which is all that TICKLINE_DISABLE
// leaves; timing_engine.hpp has the one that times. It names only what every set of Vulkan declarations has.
#pragma once

#include <atomic>
#include <tickline/vulkan/look_up.hpp>
#include <tickline/vulkan/slot_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class command_recording;
class device;

enum class scope_kind : std::uint8_t { plain, dispatch, copy };

// The layer's: as `shared`, also across a batch's buffers. A begin writes nothing, so it may follow its commands, and
// scopes that are open at `end` end with the batch.
constexpr auto layer_boundaries = static_cast<vulkan::boundaries>(3);

struct only_dispatch {};

struct scope_request {
  text name;
  bool guarded;
  bool timed;  // the level was `dispatch`
  scope_kind kind = scope_kind::plain;
  const vulkan::dispatch* work = nullptr;
  std::uint64_t bytes = 0;  // of a copy
  std::uint64_t token = 0;
  slot_range pairs{};
};

// Where a scope began. The serial tells that use of the recording from later ones.
struct scope_origin {
  command_recording* recording = nullptr;
  std::uint64_t serial = 0;
  std::uint32_t index = 0;
};

template <class Info>
using submit_function = VkResult(VKAPI_PTR*)(VkQueue, std::uint32_t, const Info*, VkFence);

class engine : immovable {
 public:
  explicit engine(const vulkan::device_info& device) : info(device) { info.create_info = nullptr; }
  virtual ~engine() = default;

  virtual void name_queue(VkQueue /*queue*/, text /*name*/) {}
  virtual void begin(VkCommandBuffer /*commands*/, std::uint32_t /*queue_family*/, text /*name*/) {}
  virtual void end(VkCommandBuffer /*commands*/) {}
  virtual void forget(VkCommandBuffer /*commands*/) {}
  virtual void set_view_mask(VkCommandBuffer /*commands*/, std::uint32_t /*view_mask*/) {}
  virtual void set_render_pass(VkCommandBuffer /*commands*/, bool /*inside*/) {}
  virtual void open(VkCommandBuffer /*commands*/, const scope_request& /*request*/, scope_origin& /*opened*/) {}
  virtual void end_guarded(const scope_origin& /*opened*/) {}
  virtual void end_unguarded(VkCommandBuffer /*commands*/) {}
  virtual void collect(const std::vector<vulkan::graph_operator>& /*operators*/) {}
  virtual std::vector<vulkan::batch_result> take_results() { return {}; }
  virtual vulkan::pipeline_description describe(VkPipeline /*pipeline*/) { return {}; }
  virtual void close() {}
  [[nodiscard]] virtual std::uint64_t lost_spans() const { return 0; }
  virtual device* owner() { return nullptr; }
  // Nothing unless a scope in this buffer would be recorded.
  virtual std::optional<std::uint32_t> family_of(VkCommandBuffer /*commands*/) { return std::nullopt; }

  virtual void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries) {
    if (execute_ != nullptr) execute_(primary, count, secondaries);
  }
  virtual VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
    return submit_ != nullptr ? submit_(queue, count, infos, fence) : VK_ERROR_INITIALIZATION_FAILED;
  }
  virtual VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence) {
    return submit2_ != nullptr ? submit2_(queue, count, infos, fence) : VK_ERROR_INITIALIZATION_FAILED;
  }

  // After the name come a token, a dispatch or a copy, if any, and then pairs.
  template <class... Details>
  TICKLINE_DETAIL_INLINE void open_scope(VkCommandBuffer commands, text name, bool guarded, scope_origin& opened,
                                         const Details&... details) {
    const vulkan::level now = level.load(std::memory_order_relaxed);
    if (now == vulkan::level::off && guarded) return;
    scope_request request{name, guarded, now == vulkan::level::dispatch};
    open_with(commands, request, opened, details...);
  }

  vulkan::device_info info;
  std::atomic<vulkan::level> level{vulkan::level::off};

 protected:
  submit_function<VkSubmitInfo> submit_ = device_function(info, "vkQueueSubmit");
  submit_function<VkSubmitInfo2> submit2_ = promoted_function(info, "vkQueueSubmit2KHR", "vkQueueSubmit2");

 private:
  TICKLINE_DETAIL_INLINE void open_with(VkCommandBuffer commands, scope_request& request, scope_origin& opened) {
    open(commands, request, opened);
  }

  template <class First, class... Rest>
  TICKLINE_DETAIL_INLINE void open_with(VkCommandBuffer commands, scope_request& request, scope_origin& opened,
                                        const First& first, const Rest&... rest) {
    if constexpr (is_text<First>) {
      static_assert(sizeof...(Rest) % 2 == 1, "Tickline: arguments come in pairs: \"key\", value");
      slot_writer<text_limit> pairs;
      if (request.timed && !pairs.add_pairs(first, rest...))
        return open_with_long(commands, request, opened, first, rest...);
      request.pairs = pairs.packed();
      open(commands, request, opened);
    } else {
      if constexpr (is_same<First, vulkan::dispatch>) {
        request.kind = scope_kind::dispatch;
        request.work = &first;
        request.token = first.token;
      } else if constexpr (is_same<First, vulkan::copied_bytes>) {
        request.kind = scope_kind::copy;
        request.bytes = first.bytes;
      } else {
        request.token = static_cast<std::uint64_t>(first);
      }
      open_with(commands, request, opened, rest...);
    }
  }

  template <class... Pairs>
  TICKLINE_DETAIL_COLD void open_with_long(VkCommandBuffer commands, scope_request& request, scope_origin& opened,
                                           const Pairs&... pairs) {
    argument_list cut;
    cut.add_pairs(pairs...);
    request.pairs = cut.packed();
    open(commands, request, opened);
  }

  void(VKAPI_PTR* execute_)(VkCommandBuffer, std::uint32_t,
                            const VkCommandBuffer*) = device_function(info, "vkCmdExecuteCommands");
};

// Null if there is no memory for it. If the linker misses this, compile tickline/vulkan/runtime.cpp with your files.
TICKLINE_DETAIL_LOCAL engine* start_timing_engine(const vulkan::device_info& device, const vulkan::options& settings);

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
