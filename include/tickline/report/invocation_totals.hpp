// Bills time and memory to invocations and their stages. At any moment a thread works for the innermost span that is
// open on it, so each nanosecond goes to one stage of one invocation.
//
// A run has accounts of its own until every track has been read beyond its last work. Unless it is one of those that
// are listed, it is then added to its pipeline and retired, so memory doesn't grow with the number of runs.
#pragma once

#include <tickline/memory/time_queue.hpp>
#include <tickline/report/span_totals.hpp>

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
  uint64_t latest_ns;   // For a run, when its latest work ended.
  uint32_t whole_id;
  uint32_t next_stage;  // The chain starts at the whole.
  uint32_t pipeline;    // The id of its name.
  uint32_t path;        // Of an invocation's span, in the call tree.

  TICKLINE_DETAIL_INLINE void add(const account& run) noexcept {
    count += run.count;
    time_ns += run.time_ns;
    work_ns += run.work_ns;
    wait_ns += run.wait_ns;
    allocations += run.allocations;
    allocated_bytes += run.allocated_bytes;
    unfinished += run.unfinished;
    peak_bytes = larger(peak_bytes, run.peak_bytes);
  }
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the stack is written before it is read.
class invocation_totals : immovable {
 public:
  invocation_totals() noexcept { stack_[0] = {}; }

