// The calls that runtimes make. They are compiled and linked here, and tests/devices/vulkan runs them.
#define TICKLINE_SEPARATE_RUNTIME
#include <tickline/vulkan_api.hpp>

#include "fields.hpp"

// As in Khronos's vulkan.hpp, which takes long to compile; tests/devices/vulkan uses that itself.
struct wrapped_submit_info : VkSubmitInfo {
  using NativeType = VkSubmitInfo;  // NOLINT(readability-identifier-naming)
};

void trace_vulkan_as_runtimes_do(tickline::vulkan::tracer& tracer, VkCommandBuffer commands) {
  namespace vulkan = tickline::vulkan;
  const std::int64_t shape[4] = {1, 2, 3, 4};
  const vulkan::copied_bytes upload{16};
  are<std::uint64_t>(upload.bytes);
  const wrapped_submit_info submit{};
  are<const VkSubmitInfo*>(vulkan::as_native(&submit));
  tracer.begin_primary(commands, 0, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, "primary");
  tracer.set_render_pass(commands, false);
  TICKLINE_VULKAN_SCOPE(tracer, commands, "pairs", "shape", shape);
  TICKLINE_VULKAN_SCOPE(tracer, commands, "a token and pairs", std::uint64_t{1}, "type", "q4_0");
  TICKLINE_VULKAN_SCOPE(tracer, commands, "copy", upload, "m", 1);
  TICKLINE_VULKAN_DISPATCH(tracer, commands, "dispatch", {{1, 1, 1}, {64, 1, 1}}, "m", 1);
  tracer.begin_scope(commands, "plain");
  tracer.begin_scope(commands, "pairs", "m", 1);
  tracer.begin_scope(commands, "token", std::uint64_t{1});
  tracer.begin_scope(commands, "copy", upload);
  tracer.begin_scope(commands, "dispatch", {{1, 1, 1}}, "m", 1);
  tracer.end_scope(commands);
  for (const vulkan::batch_result& batch : tracer.take_results()) {
    are<std::uint64_t>(batch.omitted_batches);
    for (const vulkan::scope_result& scope : batch.scopes) {
      are<std::vector<std::pair<std::string, std::string>>>(scope.pairs);
      are<std::optional<std::uint64_t>>(scope.copied_bytes);
      are<std::uint32_t>(scope.part);
      are<std::string>(scope.timing);
    }
  }
}
