// What a test sees of the tracer: this process's trace, and its messages.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <support/files.hpp>
#include <support/process.hpp>
#include <support/trace.hpp>
#include <tickline/vulkan.hpp>

namespace tickline::test {

// The trace is the whole process's, so each test gives its spans names of their own.
class observer {
 public:
  observer() {
    tickline::options options;
    options.output = "";
    options.quiet = true;
    configure(options);
    std::FILE* file = std::fopen((folder_ / "stderr").c_str(), "w");
    REQUIRE(file != nullptr);
    dup2(fileno(file), STDERR_FILENO);
    std::fclose(file);
    tickline::detail::stderr_identity = 0;  // Messages go only to the first stderr that the library sees.
  }
  ~observer() {
    dup2(own_stderr_, STDERR_FILENO);
    close(own_stderr_);
    if (!messages_seen_) {
      CHECK(messages().empty());
      std::fputs(messages().c_str(), stderr);
    }
  }
  observer(const observer&) = delete;
  observer& operator=(const observer&) = delete;

  // Checked against the trace contract.
  [[nodiscard]] trace dump_trace() const {
    REQUIRE(static_cast<bool>(dump(folder_ / "trace.json")));
    return load_trace(folder_ / "trace.json");
  }

  // A test that does not call this must cause no message.
  void check_one_message(std::string_view part) {
    const std::string all = take_messages();
    INFO(all);
    CHECK(std::count(all.begin(), all.end(), '\n') == 1);
    CHECK(contains(all, part));
  }

  std::string take_messages() {
    messages_seen_ = true;
    return messages();
  }

  [[nodiscard]] const temporary_folder& folder() const { return folder_; }

 private:
  [[nodiscard]] std::string messages() const { return read_file(folder_ / "stderr"); }

  temporary_folder folder_;
  int own_stderr_ = dup(STDERR_FILENO);
  bool messages_seen_ = false;
};

inline vulkan::options keeping_results(vulkan::boundaries boundaries = vulkan::boundaries::separate) {
  vulkan::options options;
  options.boundaries = boundaries;
  options.kept_batches = 1000;
  return options;
}

inline VkResult submit(vulkan::tracer& tracer, VkQueue queue, const std::vector<VkCommandBuffer>& buffers,
                       VkFence fence = VK_NULL_HANDLE) {
  VkSubmitInfo info{};
  info.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
  info.commandBufferCount = static_cast<std::uint32_t>(buffers.size());
  info.pCommandBuffers = buffers.data();
  return tracer.submit(queue, 1, &info, fence);
}

// Ticks beyond 2^53 are written as strings.
inline std::uint64_t ticks_of(const span& timed, std::string_view key) { return std::stoull(timed.args[key].literal); }

inline std::string names_of(const vulkan::batch_result& batch) {
  std::string names;
  for (const vulkan::scope_result& scope : batch.scopes) {
    names += (names.empty() ? "" : " ") + std::string(scope.depth, '>') + scope.name;
  }
  return names;
}

}  // namespace tickline::test
