#include "consumer.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace tickline::command {

trace_note make_note(text key, text value) noexcept {
  trace_note made{};
  set_text(made.key, key);
  set_text(made.value, value);
  return made;
}

std::optional<text> find_note(const trace_note* notes, size_t count, text key) noexcept {
  const trace_note* const found =
      std::find_if(notes, notes + count, [&](const trace_note& each) { return text_in(each.key) == key; });
  return found != notes + count ? std::optional(text_in(found->value)) : std::nullopt;
}

void read_costs(const trace_note* notes, size_t count, process_facts& process) {
  if (count == 0) return;
  const auto note = [&](text key) {
    return std::istringstream(std::string(view_of(find_note(notes, count, key).value_or(text()))));
  };
  // 1.0 has only this.
  if (double whole_ns = 0; note("scope_cost_ns") >> whole_ns && whole_ns >= 0 && whole_ns < 1e9)
    process.default_cost.whole_ps = static_cast<uint64_t>(std::llround(whole_ns * 1000));

  std::istringstream all = note("scope_costs_ps");
  scope_cost cost{};
  size_t clock = 0;
  char separator = 0;
  for (bool is_first = true; all >> clock >> separator >> cost.whole_ps >> separator >> cost.inside_ps >> separator >>
                                 cost.hidden_ps >> separator >> cost.page_ps &&
                             clock < clock_limit;
       is_first = false) {
    process.costs[clock] = cost;
    if (is_first) process.default_cost = cost;
  }
}

}  // namespace tickline::command
