// The JSON benchmark report. See docs/internals/formats.md.
#pragma once

#include <cmath>
#include <map>
#include <numeric>
#include <tickline/host/paths.hpp>
#include <tickline/output/json_list.hpp>
#include <tickline/report/median.hpp>
#include <tickline/vulkan/dispatch_details.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// Of the module's latest take_results(). Only then is an empty report a wrong one: at level `off`, say, nothing has
// run.
TICKLINE_DETAIL_LOCAL inline std::atomic<bool>& results_were_not_kept() {
  static std::atomic<bool> not_kept{false};
  return not_kept;
}

class report {
 public:
  // `scope_level` is the level to state for a batch that has scopes.
  explicit report(const vulkan::ceilings& peak, const char* scope_level) : peak_(peak), scope_level_(scope_level) {}

  void add(const vulkan::batch_result& batch) {
    omitted_ += batch.omitted_batches;
    json_list identity;
    identity.add("name", batch.name).add("queue", batch.queue).add("host_timed", batch.host_timed);
    identity.add("level", batch.level == vulkan::level::batch ? "batch" : scope_level_);
    if (batch.level != vulkan::level::batch) identity.add("boundaries", boundaries_name(batch.boundaries));
    batches_.add(identity, batch.duration_ns, 0, 0);
    for (const vulkan::scope_result& scope : batch.scopes) {
      if (scope.copied_bytes) {
        copies_.add(identity_of(batch, scope).add("bytes", *scope.copied_bytes), scope.duration_ns, *scope.copied_bytes,
                    0);
      } else if (scope.dispatch_index && !batch.host_timed) {
        shaders_.add(inputs_of(batch, scope), scope.duration_ns, bytes_moved(scope.work), scope.work.operations);
      }
    }
    runs_ += 1 + batch.scopes.size();
  }

  // For a run of any length: later batches are only counted once the report is large.
  void add_within_limits(const vulkan::batch_result& batch) {
    constexpr std::size_t max_runs = std::size_t{1} << 23U;
    constexpr std::size_t max_rows = 100'000;
    if (runs_ < max_runs && batches_.rows.size() + shaders_.rows.size() + copies_.rows.size() < max_rows)
      return add(batch);
    ++omitted_;
  }

  [[nodiscard]] bool empty() const { return runs_ == 0; }

  [[nodiscard]] result write(text path, text why_omitted) const {
    const caller_protection protection;
    const std::string written = json();
    if (omitted_ != 0) warn("the report ", shortened(path), " leaves out ", omitted_, " batches: ", why_omitted);
    return write_whole_file(path, written);
  }

 private:
  [[nodiscard]] std::string json() const {
    json_list peak;
    if (peak_.gb_per_second > 0) peak.add("gb_per_second", peak_.gb_per_second);
    if (peak_.gflop_per_second > 0) peak.add("gflop_per_second", peak_.gflop_per_second);
    return "{\"format\": \"tickline-vulkan-report\", \"version\": 1, \"ceilings\": " + peak.object() +
           ", \"omitted_batches\": " + std::to_string(omitted_) + ",\n\"batches\": " + lines_of(batches_) +
           ",\n\"shaders\": " + lines_of(shaders_) + ",\n\"copies\": " + lines_of(copies_) + "}\n";
  }

  struct row {
    json_list identity;
    std::uint64_t bytes;
    std::uint64_t operations;
    std::vector<double> runs_ns;
  };

  // Runs that are alike in all but their time share a row. Rows keep the order of their first runs.
  struct table {
    void add(const json_list& identity, double duration_ns, std::uint64_t bytes, std::uint64_t operations) {
      const std::string key = identity.object();
      if (const auto found = places.find(key); found != places.end())
        return rows[found->second].runs_ns.push_back(duration_ns);
      rows.push_back({identity, bytes, operations, {duration_ns}});
      places.emplace(key, rows.size() - 1);
    }

    std::map<std::string, std::size_t> places;
    std::vector<row> rows;
  };

  template <class Sizes>
  static std::string array_of(const Sizes& sizes) {
    json_list items;
    for (std::size_t index = 0; index < rank_of(sizes); ++index) items.add(sizes[index]);
    return items.array();
  }

