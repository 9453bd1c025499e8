// Writes the running process's batches to a .tickline file. Threads that would wait for the stream encode a part of
// its batch instead, so saving gets faster with the number of threads that record.
#pragma once

#include <tickline/host/process.hpp>
#include <tickline/output/text_writer.hpp>
#include <tickline/read/block_writer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class block_output : immovable {
 public:
  /// The sink writes to `file`.
  block_output(byte_sink sink, const output_file& file) noexcept
      : batch(join_halves(process_id(), 0) ^ monotonic_ns()), sink_(sink), file_(file) {}

  /// After `batch` has taken the reader's cut. Returns false if memory has run out.
  TICKLINE_DETAIL_COLD bool write(const image_reader& reader, stream_service& stream) noexcept {
    if (!batch.has_news || !batch.has_content()) return true;
    if (!encoders_[0]) encoders_[0].create();
    if (!encoders_[0]) return false;
    open();
    sink_.write(sink_.context, seal(batch.state.block(block_kind::state, 0, batch.key)));
    image_ = &reader.image;
    store_relaxed(unwritten_, batch.pieces.size());
    store_release(unclaimed_, batch.pieces.size());
    // A thread that wrote to a pipe could hang there.
    const bool takes_help = !reader.facts().last && file_.can_rewrite();
    if (takes_help) store_relaxed(stream.wants_help, true);
    while (write_piece(*encoders_[0])) continue;
    if (takes_help) store_relaxed(stream.wants_help, false);
    while (load_acquire(unwritten_) != 0) sleep_us(20);
    if (reader.facts().last)
      sink_.write(sink_.context, seal(batch.closing_state.block(block_kind::state, block_header::closes, batch.key)));
    return true;
  }

  void open() noexcept {
    if (replace(is_open_, false, true)) sink_.write(sink_.context, block_file_opening);
  }

  /// Any thread may call it. Returns false if there was nothing to do.
  TICKLINE_DETAIL_COLD bool help(stream_service& stream) noexcept {
    for (uint32_t index = 0; index < stream_service::helper_limit; ++index) {
      if (load_relaxed(stream.helper_locks[index]) != 0) continue;
      const word_lock lock(stream.helper_locks[index], 0);  // No signal handler can leave a piece half done either.
      if (lock.held() && !encoders_[1 + index]) encoders_[1 + index].create();
      if (lock.held()) return encoders_[1 + index] && write_piece(*encoders_[1 + index]);
    }
    return false;
  }

  batch_saver batch;

 private:
  /// The batch lasts until all of its pieces are written, so whoever has claimed one may use it.
  bool write_piece(record_encoder& encoder) noexcept {
    size_t left = load_relaxed(unclaimed_);
    while (left != 0 && !replace(unclaimed_, left, left - 1)) left = load_relaxed(unclaimed_);
    if (left == 0) return false;
    block_header& block = encoder.encode(*image_, batch.key, batch.pieces[batch.pieces.size() - left]);
    const text bytes = seal(block);
    const word_lock lock(file_lock_);
    if (block.slot_count != 0) sink_.write(sink_.context, bytes);
    batch.saved_events += block.events;
    store_release(unwritten_, load_relaxed(unwritten_) - 1);
    return true;
  }

  byte_sink sink_;
  const output_file& file_;
  const trace_image* image_ = nullptr;
  size_t unclaimed_ = 0;
  size_t unwritten_ = 0;
  bool is_open_ = false;
  lock_word file_lock_ = 0;
  struct lazy_encoder : paged<record_encoder> {
    lazy_encoder() noexcept : paged(nullptr) {}
  } encoders_[1 + stream_service::helper_limit];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
