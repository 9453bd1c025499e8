// Turns one command buffer's commands into the tracer's scopes. A scope is opened only when its group of commands is
// complete, and reaches back to the last timestamp. So neither a label nor a command adds a timestamp: only a barrier.
#pragma once

#include "command_group.hpp"
#include "device.hpp"

namespace tickline::layer {

/// Used by one thread at a time, as its command buffer is.
class command_buffer {
 public:
  command_buffer(device& parent, VkCommandBuffer handle, const command_pool& pool, VkCommandBufferLevel kind)
      : owner(parent), handle_(handle), pool_(pool), is_secondary_(kind == VK_COMMAND_BUFFER_LEVEL_SECONDARY) {}

  static handle_table<command_buffer>& all() { return lasting<handle_table<command_buffer>>(); }

  void begin(VkCommandBufferUsageFlags usage) {
    group_.clear();
    labels_.clear();
    labels_of_group_.clear();
    open_labels_.clear();
    parted_labels_.clear();
    compute_shader = graph_shader = &shaders::unknown();
    in_pass_ = suspends_ = resumes_other_ = ends_group_ = has_scopes_ = work_since_event_ = has_had_labels_ = false;
    is_recording_ = true;
    untimed = gap::none;
    mode_ = choose_mode(usage);
    if (mode_ == mode::timed || (mode_ != mode::ignored && !is_secondary_)) {
      tell_tracer();
    } else if (std::exchange(is_traced, false)) {
      owner.tracer->forget(handle_);
    }
  }

  void end() {
    // No timestamp may follow a suspended pass. The buffer that ends the pass gives it its span.
    if (in_pass_) group_.clear();
    if (mode_ == mode::timed && !labels_.empty()) count_gap(gap::label);
    // Work that has met no barrier can end with its batch, for no timestamp at all, if it is alone there.
    const bool is_alone = mode_ == mode::timed && !has_scopes_ && labels_of_group_.empty() &&
                          !owner.batches_hold_several.load(std::memory_order_relaxed);
    if (!is_secondary_ && group_.count != 0 && (is_alone || mode_ == mode::listed)) {
      begin_group_scope();
    } else {
      end_group();
    }
    keep_open_labels(0);
    if (is_traced) owner.tracer->end(handle_);
    is_recording_ = false;
  }

  /// An empty name removes the last one.
  void rename(std::string_view name) {
    name_ = name.empty() ? default_name : name;
    if (is_traced && is_recording_ && !has_scopes_) tell_tracer();
  }

  /// Whether the commands that are recorded now matter to the layer.
  [[nodiscard]] bool takes_commands() const { return mode_ == mode::timed || mode_ == mode::listed; }

  [[gnu::always_inline]] void add(const command& added) {
    if (in_pass_) return;
    join_group();
    group_.add(added);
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
      add(pass);
    } else if (group_.count == 0) {
      resumes_other_ = true;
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
    if (secondary.has_scopes_ && !is_traced) tell_tracer();
    if (!takes_commands()) return;
    if (secondary.has_scopes_ && !is_secondary_) {
      mode_ = mode::timed;  // such a secondary buffer ends its primary's simultaneous use
      untimed = gap::none;
    }
    if (secondary.is_boundary()) end_group();
    if (secondary.has_scopes_) {
      group_.clear();  // at most a suspended pass, which the secondary buffer's first span holds
      if (mode_ == mode::timed) open_labels(labels_);
      has_scopes_ = true;
    }
    if (secondary.resumes_other_) in_pass_ = false;
    if (secondary.mode_ == mode::listed && secondary.group_.count != 0 && !in_pass_) {
      join_group();
      group_.add(secondary.group_);
    }
    if (secondary.in_pass_) in_pass_ = true;
  }

  device& owner;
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

  void tell_tracer() {
    owner.tracer->begin(handle_, pool_.family, name_);
    owner.tracer->set_render_pass(handle_, false);
    is_traced = true;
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

  void end_group() {
    if (mode_ != mode::timed || in_pass_ || group_.count == 0) return;
    if (has_had_labels_) open_labels(labels_of_group_);
    begin_group_scope();
    owner.tracer->end_scope(handle_);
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

  void begin_group_scope() {
    if (const command* only = group_.only(); only == nullptr) {
      begin_scope_of_mixture();
    } else if (only->shader != nullptr) {
      begin_scope_of_dispatches(*only->shader, only->groups);
    } else {
      begin_scope(only->name, vulkan::copied_bytes{group_.bytes}, "commands", group_.count);
    }
  }

  // Flattened, so that each key is copied as the constant that it is.
  [[gnu::flatten]] void begin_scope_of_dispatches(const shader& code, const sizes& groups) {
    work_.groups = groups;
    work_.local_size = code.local_size;
    if (code.constants.empty()) {
      begin_scope(code.name, work_, "dispatches", group_.dispatches, "shader", code.hash);
    } else {
      begin_scope(code.name, work_, "dispatches", group_.dispatches, "shader", code.hash, "constants", code.constants);
    }
  }

  // Bytes would give a false rate beside a dispatch, so there they are only listed.
  [[gnu::noinline]] void begin_scope_of_mixture() {
    work_.groups = work_.local_size = {};
    if (group_.dispatches != 0) {
      begin_scope(group_.name(), work_, "dispatches", group_.dispatches, "listing", group_.listing());
    } else {
      const vulkan::copied_bytes moved{group_.all_have_bytes ? group_.bytes : 0};
      begin_scope(group_.name(), moved, "commands", group_.count, "listing", group_.listing());
    }
  }

  template <class... Details>
  void begin_scope(std::string_view scope_name, const Details&... details) {
    if (parted_labels_.empty()) {
      owner.tracer->begin_scope(handle_, scope_name, details...);
    } else {
      owner.tracer->begin_scope(handle_, scope_name, details..., "labels", parted_labels_);
    }
    has_scopes_ = true;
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
  bool is_recording_ = false;
  bool ends_group_ = false;  // the next command starts a group of its own
  bool has_scopes_ = false;
  bool work_since_event_ = false;
  bool has_had_labels_ = false;
  command_group group_;
  vulkan::dispatch work_;

  std::vector<label> labels_;  // as the program has them now
  std::vector<label> labels_of_group_;
  std::vector<label> open_labels_;  // as the tracer has them
  std::string parted_labels_;       // those that hold only some of the group's commands
  std::uint64_t last_label_serial_ = 0;
  std::uint64_t last_parted_serial_ = 0;
};

}  // namespace tickline::layer
