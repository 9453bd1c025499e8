// The scopes in one command buffer. They record only writes of queries, which are valid anywhere: resets and copies
// belong to each submission (batch.hpp).
#pragma once

#include <cstring>
#include <thread>
#include <tickline/core/argument_reader.hpp>
#include <tickline/vulkan/dispatch_details.hpp>
#include <tickline/vulkan/queries.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// What a scope is, apart from where it lies.
class scope_subject {
 public:
  // Most programs record the same scopes in the same order each time, and then keep what was packed.
  TICKLINE_DETAIL_INLINE void assign(const scope_request& request) {
    if (std::string_view(request.name.data, request.name.size) != name)
      name.assign(request.name.data, request.name.size);
    const bool unchanged = request.work != nullptr ? kind == scope_kind::dispatch && same_work(*request.work, work)
                                                   : kind != scope_kind::dispatch && described_ == 0;
    if (!unchanged) describe(request.work);
    kind = request.kind;
    work.token = request.token;
    if (kind != scope_kind::dispatch) bytes = request.bytes;
    keep(request.pairs, described_);
  }

  [[nodiscard]] bool is_graph() const { return work.pipeline != nullptr && work.pipeline->is_graph; }

  // The span arguments that every run shares: the dispatch's description, then the program's pairs.
  [[nodiscard]] slot_range packed() const { return {slots_.data(), used_}; }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs_as_text() const {
    std::vector<std::pair<std::string, std::string>> pairs;
    argument_reader reader({bytes_of({slots_.data() + described_, used_ - described_}, 0), {}});
    for (argument next; reader.next(next);)
      pairs.emplace_back(std::string(next.key.data, next.key.size), text_of(next));
    return pairs;
  }

  scope_kind kind = scope_kind::plain;
  std::uint64_t bytes = 0;
  std::string name;
  vulkan::dispatch work;

 private:
  static bool same_work(const vulkan::dispatch& left, const vulkan::dispatch& right) {
    const auto same_argument = [](const vulkan::argument& one, const vulkan::argument& other) {
      return one.access == other.access && one.bytes == other.bytes && one.shape == other.shape;
    };
    const auto same_sizes = [](const auto& one, const auto& other) {  // Unlike `==`, this is inlined.
      return std::memcmp(&one, &other, sizeof one) == 0;
    };
    return same_sizes(left.groups, right.groups) && same_sizes(left.local_size, right.local_size) &&
           left.operations == right.operations && left.pipeline == right.pipeline &&
           std::equal(left.arguments.begin(), left.arguments.end(), right.arguments.begin(), right.arguments.end(),
                      same_argument);
  }

  static std::string text_of(argument value) {
    const auto digits_of = [](number one) {
      char digits[json_number_limit];
      std::string written(digits, write_json_number(digits, one));
      return written[0] == '"' ? written.substr(1, written.size() - 2) : written;
    };
    if (!is_sized(value.type)) return digits_of({value.type, value.bits});
    if (!is_range(value.type)) return {value.string.data, value.string.size};
    std::string items;
    for (number element{}; take_element(value, element);) items.append(items.empty() ? "" : ", ") += digits_of(element);
    return "[" + items + "]";
  }

  TICKLINE_DETAIL_NOINLINE void describe(const vulkan::dispatch* given) {
    const vulkan::dispatch none;
    const vulkan::dispatch& new_work = given != nullptr ? *given : none;
    // If memory runs out below, this matches no request.
    kind = scope_kind::plain;
    described_ = 1;
    argument_list arguments;
    add_description(arguments, new_work);
    keep(arguments.packed(), 0);
    work = new_work;
    bytes = bytes_moved(work);
    described_ = used_;
  }

  void keep(slot_range more, std::uint32_t first) {
    if (more.count != 0) {
      if (slots_.size() < first + more.count) slots_.resize(first + more.count);
      std::copy_n(more.data, more.count, slots_.data() + first);
    }
    used_ = first + more.count;
  }

  std::vector<slot> slots_;
  std::uint32_t described_ = 0;
  std::uint32_t used_ = 0;
};

enum class render_pass : std::uint16_t { outside, unknown, inside };

struct timestamp {
  // For a begin, the batch's latest before this buffer; for an end, the batch's end.
  static constexpr std::uint32_t of_batch = query_list::no_place - 1;

