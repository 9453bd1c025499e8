// Reads every kind of file that holds a trace.
#pragma once

#include <optional>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

struct input_problem {
  enum class level {
    notice,      // All has been read.
    cut_short,   // All that is there has been read.
    damaged,     // What is whole has been read.
    unreadable,  // Nothing has been read.
  };

  level severity;
  std::string path;
  std::string cause;  // Such as "it is cut short".

  [[nodiscard]] bool is_error() const noexcept { return severity >= level::damaged; }
  [[nodiscard]] std::string message() const {
    if (!is_error()) return path + ": " + cause;
    return (severity == level::damaged ? "read only what is intact of " : "cannot read ") + path + ": " + cause;
  }
};

/// For captures and lwp.json, as in hexagon::import_options.
struct input_options {
  std::string module;
  std::optional<uint32_t> load_address;
  uint32_t assumed_mhz = 1000;
};

/// Gives the consumer each process of each file in turn, and closes one before it opens the next.
std::vector<input_problem> read_inputs(const std::vector<std::string>& paths, trace_consumer& consumer,
                                       const input_options& options = {});

/// The inputs of one command, which any number of consumers may be given in turn.
class trace_inputs {
 public:
  explicit trace_inputs(std::vector<std::string> paths, input_options options = {})
      : paths_(std::move(paths)), options_(std::move(options)) {}

  void give(trace_consumer& consumer) { problems_ = read_inputs(paths_, consumer, options_); }
  /// Complete after the first give().
  [[nodiscard]] const std::vector<input_problem>& problems() const noexcept { return problems_; }

 private:
  std::vector<std::string> paths_;
  input_options options_;
  std::vector<input_problem> problems_;
};

/// Throws if writing to `output` would replace one of the inputs.
void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace tickline::command
