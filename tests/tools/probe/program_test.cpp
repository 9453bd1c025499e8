// The program as a user runs it.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <support/files.hpp>
#include <support/json.hpp>
#include <support/process.hpp>
#include <support/trace.hpp>

namespace {

using namespace tickline::test;

constexpr const char* no_driver = "VK_DRIVER_FILES=/nonexistent.json";

struct program {
  run_result probe(std::vector<std::string> words, const std::vector<std::string>& environment = {}) const {
    words.insert(words.begin(), GPU_PROBE);
    constexpr double timeout_s = 500;  // a quick run takes seconds, but ten times as long on a loaded machine
    return run(words, {environment, folder.path(), timeout_s});
  }

  run_result probe_with_fault(const std::string& fault) const {
    return probe({"--quick"}, {"LD_PRELOAD=" FAULTY_DRIVER, "PROBE_FAULT=" + fault});
  }

  json replay(const std::string& file) const {
    const run_result result = probe({"--replay", file, "--json"}, {no_driver});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return parse_json(result.out);
  }

  // Also proves the file to be well-formed XML.
  std::string in_plot(const std::string& name, const std::string& path) const {
    const run_result result = run({"xmllint", "--xpath", "string(" + path + ")", folder / ("gpu-probe/" + name)});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return result.out.substr(0, result.out.find('\n'));
  }

