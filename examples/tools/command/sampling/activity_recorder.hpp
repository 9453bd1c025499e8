// Records the states and samples of the processes that `tickline run` starts, on a thread of its own.
#pragma once

#include <memory>

#include "activity_blocks.hpp"

namespace tickline::command {

/// The options of `run` that choose what is recorded.
struct recording_choice {
  uint64_t sample_rate_hz = 1000;
  bool stacks = false;
  std::vector<std::string> without;

  /// Throws if they make no sense.
  void check() const;
  [[nodiscard]] bool leaves_out(std::string_view part) const;
};

class activity_recorder {
 public:
  /// On the thread that will fork the program, before it does. `take_block` is called on another thread.
  activity_recorder(const recording_choice& choice, block_callback take_block);
  ~activity_recorder();

  /// After the fork.
  void start();
  /// Gives the last block.
  void finish();

  /// After finish(): what the trace lacks and why, a line each.
  [[nodiscard]] std::vector<std::string> messages() const;
  /// After finish(): about how many events a viewer is given.
  [[nodiscard]] uint64_t drawn_events() const;

 private:
  class recording;

  std::unique_ptr<recording> recording_;
};

}  // namespace tickline::command