  [[nodiscard]] bool exists() const { return place != query_list::no_place; }
  [[nodiscard]] bool is_own() const { return place < of_batch; }

  std::uint32_t place = query_list::no_place;
  std::uint16_t views = 1;  // under multiview a timestamp is one query a view
  render_pass pass = render_pass::outside;
};

struct scope_position {
  std::uint64_t recording_invocation = 0;
  timestamp begin{};
  timestamp end{};
  std::uint32_t depth = 0;
  std::uint32_t invocations_place = query_list::no_place;
  std::uint32_t part = 1;        // counts the command buffers that it has been in
  std::uint32_t dispatches = 0;  // This and what follows are the layer's; see layer_policy.
  std::uint64_t key = 0;
  const char* doubt = nullptr;  // why its timestamps can't be trusted
  bool joins_next = false;      // It has no timestamps, and its time is in the next innermost scope.
};

struct recorded_scope : scope_subject, scope_position {};

struct unended_scope {
  std::uint32_t index = query_list::no_place;  // if it is not timed, and only balances its end_scope()
  bool guarded = false;
  std::thread::id thread;
};

// Used by one thread at a time, as its command buffer is; once sealed, only under the tracer's lock.
class command_recording {
 public:
  command_recording(device& owner, query_pools& timestamp_pools, query_pools& invocation_pools)
      : timestamps(timestamp_pools), invocations(invocation_pools), device_(owner) {}

  void start(VkCommandBuffer commands, std::uint32_t queue_family, text batch_name, std::uint64_t serial) {
    name.assign(batch_name.data, batch_name.size);
    family_index = queue_family;
    begun_as = serial;
    // Recordings pass from buffer to buffer, so each would otherwise grow to the size of the largest.
    small_uses_ = scopes.size() > 8 * std::size_t{scope_count} + 64 ? small_uses_ + 1 : 0;
    if (small_uses_ == max_small_uses) scopes = std::vector<recorded_scope>();
    scope_count = graph_count = depth_ = 0;
    dropped_scopes = runs = 0;
    ends_batch = reaches_back = defers_ends = runs_alone = owes_closing = recorded_again = needs_closed_queries = false;
    finishing.store(false, std::memory_order_relaxed);
    secondaries.clear();
    unended.clear();
    family_ = device_.family(queue_family);
    last_ = opening = closing = {};
    counting_ = {};
    pass_ = render_pass::unknown;
    set_views(1);
    commands_.store(commands, std::memory_order_relaxed);
    serial_.store(serial, std::memory_order_relaxed);
  }

