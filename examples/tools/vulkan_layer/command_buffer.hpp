// Turns one command buffer's commands into the tracer's scopes. A scope is opened only when its group of commands is
// complete, and reaches back to the last timestamp. So neither a label nor a command adds a timestamp: only a barrier.
// In a step whose shaders are not timed, a barrier adds none either, unless the group before it is new.
#pragma once

#include "command_group.hpp"
#include "device.hpp"

namespace tickline::layer {

/// Used by one thread at a time, as its command buffer is.
class command_buffer {
 public:
  command_buffer(device& parent, VkCommandBuffer handle, const command_pool& pool, VkCommandBufferLevel kind)
      : owner(parent), handle_(handle), pool_(pool), is_secondary_(kind == VK_COMMAND_BUFFER_LEVEL_SECONDARY) {
    work_.pipeline = owner.families[pool.family].graphs;
  }

  static handle_table<command_buffer>& all() { return lasting<handle_table<command_buffer>>(); }

  void begin(VkCommandBufferUsageFlags usage) {
    group_.clear();
    labels_.clear();
    labels_of_group_.clear();
    open_labels_.clear();
    parted_labels_.clear();
    compute_shader = graph_shader = &shaders::unknown();
    in_pass_ = suspends_ = resumes_other_ = ends_group_ = has_scopes_ = work_since_event_ = has_had_labels_ = false;
    untimed = gap::none;
    signature = key_ = 0;
    bound.clear();
    usage_ = usage;
    mode_ = choose_mode(usage);
    // A buffer that may be replayed would never have its shaders timed.
    is_sampled_ =
        owner.level == level::sampled && !is_secondary_ && (usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) != 0;
    skips_timestamps_ = is_sampled_ && !owner.policy->steps.times_shaders();
    owes_timestamp_ = false;
    if (mode_ == mode::timed || (mode_ != mode::ignored && !is_secondary_)) {
      tell_tracer(true);
    } else if (std::exchange(is_traced, false)) {
      owner.tracer->forget(handle_);
    }
  }

  void end() {
    // A primary buffer takes over the group of a secondary one that may hold no query.
    if (in_pass_ && (is_traced || group_.count == 1)) hand_on_group();
    if (mode_ == mode::timed && !labels_.empty()) count_gap(gap::label);
    if (is_traced && !is_secondary_ && group_.count != 0 && mode_ == mode::listed) {
      begin_group_scope();
      recording_->close_all(false);
      recording_->ends_batch = true;
    } else if (is_traced) {
      // The last group ends at the timestamp that ends the batch.
      end_group(recording_->owes_closing);
      keep_open_labels(0);
      if (!recording_->owes_closing) write_owed_timestamp();
      if (is_sampled_ && recording_->timestamps.size() > 2)
        owner.policy->steps.charge(recording_->timestamps.size() - 2);
    }
    if (is_traced) owner.tracer->end(handle_);
  }

  /// An empty name removes the last one.
  void rename(std::string_view name) {
    name_ = name.empty() ? default_name : name;
    if (is_traced) owner.policy->recordings->rename(*recording_, name_);
  }

  /// Whether the commands that are recorded now matter to the layer.
  [[nodiscard]] bool takes_commands() const { return mode_ != mode::ignored; }

  [[gnu::always_inline]] void add(command added) {
    if (in_pass_) return;
    const std::uint64_t identity = number_of(added.name.data());
    if (added.shader != nullptr || added.name == pass_name) signature = mixed(signature, identity);
    if (mode_ == mode::whole) return;
    join_group();
    if (added.stages == VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT)
      added.bytes = bound.measure(owner.descriptors, added.shader->interface, group_.count == 0 ? &inputs_ : nullptr);
    const std::uint64_t grid = std::uint64_t{added.groups[0]} * added.groups[1] * added.groups[2];
    key_ = mixed(mixed(mixed(key_, identity), roughly(grid)), roughly(added.bytes));
    group_.add(added);
  }

  void add_dispatch(const sizes& groups) {
    add({compute_shader->name, VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT, compute_shader, groups});
  }

  /// Vulkan promises nothing about timestamps around a foreign engine.
  void add_graph(const command& graph) {
    add(graph);
    if (graph.shader->is_foreign) group_.doubt = "unverified: foreign engine";
    if (graph.shader == &shaders::unknown()) group_.doubt = "unverified: unknown engine";
  }

