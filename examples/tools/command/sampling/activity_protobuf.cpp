// The states are ftrace events and the samples are perf samples, as Perfetto's own recorder writes them.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <tickline/output/perfetto_fields.hpp>

#include "activity_formats.hpp"
#include "kernel_events.hpp"

namespace tickline::command {
namespace {

using protozero::pbf_writer;

// The fields' numbers, from Perfetto's protos/perfetto/trace/. Those of small messages stand in comments below.
namespace in_packet {
enum : uint32_t {
  ftrace_events = 1,
  process_tree = 2,
  perf_sample = 66,
  block = 7301  // Tickline's own.
};
}
namespace in_ftrace_event {
enum : uint32_t { timestamp = 1, thread_id = 2, print = 3, sched_switch = 4, sched_waking = 20 };
}
namespace in_interned_data {
enum : uint32_t { function_names = 5, frames = 6, callstacks = 7, build_ids = 16, mapping_paths = 17, mappings = 19 };
}

constexpr uint32_t usual_priority = 120;

/// Calls `fill(packet)`.
template <class Fill>
void write_packet(const byte_callback& write, Fill fill) {
  std::string bytes;
  {
    pbf_writer trace(bytes);
    pbf_writer packet(trace, 1);
    packet.add_uint32(detail::packet_field::sequence_id, activity_sequence_id);
    fill(packet);
  }
  write(bytes);
}

void add_numbers(pbf_writer& message, std::initializer_list<std::pair<uint32_t, uint64_t>> fields) {
  for (const auto& [field, value] : fields) message.add_uint64(field, value);
}

class ftrace_writer final : public kernel_event_writer {
 public:
  ftrace_writer(const thread_identity& thread, uint64_t boot_ahead_ns, const byte_callback& write)
      : thread_(thread), boot_ahead_ns_(boot_ahead_ns), write_(write) {}

  void switch_in(uint64_t ns, uint32_t processor) override {
    add_switch(ns, processor, idle_thread_, task_state::runnable, thread_);
  }
  void switch_out(uint64_t ns, uint32_t processor, task_state state) override {
    add_switch(ns, processor, thread_, state, idle_thread_);
  }

  void wake(uint64_t ns, uint32_t processor) override {
    add_event(ns, processor, 0, in_ftrace_event::sched_waking, [&](pbf_writer& waking) {
      waking.add_string(1, thread_.name);  // comm; then pid, prio and target_cpu
      add_numbers(waking, {{2, thread_.thread_id}, {3, usual_priority}, {5, processor}});
    });
  }

  void add_slice(uint64_t begin_ns, uint64_t end_ns, std::string_view name) override {
    const std::string process = '|' + std::to_string(thread_.process_id);
    add_print(begin_ns, 'B' + process + '|' + std::string(name) + '\n');
    add_print(end_ns, 'E' + process + '\n');
  }

  void flush() {
    for (auto& [processor, events] : bundles_) flush(processor, events);
  }

 private:
  void add_print(uint64_t ns, const std::string& line) {
    add_event(ns, 0, thread_.thread_id, in_ftrace_event::print, [&](pbf_writer& print) { print.add_string(2, line); });
  }

  void add_switch(uint64_t ns, uint32_t processor, const thread_identity& from, task_state state,
                  const thread_identity& to) {
    add_event(ns, processor, from.thread_id, in_ftrace_event::sched_switch, [&](pbf_writer& change) {
      change.add_string(1, from.name);  // prev_comm; then prev_pid, prev_prio and prev_state
      add_numbers(change, {{2, from.thread_id}, {3, usual_priority}, {4, static_cast<uint64_t>(state)}});
      change.add_string(5, to.name);  // next_comm; then next_pid and next_prio
      add_numbers(change, {{6, to.thread_id}, {7, usual_priority}});
    });
  }

  template <class Fill>
  void add_event(uint64_t ns, uint32_t processor, uint32_t thread_id, uint32_t kind, Fill fill) {
    constexpr size_t bundle_bytes = 32768;
    std::string& events = bundles_[processor];
    if (events.size() > bundle_bytes) flush(processor, events);
    pbf_writer bundle(events);
    pbf_writer event(bundle, 2);
    add_numbers(event, {{in_ftrace_event::timestamp, ns + boot_ahead_ns_}, {in_ftrace_event::thread_id, thread_id}});
    pbf_writer body(event, kind);
    fill(body);
  }

  void flush(uint32_t processor, std::string& events) {
    pbf_writer(events).add_uint32(1, processor);
    write_packet(write_, [&](pbf_writer& packet) { packet.add_message(in_packet::ftrace_events, events); });
    events.clear();
  }

