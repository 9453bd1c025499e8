// The states and samples of all threads of one input, by thread and time. What outgrows a few megabytes is kept in a
// temporary file. Once it is filled, any number of threads may read it.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>

#include "activity_blocks.hpp"

namespace tickline::command {

class temporary_file;

/// A few hundred packed stretches or samples.
struct activity_piece {
  uint64_t end_ns;
  uint64_t offset;
  uint32_t size;
};

struct activity_thread {
  thread_identity identity;
  activity_method method;  // Of its own run.
  uint64_t begin_ns = UINT64_MAX;
  uint64_t end_ns = 0;
  std::vector<activity_piece> stretches;
  std::vector<activity_piece> samples;
};

class activity {
 public:
  activity();
  ~activity();
  activity(const activity&) = delete;
  activity& operator=(const activity&) = delete;

  /// In the order of their writing. Returns false if the block is corrupt. May throw temporary_failure.
  bool add_block(std::string_view block);
  void each_block(const block_callback& take_block) const { each_block(0, UINT64_MAX, take_block); }
  void each_block(uint64_t from_ns, uint64_t to_ns, const block_callback& take_block) const;
  /// A copy of that part.
  [[nodiscard]] std::shared_ptr<activity> between(uint64_t from_ns, uint64_t to_ns) const;

  /// By the ids that a trace's spans have. Threads of different PID namespaces may share those, so `ns` is a moment of
  /// the thread's life, if one is known. Null if there is no such thread.
  [[nodiscard]] const activity_thread* find(uint32_t process_id, uint32_t thread_id, uint64_t ns = 0) const;

  [[nodiscard]] bool empty() const noexcept { return begin_ns_ > end_ns_; }
  [[nodiscard]] uint64_t begin_ns() const noexcept { return begin_ns_; }
  [[nodiscard]] uint64_t end_ns() const noexcept { return end_ns_; }
  /// In a file that was merged from several runs, it has what any of them has.
  [[nodiscard]] const activity_method& method() const noexcept { return method_; }
  [[nodiscard]] bool has_states() const noexcept { return method_.states != activity_method::source::none; }
  /// That the kernel dropped because a buffer was full.
  [[nodiscard]] uint64_t lost_records() const noexcept { return lost_records_; }
  [[nodiscard]] const stack_table& stacks() const noexcept { return stacks_; }
  [[nodiscard]] const std::deque<activity_thread>& threads() const noexcept { return threads_; }

  [[nodiscard]] std::string read(const activity_piece& piece) const;

 private:
  template <class Item>
  void add_items(activity_thread& thread, std::vector<activity_piece>& pieces, const std::vector<Item>& items);

  activity_method method_;
  uint64_t lost_records_ = 0;
  uint64_t begin_ns_ = UINT64_MAX;
  uint64_t end_ns_ = 0;
  stack_table stacks_;
  std::deque<activity_thread> threads_;
  std::unordered_map<uint64_t, activity_thread*> by_key_;
  std::unordered_multimap<uint32_t, const activity_thread*> by_own_id_;
  std::string held_;  // The pieces that follow those in the file.
  std::unique_ptr<temporary_file> file_;
  uint64_t file_bytes_ = 0;
};

using activity_list = std::vector<std::shared_ptr<const activity>>;

/// Steps through a thread's stretches or samples. Going forward is cheap.
template <class Item>
class item_cursor {
 public:
  item_cursor(const activity& source, const std::vector<activity_piece>& pieces) : source_(&source), pieces_(&pieces) {}

  /// The first that ends after `ns`, or null. It lasts until the next call.
  const Item* first_after(uint64_t ns) {
    if (ns < passed_ns_ || index_ >= items_.size() || ns >= end_of(items_.back())) return seek(ns);
    while (end_of(items_[index_]) <= ns) passed_ns_ = end_of(items_[index_++]);
    return &items_[index_];
  }

 private:
  const Item* seek(uint64_t ns) {
    if (pieces_->empty() || ns >= pieces_->back().end_ns) return nullptr;
    const auto piece = std::partition_point(pieces_->begin(), pieces_->end(),
                                            [ns](const activity_piece& each) { return each.end_ns <= ns; });
    if (&*piece != loaded_) {
      loaded_ = &*piece;
      items_.clear();
      unpack_items(source_->read(*piece), items_);
    }
    const auto found =
        std::partition_point(items_.begin(), items_.end(), [ns](const Item& each) { return end_of(each) <= ns; });
    index_ = static_cast<size_t>(found - items_.begin());
    passed_ns_ = ns;
    return found != items_.end() ? &*found : nullptr;
  }

  const activity* source_;
  const std::vector<activity_piece>* pieces_;
  const activity_piece* loaded_ = nullptr;
  std::vector<Item> items_;
  size_t index_ = 0;
  uint64_t passed_ns_ = 0;  // All before `index_` have ended by then.
};

class state_cursor : public item_cursor<stretch> {
 public:
  state_cursor(const activity& source, const activity_thread& thread) : item_cursor(source, thread.stretches) {}

  /// Calls `take(stretch, begin_ns, end_ns)` for the part of each stretch that lies in the interval.
  template <class Take>
  void each_between(uint64_t from_ns, uint64_t to_ns, Take take) {
    while (from_ns < to_ns) {
      const stretch* const next = first_after(from_ns);
      if (next == nullptr || next->begin_ns >= to_ns) return;
      take(*next, std::max(from_ns, next->begin_ns), std::min(to_ns, next->end_ns));
      from_ns = next->end_ns;
    }
  }

  state_times between(uint64_t from_ns, uint64_t to_ns) {
    state_times sum;
    each_between(from_ns, to_ns, [&](const stretch& next, uint64_t begin_ns, uint64_t end_ns) {
      sum += next.times_in(end_ns - begin_ns);
    });
    return sum;
  }
};

class sample_cursor : public item_cursor<sample> {
 public:
  sample_cursor(const activity& source, const activity_thread& thread) : item_cursor(source, thread.samples) {}

  template <class Take>
  void each_between(uint64_t from_ns, uint64_t to_ns, Take take) {
    for (const sample* next = first_after(from_ns); next != nullptr && next->ns < to_ns;
         next = first_after(next->ns + 1))
      take(*next);
  }
};

}  // namespace tickline::command
