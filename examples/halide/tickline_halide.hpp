// Traces Halide pipelines that were compiled ahead of time with the target feature `trace_realizations`. Copy this
// file, and call tickline_halide::install() before any pipeline runs.
#pragma once

#include <HalideRuntime.h>
#include <tickline/tickline.h>

#include <cstring>
#include <vector>

namespace tickline_halide {
namespace detail {

struct open_span {
  tickline_span span;
  const char* name;
  bool is_stage;  // The others are pipelines and tasks.
};

inline thread_local std::vector<open_span> open_spans;
inline halide_do_par_for_t next_do_par_for;
inline halide_error_handler_t next_error;
inline halide_malloc_t next_malloc;
inline halide_free_t next_free;

// Ends the innermost span, and returns whether it was a stage.
inline bool end_span() {
  if (open_spans.empty()) return false;
  const open_span ended = open_spans.back();
  open_spans.pop_back();
  tickline_end(ended.span);
  return ended.is_stage;
}

// An error returns from the pipeline or the task at once, and Halide reports none of the ends.
inline int end_spans_if_failed(int status) {
  while (status != 0 && end_span()) continue;
  return status;
}

inline int trace(void* /*context*/, const halide_trace_event_t* event) {
  if (event->event == halide_trace_begin_pipeline) {
    open_spans.push_back({tickline_begin_invocation(event->func, nullptr, 0), event->func, false});
  } else if (event->event == halide_trace_produce) {
    open_spans.push_back({tickline_begin(event->func), event->func, true});
  } else if (event->event == halide_trace_end_produce || event->event == halide_trace_end_pipeline) {
    end_span();
  }
  return 0;
}

// A task's closure, with the run and the stage of the thread that queued it.
template <class Function>
struct job {
  Function function;
  std::uint8_t* closure;
  std::uint64_t invocation = tickline::current_invocation();
  const char* stage = open_spans.empty() ? "task" : open_spans.back().name;

  template <class Call>
  static int run(const std::uint8_t* own_closure, Call call) {
    const job& self = *reinterpret_cast<const job*>(own_closure);
    TICKLINE_ADOPT(self.invocation);
    const std::size_t depth = open_spans.size();
    open_spans.push_back({tickline_begin(self.stage), self.stage, false});
    const int status = call(self);
    while (open_spans.size() > depth) end_span();
    return status;
  }
};

inline int run_task(void* context, int index, std::uint8_t* closure) {
  return job<halide_task_t>::run(closure, [&](auto& own) { return own.function(context, index, own.closure); });
}

inline int run_loop_task(void* context, int min, int extent, std::uint8_t* closure, void* parent) {
  return job<halide_loop_task_t>::run(
      closure, [&](auto& own) { return own.function(context, min, extent, own.closure, parent); });
}

inline int do_par_for(void* context, halide_task_t task, int min, int extent, std::uint8_t* closure) {
  job<halide_task_t> queued{task, closure};
  const tickline_span waiting = tickline_begin_wait("wait for tasks", nullptr, 0);
  const int status = next_do_par_for(context, run_task, min, extent, reinterpret_cast<std::uint8_t*>(&queued));
  tickline_end(waiting);
  return end_spans_if_failed(status);
}

// Schedules with async() or with nested parallel loops come here.
inline int do_parallel_tasks(void* context, int count, halide_parallel_task_t* given, void* parent) {
  std::vector<halide_parallel_task_t> tasks(given, given + count);
  std::vector<job<halide_loop_task_t>> jobs;
  jobs.reserve(tasks.size());
  for (halide_parallel_task_t& task : tasks) {
    jobs.push_back({task.fn, task.closure});
    task.fn = run_loop_task;
    task.closure = reinterpret_cast<std::uint8_t*>(&jobs.back());
  }
  const tickline_span waiting = tickline_begin_wait("wait for tasks", nullptr, 0);
  const int status = halide_default_do_parallel_tasks(context, count, tasks.data(), parent);
  tickline_end(waiting);
  return end_spans_if_failed(status);
}

inline void report_error(void* context, const char* message) {
  TICKLINE_INSTANT("error", "message", message);
  next_error(context, message);
  end_spans_if_failed(-1);
}

// Halide's free gives no size, so each block has it in front. 128 bytes keep the alignment of every target.
constexpr std::size_t size_field_bytes = 128;

inline void* allocate(void* context, std::size_t bytes) {
  auto* const whole = static_cast<char*>(next_malloc(context, size_field_bytes + bytes));
  if (whole == nullptr) return nullptr;
  std::memcpy(whole, &bytes, sizeof bytes);
  TICKLINE_ALLOCATE(static_cast<void*>(whole), bytes);
  return whole + size_field_bytes;
}

inline void release(void* context, void* block) {
  if (block == nullptr) return;
  void* const whole = static_cast<char*>(block) - size_field_bytes;
  std::size_t bytes = 0;
  std::memcpy(&bytes, whole, sizeof bytes);
  TICKLINE_FREE(whole, bytes);
  next_free(context, whole);
}

}  // namespace detail

// An allocator, an error handler, a do_par_for or a do_task of your own keeps working if you set it before this call.
inline void install() {
  using namespace detail;
  if (next_malloc != nullptr) return;
  next_malloc = halide_set_custom_malloc(allocate);
  next_free = halide_set_custom_free(release);
  next_error = halide_set_error_handler(report_error);
  next_do_par_for = halide_set_custom_do_par_for(do_par_for);
  halide_set_custom_trace(trace);
  // Halide has no getters, so the two task hooks are read by replacing them, and this call puts them back.
  halide_set_custom_parallel_runtime(
      do_par_for, halide_set_custom_do_task(nullptr), halide_set_custom_do_loop_task(nullptr), do_parallel_tasks,
      halide_default_semaphore_init, halide_default_semaphore_try_acquire, halide_default_semaphore_release);
}

}  // namespace tickline_halide
