// Sorts any number of records in bounded memory. A file has its tracks interleaved, and parents after their children if
// it was streamed, but a sink wants a track at a time and parents first.
//
// Most records arrive in order, and are only packed. The others are sorted into runs, which a cursor merges. What
// outgrows the budget goes to a temporary file.
#pragma once

#include <algorithm>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

struct temporary_failure : std::system_error {
  using std::system_error::system_error;
};

/// A file in TMPDIR that has no name, and so can't be left behind. It may throw temporary_failure.
class temporary_file : immovable {
 public:
  temporary_file();
  ~temporary_file();

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  void write(uint64_t offset, text bytes) const;
  void read(uint64_t offset, char* target, size_t size) const;

 private:
  int descriptor_;
};

/// Records are sorted by `first`, then by `last` with the greater first, then by `rank`, and then as they came.
struct sort_key {
  uint64_t first = 0;
  uint64_t last = 0;
  uint32_t rank = 0;

  [[nodiscard]] bool comes_before(const sort_key& other) const noexcept {
    if (first != other.first) return first < other.first;
    return last != other.last ? last > other.last : rank < other.rank;
  }
};

/// What a record's numbers are packed as differences from: those of the record before it.
struct delta_base {
  uint64_t first = 0;
  uint64_t ns = 0;
};

/// How a record is stored. Those that are too common for a plain copy have a packing of their own.
template <class Record>
struct packing {
  static size_t size_limit(const Record& /*packed*/) noexcept { return sizeof(Record); }
  static char* pack(char* target, const Record& packed, delta_base& /*base*/) noexcept {
    copy_bytes(target, &packed, sizeof packed);
    return target + sizeof packed;
  }
  static const char* unpack(const char* at, Record& found, delta_base& /*base*/) noexcept {
    copy_bytes(&found, at, sizeof found);
    return at + sizeof found;
  }
};

class queue_bytes;

/// The memory and the file that queues share. One thread uses it at a time.
class spool : immovable {
 public:
  static constexpr size_t default_budget_bytes = size_t{32} << 20U;

  /// Whole records, in memory or else in the file.
  struct segment {
    std::string held;
    uint64_t offset;
    size_t size;
  };

  explicit spool(size_t budget_bytes = default_budget_bytes) noexcept : half_budget_bytes_(budget_bytes / 2) {}

  /// The result is the segment's own memory, or `window`.
  text load(const segment& stored, std::string& window) const;

 private:
  friend class queue_bytes;

  segment store(text bytes);
  void seal_all();

  size_t half_budget_bytes_;  // For segments, and again for what queues have not sealed into segments yet.
  size_t segment_bytes_ = 0;
  size_t unsealed_bytes_ = 0;
  std::vector<queue_bytes*> unsealed_;  // Null where one has been sealed since.
  std::unique_ptr<temporary_file> file_;
  uint64_t file_bytes_ = 0;
};

/// The part of a sorted_queue that doesn't depend on its type of record.
class queue_bytes : immovable {
 public:
  /// Moves all records into segments. Cursors on other threads may then read the queue.
  virtual void seal() = 0;

 protected:
  using run = std::vector<spool::segment>;

  /// A run that is being written.
  struct open_run {
    run segments;
    std::string tail;
    size_t used = 0;
    delta_base base;
  };

  explicit queue_bytes(spool& shared) noexcept : spool_(shared) {}
  ~queue_bytes();

  char* reserve(open_run& target, size_t size) {
    if (TICKLINE_DETAIL_UNLIKELY(target.tail.size() - target.used < size)) grow(target, size);
    return target.tail.data() + target.used;
  }
  void close_tail(open_run& target);
  void count_unsealed(size_t bytes);
  void note_sealed() noexcept;
  [[nodiscard]] bool is_sealed() const noexcept { return unsealed_bytes_ == 0; }
  void seal_all_if_full() {
    if (TICKLINE_DETAIL_UNLIKELY(spool_.unsealed_bytes_ > spool_.half_budget_bytes_)) spool_.seal_all();
  }

  spool& spool_;
  open_run in_order_;
  std::vector<run> late_runs_;

 private:
  void grow(open_run& target, size_t size);

  size_t unsealed_bytes_ = 0;
  size_t unsealed_index_ = 0;
};

/// `Record` derives from sort_key.
template <class Record>
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as its base.
class sorted_queue final : public queue_bytes {
 public:
  class cursor;

  explicit sorted_queue(spool& shared) noexcept : queue_bytes(shared) {}

  /// Not while a cursor reads the queue.
  void add(const Record& added) {
    if (TICKLINE_DETAIL_UNLIKELY(added.comes_before(newest_))) {
      add_late(added);
    } else {
      append(in_order_, added);
      newest_ = static_cast<const sort_key&>(added);
    }
    ++size_;
    seal_all_if_full();
  }

