// Reads a .tickline file, whole, cut short or damaged.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class tickline_input : immovable {
 public:
  static constexpr std::string_view magic = "TICKLINE";

  /// Finds the file's blocks, so it must be able to seek. Throws std::runtime_error with the cause if it can't be read.
  explicit tickline_input(const std::string& path);
  ~tickline_input();

  struct process_summary {
    process_facts facts;
    uint64_t first_ns;  // When it began to record, on its own timeline; UINT64_MAX if it has no event.
    std::vector<trace_note> notes;
  };

  /// They are in the order of their starts.
  [[nodiscard]] size_t process_count() const;
  [[nodiscard]] uint64_t first_ns_of(size_t process) const;
  [[nodiscard]] process_summary summary_of(size_t process, const std::string& shown_path) const;
  /// Whether any came from another kind of file, and so may be another tool's.
  [[nodiscard]] bool has_converted_process() const;
  /// Null if the file has no thread states or samples.
  [[nodiscard]] const std::shared_ptr<const activity>& stored_activity() const;

  /// Opens the process, gives all its batches and closes it. It may be called again.
  void read(size_t process, trace_consumer& consumer, const std::string& shown_path);

  /// The same, but it may stop after the first batch that has an event.
  void read_beginning(size_t process, trace_consumer& consumer) const;

  /// What is wrong with the file, as far as it has been read; empty if nothing is.
  [[nodiscard]] std::string damage() const;
  [[nodiscard]] bool is_cut_short() const;

 private:
  struct contents;

  std::unique_ptr<contents> contents_;
};

}  // namespace tickline::command
