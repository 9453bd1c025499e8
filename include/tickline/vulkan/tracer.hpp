// The tracer of one device, and the guard that times commands. This file names only what every set of Vulkan
// declarations has. entry_points.hpp defines the tracer's functions.
#pragma once

#include <atomic>
#include <tickline/tickline.hpp>
#include <tickline/vulkan/types.hpp>
#include <type_traits>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// Converts to the type of the function pointer that it is assigned to.
struct found_function {
  template <class Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    return reinterpret_cast<Function*>(address);
  }
  PFN_vkVoidFunction address;
};

inline found_function instance_function(const vulkan::device_info& info, const char* name) {
  const bool usable = info.get_instance_proc_addr != nullptr && info.instance != VK_NULL_HANDLE;
  return {usable ? info.get_instance_proc_addr(info.instance, name) : nullptr};
}

inline found_function device_function(const vulkan::device_info& info, const char* name) {
  PFN_vkGetDeviceProcAddr look_up = info.get_device_proc_addr;
  if (look_up == nullptr) look_up = instance_function(info, "vkGetDeviceProcAddr");
  return {look_up != nullptr && info.device != VK_NULL_HANDLE ? look_up(info.device, name) : nullptr};
}

// A driver may hand out the core function to a program whose API version does not allow it, never the extension's.
inline found_function promoted_function(const vulkan::device_info& info, const char* extension, const char* core) {
  const found_function found = device_function(info, extension);
  return found.address != nullptr ? found : device_function(info, core);
}

class command_recording;
class engine;
class layer_policy;

enum class scope_kind : std::uint8_t { plain, dispatch, copy };

struct only_dispatch {};

// Where a guard's scope began. The serial tells that use of the recording from later ones.
struct scope_origin {
  command_recording* recording = nullptr;
  std::uint64_t serial = 0;
  std::uint32_t index = 0;
};

struct scope_request {
  text name;
  scope_origin* guard;  // null for begin_scope()
  bool timed;           // the level was `dispatch`
  scope_kind kind = scope_kind::plain;
  const vulkan::dispatch* work = nullptr;
  std::uint64_t bytes = 0;  // of a copy
  std::uint64_t token = 0;
  slot_range pairs{};
};

template <class Info>
using submit_function = VkResult(VKAPI_PTR*)(VkQueue, std::uint32_t, const Info*, VkFence);

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu

// What a function of the tracer returns under TICKLINE_DISABLE. Otherwise it is only declared here; if the linker
// misses it, link tickline::vulkan or compile tickline/vulkan/runtime.cpp.
#ifdef TICKLINE_DISABLE
#define TICKLINE_DETAIL_IF_DISABLED(...) \
  { return __VA_ARGS__; }                \
  static_assert(true)
