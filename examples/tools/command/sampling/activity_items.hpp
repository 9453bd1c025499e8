// What the kernel tells about a thread: its states and samples, together called its activity. Times are on
// CLOCK_MONOTONIC.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tickline::command {

/// What these leave of an interval is unknown.
struct state_times {
  uint64_t running_ns = 0;
  uint64_t runnable_ns = 0;
  uint64_t sleeping_ns = 0;

  [[nodiscard]] uint64_t known_ns() const noexcept { return running_ns + runnable_ns + sleeping_ns; }
  state_times& operator+=(const state_times& more) noexcept {
    running_ns += more.running_ns;
    runnable_ns += more.runnable_ns;
    sleeping_ns += more.sleeping_ns;
    return *this;
  }
};

/// `value * part / whole`, without overflow.
inline uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole) noexcept {
  if (part == whole || value == 0) return value;
  return whole == 0 ? 0 : static_cast<uint64_t>(static_cast<long double>(value) * part / whole);
}

/// The same proportions in `part` nanoseconds as `times` have in `whole`.
inline state_times scaled(const state_times& times, uint64_t part, uint64_t whole) noexcept {
  const uint64_t running_ns = scaled(times.running_ns, part, whole);
  const uint64_t awake_ns = scaled(times.running_ns + times.runnable_ns, part, whole);
  return {running_ns, awake_ns - running_ns, scaled(times.known_ns(), part, whole) - awake_ns};
}

/// The values are stored in traces.
enum class thread_state : uint8_t {
  running,
  runnable,
  sleeping,
  unknown,
  mixed,
  waking  // The kernel is bringing it onto a processor. The thread's own clock counts that as running.
};

constexpr uint32_t no_processor = 0xFFFF;

/// A part of a thread's life.
struct stretch {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  thread_state state = thread_state::unknown;
  uint32_t processor = no_processor;  // Where it ran.
  uint64_t running_ns = 0;            // These two are for `mixed`, which is known only by its sums. The rest is sleep.
  uint64_t runnable_ns = 0;

  /// Of the `ns` that some interval shares with it.
  [[nodiscard]] state_times times_in(uint64_t ns) const noexcept {
    if (state == thread_state::running || state == thread_state::waking) return {ns, 0, 0};
    if (state == thread_state::runnable) return {0, ns, 0};
    if (state == thread_state::sleeping) return {0, 0, ns};
    if (state == thread_state::unknown) return {};
    const uint64_t whole_ns = end_ns - begin_ns;
    return scaled({running_ns, runnable_ns, whole_ns - running_ns - runnable_ns}, ns, whole_ns);
  }
};

struct sample {
  uint64_t ns = 0;
  uint32_t frame = 0;  // The innermost, in a stack_table.
  uint32_t processor = no_processor;
};

inline uint64_t end_of(const stretch& item) noexcept { return item.end_ns; }
inline uint64_t end_of(const sample& item) noexcept { return item.ns + 1; }

struct thread_identity {
  uint32_t process_id = 0;
  uint32_t thread_id = 0;
  uint32_t own_process_id = 0;  // These two are its ids in its own PID namespace, which its spans have.
  uint32_t own_thread_id = 0;
  std::string program;
  std::string name;

  [[nodiscard]] uint64_t key() const noexcept { return uint64_t{process_id} << 32U | thread_id; }
};

/// How an activity was recorded.
struct activity_method {
  /// The values are stored in traces.
  enum class source : uint8_t { none, switches, schedstat };

  source states = source::none;
  uint64_t sample_period_ns = 0;  // 0 if no samples were taken.
  bool has_stacks = false;
  uint64_t boot_ahead_ns = 0;  // From CLOCK_MONOTONIC to the time since the machine started.
};

/// Call stacks, as a tree of frames. Past its limits, new stacks lose their callers, and new functions their names.
class stack_table {
 public:
  struct function {
    std::string name;
    std::string module;
  };
  struct frame {
    uint32_t caller;  // It has a lower id.
    uint32_t function;
    uint32_t depth;
  };

  static constexpr uint32_t root = 0;  // The caller of the outermost frames.
  static constexpr size_t name_limit = 1000;
  static constexpr uint32_t depth_limit = 256;
  static constexpr std::string_view kernel_name = "(kernel)";

  uint32_t add_function(std::string_view name, std::string_view module);
  uint32_t add_frame(uint32_t caller, uint32_t function_id);
  /// For code that a JIT compiler names only after it has run.
  void rename_function(std::string_view name, std::string_view module, std::string_view new_name);

  std::vector<function> functions{{"(other functions)", ""}};
  std::vector<frame> frames{{root, 0, 0}};

 private:
  std::unordered_map<std::string, uint32_t> function_ids_;
  std::unordered_map<uint64_t, uint32_t> frame_ids_;
  size_t name_bytes_ = 0;
};

}  // namespace tickline::command