  // Names this use of the object while it takes scopes, and is 0 otherwise. A guard that is left over cannot match it.
  [[nodiscard]] std::uint64_t serial() const { return serial_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool sealed() const { return serial_.load(std::memory_order_acquire) == 0; }

  // Null once the buffer has been begun again or forgotten.
  [[nodiscard]] VkCommandBuffer commands() const { return commands_.load(std::memory_order_relaxed); }
  void leave_buffer() { commands_.store(VK_NULL_HANDLE, std::memory_order_relaxed); }

  [[nodiscard]] bool has_queries() const { return timestamps.size() + invocations.size() != 0; }

  void set_views(std::uint32_t views) {
    next_ = {query_list::no_place, static_cast<std::uint16_t>(views), views > 1 ? render_pass::inside : pass_};
  }

  void set_render_pass(bool inside) {
    pass_ = inside ? render_pass::inside : render_pass::outside;
    set_views(next_.views);
  }

  [[nodiscard]] const timestamp& last_timestamp() const { return last_; }

  void write_bound(timestamp& bound) {
    if (family_.valid_bits != 0) take_timestamp(bound, false);
  }

  // With shared boundaries, the first scope then begins at the batch's latest timestamp before this buffer.
  void lean_on_batch() { last_ = {timestamp::of_batch}; }

  // What `open` will open; the caller fills in its subject. It has the memory of an earlier use.
  recorded_scope& next_scope() {
    if (unended.size() == unended.capacity()) unended.reserve(2 * unended.size() + 4);
    return scope_count < scopes.size() ? scopes[scope_count] : scopes.emplace_back();
  }

  // Returns the index to close it with.
  std::uint32_t open(recorded_scope& scope, bool guarded, std::uint32_t part = 1) {
    static_cast<scope_position&>(scope) = {thread_invocation(), {}, {}, depth_, query_list::no_place, part};
    if (family_.valid_bits != 0) record_begin(scope);
    unended.push_back(
        {scope_count, guarded, scope.kind == scope_kind::plain ? std::this_thread::get_id() : std::thread::id()});
    graph_count += scope.is_graph() ? 1U : 0U;
    ++depth_;
    return scope_count++;
  }

  void close(std::uint32_t index) {
    recorded_scope& scope = take_unended(index);
    stop_counting(scope);
    if (!scope.begin.exists()) return;
    if (defers_ends) return void(scope.end = {timestamps.size()});
    const bool ends_with_child = shares_ && scope.kind == scope_kind::plain && last_.place != scope.begin.place;
    take_timestamp(scope.end, ends_with_child);
    if (scope.kind != scope_kind::plain) isolate();
  }

  // `writable` is false once the command buffer has been ended, and leaves only the batch's end to end them with.
  void close_all(bool writable) {
    const timestamp last = std::exchange(last_, {});
    while (!unended.empty()) {
      const std::uint32_t index = unended.back().index;
      if (index == query_list::no_place) {
        unended.pop_back();
      } else if (writable) {
        close(index);
      } else {
        recorded_scope& scope = take_unended(index);
        if (scope.begin.exists()) scope.end = {timestamp::of_batch};
      }
    }
    if (!last_.exists()) last_ = last;
    if (writable && owes_closing) write_bound(closing);
  }

  // A guard that is still alive must not write to the command buffer any more.
  void seal() { serial_.store(0, std::memory_order_release); }

  // Copies in a sealed secondary buffer's scopes, so that a submission sees one flat list.
  void execute(command_recording& secondary) {
    const auto has = [this](command_recording* one) {
      return std::count(secondaries.begin(), secondaries.end(), one) != 0;
    };
    if (has(&secondary) || std::any_of(secondary.secondaries.begin(), secondary.secondaries.end(), has)) {
      device_.problems.tell(problem::repeated_secondary, "a secondary command buffer with scopes runs twice in \"",
                            name, "\" and overwrites its own timestamps. Time it from the primary buffer instead");
      dropped_scopes += secondary.scope_count;
      return;
    }
    const std::uint32_t first_timestamp = timestamps.size();
    const std::uint32_t first_invocations = invocations.size();
    const auto moved = [&](timestamp inner, timestamp otherwise) {
      if (!inner.is_own()) return inner.exists() ? otherwise : inner;
      inner.place += first_timestamp;
      if (inner.pass == render_pass::unknown) inner.pass = pass_;
      return inner;
    };
    secondaries.push_back(&secondary);
    secondaries.insert(secondaries.end(), secondary.secondaries.begin(), secondary.secondaries.end());
    timestamps.borrow(secondary.timestamps);
    invocations.borrow(secondary.invocations);
    dropped_scopes += secondary.dropped_scopes;
    for (std::uint32_t index = 0; index < secondary.scope_count; ++index) {
      recorded_scope& scope = next_scope() = secondary.scopes[index];
      if (scope.end.place == timestamp::of_batch) tell_of_open_end(scope);
      scope.depth += depth_;
      scope.begin = moved(scope.begin, last_);
      scope.end = moved(scope.end, {});
      if (scope.invocations_place != query_list::no_place) scope.invocations_place += first_invocations;
      graph_count += scope.is_graph() ? 1U : 0U;
      ++scope_count;
    }
    last_ = moved(secondary.last_, last_);
  }

  void tell_of_open_end(const scope_subject& scope) const {
    device_.problems.tell(problem::unbalanced, "scope \"", scope.name,
                          "\" was still open after its command buffer had ended, and is dropped. End it first, or ",
                          "call tracer.end() before vkEndCommandBuffer");
  }

  std::string name;
  std::uint32_t family_index = 0;
  std::vector<recorded_scope> scopes;  // those past `scope_count` keep their memory for the next use
  std::vector<unended_scope> unended;  // outermost first
  std::uint32_t scope_count = 0;
  std::uint32_t graph_count = 0;
  std::uint64_t dropped_scopes = 0;  // not in `scopes` at all; lost at every run
  query_list timestamps;
  query_list invocations;
  std::vector<command_recording*> secondaries;  // nested ones too
  timestamp opening;                            // If it has both, its batch needs no timestamp around it.
  timestamp closing;
  bool owes_closing = false;
  bool runs_alone = false;      // It is never pending twice, so the host may reset and read its queries.
  bool ends_batch = false;      // No buffer may follow it there, since a scope of its own ends with the batch.
  bool reaches_back = false;    // Scopes are opened after their commands, so a timestamp can't be made up for.
  bool defers_ends = false;     // A scope writes no timestamp, and ends at the next that is written.
  bool recorded_again = false;  // without begin(), so nothing here describes the buffer any more
  bool needs_closed_queries = false;
  std::atomic<bool> finishing{false};  // several threads may execute one secondary buffer
  std::uint64_t begun_as = 0;          // its serial, which this keeps once it is sealed
  std::uint64_t runs = 0;
  std::uint64_t last_batch = 0;        // the batch that last took its queries
  std::uint64_t seen_suspensions = 0;  // see carried_scopes
  std::uint32_t holders = 0;           // its command buffer and each uncollected run

 private:
  static constexpr std::uint32_t max_small_uses = 8;  // So large and small uses in turn allocate nothing.

  recorded_scope& take_unended(std::uint32_t index) {
    // Guards nearly always end last first, but one in a std::optional need not.
    auto open = unended.end() - 1;
    while (open->index != index) --open;
    unended.erase(open);
    --depth_;
    return scopes[index];
  }

  void record_begin(recorded_scope& scope) {
    if (scope.kind != scope_kind::plain) isolate();
    take_timestamp(scope.begin, shares_);

    // Only one statistics query can be active in a command buffer.
    if (device_.options.count_invocations && scope.kind == scope_kind::dispatch && family_.computes &&
        !scope.is_graph() && counting_.place == query_list::no_place) {
      counting_ = invocations.take(1);
      scope.invocations_place = counting_.place;
      if (counting_.place != query_list::no_place)
        device_.vk.CmdBeginQuery(commands(), counting_.pool, counting_.index, 0);
    }
  }

  void stop_counting(const recorded_scope& scope) {
    if (scope.invocations_place == query_list::no_place) return;
    device_.vk.CmdEndQuery(commands(), counting_.pool, counting_.index);
    counting_ = {};
  }

  // Field by field: loading a whole timestamp that was just stored in parts stalls the processor for longer than all
  // the rest of a scope's end takes.
  void take_timestamp(timestamp& taken, bool may_share) {
    if (!may_share || (!last_.exists() && !reaches_back)) {
      const query_list::query query = timestamps.take(next_.views);
      if (query.place != query_list::no_place) {
        device_.write_timestamp(commands(), query.pool, query.index);
      } else if (last_.exists()) {
        drop_deferred_ends();
      }
      last_.place = query.place;
      last_.views = next_.views;
      last_.pass = next_.pass;
    }
    taken.place = last_.place;
    signal_fence();
    taken.views = last_.views;
    taken.pass = last_.pass;
  }

  // The timestamp that they were to end at is missing, and a later one would take its place.
  TICKLINE_DETAIL_NOINLINE void drop_deferred_ends() {
    for (std::uint32_t index = 0; index < scope_count; ++index) {
      if (scopes[index].end.place == timestamps.size()) scopes[index].end = {};
    }
  }

  // Only around dispatches and copies: they are never in a render pass, where this barrier would be invalid.
  void isolate() const {
    if (device_.options.boundaries == vulkan::boundaries::isolated)
      device_.wait_for_earlier_work(commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  }

  device& device_;
  const bool shares_ = device_.options.boundaries == vulkan::boundaries::shared;
  std::atomic<VkCommandBuffer> commands_{VK_NULL_HANDLE};
  std::atomic<std::uint64_t> serial_{0};
  queue_family family_;
  timestamp last_;
  timestamp next_;  // but for its place
  query_list::query counting_;
  std::uint32_t depth_ = 0;
  std::uint32_t small_uses_ = 0;
  render_pass pass_ = render_pass::unknown;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
