// Reads a ring file: once, whether or not its process still runs, or in batches for as long as it does.
#pragma once

#include <memory>
#include <tickline/image/ring_file.hpp>
#include <tickline/read/image_reader.hpp>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class ring_input : immovable {
 public:
  /// A follower tells the process how far it has read, so it needs to write to the file.
  enum class role { visitor, follower };

  /// Throws std::runtime_error with the cause if nothing can be read.
  explicit ring_input(const std::string& path, role own_role = role::visitor);
  ~ring_input();

  [[nodiscard]] timeline start() const;
  [[nodiscard]] process_facts facts(const std::string& shown_path) const;
  /// Those that the process has set.
  [[nodiscard]] std::vector<trace_note> notes() const;

  /// Gives the consumer the one process. Returns the cause if the file is damaged, and otherwise nothing.
  std::string read(trace_consumer& consumer, const std::string& shown_path);

  /// Cuts what has been recorded since the last batch. `ending` goes into the last batch's notes.
  image_reader& cut(bool last, bool running, std::string_view ending = {});
  /// A visitor's one batch.
  image_reader& cut_whole();
  /// The image's header as it was at the cut.
  [[nodiscard]] const image_header& steady_header() const { return *steady_header_; }

  [[nodiscard]] ring_file_header& header() const;
  [[nodiscard]] ring& chunks() const { return image().chunks; }
  /// False once the process has ended, or has called exec.
  [[nodiscard]] bool is_locked() const;
  /// Takes a follower's pages out of this process's resident memory. They stay in the file.
  void forget_pages() const;
  /// Open scopes end at this time, on the system's clock. Only once the process has ended.
  void note_end(uint64_t os_ns) const;

  /// The first thing that was found wrong; empty if nothing was.
  [[nodiscard]] const std::string& damage() const { return damage_; }
  /// If it is, that is its damage().
  [[nodiscard]] bool is_cut_short() const;
  /// Reads all of it to find out. Only once the process has ended.
  [[nodiscard]] bool has_events() { return survey() != 0; }

 private:
  class mapping;

  [[nodiscard]] image_header& image() const;
  /// Returns the number of events.
  uint64_t survey();

  role role_;
  std::unique_ptr<mapping> file_;
  paged<image_reader> reader_{nullptr};
  paged<image_header> steady_header_;
  std::string damage_;
};

}  // namespace tickline::command
