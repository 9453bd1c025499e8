// Sorts any number of events in bounded memory. A file has its tracks interleaved, and parents after their children if
// it was streamed, but a sink wants a track at a time and parents first.
//
// Most events arrive in order, and are only packed. What outgrows the budget goes to a temporary file, in sorted runs.
#pragma once

#include <memory>
#include <system_error>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

struct saved_event {
  static constexpr size_t argument_limit = 6144;

  // Its place among the others: a span holds those that lie between these two. They are times, or count the begins,
  // marks and ends on the track.
  uint64_t first = 0;
  uint64_t last = 0;
  uint32_t rank = 0;  // Of two with the same place, the lower comes first.

  uint64_t begin_ns = 0;  // As the file draws it.
  uint64_t end_ns = 0;
  uint64_t begin_shift_ns = 0;  // From there to what was measured.
  uint64_t end_shift_ns = 0;
  uint64_t invocation = 0;
  number value{};
  text arguments;
  uint32_t site_id = 0;
  record_kind kind = record_kind::span;
  bool unfinished = false;
  bool new_page = false;

  void place_by_time(uint64_t from_ns, uint64_t to_ns) noexcept {
    first = begin_ns = from_ns;
    last = end_ns = to_ns;
  }
};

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

class event_queue;

/// The memory and the file that queues share.
class spool : immovable {
 public:
  explicit spool(size_t budget_bytes = size_t{32} << 20U) noexcept : budget_bytes_(budget_bytes) {}

 private:
  friend class event_queue;
  friend class event_cursor;

  struct extent {
    uint64_t offset;
    uint64_t size;
  };

  extent store(text bytes);
  void spill();

  size_t budget_bytes_;
  size_t held_bytes_ = 0;
  std::vector<event_queue*> holders_;  // Null where one has gone.
  std::unique_ptr<temporary_file> file_;
  uint64_t file_bytes_ = 0;
};

class event_queue : immovable {
 public:
  explicit event_queue(spool& shared) noexcept : spool_(shared) {}
  ~event_queue() { release(); }

  void add(const saved_event& added);

 private:
  friend class spool;
  friend class event_cursor;

  struct place {
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    uint32_t rank = 0;
    uint32_t offset = 0;  // Of a late event's bytes, which also keeps equal ones in the order of their coming.
    uint32_t size = 0;
  };

  std::string sort_late();
  void spill();
  void release() noexcept;

  spool& spool_;
  size_t held_bytes_ = 0;
  size_t holder_index_ = 0;
  place newest_;
  std::string in_order_;
  std::vector<spool::extent> stored_in_order_;
  std::string late_;
  std::vector<place> late_places_;
  std::vector<spool::extent> stored_late_;
};

/// Takes all that a queue has, which can then be filled anew.
class event_cursor : immovable {
 public:
  explicit event_cursor(event_queue& source);
  ~event_cursor();

  /// Null at the end. It lasts until advance().
  [[nodiscard]] const saved_event* current() const noexcept { return current_; }
  void advance();

 private:
  struct run;

  void add_run(std::vector<spool::extent> stored, std::string held);

  spool& spool_;
  std::vector<std::unique_ptr<run>> runs_;  // A heap.
  const saved_event* current_ = nullptr;
};

}  // namespace tickline::command