#else
#define TICKLINE_DETAIL_IF_DISABLED(...)
#endif
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
// NOLINTBEGIN(misc-unused-parameters)

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {
#ifdef TICKLINE_DISABLE
inline namespace disabled {  // Files that are built with and without the switch can be linked together.
#endif

/// Times the work that is submitted to one device. Any thread may call it, under Vulkan's own rule that a command
/// buffer or a queue has one user at a time. Destroy it, or `close` it, before the device.
///
///     tickline::vulkan::tracer tracer({vkGetInstanceProcAddr, instance, physical_device, device, &create_info});
///     tracer.begin(commands, queue_family, "inference");
///     tracer.submit(queue, 1, &submit_info, fence);
class tracer : detail::immovable {
 public:
  explicit tracer(const device_info& device, const options& settings = {}, detail::gpu::layer_policy* layer = nullptr)
      : info_(device) {
    start(settings, layer);
    info_.create_info = nullptr;
  }

  ~tracer() { stop(); }

  /// Applies to what is recorded and submitted from now on. A buffer keeps the timestamps that it was recorded with.
  void set_level(level wanted) {
    level_.store(wanted, std::memory_order_relaxed);
    const auto tell = wanted != level::off ? tell_layer_.exchange(nullptr, std::memory_order_relaxed) : nullptr;
    if (tell != nullptr) tell(info_.device);
  }

  /// Names a queue's track. Call it before the queue's first submission.
  void name_queue(VkQueue queue, detail::text name) TICKLINE_DETAIL_IF_DISABLED();

  /// Call it after every `vkBeginCommandBuffer` of a buffer to be traced. The name, which is copied, names its batches.
  void begin(VkCommandBuffer commands, std::uint32_t queue_family, detail::text name = "batch")
      TICKLINE_DETAIL_IF_DISABLED();

  /// A cheaper `begin`, which writes the batch's timestamps into the buffer. That must be primary and unprotected,
  /// resume and leave suspended no render pass, and hold no performance query. It then needs `end` and `submit`.
  /// `usage` has the flags that it was begun with.
  void begin_primary(VkCommandBuffer commands, std::uint32_t queue_family, std::uint32_t usage,
                     detail::text name = "batch") TICKLINE_DETAIL_IF_DISABLED();

  /// Call it before `vkEndCommandBuffer`. It ends this buffer's part of the open scopes. Those that are no dispatch or
  /// copy carry on in the next buffer of that queue family that the thread begins, or opens a scope in. Such a scope
  /// writes to that buffer when it ends, so no other thread may use the buffer or its pool until then.
  void end(VkCommandBuffer commands) TICKLINE_DETAIL_IF_DISABLED();

  /// Begins a scope without a guard. After the name comes what `scope` takes.
  ///
  ///     tracer.begin_scope(commands, layer.name(), "channels", channels);
  ///     tracer.end_scope(commands);
  template <class... Details>
  TICKLINE_DETAIL_INLINE void begin_scope(VkCommandBuffer commands, detail::text name, const Details&... details) {
    open_scope(commands, name, nullptr, details...);
  }

  template <class... Pairs>
  TICKLINE_DETAIL_INLINE void begin_scope(VkCommandBuffer commands, detail::text name, const dispatch& work,
                                          const Pairs&... pairs) {
    open_scope(commands, name, nullptr, work, pairs...);
  }

  /// Ends the innermost `begin_scope` of this buffer, or else of those that wait for the thread's next buffer.
  void end_scope(VkCommandBuffer commands) TICKLINE_DETAIL_IF_DISABLED();

  /// Gives the subpass's view mask on entering one that uses multiview, and 0 on leaving it.
  void set_view_mask(VkCommandBuffer commands, std::uint32_t view_mask) TICKLINE_DETAIL_IF_DISABLED();

  /// Says whether what follows lies in a render pass, where a tile-based GPU's timestamps can't be trusted.
  void set_render_pass(VkCommandBuffer commands, bool inside) TICKLINE_DETAIL_IF_DISABLED();

  /// In place of `vkCmdExecuteCommands`, for secondary buffers that have scopes.
  void execute(VkCommandBuffer primary, std::uint32_t count, const VkCommandBuffer* secondaries)
      TICKLINE_DETAIL_IF_DISABLED(execute_ != nullptr ? execute_(primary, count, secondaries) : void());

  /// Returns a freed buffer's queries. Beginning the same handle again does so too.
  void forget(VkCommandBuffer commands) TICKLINE_DETAIL_IF_DISABLED();

  /// In place of `vkQueueSubmit`, with its arguments and its result. A buffer that has scopes must go through here.
  VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence = {})
      TICKLINE_DETAIL_IF_DISABLED(pass_on(submit_, queue, count, infos, fence));

  /// In place of `vkQueueSubmit2`.
  VkResult submit2(VkQueue queue, std::uint32_t count, const VkSubmitInfo2* infos, VkFence fence = {})
      TICKLINE_DETAIL_IF_DISABLED(pass_on(submit2_, queue, count, infos, fence));

  /// Moves finished work into the trace, and never waits for the device. Each submit and each dump does so too.
  /// Those of `operators` that ran within a data graph become its child spans.
  void collect(const std::vector<graph_operator>& operators = {}) TICKLINE_DETAIL_IF_DISABLED();

  /// Collects, and hands over the newest `options::kept_batches` batches; each queue's come oldest first.
  std::vector<batch_result> take_results() TICKLINE_DETAIL_IF_DISABLED({});

  /// The driver's statistics, such as a register count, of a pipeline that was created with
  /// `VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR`. Null unless the `pipelineExecutableInfo` feature is enabled.
  pipeline_description describe(VkPipeline pipeline) TICKLINE_DETAIL_IF_DISABLED({});

  /// How many spans, of scopes and of batches, could not be timed. They are part of the trace's `lost_events`.
  [[nodiscard]] std::uint64_t lost_spans() const TICKLINE_DETAIL_IF_DISABLED(0);

  /// Waits for submitted work, collects it and destroys the tracer's Vulkan objects. `submit` then refuses a buffer
  /// that still has scopes.
  void close() TICKLINE_DETAIL_IF_DISABLED();

 private:
  friend class data_graph;
  friend class scope;
  using request = detail::gpu::scope_request;

  void start(const options& settings, detail::gpu::layer_policy* layer) TICKLINE_DETAIL_IF_DISABLED();
  void stop() TICKLINE_DETAIL_IF_DISABLED();
  void open(VkCommandBuffer commands, const request& wanted) TICKLINE_DETAIL_IF_DISABLED();
  void end_guarded(const detail::gpu::scope_origin& opened) TICKLINE_DETAIL_IF_DISABLED();
  // Nothing unless a scope in this buffer would be recorded.
  std::optional<std::uint32_t> family_of(VkCommandBuffer commands) TICKLINE_DETAIL_IF_DISABLED({});

  template <class Function, class... Arguments>
  static VkResult pass_on(Function function, Arguments... arguments) {
    return function != nullptr ? function(arguments...) : VK_ERROR_INITIALIZATION_FAILED;
  }

  // After the name come a token, a dispatch or a copy, if any, and then pairs.
  template <class... Details>
  TICKLINE_DETAIL_INLINE void open_scope(VkCommandBuffer commands, detail::text name, detail::gpu::scope_origin* guard,
                                         const Details&... details) {
    const level now = level_.load(std::memory_order_relaxed);
    request wanted{name, guard, now == level::dispatch};
    if (now != level::off || guard == nullptr) open(commands, wanted, details...);
  }

  template <class First, class... Rest>
  TICKLINE_DETAIL_INLINE void open(VkCommandBuffer commands, request& wanted, const First& first, const Rest&... rest) {
    if constexpr (detail::is_text<First>) {
      detail::argument_list pairs;
      if (wanted.timed) pairs.add_pairs(first, rest...);
      wanted.pairs = pairs.packed();
      open(commands, wanted);
    } else {
      if constexpr (std::is_same_v<First, dispatch>) {
        wanted.kind = detail::gpu::scope_kind::dispatch;
        wanted.work = &first;
        wanted.token = first.token;
      } else if constexpr (std::is_same_v<First, copied_bytes>) {
        wanted.kind = detail::gpu::scope_kind::copy;
        wanted.bytes = first.bytes;
      } else if constexpr (std::is_same_v<First, detail::slot_range>) {
        wanted.pairs = first;
      } else {
        wanted.token = static_cast<std::uint64_t>(first);
      }
      open(commands, wanted, rest...);
    }
  }

  device_info info_;
  detail::gpu::engine* engine_ = nullptr;  // Null if there was no memory for it: calls are then only passed on.
  std::atomic<level> level_{level::off};
  std::atomic<void(VKAPI_PTR*)(VkDevice)> tell_layer_{nullptr};  // until the level is first above `off`
  bool graph_operators_ = false;
  detail::gpu::submit_function<VkSubmitInfo> submit_ = detail::gpu::device_function(info_, "vkQueueSubmit");
  detail::gpu::submit_function<VkSubmitInfo2> submit2_ =
      detail::gpu::promoted_function(info_, "vkQueueSubmit2KHR", "vkQueueSubmit2");
  void(VKAPI_PTR* execute_)(VkCommandBuffer, std::uint32_t,
                            const VkCommandBuffer*) = detail::gpu::device_function(info_, "vkCmdExecuteCommands");
};

/// Times the commands that are recorded into a buffer during its life. The name and the pairs are copied.
///
///     tickline::vulkan::scope scope(tracer, commands, "shadow pass", "lights", 4);
///     vkCmdDraw(commands, 3, 1, 0, 0);
class scope : detail::immovable {
 public:
  /// Any commands, also within a render pass. `token` is an invocation's, in place of the thread's. Pairs are a key and
  /// a value.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE scope(tracer& owner, VkCommandBuffer commands, detail::text name, std::uint64_t token = 0,
                               const Pairs&... pairs)
      : tracer_(owner) {
    owner.open_scope(commands, name, &origin_, token, pairs...);
  }

  /// The same with pairs alone, or with `copied_bytes` and then pairs.
  template <class First, class... Rest,
            class = std::enable_if_t<detail::is_text<First> || std::is_same_v<First, copied_bytes>>>
  TICKLINE_DETAIL_INLINE scope(tracer& owner, VkCommandBuffer commands, detail::text name, const First& first,
                               const Rest&... rest)
      : tracer_(owner) {
    owner.open_scope(commands, name, &origin_, first, rest...);
  }

  /// One dispatch, outside any render pass.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE scope(tracer& owner, VkCommandBuffer commands, detail::text name, const dispatch& work,
                               const Pairs&... pairs)
      : tracer_(owner) {
    owner.open_scope(commands, name, &origin_, work, pairs...);
  }

  // For TICKLINE_VULKAN_DISPATCH, whose `{}` would otherwise be a token.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE scope(detail::gpu::only_dispatch /*tag*/, tracer& owner, VkCommandBuffer commands,
                               detail::text name, const dispatch& work, const Pairs&... pairs)
      : scope(owner, commands, name, work, pairs...) {}

  ~scope() {
    if (origin_.recording != nullptr) tracer_.end_guarded(origin_);
  }

 private:
  tracer& tracer_;
  detail::gpu::scope_origin origin_;
};

