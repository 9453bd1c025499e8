// Gives spans other names, so that those which differ in each step or run make one row.
#pragma once

#include <vector>

#include "trace_filter.hpp"

namespace re2 {
class RE2;  // NOLINT(readability-identifier-naming)
}

namespace tickline::command {

class name_rules : immovable {
 public:
  /// Each rule is PATTERN=NAME. Throws std::runtime_error if one is wrong.
  name_rules(const std::vector<std::string>& rules, bool merges_changing_names);
  ~name_rules();

  [[nodiscard]] bool has_rules() const noexcept { return !rules_.empty(); }
  /// The first rule whose pattern is found in a name replaces all of it. If its NAME is empty, it takes out only what
  /// the pattern matched.
  [[nodiscard]] std::string apply(text name) const;

 private:
  struct rule {
    std::unique_ptr<re2::RE2> pattern;
    std::string name;
  };

  std::vector<rule> rules_;
  bool merges_changing_names_;
};

class renamed_trace final : public trace_filter {
 public:
  renamed_trace(trace_consumer& next, const name_rules& rules) noexcept : trace_filter(next), rules_(rules) {}

  [[nodiscard]] time_range wanted_times(const process_facts& process) const override {
    return next_.wanted_times(process);
  }

 private:
  std::unique_ptr<sink_filter> make_filter(event_sink& next, const filtered_process& process) override;

  const name_rules& rules_;
};

}  // namespace tickline::command
