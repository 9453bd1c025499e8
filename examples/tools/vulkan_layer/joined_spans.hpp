// Commands that no timestamp parts from a suspended render pass share one span with the rest of that pass, which lies
// in a later buffer. Only a batch tells which buffer that is.
#pragma once

#include <algorithm>
#include <list>
#include <tickline/vulkan.hpp>

namespace tickline::layer {

class joined_spans {
 public:
  /// The result then points into this object, until the next call.
  void join(detail::gpu::finished_batch& result) {
    joined_.clear();
    auto& runs = result.runs;
    for (auto run = runs.begin(); run != runs.end();) {
      if (!run->recorded->joins_next) {
        ++run;
        continue;
      }
      // If the span that ends the pass is lost, so is this one.
      const auto next = std::find_if(run + 1, runs.end(), [](const auto& one) { return one.is_leaf; });
      if (next != runs.end() && next->recorded->name.compare(0, pass_name.size(), pass_name) == 0) {
        next->recorded = &both(*run->recorded, *next->recorded);
        ++result.never_ran;
      }
      run = runs.erase(run);
    }
  }

  static constexpr std::string_view pass_name = "render pass";

 private:
  using recorded_scope = detail::gpu::recorded_scope;

  // The first ends with the pass, and the second starts with it.
  const recorded_scope& both(const recorded_scope& first, const recorded_scope& second) {
    constexpr std::string_view plus = " + ";
    std::string name = first.name;
    for (std::size_t from = 0; from < second.name.size();) {
      const std::size_t end = std::min(second.name.find(plus, from), second.name.size());
      const std::string part = std::string(plus).append(second.name, from, end - from);
      if (std::string(plus).append(name).append(plus).find(std::string(part).append(plus)) == std::string::npos)
        name += part;
      from = end + plus.size();
    }
    recorded_scope& made = joined_.emplace_back(second);
    made.dispatches += first.dispatches;
    if (first.doubt != nullptr) made.doubt = first.doubt;
    made.key = 0;  // The times of neither group describe it.
    detail::argument_list pairs;
    if (made.dispatches != 0) pairs.add("dispatches", made.dispatches);
    pairs.add("listing", listing_of(first) + listing_of(second).erase(0, pass_name.size()));
    const vulkan::dispatch work;
    detail::gpu::scope_request request{name, nullptr, true, detail::gpu::scope_kind::copy};
    if (made.dispatches != 0) request = {name, nullptr, true, detail::gpu::scope_kind::dispatch, &work};
    request.pairs = pairs.packed();
    made.assign(request);
    return made;
  }

  static std::string listing_of(const recorded_scope& scope) {
    for (const auto& [key, value] : scope.pairs_as_text()) {
      if (key == "listing") return value;
    }
    return scope.name;
  }

  std::list<recorded_scope> joined_;
};

}  // namespace tickline::layer
