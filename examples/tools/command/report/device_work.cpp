#include "device_work.hpp"

#include <simdjson.h>

#include <stdexcept>

#include "../../vulkan_layer/statistic_names.hpp"
#include "saved/byte_source.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

/// Calls `take(key, value)` for each argument that is a number which a count can be.
template <class Take>
void for_each_amount(const event& span, Take take) {
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (!is_plain_number(next.type)) continue;
    const double value = to_double({next.type, next.bits});
    if (value >= 0 && value < 1e18) take(view_of(next.key), value);
  }
}

bool is_estimate(const event& span) {
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (next.key == "timing") return next.string == "estimated";
  }
  return false;
}

}  // namespace

ceilings read_ceilings(const std::string& path) {
  const auto refuse = [&](const std::string& cause) {
    return std::runtime_error("--ceilings: " + path + ": " + cause + "; save what `gpu_probe --json` prints");
  };
  std::string bytes(size_t{1} << 20U, '\0');
  bytes.resize(byte_source(path).read(bytes.data(), bytes.size()));
  if (bytes.rfind("\xEF\xBB\xBF", 0) == 0) bytes.erase(0, 3);
  simdjson::dom::parser parser;
  simdjson::dom::object results;
  if (parser.parse(bytes).get(results) != simdjson::SUCCESS) throw refuse("it is not a JSON object in UTF-8");
  const auto figure = [&](const char* key) {
    double value = 0;
    return results[key].get(value) == simdjson::SUCCESS && value > 0 ? value : 0;
  };
  const ceilings found{figure("bandwidth_gb_per_second"), figure("fp32_gflop_per_second")};
  if (found.gb_per_second == 0 && found.gflop_per_second == 0)
    throw refuse("it has neither bandwidth_gb_per_second nor fp32_gflop_per_second");
  return found;
}

void device_work::add(const event& span, uint64_t uncut_ns, bool is_call) {
  const uint64_t ns = span.end_ns - span.begin_ns;
  double own_bytes = 0;
  double own_flops = 0;
  double own_bound_bytes = 0;
  uint64_t own_dispatches = is_call ? 1 : 0;
  for_each_amount(span, [&](std::string_view key, double value) {
    if (key == "begin_ticks" || key == "end_ticks" || key == "dispatch_index") return;
    if (key == "bytes" && value != 0) {
      own_bytes = value;
    } else if (key == "flops" && value != 0) {
      own_flops = value;
    } else if (key == "gb_per_second" && own_bytes == 0) {  // Vulkan's spans give rates.
      own_bytes = value * static_cast<double>(uncut_ns);
    } else if (key == "gflop_per_second" && own_flops == 0) {
      own_flops = value * static_cast<double>(uncut_ns);
    } else if (key == "bound_bytes") {
      own_bound_bytes = value;
    } else if (key == "dispatches" && value != 0) {
      own_dispatches = static_cast<uint64_t>(value);
      states_dispatches = true;
    } else if (key == "error_ns" && is_estimate(span)) {
      estimated_ns += ns;
      error_ns += static_cast<uint64_t>(value);
    } else if (const auto place = layer::common_statistic(key)) {
      // Traces of release 1.1 have the bit 36 that NVIDIA sets in one of them.
      statistics[*place] = larger<uint64_t>(statistics[*place].value_or(0), static_cast<uint64_t>(value) & UINT32_MAX);
    }
  });
  for (const auto& [all, own] :
       {std::pair(&bytes, own_bytes), std::pair(&flops, own_flops), std::pair(&bound_bytes, own_bound_bytes)}) {
    if (own != 0) *all = {all->sum + own, all->ns + uncut_ns, all->spans + 1};
  }
  dispatches += own_dispatches;
  total_ns += ns;
}

void idle_times::add(const event& batch, bool counts_idle_time) {
  uint64_t idle_ns = 0;
  uint64_t after_submit_ns = 0;
  uint64_t own_ns = 0;
  cause after_submit = driver;
  argument_reader reader(batch.arguments);
  for (argument next; reader.next(next);) {
    const double value = is_plain_number(next.type) ? to_double({next.type, next.bits}) : 0;
    const uint64_t whole = value > 0 && value < 1e18 ? static_cast<uint64_t>(value) : 0;
    if (next.key == "idle_ns" && counts_idle_time) idle_ns = whole;
    if (next.key == "idle_after_submit_ns") after_submit_ns = whole;
    if (next.key == "idle_in_tracer_ns") own_ns = whole;
    if (next.key == "timestamps_ns") timestamps_ns += whole;
    if (next.key == "idle_with_tracer_buffers") after_submit = tracer;
    if (next.key == "waited_for") after_submit = semaphore;
    if (next.key == "step" && std::exchange(latest_step, whole) != whole) steps.emplace_back();
  }
  after_submit_ns = smaller(after_submit_ns, idle_ns);
  own_ns = smaller(own_ns, idle_ns - after_submit_ns);
  for (const auto& [why, ns] : {std::pair(host, idle_ns - after_submit_ns - own_ns), std::pair(tracer, own_ns),
                                std::pair(after_submit, after_submit_ns)}) {
    total_ns[why] += ns;
    if (!steps.empty()) steps.back()[why] += ns;
  }
}

device_resources::site_kind device_resources::classify(uint32_t site_id, const site_names& sites) {
  if (site_id >= site_limit) return site_kind::other;
  if (site_id >= kinds_.size()) kinds_.resize(site_id + 1);
  const text category = sites.find(site_id).category;
  if (category == "vulkan") return kinds_[site_id] = site_kind::vulkan;
  return kinds_[site_id] = category == "heap" ? site_kind::heap : site_kind::other;
}

void device_resources::add_call(const event& span, const site_names& sites) {
  const std::string_view name = view_of(name_of(span, sites));
  if (name.rfind("vkCreate", 0) != 0 || name.find("Pipelines") == std::string_view::npos) return;
  compile_ns += span.end_ns - span.begin_ns;
  for_each_amount(span, [&](std::string_view key, double value) {
    pipelines += key == "pipelines" ? static_cast<uint64_t>(value) : 0;
  });
}

void device_resources::add_mark(const event& mark, const site_names& sites) {
  if (kind_of(mark.site_id, sites) != site_kind::heap || !is_plain_number(mark.value.type)) return;
  constexpr std::string_view unit_word = " bytes";
  constexpr size_t heap_limit = 64;
  std::string name = string_of(name_of(mark, sites));
  if (name.size() > unit_word.size() && name.substr(name.size() - unit_word.size()) == unit_word)
    name.resize(name.size() - unit_word.size());
  const double bytes = to_double(mark.value);
  if (!(bytes > 0 && bytes < 1e18) || (heap_peaks.size() == heap_limit && heap_peaks.count(name) == 0)) return;
  uint64_t& peak = heap_peaks[name];
  peak = larger(peak, static_cast<uint64_t>(bytes));
}

}  // namespace tickline::command
