#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <support/files.hpp>

namespace tickline::test {

struct run_options {
  std::vector<std::string> environment;  // "NAME=value", added to this process's own less its TICKLINE_ variables
  std::string folder;                    // the working folder; empty for this process's own
  double timeout_s = 120;
  // Whether the program was built for the same processor as this test, and so needs the emulator that the test runs
  // under, if any: the words of TICKLINE_TEST_EMULATOR.
  bool same_target = true;
};

struct run_result {
  int exit_status = -1;  // -1 if it did not exit by itself
  int signal = 0;        // the signal that ended it
  bool timed_out = false;
  std::int64_t pid = 0;
  std::int64_t peak_memory_kib = 0;
  std::string out;
  std::string err;
};

// A running program with no input, whose output is kept. It is killed if nobody waits for it.
class child_process {
 public:
  explicit child_process(std::vector<std::string> command, const run_options& options = {});
  ~child_process();
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;

  std::int64_t pid() const { return result_.pid; }
  // Returns false if the program ends, or its time runs out, before its stdout holds `text`.
  bool wait_for_output(std::string_view text);
  run_result wait();

 private:
  template <class Condition>
  void wait_until(Condition done);

  // One file a platform defines these.
  void start(const std::vector<std::string>& command, const run_options& options);
  bool has_ended();
  void kill() const;

  temporary_folder output_;
  double deadline_s_;
  std::intptr_t handle_ = 0;  // 0 once the program has ended
  run_result result_;
};

// Runs a program to its end. The first word is a path, or a name to look for on PATH.
run_result run(std::vector<std::string> command, const run_options& options = {});

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace tickline::test
