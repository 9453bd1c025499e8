// Reads every kind of file that holds a trace.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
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
  std::string path;   // Empty for a notice whose cause names its files.
  std::string cause;  // Such as "it is cut short".

  [[nodiscard]] bool is_error() const noexcept { return severity >= level::damaged; }
  [[nodiscard]] std::string message() const {
    if (!is_error()) return path.empty() ? cause : path + ": " + cause;
    return (severity == level::damaged ? "read only what is intact of " : "cannot read ") + path + ": " + cause;
  }
};

/// What `convert --align` says of an input whose clock nothing ties to the others'.
struct alignment {
  int64_t offset_ns = 0;  // From the first event of the others to its own.
  std::string own_span;   // If this is given, its first span of that name begins with their first of the other.
  std::string their_span;
};

struct input_options {
  // For captures and lwp.json, as in hexagon::import_options.
  std::string module;
  std::optional<uint32_t> load_address;
  uint32_t assumed_mhz = 1000;
  std::string lwp_output{};  // If it is given, reading writes TVM's CSV or JSON there, or throws output_failure.

  std::vector<alignment> alignments{};  // One for each such input in turn, or one for all.
  std::optional<uint64_t> from_ns{};    // Since the first event. Spans are cut at these two.
  std::optional<uint64_t> to_ns{};

  std::vector<std::string> renames{};  // Each is PATTERN=NAME.
  bool merges_changing_names = false;  // `ProfilerStep#12` becomes `ProfilerStep`, and so on.
  bool names_launchers = false;        // A device's span gets the argument `launched_by`.
  bool drops_repeats = false;  // A process that two inputs hold is given once. Finding it takes a further reading.

  unsigned threads = 0;  // 0 for one a processor.
};

struct output_failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The inputs of one command, on one timeline. Each file is parsed once, however many consumers are given it.
class trace_inputs : immovable {
 public:
  /// `-` is the standard input. A file that can't be read is a problem, but wrong options throw.
  explicit trace_inputs(const std::vector<std::string>& paths, const input_options& options = {});
  ~trace_inputs();

  /// Gives the consumer each process of each file in turn, and closes one before it opens the next.
  void give(trace_consumer& consumer);
  /// Complete after the first give().
  [[nodiscard]] const std::vector<input_problem>& problems() const noexcept;

 private:
  class contents;

  std::unique_ptr<contents> contents_;
};

/// For a single consumer.
std::vector<input_problem> read_inputs(const std::vector<std::string>& paths, trace_consumer& consumer,
                                       const input_options& options = {});

/// Throws if writing to `output` would replace one of the inputs. Either may be `-`.
void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace tickline::command
