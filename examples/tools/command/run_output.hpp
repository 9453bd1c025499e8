// Where a run is saved while it lasts, and what is made of that afterwards.
#pragma once

#include <optional>

#include "run_file.hpp"
#include "run_folder.hpp"
#include "trace_output.hpp"

namespace tickline::command {

class run_output : immovable {
 public:
  /// `path` is empty if the user gave none. Throws if it can't be written, and removes an earlier run's file.
  run_output(const std::string& path, const ring_folder& folder);

  [[nodiscard]] run_file& file() { return *file_; }

  /// After the file has been finished, with what that holds. Returns the line that says where the trace is. If the
  /// trace can't be written it throws, and keeps the saved file.
  std::string write(const trace_output::counts& saved, uint64_t activity_events);
  /// If nothing was recorded.
  void discard();

 private:
  void convert();

  std::string path_;
  bool is_chosen_;
  std::optional<trace_output> converted_;
  std::optional<run_file> file_;
};

}  // namespace tickline::command
