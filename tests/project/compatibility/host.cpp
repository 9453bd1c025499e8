#define TICKLINE_SEPARATE_RUNTIME
#define TICKLINE_IMPLEMENTATION
#define TICKLINE_CLOCK tickline::default_clock
#define TICKLINE_LOOP_SPANS 2
#include <string_view>
#include <tickline/functions.hpp>
#include <tickline/hexagon.hpp>
#include <tickline/metrics.hpp>
#include <tickline/summary.hpp>
#include <tickline/tickline.hpp>

#include "fields.hpp"

static_assert(TICKLINE_VERSION >= 10000);

namespace {

struct io {
  static constexpr const char* name = "io";
  static constexpr bool enabled = true;
};

struct own_clock {
  static constexpr std::uint64_t ticks_per_second = 1'000'000'000;
  static std::uint64_t now() { return tickline::os_clock::now(); }
};

struct own_metric {
  static constexpr const char* name = "own";
  static std::uint64_t read() { return tickline::unavailable; }
};

void record() {
  const std::string text = "text";
  TICKLINE_FUNCTION();
  TICKLINE_SCOPE("scope", "integer", 1, "float", 0.5, "bool", true, "text", text);
  TICKLINE_NEXT("next");
  TICKLINE_SCOPE_DYNAMIC(text, "view", std::string_view(text));
  TICKLINE_SCOPE_IN(io, "in", "pointer", text.c_str());
  TICKLINE_INSTANT("instant", "key", 1);
  TICKLINE_COUNTER("counter", 1);
  TICKLINE_ASYNC_BEGIN("async", &text);
  TICKLINE_ASYNC_END("async", &text);
  TICKLINE_FLOW_OUT(1);
  TICKLINE_FLOW_IN(1);
  TICKLINE_INVOCATION(token, text, "key", 1);
  TICKLINE_ADOPT(token + 0 * tickline::current_invocation());
  TICKLINE_ALLOCATE(&text, text.size());
  TICKLINE_FREE(&text, text.size());
  TICKLINE_WAIT("wait", "key", 1);
  TICKLINE_LOOP("loop");
  const tickline::basic_scope<own_clock> timed(text, "key", 1);
  const tickline::basic_scope<tickline::default_clock, own_metric, tickline::thread_cpu_time, tickline::cpu_cycles,
                              tickline::cpu_instructions, tickline::cache_misses, tickline::page_faults>
      measured("measured");
}

bool configure() {
  tickline::options options;
  options.output = "";
  options.enabled = true;
  options.buffer_mb = 2;
  options.categories = std::string("all");
  options.stream = false;
  options.crash_dump = false;
  options.dump_signal = 0;
  options.summary = "";
  options.summary_filter = "";
  options.quiet = true;
  tickline::set_enabled(true);
  tickline::set_thread_name("main");
  const tickline::result configured = tickline::configure(options);
  return configured && *configured.message() == '\0' && tickline::filter_functions("max_depth=4");
}

template <class Row>
void read_call(const Row& row) {
  are<std::string>(row.name, row.category);
  are<std::uint32_t>(row.depth);
  are<std::uint64_t>(row.count, row.total_ns, row.self_ns, row.mean_ns, row.corrected_total_ns, row.corrected_self_ns);
}

template <class Row>
void read_bill(const Row& row) {
  are<std::string>(row.name);
  are<std::uint64_t>(row.time_ns, row.time_per_run_ns, row.work_ns, row.allocations, row.mean_allocation_bytes,
                     row.peak_heap_bytes);
  are<double>(row.threads);
}

bool report() {
  const tickline::summary summary = tickline::summarize();
  for (const tickline::call_summary& call : summary.call_tree) read_call(call);
  for (const tickline::span_summary& span : summary.spans) {
    read_call(span);
    are<std::uint64_t>(span.min_ns, span.max_ns, span.unfinished);
    are<std::optional<std::uint64_t>>(span.p50_ns, span.p99_ns);
    are<std::map<std::string, std::optional<std::uint64_t>>>(span.metrics);
  }
  are<std::vector<tickline::pipeline_summary>>(summary.pipelines, summary.invocations);
  for (const tickline::pipeline_summary& pipeline : summary.pipelines) {
    read_bill(pipeline);
    are<std::uint64_t>(pipeline.token, pipeline.runs, pipeline.wait_ns, pipeline.unfinished);
    for (const tickline::stage_summary& stage : pipeline.stages) {
      read_bill(stage);
      are<std::string>(stage.category);
      are<std::uint64_t>(stage.count);
      are<double>(stage.share_percent);
    }
  }
  are<std::uint64_t>(summary.lost_events);
  are<double>(summary.scope_cost_ns);
  are<std::vector<std::string>>(summary.notes);
  are<std::string>(summary.text);
  return summary.status && !summary.spans.empty() && tickline::summarize("loops_only").spans.size() == 1 &&
         tickline::write_summary("summary.csv") && tickline::write_summary("summary.json", "siblings") &&
         tickline::dump("trace.json");
}

// There is no capture here, so each call must say so.
bool import_from_dsp() {
  tickline::hexagon::import_options options;
  are<std::string>(options.name, options.module);
  are<std::optional<std::uint32_t>>(options.load_address);
  are<std::uint32_t>(options.assumed_mhz);
  tickline::hexagon::importer dsp(options);
  {
    const tickline::hexagon::call call(dsp, "call", "key", 1);
    are<std::uint64_t>(call.id());
  }
  const tickline::hexagon::activity seen = dsp.watch(nullptr, 0);
  are<std::uint32_t>(seen.active_threads);
  for (const tickline::hexagon::activity::thread& thread : seen.threads) {
    are<std::string>(thread.name);
    are<std::vector<std::string>>(thread.open_scopes);
    are<std::uint64_t>(thread.token);
    are<bool>(thread.active);
  }
  return !seen.status && !dsp.read(nullptr, 0) && !dsp.read_file("missing") && !dsp.has_lwp() &&
         !dsp.write_lwp("lwp.csv");
}

}  // namespace

int main() {
  record();
  return configure() && report() && import_from_dsp() ? 0 : 1;
}
