// One file that holds a trace, of whichever format.
#pragma once

#include "placement.hpp"
#include "saved/saved_process.hpp"

namespace tickline::command {

class input_file : immovable {
 public:
  /// What the files that one thread reads have in common.
  struct surroundings {
    const input_options& options;
    spool& storage;
    memory_allowance& memory;
    unsigned threads;
    bool is_one_of_many;  // There may be more inputs than a process can hold open.
  };

  /// Takes the file in. If it can't be read, that is the only problem of a file with no processes.
  static std::unique_ptr<input_file> open(const std::string& path, const surroundings& shared);

  explicit input_file(std::string given_path) noexcept : path(std::move(given_path)) {}
  virtual ~input_file() = default;

  /// Gives each process, on the file's own clock. `number` tells the file from the other inputs.
  virtual void give(trace_consumer& /*consumer*/, uint32_t /*number*/) {}

  /// Does nothing if it has that problem already.
  void add_problem(input_problem::level severity, const std::string& cause);

  const std::string path;
  input_clock clock;
  std::vector<uint32_t> process_ids;
  bool has_activity = false;
  bool may_have_changing_names = false;
  std::vector<input_problem> problems;

 protected:
  void state_outcome(const read_outcome& outcome);
};

}  // namespace tickline::command
