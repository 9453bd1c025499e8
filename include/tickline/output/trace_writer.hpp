// What the formats of a trace have in common: a file with an opening and an ending, which stays unwritten while there
// is nothing to show.
#pragma once

#include <tickline/output/text_writer.hpp>
#include <tickline/read/event_sink.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// A process's place in a file that holds several.
struct file_share {
  uint32_t number;  // From 1.
  uint32_t process_id;
  uint64_t origin_ns;
};

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as one.
class trace_writer : public event_sink {
 public:
  trace_writer(byte_sink sink, bool streamed, bool whole_pages) noexcept
      : out_(sink, whole_pages), streamed_(streamed) {}

  /// Before the first batch. The caller then writes what the file has only once.
  void share_file(const file_share& share) noexcept { share_ = share; }

  TICKLINE_DETAIL_COLD void begin_batch(const batch_facts& batch) noexcept final {
    take_facts(batch);
    if (!has_opening_) write_opening();
    has_opening_ = true;
  }

  TICKLINE_DETAIL_COLD void end_batch(const batch_facts& batch) noexcept final {
    take_facts(batch);
    if (has_content_) out_.flush();
  }

  /// After the last batch. `rewritten`: the caller will write final_opening() over a streamed file's start.
  TICKLINE_DETAIL_COLD void finish(bool rewritten) noexcept {
    write_ending(!streamed_ || rewritten);
    out_.flush();
  }

  [[nodiscard]] virtual text final_opening() const noexcept { return {}; }
  [[nodiscard]] bool has_content() const noexcept { return has_content_; }
  [[nodiscard]] uint64_t event_count() const noexcept { return event_count_; }
  [[nodiscard]] const batch_facts& batch() const noexcept { return batch_; }

 protected:
  virtual void write_opening() noexcept = 0;
  virtual void write_ending(bool has_final_opening) noexcept = 0;

  /// An arrow needs an id of its own, also among the traces of several processes.
  uint64_t next_arrow_id() noexcept { return join_halves(batch_.process_id, ++arrow_count_); }

  static bool is_shown(value_type type) noexcept {
    return type != value_type::name && type != value_type::invocation && type != value_type::address &&
           type != value_type::heap_change;
  }

  text_writer out_;
  batch_facts batch_;
  file_share share_{};
  uint64_t event_count_ = 0;
  bool streamed_;
  bool has_content_ = false;
  bool shown_sites_[site_limit] = {};

 private:
  TICKLINE_DETAIL_COLD void take_facts(const batch_facts& batch) noexcept {
    batch_ = batch;
    if (share_.number == 0) return;
    batch_.process_id = share_.process_id;
    batch_.origin_ns = share_.origin_ns;
  }

  bool has_opening_ = false;
  uint32_t arrow_count_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
