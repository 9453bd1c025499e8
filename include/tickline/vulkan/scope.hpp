// The guard that times commands, and its macros.
#pragma once

#include <tickline/core/macros.hpp>
#include <tickline/vulkan/tracer.hpp>
#include <type_traits>

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {
#ifdef TICKLINE_DISABLE
inline namespace disabled {
#endif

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
      : engine_(*owner.engine_) {
    engine_.open_scope(commands, name, true, origin_, token, pairs...);
  }

  /// The same with pairs alone, or with `copied_bytes` and then pairs.
  template <class First, class... Rest,
            class = std::enable_if_t<detail::is_text<First> || std::is_same_v<First, copied_bytes>>>
  TICKLINE_DETAIL_INLINE scope(tracer& owner, VkCommandBuffer commands, detail::text name, const First& first,
                               const Rest&... rest)
      : engine_(*owner.engine_) {
    engine_.open_scope(commands, name, true, origin_, first, rest...);
  }

  /// One dispatch, outside any render pass.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE scope(tracer& owner, VkCommandBuffer commands, detail::text name, const dispatch& work,
                               const Pairs&... pairs)
      : engine_(*owner.engine_) {
    engine_.open_scope(commands, name, true, origin_, work, pairs...);
  }

  // For TICKLINE_VULKAN_DISPATCH, whose `{}` would otherwise be a token.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE scope(detail::gpu::only_dispatch /*tag*/, tracer& owner, VkCommandBuffer commands,
                               detail::text name, const dispatch& work, const Pairs&... pairs)
      : scope(owner, commands, name, work, pairs...) {}

  ~scope() {
    if (origin_.recording != nullptr) engine_.end_guarded(origin_);
  }

 private:
  detail::gpu::engine& engine_;
  detail::gpu::scope_origin origin_;
};

#ifdef TICKLINE_DISABLE
}  // namespace disabled
#endif
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan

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
