// The states and samples are lines of an ftrace log in `systemTraceEvents`, so `traceEvents` holds only what was
// traced.
#include <array>
#include <cinttypes>
#include <cstdio>

#include "activity_formats.hpp"
#include "kernel_events.hpp"

namespace tickline::command {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string to_base64(std::string_view bytes) {
  std::string digits;
  uint32_t bits = 0;
  uint32_t count = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<uint8_t>(byte);
    for (count += 8; count >= 6; count -= 6) digits += base64_digits[bits >> (count - 6) & 63U];
  }
  if (count != 0) digits += base64_digits[bits << (6 - count) & 63U];
  return digits.append((4 - digits.size() % 4) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view digits) {
  std::string bytes;
  uint32_t bits = 0;
  uint32_t count = 0;
  for (const char digit : digits.substr(0, digits.find('='))) {
    if (digit == '\\') continue;  // Some writers of JSON escape a slash.
    const size_t value = base64_digits.find(digit);
    if (value == std::string_view::npos) return {};
    bits = bits << 6U | static_cast<uint32_t>(value);
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

/// Printable ASCII that neither JSON nor the log gives a meaning, and none of `also_special`.
std::string plain(std::string_view name, std::string_view also_special) {
  std::string made(name.empty() ? "?" : name);
  for (char& letter : made) {
    const bool is_special = letter == '"' || letter == '\\' || letter == '|';
    if (letter < ' ' || letter > '~' || is_special || also_special.find(letter) != std::string_view::npos) letter = '_';
  }
  return made;
}

class log_writer final : public kernel_event_writer {
 public:
  log_writer(const thread_identity& thread, uint64_t origin_ns, const byte_callback& write)
      : origin_ns_(origin_ns),
        write_(write),
        name_(plain(thread.name, " =()[]#")),
        process_id_(std::to_string(thread.process_id)),
        thread_id_(std::to_string(thread.thread_id)),
        task_(name_ + '-' + thread_id_ + " (" + process_id_ + ')') {}

  void switch_in(uint64_t ns, uint32_t processor) override {
    add_line(other_task, ns, processor,
             "sched_switch: prev_comm=other prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=" + name_ +
                 " next_pid=" + thread_id_ + " next_prio=120");
  }

  void switch_out(uint64_t ns, uint32_t processor, task_state state) override {
    const char* const letter = state == task_state::runnable ? "R" : "S";
    add_line(task_, ns, processor,
             "sched_switch: prev_comm=" + name_ + " prev_pid=" + thread_id_ + " prev_prio=120 prev_state=" +
                 (state == task_state::ended ? "X" : letter) + " ==> next_comm=other next_pid=0 next_prio=120");
  }

  void wake(uint64_t ns, uint32_t processor) override {
    add_line(
        other_task, ns, processor,
        "sched_waking: comm=" + name_ + " pid=" + thread_id_ + " prio=120 target_cpu=" + std::to_string(processor));
  }

  void add_slice(uint64_t begin_ns, uint64_t end_ns, std::string_view name) override {
    add_line(task_, begin_ns, 0, "tracing_mark_write: B|" + process_id_ + '|' + plain(name, ""));
    add_line(task_, end_ns, 0, "tracing_mark_write: E|" + process_id_);
  }

  /// The log has no samples, so each is a slice over the period before it, as far as the thread was running.
  void add_samples(const activity& source, const activity_thread& thread) {
    const stack_table& stacks = source.stacks();
    const uint64_t period_ns = thread.method.sample_period_ns;
    state_cursor states(source, thread);
    uint64_t last_ns = thread.begin_ns;
    sample_cursor(source, thread).each_between(0, UINT64_MAX, [&](const sample& next) {
      uint64_t begin_ns = next.ns - last_ns > period_ns * 3 / 2 ? next.ns - period_ns : last_ns;
      states.each_between(begin_ns, next.ns, [&](const stretch& part, uint64_t, uint64_t end_ns) {
        if (part.state != thread_state::running && source.has_states()) begin_ns = end_ns;
      });
      extend_slice(begin_ns, next.ns, stacks.functions[stacks.frames[next.frame].function].name);
      last_ns = next.ns;
    });
    end_slice();
  }

 private:
  static constexpr std::string_view other_task = "other-0 (-----)";  // Any other program, or none.

  void add_line(std::string_view task, uint64_t ns, uint32_t processor, const std::string& event) {
    ns -= std::min(ns, origin_ns_);
    std::array<char, 64> place{};
    std::snprintf(place.data(), place.size(), " [%03u] .... %" PRIu64 ".%09" PRIu64 ": ", processor, ns / 1'000'000'000,
                  ns % 1'000'000'000);
    write_(line_.assign(task).append(place.data()).append(event).append("\\n"));
  }

  uint64_t origin_ns_;
  const byte_callback& write_;
  std::string name_;
  std::string process_id_;
  std::string thread_id_;
  std::string task_;
  std::string line_;
};

}  // namespace

void write_activity_json(const activity_list& all, uint64_t origin_ns, const byte_callback& write) {
  if (all.empty()) return;
  write(",\n\"" + std::string(activity_json_key) + "\":[");
  const char* separator = "\n\"";
  for (const auto& source : all) {
    source->each_block([&](std::string_view block) {
      write(separator + to_base64(block) + '"');
      separator = ",\n\"";
    });
  }
  write("],\n\"systemTraceEvents\":\"# tracer: nop\\n");
  for (const auto& source : all) {
    for (const activity_thread& thread : source->threads()) {
      log_writer log(thread.identity, origin_ns, write);
      log.add_states(*source, thread);
      log.add_samples(*source, thread);
    }
  }
  write("\"");
}

bool read_activity_text(std::string_view element, std::shared_ptr<activity>& target) {
  if (!target) target = std::make_shared<activity>();
  const std::optional<std::string> block = from_base64(element);
  return block && target->add_block(*block);
}

}  // namespace tickline::command
