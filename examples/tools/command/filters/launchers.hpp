// Bills a device's work to what launched it: the operator or the span around the start of the arrow that leads to it.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "trace_filter.hpp"

namespace tickline::command {

/// The launcher of each span of a device that an arrow leads to.
class launchers : immovable {
 public:
  /// A span, by its process's place among those of the inputs, its track and its drawn begin.
  using span_key = std::tuple<size_t, uint32_t, uint64_t>;

  /// Takes two passes over the inputs, since a sink learns of arrows only after their spans.
  explicit launchers(const trace_source& inputs);

  /// Null if neither an arrow nor its arguments tie the span to a launch.
  [[nodiscard]] const std::string* find(const span_key& span, const packed_arguments& arguments) const;

 private:
  class arrow_finder;
  class name_finder;

  struct launch {
    span_key caller;  // The innermost span around the arrow's start.
    uint64_t call_ns = 0;
    uint64_t arrival_ns = 0;
    const std::string* name = nullptr;
  };

  std::map<span_key, launch> by_work_;
  // By process and correlation. A GPU's clock may put a kernel before its launch, and no arrow leads back in time.
  std::map<std::pair<size_t, uint64_t>, const std::string*> by_correlation_;
  std::set<std::string, std::less<>> names_;
};

/// Gives those spans the argument `launched_by`, unless they have one.
class launched_trace final : public trace_filter {
 public:
  launched_trace(trace_consumer& next, const launchers& known) noexcept : trace_filter(next), known_(known) {}

 private:
  std::unique_ptr<sink_filter> make_filter(event_sink& next, const filtered_process& process) override;

  const launchers& known_;
};

}  // namespace tickline::command