  static json_list identity_of(const vulkan::batch_result& batch, const vulkan::scope_result& scope) {
    json_list identity;
    identity.add("name", scope.name).add("batch", batch.name).add("queue", batch.queue);
    identity.add("boundaries", boundaries_name(batch.boundaries));
    json_list pairs;
    for (const auto& [key, value] : scope.pairs) pairs.add(key, value);
    if (!scope.pairs.empty()) identity.add_json("pairs", pairs.object());
    if (!scope.timing.empty()) identity.add("timing", scope.timing);
    return identity;
  }

  static json_list inputs_of(const vulkan::batch_result& batch, const vulkan::scope_result& scope) {
    const vulkan::dispatch& work = scope.work;
    json_list arguments;
    for (const vulkan::argument& argument : work.arguments) {
      json_list one;
      one.add("access", access_name(argument.access)).add_json("shape", array_of(argument.shape));
      arguments.add_json(one.add("bytes", argument.bytes).object());
    }
    json_list inputs = identity_of(batch, scope);
    inputs.add_json("groups", array_of(work.groups)).add_json("local_size", array_of(work.local_size));
    inputs.add_json("arguments", arguments.array()).add("bytes", bytes_moved(work)).add("operations", work.operations);
    if (scope.invocations) inputs.add("invocations", *scope.invocations);
    if (work.pipeline != nullptr) {
      json_list facts;
      work.pipeline->add_to(facts);
      inputs.add_json("pipeline", facts.object());
    }
    return inputs;
  }

  static void add_rate(json_list& to, text key, text share_key, std::uint64_t amount, double median_ns, double peak) {
    const double rate = billions_per_second(amount, median_ns);
    if (rate > 0) to.add(key, rate);
    if (rate > 0 && peak > 0) to.add(share_key, rate / peak);
  }

  [[nodiscard]] std::string line_of(row one) const {
    const std::vector<double>& runs_ns = one.runs_ns;
    const auto [lower_ns, upper_ns] = middle_values(runs_ns);
    const auto [least_ns, most_ns] = std::minmax_element(runs_ns.begin(), runs_ns.end());
    const double median_ns = (lower_ns + upper_ns) / 2;
    const double mean_ns = std::accumulate(runs_ns.begin(), runs_ns.end(), 0.0) / static_cast<double>(runs_ns.size());
    const auto to_us = [](double ns) { return std::round(ns) / 1000; };
    json_list times;
    times.add("min", to_us(*least_ns)).add("median", to_us(median_ns));
    times.add("mean", to_us(mean_ns)).add("max", to_us(*most_ns));
    json_list& line = one.identity.add("runs", runs_ns.size()).add_json("time_us", times.object());
    add_rate(line, "gb_per_second", "share_of_peak_bandwidth", one.bytes, median_ns, peak_.gb_per_second);
    add_rate(line, "gflop_per_second", "share_of_peak_compute", one.operations, median_ns, peak_.gflop_per_second);
    return line.object();
  }

  [[nodiscard]] std::string lines_of(const table& all) const {
    std::string lines;
    for (const row& one : all.rows) lines.append(lines.empty() ? "\n  " : ",\n  ").append(line_of(one));
    return "[" + lines + "]";
  }

  vulkan::ceilings peak_;
  const char* scope_level_;
  table batches_;
  table shaders_;
  table copies_;
  std::size_t runs_ = 0;
  std::uint64_t omitted_ = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu

namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan {

/// Writes the batches' times and, apart from them, each shader's times, inputs and throughput. It fails if there is no
/// batch because `options::kept_batches` is 0. A failure leaves an earlier file at that path whole.
///
///     const tickline::result written = tickline::vulkan::write_report("report.json", tracer.take_results());
///     if (!written) std::puts(written.message());
inline result write_report(detail::text path, const std::vector<batch_result>& batches, const ceilings& peak = {}) {
  const detail::caller_protection protection;
  if (batches.empty() && detail::gpu::results_were_not_kept()) {
    return detail::failure("no report is written to ", detail::shortened(path),
                           ": take_results() returns no batch unless options::kept_batches is above 0");
  }
  result written = detail::failure("no memory for the report ", detail::shortened(path));
  detail::memory_suffices([&] {
    detail::gpu::report made(peak, "dispatch");
    for (const batch_result& batch : batches) made.add(batch);
    written = made.write(path, "raise options::kept_batches, or call take_results() more often");
  });
  return written;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::vulkan
