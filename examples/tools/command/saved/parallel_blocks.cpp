#include "parallel_blocks.hpp"

#include "work_pool.hpp"

namespace tickline::command {
namespace {

/// No thread has a stage of its own. Each takes whatever is due, so none waits while there is work.
class pipeline {
 public:
  pipeline(size_t slot_count, const block_stages& stages) : stages_(stages), is_decoded_(slot_count) {}

  void work() {
    std::unique_lock lock(mutex_);
    try {
      while (!has_given_up_ && !(is_filled_ && applied_ == filled_)) {
        if (!is_applying_ && is_decoded_[slot_of(applied_)]) {
          apply_next(lock);
        } else if (!is_filling_ && !is_filled_ && filled_ - applied_ < is_decoded_.size()) {
          fill_and_decode_next(lock);
        } else {
          changed_.wait(lock);
        }
      }
    } catch (...) {
      if (!lock) lock.lock();
      has_given_up_ = true;
      changed_.notify_all();
      throw;
    }
  }

 private:
  [[nodiscard]] size_t slot_of(size_t block) const noexcept { return block % is_decoded_.size(); }

  void apply_next(std::unique_lock<std::mutex>& lock) {
    const size_t slot = slot_of(applied_);
    is_applying_ = true;
    lock.unlock();
    const bool goes_on = stages_.apply(slot);
    lock.lock();
    has_given_up_ = has_given_up_ || !goes_on;
    is_applying_ = is_decoded_[slot] = false;
    ++applied_;
    changed_.notify_all();
  }

  void fill_and_decode_next(std::unique_lock<std::mutex>& lock) {
    const size_t slot = slot_of(filled_);
    is_filling_ = true;
    lock.unlock();
    const bool has_more = stages_.fill(slot);
    lock.lock();
    is_filling_ = false;
    is_filled_ = !has_more;
    ++filled_;
    changed_.notify_one();
    lock.unlock();
    stages_.decode(slot);
    lock.lock();
    is_decoded_[slot] = true;
  }

  const block_stages& stages_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<bool> is_decoded_;  // By slot.
  size_t filled_ = 0;
  size_t applied_ = 0;
  bool is_filling_ = false;
  bool is_applying_ = false;
  bool is_filled_ = false;  // The last block has been.
  bool has_given_up_ = false;
};

}  // namespace

void run_stages(unsigned threads, size_t slot_count, const block_stages& stages) {
  pipeline shared(slot_count, stages);
  work_pool().run(threads, [&](size_t /*task*/, size_t /*thread*/) { shared.work(); });
}

}  // namespace tickline::command