  /// A barrier parts commands only if it waits for them.
  void barrier(VkPipelineStageFlags2 waits_for) {
    constexpr VkPipelineStageFlags2 all = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_2_BOTTOM_OF_PIPE_BIT;
    if ((waits_for & (all | group_.stages)) != 0) end_group();
  }

  /// Work between an event's signal and its wait is meant to overlap what follows.
  void set_event() { work_since_event_ = false; }
  void wait_for_event(VkPipelineStageFlags2 waits_for) {
    if (!work_since_event_) barrier(waits_for);
  }

  /// A render pass object brings barriers of its own on both sides; dynamic rendering has none.
  void begin_pass(const command& pass, bool has_barriers, VkRenderingFlags flags) {
    suspends_ = (flags & VK_RENDERING_SUSPENDING_BIT) != 0;
    if ((flags & VK_RENDERING_RESUMING_BIT) == 0) {
      // If it is resumed in another buffer, this is the last place for a timestamp.
      if (has_barriers || suspends_) end_group();
      if (suspends_) write_owed_timestamp();
      add(pass);
    } else if (group_.count == 0) {
      resume_other_pass();
      in_pass_ = false;
      add(pass);
    }
    in_pass_ = true;
    ends_group_ |= has_barriers;
  }

  void end_pass() { in_pass_ = suspends_; }

  void begin_label(const char* text) {
    has_had_labels_ = true;
    labels_.push_back({text != nullptr ? text : "", ++last_label_serial_});
  }
  void end_label() {
    if (!labels_.empty()) labels_.pop_back();
  }

  [[nodiscard]] bool has_scopes() const { return has_scopes_; }

  /// From here on it gets no timestamp.
  void stop_timing() {
    group_.clear();
    mode_ = mode::whole;
  }

  /// Whether a primary buffer may need a timestamp before this one.
  [[nodiscard]] bool is_boundary() const { return has_scopes_ || resumes_other_ || in_pass_; }

  /// Comes before a secondary buffer is executed.
  void take_over(const command_buffer& secondary) {
    if (secondary.has_scopes_ && !is_traced) tell_tracer(false);
    if (secondary.signature != 0) signature = mixed(signature, secondary.signature);
    if (mode_ == mode::ignored || mode_ == mode::whole) return;
    if (secondary.resumes_other_ && !in_pass_) resume_other_pass();
    if (secondary.has_scopes_ && !is_secondary_) {
      mode_ = mode::timed;  // such a secondary buffer ends its primary's simultaneous use
      untimed = gap::none;
    }
    if (secondary.is_boundary()) {
      end_group();
      write_owed_timestamp();
    }
    if (secondary.has_scopes_) {
      hand_on_group();
      if (mode_ == mode::timed) open_labels(labels_);
      has_scopes_ = true;
    }
    if (secondary.mode_ == mode::listed && secondary.group_.count != 0 && (!in_pass_ || secondary.resumes_other_)) {
      join_group();  // It writes no timestamp while a pass is still suspended.
      if (group_.count == 0) inputs_ = secondary.inputs_;
      key_ = mixed(key_, secondary.key_);
      group_.add(secondary.group_);
    }
    in_pass_ = secondary.in_pass_ || (in_pass_ && !secondary.resumes_other_);
  }

  static constexpr std::string_view pass_name = joined_spans::pass_name;

  device& owner;
  bound_state bound;
  std::uint64_t signature = 0;  // of its shaders and render passes; 0 if it has none
  const shader* compute_shader = &shaders::unknown();
  const shader* graph_shader = &shaders::unknown();
  bool is_traced = false;   // the tracer has begun it
  gap untimed = gap::none;  // counted at each submission

 private:
  enum class mode : std::uint8_t {
    ignored,
    whole,   // only its batch is timed
    listed,  // it may hold no query: its commands are one group, which ends with its batch or joins its primary's
    timed,
  };

  struct label {
    std::string text;
    std::uint64_t serial;
  };

