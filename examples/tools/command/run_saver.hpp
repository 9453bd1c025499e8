// Moves what the rings hold into a run's file, on as many threads as it takes to keep up.
#pragma once

#include <deque>
#include <random>

#include "ring_input.hpp"
#include "run_file.hpp"
#include "work_pool.hpp"

namespace tickline::command {

inline uint64_t new_process_key() {
  static std::mt19937_64 keys(std::random_device{}());
  return keys() | 1U;
}

/// A ring, and how far it has been saved.
struct saved_ring {
  explicit saved_ring(const std::string& path) : ring(path, ring_input::role::follower), batch(new_process_key()) {
    ring.header().follower_key = batch.key;
  }

  ring_input ring;
  batch_saver batch;
  size_t touched_chunks = 0;    // Since its pages were last forgotten.
  image_reader* cut = nullptr;  // While a batch is being saved.
};

class run_saver : immovable {
 public:
  explicit run_saver(run_file& file) : file_(file), workers_(pool_.thread_limit) {}

  /// Cuts the ring for the next save(). If that fails, it throws and leaves the ring out.
  void add(saved_ring& source, bool last, bool running, std::string_view ending = {}) {
    image_reader& cut = source.ring.cut(last, running, ending);
    if (last && file_.error() != 0)
      cut.add_note(loss_note_key,
                   "the run could not be saved to its end: " + std::generic_category().message(file_.error()));
    if (!source.batch.take(cut, source.ring.steady_header())) throw std::bad_alloc();
    source.cut = &cut;
    rings_.push_back(&source);
    for (const cut_lane& lane : cut.cuts.lanes) has_devices = has_devices || lane.track.os_thread_id == 0;
    // Compressing takes longer than all the rest, so it is the first thing to go when a ring is filling up.
    const uint64_t now_ns = monotonic_ns();
    if (!last && cut.cuts.chunks.size() > source.ring.chunks().chunk_count / 4) hurry_until_ns = now_ns + 50'000'000;
    const bool is_behind = now_ns < hurry_until_ns;
    for (const lane_piece& piece : source.batch.pieces) tasks_.push_back({&source, &piece, !is_behind});
    chunk_count_ += cut.cuts.chunks.size();
    source.touched_chunks =
        smaller<size_t>(source.touched_chunks + cut.cuts.chunks.size(), source.ring.chunks().chunk_count);
  }

  void save() {
    block_packer& packer = worker_at(0).packer;
    for (saved_ring* source : rings_) {
      if (source->batch.has_news)
        file_.append(packer.pack(source->batch.state, block_kind::state, 0, source->batch.key));
    }
    // Further threads take processors from the program, so they come only with a backlog.
    const size_t chunks_a_thread = monotonic_ns() < hurry_until_ns ? 256 : 1024;
    pool_.run(
        tasks_.size(), [this](size_t index, size_t thread) { save(tasks_[index], worker_at(thread)); },
        1 + chunk_count_ / chunks_a_thread);
    for (saved_ring* source : rings_) {
      if (source->cut->facts().last)
        file_.append(
            packer.pack(source->batch.closing_state, block_kind::state, block_header::closes, source->batch.key), true);
      source->cut->skip();
      if (load_relaxed(source->ring.header().waits_for_follower) != 0) source->cut->release_read_events(false);
    }
    rings_.clear();
    tasks_.clear();
    chunk_count_ = 0;
  }

  /// Stands for a process whose events can't be had, so that the trace says that it is incomplete.
  void add_missing(uint32_t process_id, const timeline& start, const std::string& ending) {
    entry_writer state;
    state.clear();
    const uint64_t now_ns = monotonic_ns();
    state.add(entry_tag::process, {process_id, start.origin_ns, start.boot_ahead_ns, 1, 0, now_ns},
              text("not followed"));
    state.add(entry_tag::clock, {os_clock_index, 0, 0, 0, now_ns, now_ns});
    state.add(entry_tag::note, {0}, text("ending"), text(ending));
    state.add(entry_tag::note, {0}, text(loss_note_key), text("a process could not be followed"));
    file_.append(worker_at(0).packer.pack(state, block_kind::state, block_header::closes, new_process_key()), true);
  }

  [[nodiscard]] size_t waiting_chunks() const noexcept { return chunk_count_; }

  bool has_devices = false;
  uint64_t hurry_until_ns = 0;  // A ring that has been a quarter full is likely to be so again soon.

 private:
  struct task {
    saved_ring* source;
    const lane_piece* piece;
    bool compresses;
  };

  struct worker {
    paged<record_encoder> encoder;
    block_packer packer;
  };

  worker& worker_at(size_t thread) {
    if (!workers_[thread]) workers_[thread] = std::make_unique<worker>();
    if (!workers_[thread]->encoder) throw std::bad_alloc();
    return *workers_[thread];
  }

  void save(const task& next, worker& own) {
    if (file_.error() != 0) return;
    block_header& block = own.encoder->encode(next.source->cut->image, next.source->batch.key, *next.piece);
    if (block.slot_count != 0 && file_.append(own.packer.pack(block, next.compresses)))
      add_relaxed(next.source->batch.saved_events, block.events);
  }

  run_file& file_;
  work_pool pool_;
  std::vector<std::unique_ptr<worker>> workers_;
  std::vector<saved_ring*> rings_;
  std::vector<task> tasks_;
  size_t chunk_count_ = 0;
};

}  // namespace tickline::command
