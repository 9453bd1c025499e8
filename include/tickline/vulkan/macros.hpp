// The macros that time commands, and the tracer that they stand on.
#pragma once

#ifdef TICKLINE_DISABLE
#include <tickline/vulkan/disabled.hpp>
#else
#include <tickline/vulkan/scope.hpp>
#endif

#ifdef TICKLINE_DISABLE
#define TICKLINE_DETAIL_VULKAN_SCOPE(...) TICKLINE_DETAIL_IGNORE(__VA_ARGS__)
#else
#define TICKLINE_DETAIL_VULKAN_SCOPE(...) \
  const ::tickline::vulkan::scope TICKLINE_DETAIL_JOIN(tickline_gpu_scope_, __COUNTER__)(__VA_ARGS__)
#endif

/// Times the commands that are recorded from here to the end of the block. The name is any text; an invocation token
/// may follow it.
///
///     TICKLINE_VULKAN_SCOPE(tracer, commands, "shadow pass");
///     vkCmdDraw(commands, 3, 1, 0, 0);
#define TICKLINE_VULKAN_SCOPE(tracer, commands, ...) TICKLINE_DETAIL_VULKAN_SCOPE(tracer, commands, __VA_ARGS__)

/// The same for one dispatch. After the name comes a `vulkan::dispatch`, or the braces that make one.
///
///     TICKLINE_VULKAN_DISPATCH(tracer, commands, layer.name(), {{64, 1, 1}, {256, 1, 1}});
///     vkCmdDispatch(commands, 64, 1, 1);
#define TICKLINE_VULKAN_DISPATCH(tracer, commands, name, ...) \
  TICKLINE_DETAIL_VULKAN_SCOPE(tracer, commands, name, ::tickline::detail::gpu::as_dispatch(__VA_ARGS__))

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {
// Gives braces their type without copying a named dispatch.
inline const vulkan::dispatch& as_dispatch(const vulkan::dispatch& work) { return work; }
}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