  const thread_identity idle_thread_{0, 0, 0, 0, {}, "swapper"};
  const thread_identity& thread_;
  uint64_t boot_ahead_ns_;
  const byte_callback& write_;
  std::map<uint32_t, std::string> bundles_;
};

/// Ties a thread to its process, and names both. A process that has spans gets its name from those.
void write_thread(const thread_identity& thread, const byte_callback& write) {
  write_packet(write, [&](pbf_writer& packet) {
    pbf_writer tree(packet, in_packet::process_tree);
    const bool is_process = thread.thread_id == thread.process_id;
    pbf_writer entry(tree, is_process ? 1 : 2);  // {pid, ppid, cmdline} or {tid, name, tgid}
    entry.add_uint32(1, thread.thread_id);
    entry.add_string(is_process ? 3 : 2, is_process ? thread.program : thread.name);
    if (!is_process) entry.add_uint32(3, thread.process_id);
  });
}

/// A function has one id as a name and as a frame, and a module one as a path and as a mapping.
class sample_writer {
 public:
  sample_writer(const activity& source, const byte_callback& write)
      : source_(source),
        stacks_(source.stacks()),
        write_(write),
        has_function_(stacks_.functions.size()),
        has_stack_(stacks_.frames.size()) {
    write_packet(write, [](pbf_writer& packet) {
      packet.add_uint32(detail::packet_field::sequence_flags, 1);  // It starts anew.
      pbf_writer interned(packet, detail::packet_field::interned_data);
      add_text(interned, in_interned_data::build_ids, 1, "");
    });
  }

  void add(const thread_identity& thread, const sample& next) {
    write_packet(write_, [&](pbf_writer& packet) {
      packet.add_uint64(detail::packet_field::timestamp, next.ns + source_.method().boot_ahead_ns);
      if (!has_stack_[next.frame]) intern_stack(packet, next.frame);
      pbf_writer taken(packet, in_packet::perf_sample);  // {cpu, pid, tid, callstack_iid}
      add_numbers(taken, {{1, next.processor}, {2, thread.process_id}, {3, thread.thread_id}, {4, next.frame}});
    });
  }

 private:
  static void add_text(pbf_writer& interned, uint32_t table, uint64_t id, const std::string& value) {
    pbf_writer entry(interned, table);
    entry.add_uint64(1, id);
    entry.add_string(2, value);
  }

  void intern_function(pbf_writer& interned, uint32_t index) {
    has_function_[index] = true;
    const stack_table::function& function = stacks_.functions[index];
    const auto [module, is_new] = modules_.emplace(function.module, modules_.size() + 1);
    if (is_new) {
      add_text(interned, in_interned_data::mapping_paths, module->second, function.module);
      pbf_writer mapping(interned, in_interned_data::mappings);  // {iid, build_id, path_string_ids}
      add_numbers(mapping, {{1, module->second}, {2, 1}, {7, module->second}});
    }
    const uint64_t id = uint64_t{index} + 1;
    add_text(interned, in_interned_data::function_names, id, function.name);
    pbf_writer frame(interned, in_interned_data::frames);  // {iid, function_name_id, mapping_id, rel_pc}
    add_numbers(frame, {{1, id}, {2, id}, {3, module->second}, {4, id}});
  }

  void intern_stack(pbf_writer& packet, uint32_t innermost) {
    has_stack_[innermost] = true;
    pbf_writer interned(packet, detail::packet_field::interned_data);
    std::vector<uint32_t> functions;
    for (uint32_t frame = innermost; frame != stack_table::root; frame = stacks_.frames[frame].caller) {
      functions.push_back(stacks_.frames[frame].function);
      if (!has_function_[functions.back()]) intern_function(interned, functions.back());
    }
    pbf_writer stack(interned, in_interned_data::callstacks);  // {iid, frame_ids from the outermost}
    stack.add_uint64(1, innermost);
    for (auto next = functions.rbegin(); next != functions.rend(); ++next) stack.add_uint64(2, uint64_t{*next} + 1);
  }

  const activity& source_;
  const stack_table& stacks_;
  const byte_callback& write_;
  std::vector<bool> has_function_;
  std::vector<bool> has_stack_;
  std::map<std::string, uint64_t> modules_;
};

}  // namespace

void write_activity_protobuf(const activity_list& all, const byte_callback& write) {
  for (const auto& source : all) {
    source->each_block([&](std::string_view block) {
      write_packet(write, [&](pbf_writer& packet) { packet.add_bytes(in_packet::block, block.data(), block.size()); });
    });
    sample_writer samples(*source, write);
    for (const activity_thread& thread : source->threads()) {
      write_thread(thread.identity, write);
      ftrace_writer events(thread.identity, source->method().boot_ahead_ns, write);
      events.add_states(*source, thread);
      events.flush();
      sample_cursor(*source, thread).each_between(0, UINT64_MAX, [&](const sample& next) {
        samples.add(thread.identity, next);
      });
    }
  }
}

bool read_activity_packet(std::string_view packet, std::shared_ptr<activity>& target) {
  if (!target) target = std::make_shared<activity>();
  try {
    protozero::pbf_reader fields(packet.data(), packet.size());
    if (!fields.next(in_packet::block, protozero::pbf_wire_type::length_delimited)) return true;
    const protozero::data_view block = fields.get_view();
    return target->add_block({block.data(), block.size()});
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace tickline::command
