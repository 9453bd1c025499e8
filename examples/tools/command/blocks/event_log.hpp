// Stores a trace that is nested and paired already, such as one from JSON, as the calls that a sink gets.
#pragma once

#include "block_file.hpp"

namespace tickline::command {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class event_log final : public event_sink {
 public:
  /// `process` has the id and the start that the file is to show.
  event_log(const process_facts& process, uint64_t key, block_packer& packer, block_sink sink);

  /// Times that are drawn with a gap suit every sink that may be given them later.
  [[nodiscard]] uint32_t gap_ns() const noexcept override { return 1; }
  void begin_batch(const batch_facts& batch) noexcept override;
  void begin_track(const track_facts& track) noexcept override;
  void begin_span(const event& span) noexcept override;
  void end_span(const event& span) noexcept override;
  void add_leaf(const event& span) noexcept override;
  void add_mark(const event& mark) noexcept override;
  void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override;
  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override;
  void add_loops(const loop_total* totals, size_t count) noexcept override;
  void add_arrow(const link_place& from, const link_place& to) noexcept override;
  void add_crossing_arrow(const link_place& from, const link_place& to, bool owns_start) noexcept override;
  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& arguments) noexcept override;
  void end_batch(const batch_facts& batch) noexcept override;

  /// After the last batch, while its sites and notes are still there. Throws if memory has run out.
  void finish();

  [[nodiscard]] bool has_content() const noexcept { return has_content_; }
  [[nodiscard]] uint64_t event_count() const noexcept { return event_count_; }
  [[nodiscard]] const batch_facts& batch() const noexcept { return batch_; }

 private:
  struct open_span {
    event span;
    std::string bytes;
    std::string signature;
  };

  void add_event(entry_tag tag, const event& added, size_t depth);
  void add_link(entry_tag tag, const link_place& first, const link_place& second, bool flag,
                const packed_arguments& arguments);
  void add_context();
  void flush_if_full();
  void flush();
  void write_state(bool closes);

  std::string program_;
  uint32_t process_id_;
  timeline start_;
  uint64_t key_;
  block_packer& packer_;
  block_sink sink_;
  entry_writer entries_;
  entry_writer state_;
  size_t context_bytes_ = 0;
  batch_facts batch_;
  track_facts track_;
  bool has_track_ = false;
  std::vector<open_span> stack_;
  size_t depth_ = 0;
  uint64_t last_ns_ = 0;
  uint64_t first_ns_ = UINT64_MAX;
  uint64_t event_count_ = 0;
  uint64_t block_count_ = 0;
  uint32_t site_end_ = 0;
  bool has_content_ = false;
  bool is_complete_ = true;
};

}  // namespace tickline::command
