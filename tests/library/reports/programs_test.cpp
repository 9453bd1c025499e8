#include <doctest/doctest.h>

#include <cstdio>
#include <map>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

using call_counts = std::map<std::string, std::int64_t>;

run_result run_in(const temporary_folder& folder, std::vector<std::string> command,
                  std::vector<std::string> environment = {}) {
  run_options options;
  options.folder = folder.path();
  options.environment = std::move(environment);
  options.environment.emplace_back("TICKLINE_OUTPUT=trace.json");
  run_result result = run(std::move(command), options);
  REQUIRE_MESSAGE(result.exit_status == 0, result.err);
  return result;
}

call_counts counts_of_gcov(const temporary_folder& folder) {
  call_counts counts;
  const json report = parse_json(run_in(folder, {"gcov", "--json-format", "--stdout", CODEC_OBJECT}).out);
  for (const json& file : report["files"].items) {
    for (const json& function : file["functions"].items) {
      const std::int64_t count = function["execution_count"].integer();
      if (count != 0) counts[function["demangled_name"].string()] = count;
    }
  }
  return counts;
}

}  // namespace

TEST_CASE("an unchanged library's call counts equal gcov's") {
  const temporary_folder folder;
  const std::string object = CODEC_OBJECT;
  std::remove((object.substr(0, object.size() - 1) + "gcda").c_str());
  run_in(folder, {TRANSCODE}, {"TICKLINE_SUMMARY=summary.json"});
  const call_counts expected = counts_of_gcov(folder);
  REQUIRE(expected.size() > 50);

  const trace loaded = load_trace(folder / "trace.json");
  call_counts traced;
  for (const span& each : loaded.spans) {
    if (contains(each.path(), "main/transcode/")) ++traced[each.name];
  }
  CHECK(traced == expected);
  CHECK(loaded.named("shade(int)").size() == 48 * 48 * 3);
  CHECK(loaded.lost_events() == 0);

  const json summary = parse_json(read_file(folder / "summary.json"));
  call_counts summed;
  for (const json& row : summary["spans"].items) {
    CHECK(!contains(row["name"].string(), "tickline"));
    if (contains(row["name"].string(), "stbi")) summed[row["name"].string()] = row["count"].integer();
  }
  CHECK(summed.at("stbi_load") == 1);
  for (const auto& [name, count] : summed) CHECK(count == expected.at(name));
}

TEST_CASE("without symbols a function is named by its module and offset") {
  const temporary_folder folder;
  run_in(folder, {"strip", "-o", "stripped", TRANSCODE});
  run_in(folder, {folder / "stripped"}, {"TICKLINE_FUNCTIONS=-stbi*"});
  const trace loaded = load_trace(folder / "trace.json");
  call_counts traced;
  for (const span& each : loaded.spans) ++traced[each.name];
  std::string busiest;
  for (const auto& [name, count] : traced) busiest = count == std::int64_t{48} * 48 * 3 ? name : busiest;
  REQUIRE(busiest.find("stripped+0x") == 0);
  CHECK(contains(run_in(folder, {"addr2line", "-Cfe", TRANSCODE, busiest.substr(9)}).out, "shade(int)"));
}

TEST_CASE("a crash leaves a summary too") {
  const temporary_folder folder;
  run_options options;
  options.folder = folder.path();
  options.environment = {"TICKLINE_CRASH_DUMP=1", "TICKLINE_SUMMARY=summary.csv", "TICKLINE_FUNCTIONS=max_depth=3"};
  CHECK(run({TRANSCODE, "crash"}, options).signal != 0);
  CHECK(contains(read_file(folder / "summary.csv"), "\nstbi_load,function,1,"));
}

TEST_CASE("the example prints a report of both pipelines") {
  const temporary_folder folder;
  const std::string report = run_in(folder, {PIPELINE_PROFILE, "2"}, {"TICKLINE_SUMMARY=summary.json"}).out;
  for (const char* part : {"Call tree", "Pipelines", "Invocations", "find edges", "sharpen", "peak heap"}) {
    CHECK_MESSAGE(contains(report, part), part);
  }
  CHECK(load_trace(folder / "trace.json").named("sharpen").size() == 2);
  CHECK(parse_json(read_file(folder / "summary.json"))["pipelines"].items.at(1)["runs"].integer() == 2);
}
