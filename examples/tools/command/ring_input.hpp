// Reads a ring file: once, whether or not its process still runs, or in batches for as long as it does.
#pragma once

#include <memory>
#include <tickline/image/ring_file.hpp>

#include "consumer.hpp"

namespace tickline::command {

class ring_input : immovable {
 public:
  /// A follower tells the process how far it has read, so it needs to write to the file.
  enum class role { visitor, follower };

  /// False until the file's process has filled in its header.
  static bool is_begun(const std::string& path);

  /// Throws std::runtime_error with the cause if nothing can be read.
  explicit ring_input(const std::string& path, role own_role = role::visitor);
  ~ring_input();

  [[nodiscard]] timeline start() const;
  [[nodiscard]] process_facts facts(const std::string& shown_path) const;

  /// Gives the consumer the one process. Returns the cause if the file is damaged, and otherwise nothing.
  std::string read(trace_consumer& consumer, const std::string& shown_path);

  /// False once the process has ended, or has called exec.
  [[nodiscard]] bool is_live() const;
  [[nodiscard]] bool has_exited() const { return load_relaxed(header().has_exited) != 0; }
  [[nodiscard]] bool waits_for_follower() const { return load_relaxed(header().waits_for_follower) != 0; }
  /// Whether a sixteenth of the ring has been filled since the last batch.
  [[nodiscard]] bool is_filling() const;
  /// Keeps a process that waits from giving up, while the follower is busy with another.
  void show_progress() const { add_relaxed(header().follower_progress, 1); }
  /// Open scopes end at this time, on the system's clock. Only once the process has ended.
  void note_end(uint64_t os_ns) const;

  /// What has been recorded since the last batch. `ending` goes into the last batch's notes.
  void read_batch(event_sink& sink, bool last, std::string_view ending = {});
  [[nodiscard]] const batch_facts& last_batch() const;
  /// The first thing that was found wrong; empty if nothing was.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  struct mapping;
  class reading;

  [[nodiscard]] ring_file_header& header() const;
  [[nodiscard]] image_header& image() const;
  void survey();

  role role_;
  std::unique_ptr<mapping> file_;
  std::unique_ptr<reading> reading_;
  std::string damage_;
  uint32_t hand_ = 0;
};

}  // namespace tickline::command