  mode choose_mode(VkCommandBufferUsageFlags usage) {
    if (owner.level == level::off || owner.program_traces.load(std::memory_order_relaxed)) return mode::ignored;
    if (pool_.is_protected || owner.is_group) {
      untimed = owner.is_group ? gap::device_group : gap::protected_work;
      return mode::ignored;
    }
    if (owner.level == level::batch) return mode::whole;
    if (is_secondary_ && (usage & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT) != 0) return mode::ignored;
    if ((usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) == 0) return mode::timed;
    // Two runs at once would write the same queries. On one queue the tracer resets them in between.
    if (is_secondary_) return mode::listed;
    const family_traits& family = owner.families[pool_.family];
    if (family.queue_count <= 1 && !family.only_transfers) return mode::timed;
    untimed = gap::simultaneous;
    return mode::listed;
  }

  // The batch's own timestamps go into the buffer wherever any command may stand at its start and at its end.
  void tell_tracer(bool is_at_start) {
    const std::uint32_t family = pool_.family;
    if (is_at_start && !is_secondary_ && !owner.families[family].may_share_passes && !owner.has_performance_queries) {
      owner.tracer->begin_primary(handle_, family, usage_, name_);
    } else {
      owner.tracer->begin(handle_, family, name_);
    }
    recording_ = owner.policy->recordings != nullptr ? owner.policy->recordings->find(handle_) : nullptr;
    is_traced = recording_ != nullptr;
    if (!is_traced) return void(mode_ = mode::ignored);
    recording_->runs_alone = (usage_ & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) == 0;
    recording_->reaches_back = true;
    recording_->set_render_pass(false);
    if (!recording_->opening.exists()) recording_->lean_on_batch();
  }

  // A buffer that runs twice in a batch has its queries reset in between, which can't be done in a suspended pass.
  void resume_other_pass() {
    resumes_other_ = true;
    if (mode_ != mode::timed || (usage_ & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) == 0) return;
    mode_ = mode::listed;
    untimed = gap::simultaneous;
  }

  void write_owed_timestamp() {
    if (!std::exchange(owes_timestamp_, false)) return;
    detail::gpu::timestamp written;
    recording_->write_bound(written);
    recording_->defers_ends = false;
  }

  // The leading four bits, so that a size that grows a little with each step is not a new one each time.
  static std::uint64_t roughly(std::uint64_t size) {
    const int dropped = size < 16 ? 0 : 60 - __builtin_clzll(size);
    return size >> dropped << dropped;
  }

  [[gnu::always_inline]] void join_group() {
    if (ends_group_) end_group();
    ends_group_ = owner.level == level::dispatch;
    work_since_event_ = true;
    if (has_had_labels_) narrow_labels();
  }

  // A group lies within the labels that all its commands share.
  [[gnu::noinline]] void narrow_labels() {
    if (group_.count == 0) {
      labels_of_group_ = labels_;
      parted_labels_.clear();
      return;
    }
    const std::size_t shared = shared_count(labels_of_group_, labels_);
    if (shared < labels_of_group_.size()) note_parted(labels_of_group_.back());
    if (shared < labels_.size()) note_parted(labels_.back());
    labels_of_group_.resize(shared);
  }

  static std::size_t shared_count(const std::vector<label>& left, const std::vector<label>& right) {
    const auto same = [](const label& one, const label& other) { return one.serial == other.serial; };
    const auto first_other = std::mismatch(left.begin(), left.end(), right.begin(), right.end(), same).first;
    return static_cast<std::size_t>(first_other - left.begin());
  }

  void note_parted(const label& one) {
    if (std::exchange(last_parted_serial_, one.serial) == one.serial && !parted_labels_.empty()) return;
    if (parted_labels_.size() <= detail::text_limit)
      parted_labels_.append(parted_labels_.empty() ? "" : ", ") += one.text;
  }

  void end_group(bool timestamp_follows = false) {
    if (mode_ != mode::timed || in_pass_ || group_.count == 0) return;
    if (has_had_labels_) open_labels(labels_of_group_);
    const detail::gpu::recorded_scope* scope = begin_group_scope();
    const bool is_lost = scope == nullptr || !scope->begin.exists();
    owes_timestamp_ = is_lost || timestamp_follows || (skips_timestamps_ && owner.policy->estimates.knows(key_));
    recording_->defers_ends = owes_timestamp_;
    owner.tracer->end_scope(handle_);
    if (is_lost) write_owed_timestamp();  // The next group begins here.
    group_.clear();
  }

  // No timestamp may follow a suspended pass, so the buffer that ends the pass gives it its span. Commands that no
  // timestamp parts from the pass join that span.
  void hand_on_group() {
    if (detail::gpu::recorded_scope* scope = group_.count > 1 ? begin_group_scope() : nullptr) {
      scope->begin = {};
      scope->joins_next = true;
    }
    if (group_.count > 1) owner.tracer->end_scope(handle_);
    group_.clear();
  }

