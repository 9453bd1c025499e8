// One trace file for any number of processes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "background_file.hpp"
#include "blocks/event_log.hpp"
#include "consumer.hpp"
#include "messages.hpp"

namespace tickline::command {

/// The file takes its place in finish(). Until then, what was at the path stays.
class trace_output final : public trace_consumer {
 public:
  /// Throws if the path doesn't end in .json, .pftrace or .tickline, with or without .gz, or can't be written. A path
  /// of "-" is JSON on the standard output.
  explicit trace_output(const std::string& path);
  ~trace_output() override;

  /// No event may lie before `start`.
  void begin(const timeline& start) override { start_ = start; }
  void add_activity(const std::shared_ptr<const activity>& added) override;
  /// A process whose id another has had is shown under a new one.
  event_sink& open_process(const process_facts& process) override;
  void close_process(event_sink& sink) override;
  [[nodiscard]] bool prefers_one_batch() const noexcept override { return true; }

  /// From now on, on a terminal.
  void show_progress() { progress_.emplace("written to " + path_, 0); }
  /// After all processes have been closed. Throws if the file could not be written.
  void finish();

  /// These count the processes that have been closed, and had anything to show.
  struct counts {
    uint64_t processes = 0;
    uint64_t events = 0;
    uint64_t lost_events = 0;
    uint64_t unmatched_link_ends = 0;
    bool has_activity = false;
  };
  [[nodiscard]] const counts& written() const noexcept { return written_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// "wrote 12 events of 2 processes to ...", and what was lost.
  [[nodiscard]] std::string describe() const;

 private:
  enum class format { json, protobuf, blocks };
  struct process_writer;

  static format format_of(const std::string& path);
  template <class Writer>
  void count(const Writer& closed);
  void add_events(text bytes);
  void add_other_data(uint32_t process_id, const std::string& object);

  std::string path_;
  format format_;
  std::unique_ptr<background_file> file_;
  timeline start_;
  std::map<const event_sink*, std::unique_ptr<process_writer>> open_;
  std::map<const event_sink*, std::unique_ptr<event_log>> open_logs_;
  block_packer packer_;
  std::vector<std::shared_ptr<const activity>> activities_;  // JSON and protobuf have them at the end.
  std::set<uint32_t> process_ids_{0};
  uint32_t next_spare_id_ = 1U << 22U;  // Linux gives out none from here on.
  uint32_t first_process_id_ = 0;
  std::string first_other_data_;  // If no other process follows, it is the file's.
  counts written_;
  uint64_t event_bytes_ = 0;
  std::optional<progress_line> progress_;
};

std::string describe_trace(const std::string& path, const trace_output::counts& written);

}  // namespace tickline::command
