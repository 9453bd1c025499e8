// Bills time and memory to invocations and their stages. At any moment a thread works for the innermost span that is
// open on it, so each nanosecond goes to one stage of one invocation.
#pragma once

#include <tickline/report/span_totals.hpp>
#include <tickline/report/time_queue.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Its first key is a token, or for all the runs of a pipeline the id of its name. Its second is a stage's name id.
struct account {
  static constexpr uint64_t whole = UINT64_MAX;
  static constexpr uint32_t no_stage = UINT32_MAX;
  static constexpr uint32_t waiting = UINT32_MAX - 1;
  static constexpr uint32_t unknown_pipeline = UINT32_MAX - 2;

  keyed key;
  uint64_t count;    // Of runs, or of a stage's spans.
  uint64_t time_ns;  // For a stage, while at least one thread was in it.
  uint64_t work_ns;  // Added up over the threads.
  uint64_t wait_ns;
  uint64_t allocations;
  uint64_t allocated_bytes;
  uint64_t peak_bytes;
  uint64_t live_bytes;
  uint64_t unfinished;
  uint64_t covered_ns;  // `time_ns` takes in all that lies before this.
  uint64_t billed_ns;   // When the last batch was read that had work for it.
  uint32_t whole_id;
  uint32_t next_stage;  // The chain starts at the whole.
  uint32_t pipeline;    // The id of its name.
  uint32_t path;        // Of an invocation's span, in the call tree.
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): it lives in pages that start as zeros.
class invocation_totals : immovable {
 public:
  static constexpr uint32_t listed_limit = 10000;

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept {
    return runs.usable() && pipelines.usable() && blocks_.usable();
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool complete() const noexcept {
    return !runs.overflowed() && !pipelines.overflowed() && !blocks_.overflowed() && work_.complete() &&
           heap_.complete();
  }

  /// Earlier batches have billed the track up to `floor_ns`.
  TICKLINE_DETAIL_INLINE void begin_track(uint64_t floor_ns) noexcept { floor_ns_ = floor_ns; }

  TICKLINE_DETAIL_HOT void enter(const event& span, span_place place) noexcept {
    const open_span& outer = stack_[size_];
    open_span& own = stack_[++size_] = {0, span.begin_ns};
    if (outer.stage != 0) add_work(outer, span.begin_ns);
    if (span.invocation == 0) return;
    const account& around = runs.at<account>(outer.stage);
    const bool same_run = outer.stage != 0 && around.key.first_key == span.invocation;
    uint32_t stage = span.kind == record_kind::wait ? account::waiting : place.name;
    if (span.kind == record_kind::invocation) stage = account::no_stage;
    if (span.kind == record_kind::hidden_span || is_pass(span.kind)) {
      const bool inherits = same_run && (is_pass(span.kind) || around.key.second_key != account::waiting);
      stage = inherits ? low_half(around.key.second_key) : account::no_stage;
    }
    own.stage = find_stage(runs, span.invocation, stage);
    account& whole = runs.at<account>(runs.at<account>(own.stage).whole_id);
    whole.billed_ns = read_ns;
    if (span.kind != record_kind::invocation) return;
    whole.pipeline = place.name;
    whole.path = own.stage != 0 ? place.path : 0;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t path_of(uint64_t token) const noexcept {
    return larger(runs.at<account>(runs.find(token, account::whole)).path, call_paths::root);
  }

  TICKLINE_DETAIL_HOT void leave(const event& span, bool continues_call) noexcept {
    const open_span& own = stack_[size_--];
    stack_[size_].from_ns = span.goes_on ? smaller(span.end_ns, read_ns) : span.end_ns;
    if (own.stage != 0) add_work(own, stack_[size_].from_ns);
    if (span.goes_on) return;
    const uint64_t ns = span.end_ns - span.begin_ns;
    runs.at<account>(stack_[size_].stage).work_ns -= ns;
    account& stage = runs.at<account>(own.stage);
    stage.work_ns += ns;
    stage.count += (span.kind == record_kind::span || span.kind == record_kind::call) && !continues_call ? 1 : 0;
    if (span.kind != record_kind::invocation) return;
    account& whole = runs.at<account>(stage.whole_id);
    whole.count += 1;
    whole.time_ns += ns;
    whole.unfinished += span.unfinished ? 1 : 0;
  }

  TICKLINE_DETAIL_NOINLINE void add_mark(const event& mark) noexcept {
    heap_change change{mark.begin_ns, 0, 0, mark.site_id, stack_[size_].stage};
    argument_reader reader(mark.arguments);
    for (argument next; reader.next(next);) {
      if (next.type == value_type::address) change.address = next.bits;
      if (next.type != value_type::heap_change) continue;
      change.bytes = next.bits;
      heap_.push(&change);
    }
  }

  /// After the last batch the totals are ready for a report.
  TICKLINE_DETAIL_COLD void end_batch(bool last, const call_paths& paths) noexcept {
    work_.drain(last ? UINT64_MAX : read_ns, &cover, this);
    heap_.drain(last ? UINT64_MAX : read_ns, &change_heap, this);
    uint32_t listed = 0;
    for (uint32_t id = 1; id < runs.end(); ++id) {
      account& whole = runs.at<account>(id);
      whole.path = paths.settled(whole.path);
      if (!whole.key.live || whole.key.second_key != account::whole) continue;
      // Work on a device is reported some time after its invocation has ended.
      const bool retires = !last && ++listed > listed_limit && read_ns - whole.billed_ns > patience_ns;
      if (last || retires) add_to_pipeline(id);
      unlisted_runs += retires ? whole.count : 0;
      for (uint32_t next = id; retires && next != 0;) {
        const uint32_t erased = next;
        next = runs.at<account>(erased).next_stage;
        runs.erase(erased);
      }
    }
  }

  TICKLINE_DETAIL_COLD bool copy(const invocation_totals& source) noexcept {
    unlisted_runs = source.unlisted_runs;
    return runs.copy(source.runs) && pipelines.copy(source.pipelines) && blocks_.copy(source.blocks_) &&
           work_.copy(source.work_) && heap_.copy(source.heap_);
  }

  key_table runs{sizeof(account), 1U << 22U};
  key_table pipelines{sizeof(account), (1U << 18U) - 1};
  uint64_t unlisted_runs = 0;
  uint64_t read_ns = 0;  // The present batch holds all that happened before this.

 private:
  static constexpr uint64_t patience_ns = 1'000'000'000;

  struct open_span {
    uint32_t stage;    // 0 outside every invocation.
    uint64_t from_ns;  // What lies before this has been billed.
  };

  struct stretch {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint32_t stage;
  };

  struct heap_change {
    uint64_t ns;
    uint64_t address;
    uint64_t bytes;  // Negative for a block that is freed.
    uint32_t site_id;
    uint32_t stage;
  };

  /// Its keys are an address and a site, which stands for an address space.
  struct block {
    keyed key;
    uint64_t bytes;
    uint64_t invocation;
    uint64_t stage_name;
  };

  TICKLINE_DETAIL_NOINLINE static uint32_t find_stage(key_table& table, uint64_t owner, uint64_t name) noexcept {
    const uint32_t found = table.find(owner, name);
    if (found != 0) return found;
    const uint32_t whole_id = table.find_or_add(owner, account::whole);
    const uint32_t id = whole_id != 0 ? table.find_or_add(owner, name) : 0;
    account& whole = table.at<account>(whole_id);
    if (whole.whole_id == 0) whole.pipeline = account::unknown_pipeline;
    table.at<account>(id).whole_id = whole.whole_id = whole_id;
    if (id == whole_id || id == 0) return id;
    table.at<account>(id).next_stage = whole.next_stage;
    return whole.next_stage = id;
  }

  TICKLINE_DETAIL_NOINLINE void add_work(const open_span& span, uint64_t until_ns) noexcept {
    const stretch worked{larger(span.from_ns, floor_ns_), until_ns, span.stage};
    if (worked.begin_ns < until_ns) work_.push(&worked);
  }

  static void cover(void* totals, const void* item) noexcept {
    const auto& worked = *static_cast<const stretch*>(item);
    account& stage = static_cast<invocation_totals*>(totals)->runs.at<account>(worked.stage);
    const uint64_t end_ns = worked.end_ns;
    if (end_ns <= stage.covered_ns || !stage.key.live) return;
    stage.time_ns += end_ns - larger(worked.begin_ns, stage.covered_ns);
    stage.covered_ns = end_ns;
  }

  TICKLINE_DETAIL_COLD static void change_heap(void* totals, const void* item) noexcept {
    const auto& change = *static_cast<const heap_change*>(item);
    auto& self = *static_cast<invocation_totals*>(totals);
    if (const uint32_t id = self.blocks_.find(change.address, change.site_id)) {
      const block& freed = self.blocks_.at<block>(id);
      self.add_bytes(self.runs.find(freed.invocation, freed.stage_name), 0 - freed.bytes, false);
      self.blocks_.erase(id);
    }
    const keyed stage = self.runs.at<account>(change.stage).key;
    if (!stage.live || change.bytes >> 63U != 0) return;
    block& allocated = self.blocks_.at<block>(self.blocks_.find_or_add(change.address, change.site_id));
    allocated = {allocated.key, change.bytes, stage.first_key, stage.second_key};
    self.add_bytes(change.stage, change.bytes, true);
  }

  TICKLINE_DETAIL_COLD void add_bytes(uint32_t id, uint64_t bytes, bool allocated) noexcept {
    for (int level = 0; level < 2; ++level) {
      account& billed = runs.at<account>(id);
      billed.live_bytes += bytes;
      id = billed.whole_id;
      if (!allocated) continue;
      billed.allocations += 1;
      billed.allocated_bytes += bytes;
      billed.peak_bytes = larger(billed.peak_bytes, billed.live_bytes);
    }
  }

  TICKLINE_DETAIL_COLD void add_to_pipeline(uint32_t whole_id) noexcept {
    account& whole = runs.at<account>(whole_id);
    for (uint32_t id = whole.next_stage; id != 0; id = runs.at<account>(id).next_stage) {
      account& stage = runs.at<account>(id);
      if (stage.work_ns >> 63U != 0) stage.work_ns = 0;  // Its spans were overwritten, but not their children.
      (stage.key.second_key == account::waiting ? whole.wait_ns : whole.work_ns) += stage.work_ns;
    }
    for (uint32_t id = whole_id; id != 0; id = runs.at<account>(id).next_stage) {
      const account& part = runs.at<account>(id);
      account& sum = pipelines.at<account>(find_stage(pipelines, whole.pipeline, part.key.second_key));
      sum.pipeline = whole.pipeline;
      sum.count += part.count;
      sum.time_ns += part.time_ns;
      sum.work_ns += part.work_ns;
      sum.wait_ns += part.wait_ns;
      sum.allocations += part.allocations;
      sum.allocated_bytes += part.allocated_bytes;
      sum.unfinished += part.unfinished;
      sum.peak_bytes = larger(sum.peak_bytes, part.peak_bytes);
    }
  }

  key_table blocks_{sizeof(block), 1U << 20U};
  time_queue work_{sizeof(stretch)};
  time_queue heap_{sizeof(heap_change)};
  uint64_t floor_ns_ = 0;
  uint32_t size_ = 0;
  open_span stack_[depth_limit + 1];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
