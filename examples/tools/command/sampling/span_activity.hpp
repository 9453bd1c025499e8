// Joins spans with their threads' states and samples. Each moment is billed to the innermost span that is open, in a
// tree of the report's rows.
#pragma once

#include <optional>

#include "activity.hpp"
#include "activity_tally.hpp"

namespace tickline::command {

struct time_window {
  uint64_t from_ns = 0;
  uint64_t to_ns = UINT64_MAX;
};

class span_activity {
 public:
  struct source {
    std::shared_ptr<const activity> data;
    std::vector<uint32_t> frames;  // Their ids in `stacks`.
  };

  struct node {
    uint32_t parent = 0;
    uint32_t row = 0;
    activity_tally own;  // Of its self time.
    uint32_t latest_child = 0;
    uint32_t latest_child_row = UINT32_MAX;
  };

  /// Reads one thread's activity forwards.
  class meter {
   public:
    meter(const source& from, const activity_thread& thread, bool by_processor, uint64_t start_ns);

    /// All from the last call until `ns`.
    void bill(activity_tally& target, uint64_t ns) {
      if (ns <= billed_ns_) return;
      ns <= even_until_ns_ ? add_even_part(target, ns) : bill_slowly(target, ns);
    }
    [[nodiscard]] uint64_t billed_ns() const noexcept { return billed_ns_; }

   private:
    void add_even_part(activity_tally& target, uint64_t end_ns) {
      const auto ns = static_cast<double>(static_cast<int64_t>(end_ns - billed_ns_));
      billed_ns_ = end_ns;
      target.elapsed_ns += ns;
      target.running_ns += ns * running_share_;
      target.runnable_ns += ns * runnable_share_;
      target.sleeping_ns += ns * sleeping_share_;
      if (is_waking_ || processor_ != no_processor) add_processor_time(target, ns);
    }
    void add_processor_time(activity_tally& target, double ns) const;
    void bill_slowly(activity_tally& target, uint64_t ns);
    void find_even_part();

    const source* source_;
    uint64_t period_ns_;
    state_cursor states_;
    sample_cursor samples_;
    bool by_processor_;
    uint64_t billed_ns_;
    uint64_t even_until_ns_ = 0;  // Until then there is one stretch and no sample, and the rest holds.
    double running_share_ = 0;
    double runnable_share_ = 0;
    double sleeping_share_ = 0;
    uint32_t processor_ = no_processor;
    bool is_waking_ = false;
  };

  /// A thread's spans in one process of the trace. After an exec, the same thread has another.
  class track {
   public:
    track(span_activity& owner, size_t given_index, uint32_t process, uint32_t thread_id, time_window given_window)
        : index(given_index), process_id(process), window(given_window), owner_(&owner), thread_id_(thread_id) {}

    /// A hidden span has no row. Most of a loop's passes are not on the timeline, so none is told from its parent.
    enum class role { span, adopted_span, hidden, pass };

    void enter(uint32_t row, role kind, uint64_t begin_ns) {
      if (!meter_ && !begin(begin_ns)) return;
      bill(begin_ns);
      const uint32_t outer = open_.back();
      has_bare_passes = has_bare_passes || (kind == role::pass && outer == root);
      open_.push_back(kind >= role::hidden ? outer : owner_->child(kind == role::span ? outer : adopted_root, row));
    }

    /// A span that `goes_on` is entered again in the next batch.
    void leave(uint64_t end_ns, bool goes_on) {
      if (open_.size() == 1) return;
      if (!goes_on) bill(end_ns);
      open_.pop_back();
    }

    /// Spans were lost in this time, so it is no row's.
    void add_gap(uint64_t begin_ns, uint64_t end_ns);

    [[nodiscard]] time_window billed() const { return {first_ns_, meter_ ? meter_->billed_ns() : first_ns_}; }

    size_t index;  // The report's.
    uint32_t process_id;
    time_window window;
    const activity_thread* thread = nullptr;
    activity_tally between_spans;
    bool has_bare_passes = false;  // Of a loop that has no span around it.

   private:
    bool begin(uint64_t ns);
    void bill(uint64_t ns) { meter_->bill(open_.back() == root ? between_spans : owner_->nodes[open_.back()].own, ns); }

    span_activity* owner_;
    uint32_t thread_id_;
    uint64_t first_ns_ = 0;
    std::optional<meter> meter_;
    std::vector<uint32_t> open_{root};
  };

  static constexpr uint32_t root = 0;
  static constexpr uint32_t adopted_root = 1;  // The call tree has such work under an invocation on another thread.

  explicit span_activity(bool splits_by_processor) : by_processor(splits_by_processor) {}

  /// Before the spans of its processes. One that has been added already, from another file, is ignored.
  void add(const std::shared_ptr<const activity>& added);
  /// Null if it is no thread, or there is no activity. It lasts as long as this does.
  track* add_track(size_t index, uint32_t process_id, uint32_t thread_id, time_window window);

  /// `part` has the same sources, and was filled on another thread. The functions give this one's id for a row of the
  /// part, and its index for a track.
  void merge(span_activity& part, const std::function<uint32_t(uint32_t)>& row_for,
             const std::function<size_t(size_t)>& track_for);

  /// 0 if there is none.
  [[nodiscard]] uint32_t find_child(uint32_t parent, uint32_t row) const;

  const bool by_processor;
  std::vector<std::shared_ptr<const source>> sources;
  stack_table stacks;
  std::vector<node> nodes{2};
  std::deque<track> tracks;

 private:
  uint32_t child(uint32_t parent, uint32_t row) {
    return nodes[parent].latest_child_row == row ? nodes[parent].latest_child : add_child(parent, row);
  }
  uint32_t add_child(uint32_t parent, uint32_t row);

  std::unordered_map<uint64_t, uint32_t> children_;
};

}  // namespace tickline::command
