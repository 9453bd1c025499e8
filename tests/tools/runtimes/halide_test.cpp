#include <HalideBuffer.h>
#include <find_edges.h>
#include <sharpen.h>

#include <algorithm>
#include <atomic>
#include <halide/tickline_halide.hpp>
#include <map>
#include <set>

#include "recording.hpp"

using namespace tickline::test;

namespace {

using image = Halide::Runtime::Buffer<float, 2>;

std::atomic<bool> is_out_of_memory{false};
std::atomic<int> allocations{0};
std::atomic<int> errors{0};

struct pipelines : recording {
  image source{2048, 256};
  image result{2048, 256};

  pipelines() {
    [[maybe_unused]] static const bool installed = [] {
      halide_set_num_threads(3);
      halide_set_error_handler([](void* /*context*/, const char* /*message*/) { ++errors; });
      halide_set_custom_malloc([](void* context, size_t bytes) {
        ++allocations;
        return is_out_of_memory ? nullptr : halide_default_malloc(context, bytes);
      });
      tickline_halide::install();
      tickline_halide::install();
      return true;
    }();
    source.fill(0.25F);
    allocations = errors = 0;
  }
};

}  // namespace

TEST_CASE_FIXTURE(recording, "the Halide example bills each task to the run that it serves") {
  const std::string report = run_example({"halide", "5"}).out;
  CHECK(contains(report, "peak heap"));
  CHECK(contains(report, "smooth_x"));
  const trace loaded = whole("example.json");

  std::map<std::int64_t, std::map<std::string, int>> counts_by_run;
  std::map<std::int64_t, const span*> runs;
  for (const span* each : loaded.in_category("invocation")) runs[each->args["instance"].integer()] = each;
  REQUIRE(runs.size() == 10);
  for (const span* stage : loaded.in_category("cpu")) {
    const std::int64_t token = stage->args["instance"].integer();
    ++counts_by_run[token][stage->name];
    CHECK(stage->begin_ns > runs.at(token)->begin_ns);
    CHECK(stage->end_ns < runs.at(token)->end_ns);
  }
  // An image has 17 strips. A parallel stage has a span of its own, and one for each strip.
  const std::map<std::string, std::map<std::string, int>> expected = {
      {"sharpen", {{"unsharp_mask", 18}, {"blur_x", 17}, {"blur_y", 17}}},
      {"find_edges", {{"find_edges", 2}, {"smooth_x", 18}, {"smooth_y", 18}, {"gradient", 18}}}};
  for (const auto& [token, run] : runs) CHECK(counts_by_run[token] == expected.at(run->name));
}

TEST_CASE_FIXTURE(pipelines, "Halide's heap is counted, and still comes from the program's allocator") {
  REQUIRE(find_edges(source, result) == 0);
  CHECK(result(100, 100) == 0);
  const trace loaded = so_far();
  std::vector<std::int64_t> held;
  for (const json* mark : loaded.with_phase("C", "heap bytes")) held.push_back((*mark)["args"]["value"].integer());
  CHECK(allocations == 2);
  REQUIRE(held.size() == 4);
  std::sort(held.begin(), held.end());  // The trace has them thread by thread, and any thread may run a stage.
  const auto two_images = static_cast<double>(2 * source.size_in_bytes());
  CHECK(static_cast<double>(held.back()) == doctest::Approx(two_images).epsilon(0.05));
  CHECK(held.front() == 0);
}

TEST_CASE_FIXTURE(pipelines, "a Halide pipeline that fails leaves no span open") {
  is_out_of_memory = true;
  CHECK(sharpen(source, result) != 0);     // in its tasks
  CHECK(find_edges(source, result) != 0);  // before them
  is_out_of_memory = false;
  CHECK(sharpen(nullptr, result) != 0);
  CHECK(sharpen(source, result) == 0);
  CHECK(result(100, 100) == 0.25F);
  CHECK(tickline::current_invocation() == 0);

  const trace loaded = so_far();
  CHECK(errors >= 3);
  CHECK(loaded.with_phase("i", "error").size() == static_cast<std::size_t>(errors));
  CHECK(loaded.in_category("invocation").size() >= 3);
  for (const span* run : loaded.in_category("invocation")) CHECK(run->parent == nullptr);
}