#ifdef TICKLINE_DISABLE
inline result write_report(detail::text path, const std::vector<batch_result>& batches, const ceilings& peak = {}) {
  return dump(path);  // It fails, and says why.
}
}  // namespace disabled
#endif
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
// NOLINTEND(misc-unused-parameters)
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#ifdef TICKLINE_DISABLE
#define TICKLINE_DETAIL_VULKAN_SCOPE(...) (false ? void(::tickline::vulkan::scope(__VA_ARGS__)) : void())
#else
#define TICKLINE_DETAIL_VULKAN_GUARD(id, ...) \
  const ::tickline::vulkan::scope TICKLINE_DETAIL_JOIN(tickline_gpu_scope_, id)(__VA_ARGS__)
#define TICKLINE_DETAIL_VULKAN_SCOPE(...) TICKLINE_DETAIL_WITH_ID(TICKLINE_DETAIL_VULKAN_GUARD, __VA_ARGS__)
#endif

/// Times the commands that are recorded from here to the end of the block. The name is any text. An invocation token or
/// `vulkan::copied_bytes` may follow it, and then pairs as for TICKLINE_SCOPE.
///
///     TICKLINE_VULKAN_SCOPE(tracer, commands, "shadow pass", "lights", 4);
///     vkCmdDraw(commands, 3, 1, 0, 0);
#define TICKLINE_VULKAN_SCOPE(tracer, commands, ...) TICKLINE_DETAIL_VULKAN_SCOPE(tracer, commands, __VA_ARGS__)

/// The same for one dispatch. After the name comes a `vulkan::dispatch`, or the braces that make one, and then pairs.
///
///     TICKLINE_VULKAN_DISPATCH(tracer, commands, "matmul", {{64, 1, 1}, {256, 1, 1}}, "m", m, "type", "q4_0");
///     vkCmdDispatch(commands, 64, 1, 1);
#define TICKLINE_VULKAN_DISPATCH(tracer, commands, name, ...) \
  TICKLINE_DETAIL_VULKAN_SCOPE(::tickline::detail::gpu::only_dispatch{}, tracer, commands, name, __VA_ARGS__)