  [[gnu::noinline]] void open_labels(const std::vector<label>& wanted) {
    keep_open_labels(shared_count(open_labels_, wanted));
    while (open_labels_.size() < wanted.size()) {
      owner.tracer->begin_scope(handle_, open_labels_.emplace_back(wanted[open_labels_.size()]).text);
    }
  }

  void keep_open_labels(std::size_t count) {
    for (; open_labels_.size() > count; open_labels_.pop_back()) owner.tracer->end_scope(handle_);
  }

  // Null if the tracer has dropped it.
  detail::gpu::recorded_scope* begin_group_scope() {
    const std::uint32_t index = recording_->scope_count;
    detail::argument_list pairs;
    const command* const only = group_.only();
    const shader* const code = group_.has_one_shader ? group_.first().shader : nullptr;
    const std::uint64_t bytes = group_.all_have_bytes ? group_.bytes : 0;
    if (group_.dispatches == 0) pairs.add("commands", group_.count);
    if (group_.dispatches != 0) describe_dispatches(pairs, code, bytes);
    if (only == nullptr) pairs.add("listing", group_.listing());
    if (!parted_labels_.empty()) pairs.add("labels", parted_labels_);
    const std::string_view name = only != nullptr ? only->name : group_.name();
    if (group_.dispatches == 0) {
      owner.tracer->begin_scope(handle_, name, vulkan::copied_bytes{bytes}, pairs.packed());
    } else {
      owner.tracer->begin_scope(handle_, name, work_, pairs.packed());
    }
    has_scopes_ = true;
    if (recording_->scope_count == index) return nullptr;
    detail::gpu::recorded_scope& scope = recording_->scopes[index];
    scope.key = key_;
    scope.doubt = group_.doubt;
    scope.dispatches = static_cast<std::uint32_t>(group_.dispatches);
    return &scope;
  }

  // `code` is null if they have several shaders.
  [[gnu::flatten]] void describe_dispatches(detail::argument_list& pairs, const shader* code, std::uint64_t bytes) {
    const bool is_uniform = group_.only() != nullptr;
    work_.groups = is_uniform ? group_.first().groups : sizes{};
    work_.local_size = code != nullptr ? code->local_size : sizes{};
    pairs.add("dispatches", group_.dispatches);
    if (bytes != 0) pairs.add("bound_bytes", bytes);
    if (code == nullptr) return;
    add_packed(pairs, {code->arguments.data(), static_cast<std::uint32_t>(code->arguments.size())});
    if (!is_uniform || group_.stages != VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT) return;
    if (!inputs_.push_constants.empty()) pairs.add("push_constants", inputs_.push_constants);
    if (!inputs_.ranges.empty()) pairs.add("bound_ranges", inputs_.ranges);
  }

  static constexpr std::string_view default_name = "batch";

  std::string name_{default_name};
  VkCommandBuffer handle_;
  const command_pool& pool_;
  const bool is_secondary_;
  mode mode_ = mode::ignored;
  bool in_pass_ = false;  // or between two parts of one
  bool suspends_ = false;
  bool resumes_other_ = false;  // it takes up a pass that another buffer suspended
  bool ends_group_ = false;     // the next command starts a group of its own
  bool has_scopes_ = false;
  bool work_since_event_ = false;
  bool has_had_labels_ = false;
  command_group group_;
  dispatch_inputs inputs_;  // of the group's first command
  vulkan::dispatch work_;
  VkCommandBufferUsageFlags usage_ = 0;
  detail::gpu::command_recording* recording_ = nullptr;  // the tracer's, if it is traced
  std::uint64_t key_ = 0;                                // stands for all its commands so far
  bool is_sampled_ = false;
  bool skips_timestamps_ = false;
  bool owes_timestamp_ = false;  // Scopes end at the next one.

  std::vector<label> labels_;  // as the program has them now
  std::vector<label> labels_of_group_;
  std::vector<label> open_labels_;  // as the tracer has them
  std::string parted_labels_;       // those that hold only some of the group's commands
  std::uint64_t last_label_serial_ = 0;
  std::uint64_t last_parted_serial_ = 0;
};

}  // namespace tickline::layer