  temporary_folder folder;
};

void check_refusal(const run_result& result, int status, const std::string& message) {
  INFO(result.err);
  CHECK(result.exit_status == status);
  CHECK(contains(result.err, message));
  CHECK(result.out.empty());
}

TEST_CASE_FIXTURE(program, "a curve with two knees is answered by its jump, with no GPU") {
  const json answers = replay(SWEEPS "/h200_two_knees.csv");
  CHECK(answers["registers"].integer() == 238);
  for (const char* key : {"groups_at_full", "groups_at_half", "register_file"}) {
    CHECK(answers[key].type == json::kind::null);
    CHECK_FALSE(answers["inconclusive"][key].string().empty());
  }
  CHECK(answers["bandwidth_gb_per_second"].type == json::kind::null);
  CHECK(in_plot("h200_two_knees.svg", "//*[local-name()='text'][contains(@class,'jump')]") == "3.40x after 238");
  CHECK(in_plot("h200_two_knees.svg", "//*[local-name()='text'][contains(@class,'minor')]") ==
        "steeper by 64, no jump");
  CHECK(folder.names() == std::vector<std::string>{"gpu-probe"});

  const run_result table = probe({"--replay=" SWEEPS "/h200_two_knees.csv"});
  CHECK(contains(table.out, "registers             238 "));
  CHECK(contains(table.out, "groups at full use    inconclusive      the sweep has no rows with several groups"));
}

TEST_CASE_FIXTURE(program, "a whole run on an H200 replays to its answers, and to none without the driver's counts") {
  const json answers = replay(SWEEPS "/h200.csv");
  CHECK(answers["registers"].integer() == 251);
  CHECK(answers["driver_registers_at_full"].integer() == 255);
  CHECK(answers["groups_at_full"].integer() == 132 * 8);
  CHECK(answers["groups_at_half"].integer() == 132 * 16);
  CHECK(answers["register_file"].string() == "pooled");

  std::string rows = read_file(SWEEPS "/h200.csv");
  write_file(folder / "untold.csv", rows.replace(rows.find("driver_nreg"), 6, "unread"));
  CHECK(contains(replay("untold.csv")["inconclusive"]["registers"].string(), "either may be the limit"));
}

TEST_CASE_FIXTURE(program, "a file's name stays text in the plot") {
  write_file(folder / "<a> & 'b'.csv", "nthread,ngrp,nreg,niter,t (us)\n1,1,1,100,5\n");
  CHECK(contains(replay("<a> & 'b'.csv")["inconclusive"]["registers"].string(), "too few measurements"));
  CHECK(in_plot("<a> & 'b'.svg", "//*[contains(@class,'title')]") == "<a> & 'b'.csv");

  write_file(folder / "gr\u00fcn\xff\x01.csv", read_file(folder / "<a> & 'b'.csv"));
  replay("gr\u00fcn\xff\x01.csv");
  std::filesystem::rename(folder / "gpu-probe/gr\u00fcn\xff\x01.svg", folder / "gpu-probe/plain.svg");
  CHECK(in_plot("plain.svg", "//*[contains(@class,'title')]") == "gr\u00fcn??.csv");
}

TEST_CASE_FIXTURE(program, "the quick mode on lavapipe is validation-clean and writes everything") {
  const run_result result = probe({"--quick", "--validate", "--json", "--device", "llvmpipe"}, {"TICKLINE_ENABLED=0"});
  INFO(result.err);
  REQUIRE(result.exit_status == 0);
  CHECK_FALSE(contains(result.err, "validation"));
  CHECK(contains(result.err, "registers: coarse sweep"));
  const json live = parse_json(result.out);
  CHECK(contains(live["device"].string(), "llvmpipe"));
  CHECK(live["bandwidth_gb_per_second"].number() ==
        std::max(live["read_gb_per_second"].number(), live["copy_gb_per_second"].number()));
  CHECK(live["copy_gb_per_second"].number() > 0);
  CHECK(live["fp32_gflop_per_second"].number() > 0);
  CHECK(contains(read_file(folder / "gpu-probe/bandwidth.csv"), ",copy\n"));
  CHECK(contains(read_file(folder / "gpu-probe/fp32.csv"), "\n32,1,4,"));
  CHECK(contains(in_plot("sweep.svg", "//*[contains(@class,'title')]"), "llvmpipe"));

  const std::string rows = read_file(folder / "gpu-probe/sweep.csv");
  CHECK(rows.rfind("nthread,ngrp,nreg,niter,t (us)\n1,1,1,100,", 0) == 0);
  CHECK(contains(rows, "\n1,1,320,"));
  const trace timeline = load_trace(folder / "gpu-probe/trace.json");
  CHECK(timeline.lost_events() == 0);
  CHECK(timeline.named("ring of 320").size() >= 5);
  CHECK(timeline.in_category("gpu").size() > static_cast<size_t>(std::count(rows.begin(), rows.end(), '\n')));

  // A CPU's curve may or may not be conclusive, but its replay has to say the same.
  const json replayed = replay("gpu-probe/sweep.csv");
  for (const char* key : {"registers", "groups_at_full", "groups_at_half", "register_file"}) {
    CHECK(replayed[key].literal == live[key].literal);
    CHECK((live[key].type == json::kind::null) == live["inconclusive"].contains(key));
  }
}

TEST_CASE_FIXTURE(program, "a device that can't be probed gets a clear message, and nothing is written") {
  check_refusal(probe({}, {no_driver}), 1, "no Vulkan device");
  check_refusal(probe({"--device", "7"}), 1, "0: llvmpipe");
  check_refusal(probe_with_fault("no_timestamps"), 1, "has no timestamps");
  check_refusal(probe_with_fault("zero_period"), 1, "has no timestamps");
  check_refusal(probe_with_fault("old_version"), 1, "lacks Vulkan 1.1");
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(program, "a failure in mid-sweep keeps what was measured") {
  check_refusal(probe_with_fault("out_of_memory"), 1, "vkCreateShaderModule failed");
  CHECK(contains(read_file(folder / "gpu-probe/sweep.csv"), "\n1,1,2,"));
}

TEST_CASE_FIXTURE(program, "bad files and folders are named") {
  write_file(folder / "bad.csv", "nthread,ngrp,nreg,niter,t (us)\n1,1,1,100,5\n1,1,two,100,5\n");
  check_refusal(probe({"--replay", "bad.csv"}), 1, "bad.csv: line 3: nreg is 'two'");
  check_refusal(probe({"--replay", "absent.csv"}), 1, "absent.csv: cannot read it: No such file");
  check_refusal(probe({"--replay", "."}), 1, "cannot read it: Is a directory");
  check_refusal(probe({"--replay", "/dev/zero"}), 1, "limit of 8 MiB");
  check_refusal(probe({"--output", "bad.csv/results"}), 1, "cannot create the folder bad.csv/results");
}

TEST_CASE_FIXTURE(program, "the command line") {
  const run_result help = probe({"--help"}, {no_driver});
  CHECK(help.exit_status == 0);
  CHECK(contains(help.out, "--replay FILE"));
  check_refusal(probe({"--jsno"}), 2, "unknown argument '--jsno'");
  check_refusal(probe({"--json=yes"}), 2, "unknown argument");
  check_refusal(probe({"--replay", "--json"}), 2, "--replay needs a value");
  check_refusal(probe({"--device="}), 2, "--device needs a value");
  check_refusal(probe({"--replay", "a.csv", "--quick"}), 2, "--replay uses no device");
  CHECK(folder.names().empty());
}

}  // namespace
