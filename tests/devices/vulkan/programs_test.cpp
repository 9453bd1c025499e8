// Whole programs on a real driver: the example, an early exit and a disabled build.
#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>

namespace tickline::test {
namespace {

struct program_rig {
  run_result start(std::vector<std::string> command, const std::string& variable = "TICKLINE_QUIET=1") const {
    return run(std::move(command), {{"TICKLINE_OUTPUT=trace.json", variable}, folder.path()});
  }

  temporary_folder folder;
};

}  // namespace

// Every key of the stored report is still there, with a value of the same kind.
static void check_has_all_of(const json& stored, const json& written) {
  REQUIRE(written.type == stored.type);
  for (std::size_t index = 0; index < stored.items.size(); ++index) {
    check_has_all_of(stored.items[index], stored.keys.empty() ? written.items.at(index) : written[stored.keys[index]]);
  }
}

TEST_CASE_FIXTURE(program_rig, "the example checks its output, and writes the trace and the report") {
  const run_result ran = start({VULKAN_COMPUTE, "--validate", "--size", "64", "--runs", "3", "--peak-gb-per-s", "100"});
  INFO(ran.err);
  REQUIRE(ran.exit_status == 0);
  CHECK(!contains(ran.err, "validation"));
  CHECK(contains(ran.out, "match the CPU"));

  const trace written = load_trace(folder / "trace.json");
  CHECK(written.lost_events() == 0);
  CHECK(written.named("inference").size() == 6);
  REQUIRE(written.named("matmul").size() == 6);
  CHECK(written.named("matmul")[0]->args["invocations"].integer() == 64 * 64);

  const json report = parse_json(read_file(folder / "vulkan-report.json"));
  REQUIRE(report["batches"].items.size() == 2);
  CHECK(report["batches"].items[0]["level"].string() == "batch");
  CHECK(report["batches"].items[1]["level"].string() == "dispatch");
  const json& matmul = report["shaders"].items.at(0);
  CHECK(matmul["runs"].integer() == 6);
  CHECK(matmul["share_of_peak_bandwidth"].number() == doctest::Approx(matmul["gb_per_second"].number() / 100));
  check_has_all_of(parse_json(read_file(FIRST_REPORT)), report);
}

TEST_CASE_FIXTURE(program_rig, "the example names what is wrong") {
  CHECK(contains(start({VULKAN_COMPUTE, "--size", "65"}).err, "multiple of 64"));
  CHECK(contains(start({VULKAN_COMPUTE, "--device", "absent"}).err, "no Vulkan device matches"));
  const run_result driverless = start({VULKAN_COMPUTE}, "VK_DRIVER_FILES=" + folder / "none.json");
  CHECK(driverless.exit_status == 1);
  CHECK(contains(driverless.err, "no Vulkan device"));
}

TEST_CASE_FIXTURE(program_rig, "work that is pending at exit reaches the trace") {
  std::string variable = "TICKLINE_STREAM=0";
  SUBCASE("written at exit") {}
  SUBCASE("streamed") { variable = "TICKLINE_STREAM=1"; }
  REQUIRE(start({EXITS_EARLY}, variable).exit_status == 0);
  CHECK(load_trace(folder / "trace.json").named("pending").size() == 200);
}

TEST_CASE_FIXTURE(program_rig, "a variable gets the report of a program that exits with its tracer alive") {
  REQUIRE(start({EXITS_EARLY}, "TICKLINE_VULKAN_REPORT=asked.json").exit_status == 0);
  CHECK(parse_json(read_file(folder / "asked.json"))["shaders"].items.at(0)["runs"].integer() == 200);
}

TEST_CASE_FIXTURE(program_rig, "lost GPU spans are put down to their cause, and not to the event buffer") {
  const run_result ran = start({EXITS_EARLY, "lose"}, "TICKLINE_QUIET=0");
  CHECK(load_trace(folder / "trace.json").lost_events() == 1);
  CHECK(contains(ran.err, "tracer.begin() was not called"));
  CHECK(!contains(ran.err, "TICKLINE_BUFFER_MB"));
}

TEST_CASE_FIXTURE(program_rig, "files with vulkan.hpp's types, or with declarations of their own, share one tracer") {
  const run_result ran = start({SPLIT_PROGRAM}, "TICKLINE_STREAM=1");
  INFO(ran.err);
  REQUIRE(ran.exit_status == 0);
  const trace written = load_trace(folder / "trace.json");
  CHECK(written.only("operator").path() == "split/layer/operator");
  CHECK(written.only("operator").args["m"].integer() == 3);
  CHECK(written.named("pending: split").empty());
}

TEST_CASE_FIXTURE(program_rig, "the gpu category can be left out") {
  CHECK(start({EXITS_EARLY, "wait"}, "TICKLINE_CATEGORIES=-gpu").out == "200\n");
  const trace written = load_trace(folder / "trace.json");
  CHECK(written.in_category("gpu").empty());
  CHECK(written.named("vkQueueSubmit").size() == 1);
  CHECK(written.lost_events() == 0);
}

TEST_CASE_FIXTURE(program_rig, "under TICKLINE_DISABLE the work runs and nothing is written") {
  CHECK(start({DISABLED, "wait"}).out == "200\n");
  CHECK(folder.names().empty());
}

}  // namespace tickline::test
