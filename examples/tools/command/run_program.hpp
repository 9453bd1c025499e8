// The program that `tickline run` starts, and how the processes of its tree end.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <tickline/core/config.hpp>
#include <vector>

namespace tickline::command {

using variable_list = std::vector<std::pair<std::string, std::string>>;

/// "exited with status 3" or "was killed by SIGKILL", from what wait() gives.
std::string describe_status(int status);

/// A process in this one's group, which tells a signal that was sent to the group from one that was sent here alone.
class group_witness : detail::immovable {
 public:
  /// Collects the witness, since the first process of a container may never do that.
  ~group_witness();

  /// With the signals blocked. It also ends if this process is killed.
  void start();
  [[nodiscard]] bool has_received(int number) const;

 private:
  int socket_ = -1;
  pid_t pid_ = -1;
};

/// The program keeps the streams, the process group, and the signal mask and actions that it would have had.
class running_program {
 public:
  /// If the program can't be started, it says why and ends as a shell's child would.
  running_program(const std::vector<std::string>& command, const variable_list& variables);

  /// Sleeps until a signal comes. Passes that on, unless it has gone to the program too, as Ctrl+C does.
  void wait(std::chrono::microseconds at_most);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// Orphans become children of this process. Each status is given once, since ids are used again.
  std::optional<int> take_status_of(pid_t child);
  [[nodiscard]] bool has_descendants() const { return has_descendants_; }
  [[nodiscard]] static std::vector<pid_t> descendants();
  /// Whether Ctrl+C or the like has come since the program ended.
  [[nodiscard]] bool is_told_to_stop() const { return told_to_stop_; }

 private:
  sigset_t awaited_{};
  group_witness witness_;
  pid_t pid_;
  std::optional<int> status_;
  std::map<pid_t, int> statuses_;
  bool has_descendants_ = true;
  bool told_to_stop_ = false;
};

/// Learns how a process has ended that another waits for.
class process_watch : detail::immovable {
 public:
  /// It watches only a process that has the file mapped. With an id of 0, it looks for one among the descendants.
  process_watch(pid_t pid, const std::string& mapped_path);
  ~process_watch();

  /// In this process's namespace; 0 if that is not known.
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_watching() const { return descriptor_ >= 0; }
  /// Once its parent has collected it, on Linux 6.15 or later.
  [[nodiscard]] std::optional<int> status() const;
  [[nodiscard]] bool still_runs() const;
  /// On overlayfs a mapping keeps no lock, so a process that closes all its descriptors loses that of its ring.
  [[nodiscard]] bool maps_ring() const { return was_mapped_ && maps_ring(pid_); }
  /// The kernel is taking it apart.
  [[nodiscard]] bool is_ending() const;

 private:
  [[nodiscard]] bool maps_ring(pid_t pid) const;

  std::string name_;
  pid_t pid_;
  int descriptor_ = -1;
  bool was_mapped_ = false;
};

}  // namespace tickline::command
