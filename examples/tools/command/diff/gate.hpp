// --fail-above: whether anything that matters got slower, and what that judgement can't cover.
#pragma once

#include "verdict.hpp"

namespace tickline::command {

struct gate_rule {
  double percent;
  std::string spelled;  // The threshold as it was given.
  bool gates_p99;
};

struct judgement {
  int status = 0;
  bool is_settled = true;  // More runs would hardly change the status.
  std::vector<std::string> slowdowns;
  std::vector<std::string> sentences;
};

/// `has_faults` if a run is incomplete, and that is not allowed.
judgement judge(const verdict& whole, const std::vector<std::string>& keys, const gate_rule& rule, bool has_faults);

}  // namespace tickline::command