  [[nodiscard]] TICKLINE_DETAIL_INLINE bool usable() const noexcept {
    return runs.usable() && pipelines.usable() && blocks_.usable();
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool complete() const noexcept {
    return !runs.overflowed() && !pipelines.overflowed() && !blocks_.overflowed() && work_.refused + heap_.refused == 0;
  }

  /// Earlier batches have billed the track up to `floor_ns`.
  TICKLINE_DETAIL_INLINE void begin_track(uint64_t floor_ns) noexcept { floor_ns_ = floor_ns; }

  TICKLINE_DETAIL_INLINE void enter(const event& span, span_place place) noexcept {
    const open_span& outer = stack_[size_];
    if (outer.stage != 0) add_work(outer, span.begin_ns);
    stack_[size_ + 1] = {span.invocation != 0 ? enter_stage(span, place) : 0, span.begin_ns};
    ++size_;
  }

  TICKLINE_DETAIL_INLINE void leave(const event& span, bool continues_call) noexcept {
    const open_span& own = stack_[size_--];
    stack_[size_].from_ns = span.goes_on ? smaller(span.end_ns, read_ns) : span.end_ns;
    if ((own.stage | stack_[size_].stage) != 0) leave_stage(own, span, continues_call);
  }

  /// So much of the innermost span's next work lies in a gap.
  void leave_out(uint64_t ns) noexcept {
    runs.at<account>(stack_[size_].stage).work_ns -= ns;
    stack_[size_].from_ns = larger(stack_[size_].from_ns, floor_ns_) + ns;
  }

  TICKLINE_DETAIL_NOINLINE void add_mark(const event& mark) noexcept {
    heap_change change{mark.begin_ns, 0, 0, mark.site_id, stack_[size_].stage};
    argument_reader reader(mark.arguments);
    for (argument next; reader.next(next);) {
      if (next.type == value_type::address) change.address = next.bits;
      if (next.type != value_type::heap_change) continue;
      change.bytes = next.bits;
      heap_.push() = change;
    }
  }

  /// After the last batch the totals are ready for a report.
  TICKLINE_DETAIL_HOT void end_batch(const batch_facts& batch, call_paths& paths) noexcept {
    read_ns = batch.last ? UINT64_MAX : batch.read_ns;
    work_.drain(read_ns, [this](const stretch& worked) { cover(worked); });
    heap_.drain(read_ns, [this](const heap_change& change) { change_heap(change); });
    const bool has_moved = paths.settle(batch.last, [this](uint64_t token) { return path_of(token); });
    for (uint32_t id = 1; id < runs.end() && has_moved; ++id)
      runs.at<account>(id).path = paths.settled(runs.at<account>(id).path);
    paths.forget_settled();
    size_t kept = 0;
    for (const uint32_t id : unlisted_) is_over(runs.at<account>(id)) ? retire(id) : void(unlisted_[kept++] = id);
    unlisted_.truncate(kept);
    for (uint32_t id = 1; id < runs.end() && batch.last; ++id) {
      if (runs.at<account>(id).whole_id == id) add_to_pipeline(id);
    }
  }

  TICKLINE_DETAIL_COLD bool copy(const invocation_totals& source) noexcept {
    unlisted_runs = source.unlisted_runs;
    listed_count_ = source.listed_count_;
    return runs.copy(source.runs) && pipelines.copy(source.pipelines) && blocks_.copy(source.blocks_) &&
           work_.copy(source.work_) && heap_.copy(source.heap_) &&
           unlisted_.append(source.unlisted_.begin(), source.unlisted_.size()) &&
           retired_.append(source.retired_.begin(), source.retired_.size());
  }

  uint32_t listed_limit = 10000;
  key_table runs{sizeof(account), 1U << 22U};
  key_table pipelines{sizeof(account), (1U << 18U) - 1};
  uint64_t unlisted_runs = 0;
  uint64_t read_ns = 0;  // The present batch holds all that happened before this.

 private:
  static constexpr uint64_t patience_ns = 1'000'000'000;
  static constexpr uint32_t retired_limit = 1U << 18U;

  struct open_span {
    uint32_t stage;    // 0 outside every invocation.
    uint64_t from_ns;  // What lies before this has been billed.
  };

  struct stretch {
    uint64_t ns;
    uint64_t end_ns;
    uint32_t stage;

    [[nodiscard]] bool before(const stretch& other) const noexcept { return ns < other.ns; }
  };

  struct heap_change {
    uint64_t ns;
    uint64_t address;
    uint64_t bytes;  // Negative for a block that is freed.
    uint32_t site_id;
    uint32_t stage;

    [[nodiscard]] bool before(const heap_change& other) const noexcept { return ns < other.ns; }
  };

  /// Work on a device is reported some time after its invocation has ended, and must still find its pipeline.
  struct retired_run {
    uint64_t token;
    uint32_t pipeline;
    uint32_t path;
  };

  /// Its keys are an address and a site, which stands for an address space.
  struct block {
    keyed key;
    uint64_t bytes;
    uint64_t invocation;
    uint64_t stage_name;
  };

  TICKLINE_DETAIL_HOT uint32_t enter_stage(const event& span, span_place place) noexcept {
    const account& around = runs.at<account>(stack_[size_].stage);
    const bool same_run = stack_[size_].stage != 0 && around.key.first_key == span.invocation;
    uint32_t name = span.kind == record_kind::wait ? account::waiting : place.name;
    if (span.kind == record_kind::invocation) name = account::no_stage;
    if (span.kind == record_kind::hidden_span || is_pass(span.kind)) {
      const bool inherits = same_run && (is_pass(span.kind) || around.key.second_key != account::waiting);
      name = inherits ? low_half(around.key.second_key) : account::no_stage;
    }
    const uint32_t whole_id = same_run ? around.whole_id : find_run(span.invocation);
    const uint32_t stage = find_stage(runs, whole_id, name);
    if (span.kind != record_kind::invocation || stage == 0) return stage;
    runs.at<account>(whole_id).pipeline = place.name;
    runs.at<account>(whole_id).path = place.path;
    return stage;
  }

  TICKLINE_DETAIL_HOT void leave_stage(const open_span& own, const event& span, bool continues_call) noexcept {
    account& stage = runs.at<account>(own.stage);
    account& whole = runs.at<account>(stage.whole_id);
    whole.latest_ns = larger(whole.latest_ns, span.end_ns);
    if (own.stage != 0) add_work(own, stack_[size_].from_ns);
    if (span.goes_on) return;
    const uint64_t ns = span.end_ns - span.begin_ns;
    runs.at<account>(stack_[size_].stage).work_ns -= ns;
    stage.work_ns += ns;
    stage.count += (span.kind == record_kind::span || span.kind == record_kind::call) && !continues_call ? 1 : 0;
    if (span.kind != record_kind::invocation) return;
    whole.count += 1;
    whole.time_ns += ns;
    whole.unfinished += span.unfinished ? 1 : 0;
  }

  TICKLINE_DETAIL_INLINE uint32_t find_run(uint64_t token) noexcept {
    const uint32_t id = runs.find_or_add(token, account::whole);
    account& whole = runs.at<account>(id);
    if (whole.whole_id == id) return id;
    whole.whole_id = id;
    const bool is_known = retired_.size() != 0 && retired_[token % retired_limit].token == token;
    whole.pipeline = is_known ? retired_[token % retired_limit].pipeline : account::unknown_pipeline;
    whole.path = is_known ? retired_[token % retired_limit].path : 0;
    listed_count_ < listed_limit ? void(++listed_count_) : void(unlisted_.append(&id, 1));
    return id;
  }

  /// The invocation of work that lies ahead of the other tracks may still turn up.
  [[nodiscard]] TICKLINE_DETAIL_INLINE uint32_t path_of(uint64_t token) const noexcept {
    const account& whole = runs.at<account>(runs.find(token, account::whole));
    if (whole.path != 0) return whole.path;
    return whole.key.live && whole.latest_ns >= read_ns ? call_paths::not_yet : call_paths::root;
  }

  /// Blocks that a run still holds may add to its peak, if more work follows.
  [[nodiscard]] TICKLINE_DETAIL_INLINE bool is_over(const account& whole) const noexcept {
    return whole.latest_ns < read_ns && (whole.live_bytes == 0 || read_ns - whole.latest_ns > patience_ns) &&
           !call_paths::is_provisional(whole.path);
  }

  TICKLINE_DETAIL_INLINE void retire(uint32_t id) noexcept {
    add_to_pipeline(id);
    const account& whole = runs.at<account>(id);
    unlisted_runs += whole.count;
    if (retired_.size() != 0 || retired_.extend(retired_limit) != nullptr)
      retired_[whole.key.first_key % retired_limit] = {whole.key.first_key, whole.pipeline, whole.path};
    while (id != 0) {
      const uint32_t erased = id;
      id = runs.at<account>(erased).next_stage;
      runs.erase(erased);
    }
  }

  /// The stage that was added last is the likeliest.
  TICKLINE_DETAIL_INLINE static uint32_t find_stage(key_table& table, uint32_t whole_id, uint64_t name) noexcept {
    const uint32_t newest = table.at<account>(whole_id).next_stage;
    if (whole_id == 0 || (newest != 0 && table.at<account>(newest).key.second_key == name)) return newest;
    const uint64_t owner = table.at<account>(whole_id).key.first_key;
    const uint32_t id = newest != 0 ? table.find_or_add(owner, name) : table.add(owner, name);
    account& stage = table.at<account>(id);
    if (id == 0 || stage.whole_id != 0) return id;
    stage.whole_id = whole_id;
    stage.next_stage = newest;
    return table.at<account>(whole_id).next_stage = id;
  }

  TICKLINE_DETAIL_INLINE void add_work(const open_span& span, uint64_t until_ns) noexcept {
    const uint64_t from_ns = larger(span.from_ns, floor_ns_);
    if (from_ns < until_ns) work_.push() = {from_ns, until_ns, span.stage};
  }

  TICKLINE_DETAIL_INLINE void cover(const stretch& worked) const noexcept {
    account& stage = runs.at<account>(worked.stage);
    if (worked.end_ns <= stage.covered_ns || !stage.key.live) return;
    stage.time_ns += worked.end_ns - larger(worked.ns, stage.covered_ns);
    stage.covered_ns = worked.end_ns;
  }

  TICKLINE_DETAIL_NOINLINE void change_heap(const heap_change& change) noexcept {
    if (const uint32_t id = blocks_.find(change.address, change.site_id)) {
      const block& freed = blocks_.at<block>(id);
      add_bytes(runs.find(freed.invocation, freed.stage_name), 0 - freed.bytes, false);
      blocks_.erase(id);
    }
    const keyed stage = runs.at<account>(change.stage).key;
    if (!stage.live || change.bytes >> 63U != 0) return;
    block& allocated = blocks_.at<block>(blocks_.find_or_add(change.address, change.site_id));
    allocated = {allocated.key, change.bytes, stage.first_key, stage.second_key};
    add_bytes(change.stage, change.bytes, true);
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

  TICKLINE_DETAIL_HOT void add_to_pipeline(uint32_t whole_id) noexcept {
    account& whole = runs.at<account>(whole_id);
    if (recent_sum_ == 0 || pipelines.at<account>(recent_sum_).pipeline != whole.pipeline)
      recent_sum_ = pipelines.find_or_add(whole.pipeline, account::whole);
    const uint32_t sum_id = recent_sum_;
    for (uint32_t id = whole.next_stage; id != 0; id = runs.at<account>(id).next_stage) {
      account& stage = runs.at<account>(id);
      if (stage.work_ns >> 63U != 0) stage.work_ns = 0;  // Its spans were overwritten, but not their children.
      (stage.key.second_key == account::waiting ? whole.wait_ns : whole.work_ns) += stage.work_ns;
      const uint32_t stage_sum_id = find_stage(pipelines, sum_id, stage.key.second_key);
      pipelines.at<account>(stage_sum_id).add(stage);
    }
    account& sum = pipelines.at<account>(sum_id);
    sum.whole_id = sum_id;
    sum.pipeline = whole.pipeline;
    sum.add(whole);
  }

  key_table blocks_{sizeof(block), 1U << 20U};
  time_queue<stretch> work_;
  time_queue<heap_change> heap_;
  buffer<uint32_t> unlisted_;
  buffer<retired_run> retired_;  // By token. A later run takes an earlier one's place.
  uint32_t listed_count_ = 0;
  uint32_t recent_sum_ = 0;  // Among the pipelines.
  uint64_t floor_ns_ = 0;
  uint32_t size_ = 0;
  open_span stack_[depth_limit + 1];
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
