#include "producers.hpp"

#include <re2/re2.h>

namespace tickline::command {
namespace {

constexpr std::pair<std::string_view, span_role> category_roles[] = {
    // PyTorch
    {"cpu_op", span_role::operator_call},
    {"cuda_runtime", span_role::launch_call},
    {"cuda_driver", span_role::launch_call},
    {"mtia_runtime", span_role::launch_call},
    {"xpu_runtime", span_role::launch_call},
    {"privateuse1_runtime", span_role::launch_call},
    {"privateuse1_driver", span_role::launch_call},
    {"kernel", span_role::device_work},
    {"gpu_memcpy", span_role::device_work},
    {"gpu_memset", span_role::device_work},
    {"gpu_op", span_role::device_work},
    {"gpu_user_annotation", span_role::summary},
    {"cuda_sync", span_role::device_wait},
    // Bazel repeats the actions of its critical path on a track of their own.
    {"critical path component", span_role::summary}};

/// The tracks that JAX's and TensorFlow's profiler derives from a device's work.
constexpr std::string_view derived_tracks[] = {"Steps",          "XLA Modules",          "XLA TraceMe",
                                               "Framework Ops",  "Framework Name Scope", "Source code",
                                               "TensorFlow Ops", "TensorFlow Name Scope"};

struct calendar_member {
  std::string_view parent;
  std::string_view key;
  int64_t unit_ns;
};

constexpr calendar_member calendar_members[] = {{"", "baseTimeNanoseconds", 1},                    // PyTorch
                                                {"", "beginningOfTime", 1000},                     // Clang and LLD
                                                {"viztracer_metadata", "baseTimeNanoseconds", 1},  // VizTracer
                                                {"otherData", "profile_start_ts", 1'000'000}};     // Bazel

/// Patterns, and what replaces them.
constexpr std::pair<const char*, const char*> changing_parts[] = {
    {R"(^(ProfilerStep)#\d+$)", R"(\1)"},                      // PyTorch
    {R"(#[^#=]+=[^#]*#$)", ""},                                // XLA's name#key=value#
    {R"( at 0x[0-9a-fA-F]+\b)", ""},                           // Python's <function f at 0x7f12ab345678>
    {R"(([^+[:alnum:]])0x[0-9a-fA-F]{9,16}\b)", R"(\10x…)"}};  // Any other address, but for an offset in a module

bool starts_with(text whole, text start) noexcept { return whole.first(start.size) == start; }

bool has_argument(text arguments, text key) noexcept {
  argument_reader reader({arguments, {}});
  for (argument next; reader.next(next);) {
    if (next.key == key) return true;
  }
  return false;
}

bool is_xla_device(const saved_process& process) noexcept {
  return process.facts.program.find("/device:") != std::string::npos;
}

}  // namespace

span_role role_of(text category) noexcept {
  for (const auto& [known, role] : category_roles) {
    if (view_of(category) == known) return role;
  }
  return span_role::work;
}

span_role role_of(const saved_site& site, text first_arguments) noexcept {
  // Clang and LLD add up each kind of span in one more.
  if (starts_with(site.name, "Total ") && has_argument(first_arguments, "avg ms")) return span_role::summary;
  // PyTorch's mark of when it was profiling.
  if (site.category == "Trace" && starts_with(site.name, "PyTorch Profiler")) return span_role::summary;
  // Early releases of PyTorch have categories that others use too.
  const bool is_old = site.category == "Kernel" || site.category == "Memcpy" || site.category == "Memset";
  if (is_old && has_argument(first_arguments, "stream")) return span_role::device_work;
  if (site.category == "Runtime" && has_argument(first_arguments, "correlation")) return span_role::launch_call;
  return role_of(site.category);
}

uint64_t correlation_of(const packed_arguments& arguments) noexcept {
  argument_reader reader(arguments);
  for (argument next; reader.next(next);) {
    if (next.key == "correlation" && !is_sized(next.type)) return next.bits;
  }
  return 0;
}

bool is_device_process(const saved_process& process, bool has_host) noexcept {
  return is_xla_device(process) || starts_with(process.label, "GPU ") ||
         (has_host && !process.label.empty() && process.label != "CPU");
}

bool is_summary_track(const saved_track& track) noexcept {
  if (!is_xla_device(*track.process)) return false;
  // A TPU has no other track for its work.
  if (track.name == "XLA Ops") return track.process->facts.program.find("GPU") != std::string::npos;
  return std::find(std::begin(derived_tracks), std::end(derived_tracks), track.name) != std::end(derived_tracks);
}

bool is_profiler_process(const saved_process& process) noexcept {
  const std::string& name = process.facts.program;
  return name == "Spans" || name == "Traces" || (name.empty() && process.facts.process_id >= first_spare_process_id);
}

int64_t calendar_zero_unit_ns(text parent, text key) noexcept {
  for (const calendar_member& known : calendar_members) {
    if (view_of(parent) == known.parent && view_of(key) == known.key) return known.unit_ns;
  }
  return 0;
}

bool may_hold_calendar_zero(text key) noexcept {
  return std::any_of(std::begin(calendar_members), std::end(calendar_members), [&](const calendar_member& known) {
    return view_of(key) == (known.parent.empty() ? known.key : known.parent);
  });
}

std::string without_changing_parts(std::string name) {
  static const std::vector<std::unique_ptr<RE2>> patterns = [] {
    std::vector<std::unique_ptr<RE2>> compiled;
    for (const auto& [pattern, replacement] : changing_parts) compiled.push_back(std::make_unique<RE2>(pattern));
    return compiled;
  }();
  for (size_t index = 0; index < patterns.size(); ++index)
    RE2::GlobalReplace(&name, *patterns[index], changing_parts[index].second);
  return name;
}

}  // namespace tickline::command
