// A trace's writer and its file, which is opened at the first byte.
#pragma once

#include <tickline/host/block_output.hpp>
#include <tickline/host/paths.hpp>
#include <tickline/output/chrome_json.hpp>
#include <tickline/output/perfetto.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

class trace_file : immovable {
 public:
  explicit trace_file(bool streamed) noexcept : streamed_(streamed), json_({&write_bytes, this}, streamed) {}

  /// After `path` has been set, whose ending chooses the format.
  [[nodiscard]] trace_writer& writer() noexcept {
    if (!protobuf_ && is_protobuf()) {
      byte_sink sink{&write_bytes, this};
      protobuf_.create(sink, streamed_);
      if (!protobuf_) file.fail(ENOMEM);
    }
    return protobuf_ ? static_cast<trace_writer&>(*protobuf_) : json_;
  }

  /// Null unless the path ends in .tickline, which takes no writer.
  [[nodiscard]] block_output* blocks() noexcept { return ends_with(path, ".tickline") ? &blocks_ : nullptr; }

  [[nodiscard]] bool has_content() noexcept { return blocks_.batch.has_content() || writer().has_content(); }

  [[nodiscard]] uint64_t event_count() const noexcept {
    if (blocks_.batch.has_content()) return blocks_.batch.saved_events + blocks_.batch.open_scopes;
    return protobuf_ ? protobuf_->event_count() : earlier_events_ + json_.event_count();
  }

  /// Goes on where the events of a finished trace end. Returns false if that is no longer at this one's path.
  bool resume(const trace_file& earlier) noexcept {
    if (is_protobuf() || blocks() != nullptr || text(path) != earlier.path ||
        !file.resume(earlier.file, earlier.ending_offset_))
      return false;
    earlier_events_ = earlier.event_count();
    // The file has its opening, so the writer's goes nowhere.
    opened_ = muted_ = true;
    writer().begin_batch({});
    writer().finish(false);
    muted_ = false;
    return true;
  }

  /// After the last batch.
  void finish() noexcept {
    ending_offset_ = file.size();
    const bool rewritten = streamed_ && !protobuf_ && blocks() == nullptr && file.can_rewrite();
    blocks() != nullptr ? blocks_.open() : writer().finish(rewritten);
    if (rewritten) file.rewrite_start(writer().final_opening());
    file.commit();
  }

  path_text path;
  output_file file;

 private:
  [[nodiscard]] bool is_protobuf() const noexcept {
    return ends_with(path, ".pftrace") || ends_with(path, ".perfetto-trace");
  }

  TICKLINE_DETAIL_LOCAL static void write_bytes(void* context, text bytes) noexcept {
    auto& self = *static_cast<trace_file*>(context);
    if (self.muted_) return;
    if (!self.opened_)
      self.file.open(self.path, self.streamed_ ? file_mode::stream : file_mode::replace, next_file_serial());
    self.opened_ = true;
    self.file.write(bytes);
    if (self.streamed_) add_relaxed(load_acquire(joined_process)->stream.progress, 1);
  }

  bool streamed_;
  bool opened_ = false;
  bool muted_ = false;
  uint64_t ending_offset_ = 0;
  uint64_t earlier_events_ = 0;
  paged<perfetto_writer> protobuf_{nullptr};
  block_output blocks_{{&write_bytes, this}, file};
  chrome_json_writer json_;
};

TICKLINE_DETAIL_END_COLD_CODE