  [[nodiscard]] uint64_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Takes the records of `other` in place of its own.
  void swap(sorted_queue& other) {
    seal();
    other.seal();
    std::swap(in_order_, other.in_order_);
    std::swap(late_runs_, other.late_runs_);
    std::swap(newest_, other.newest_);
    std::swap(size_, other.size_);
  }

  void seal() override {
    if (is_sealed()) return;
    close_tail(in_order_);
    if (!late_keys_.empty()) sort_late();
    note_sealed();
  }

 private:
  struct late_key : sort_key {
    uint32_t offset;
  };

  void append(open_run& target, const Record& added) {
    char* const start = reserve(target, packing<Record>::size_limit(added));
    target.used += static_cast<size_t>(packing<Record>::pack(start, added, target.base) - start);
  }

  void add_late(const Record& added) {
    const size_t limit = packing<Record>::size_limit(added);
    if (late_.size() - late_used_ < limit) late_.resize(late_used_ + limit + smaller<size_t>(late_used_, 65536));
    char* const start = late_.data() + late_used_;
    delta_base none;
    const auto size = static_cast<size_t>(packing<Record>::pack(start, added, none) - start);
    late_keys_.push_back({static_cast<const sort_key&>(added), low_half(late_used_)});
    late_used_ += size;
    count_unsealed(size + sizeof(late_key));
  }

  void sort_late() {
    const auto before = [](const late_key& left, const late_key& right) { return left.comes_before(right); };
    if (!std::is_sorted(late_keys_.begin(), late_keys_.end(), before))
      std::stable_sort(late_keys_.begin(), late_keys_.end(), before);
    open_run sorted;
    Record next;
    for (const late_key& key : std::exchange(late_keys_, {})) {
      delta_base none;
      packing<Record>::unpack(late_.data() + key.offset, next, none);
      append(sorted, next);
    }
    close_tail(sorted);
    late_runs_.push_back(std::move(sorted.segments));
    std::string().swap(late_);
    late_used_ = 0;
  }

  uint64_t size_ = 0;
  sort_key newest_{0, UINT64_MAX, 0};
  std::string late_;
  size_t late_used_ = 0;
  std::vector<late_key> late_keys_;
};

/// Reads a queue in order, and leaves it as it is: `for (cursor each(queue); each.current(); each.advance())`.
template <class Record>
class sorted_queue<Record>::cursor : detail::immovable {
 public:
  explicit cursor(sorted_queue& source) : spool_(source.spool_) {
    if (source.empty()) return;
    source.seal();
    readers_.resize(1 + source.late_runs_.size());
    for (size_t index = 0; index < readers_.size(); ++index) {
      readers_[index].segments = index == 0 ? &source.in_order_.segments : &source.late_runs_[index - 1];
      if (readers_[index].advance(spool_)) waiting_.push_back(&readers_[index]);
    }
    std::make_heap(waiting_.begin(), waiting_.end(), comes_after{});
    take_next_reader();
  }

  /// Null at the end. It lasts until advance().
  [[nodiscard]] const Record* current() const noexcept { return leader_ != nullptr ? &leader_->record : nullptr; }

  void advance() {
    if (!leader_->advance(spool_)) return take_next_reader();
    if (waiting_.empty() || !comes_after{}(leader_, waiting_[0])) return;
    std::pop_heap(waiting_.begin(), waiting_.end(), comes_after{});
    std::swap(leader_, waiting_.back());
    std::push_heap(waiting_.begin(), waiting_.end(), comes_after{});
  }

 private:
  struct run_reader {
    /// Fails at the end.
    bool advance(const spool& shared) {
      if (TICKLINE_DETAIL_UNLIKELY(at == end)) {
        if (next_segment == segments->size()) return false;
        const text bytes = shared.load((*segments)[next_segment++], window);
        at = bytes.begin();
        end = bytes.end();
      }
      at = packing<Record>::unpack(at, record, base);
      return true;
    }

    Record record;
    const run* segments = nullptr;
    size_t next_segment = 0;
    const char* at = nullptr;
    const char* end = nullptr;
    delta_base base;
    std::string window;
  };

  /// Of two equal records, the one in the earlier run came first.
  struct comes_after {
    bool operator()(const run_reader* left, const run_reader* right) const noexcept {
      return left < right ? right->record.comes_before(left->record) : !left->record.comes_before(right->record);
    }
  };

  void take_next_reader() {
    leader_ = waiting_.empty() ? nullptr : waiting_[0];
    if (leader_ == nullptr) return;
    std::pop_heap(waiting_.begin(), waiting_.end(), comes_after{});
    waiting_.pop_back();
  }

  const spool& spool_;
  std::vector<run_reader> readers_;
  std::vector<run_reader*> waiting_;  // A heap.
  run_reader* leader_ = nullptr;
};

}  // namespace tickline::command
