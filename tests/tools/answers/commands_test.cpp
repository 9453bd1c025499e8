#include <sched.h>

#include <cmath>
#include <csignal>
#include <filesystem>

#include "workbench.hpp"

namespace {

std::string paced(int step_us) { return std::string("'") + PACED_STEPS + "' " + std::to_string(step_us); }

}  // namespace

TEST_CASE_FIXTURE(workbench, "help is a subcommand, and a misspelt one gets a suggestion") {
  CHECK(tickline({"help", "run"}).out == tickline({"run", "--help"}).out);
  CHECK_HAS(tickline({"help"}).out, "compare");
  CHECK_HAS(refusal({"reprot", "t.json"}), "did you mean report?");
  CHECK_HAS(refusal({"help", "dif"}), "did you mean diff?");
  CHECK_HAS(refusal({"frobnicate"}), "`tickline help` lists them");
}

TEST_CASE_FIXTURE(workbench, "compare runs two commands alternately until the verdict is clear") {
  const run_result slower = in_folder({COMMAND_PATH, "compare", "printf o >>order; " + paced(500),
                                       "printf n >>order; " + paced(1500), "--fail-above", "10%", "-o", "d.json"},
                                      {"TMPDIR=" + folder.path()});
  CHECK(slower.exit_status == 1);
  CHECK_HAS(slower.err, "Verdict: slower. The median step (step) went from ");
  const json made = parse_json(read_file(folder / "d.json"));
  CHECK(made["new_runs"].integer() < 30);
  CHECK(read_file(folder / "order").substr(0, 10) == "onnoonnoon");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);

  const std::string failed = refusal({"compare", paced(1), "echo no such model; exit 3"});
  CHECK_HAS(failed, "| no such model\n");
  CHECK_HAS(failed, "new run 1 failed with status 3");
  CHECK_HAS(refusal({"compare", "touch ran", "true", "--fail-above", "10"}), "such as 10%");
  CHECK_HAS(refusal({"compare", "touch ran", "true", "--max-runs", "2"}), "from 5 to 1000");
  CHECK(!std::filesystem::exists(folder / "ran"));
}

TEST_CASE_FIXTURE(workbench, "the wait for a processor is not held against the code") {
  const std::string pinned = "taskset -c " + std::to_string(sched_getcpu()) + ' ';
  const std::string steps = pinned + paced(100'000) + " 3";
  const std::string rival = pinned + "sh -c 'while :; do :; done' & ";
  const words commands = {steps, rival + rival + steps + "; kill $(jobs -p)"};
  for (std::size_t side = 0; side < 2; ++side)
    REQUIRE(
        tickline({"run", "-o", std::to_string(side) + ".tickline", "--", "bash", "-c", commands[side]}).exit_status ==
        0);
  const json made = stored({"diff", "0.tickline", "1.tickline"});
  const auto grew_by = [&](const std::string& key) {
    return std::stod(made["step"]["new_" + key].literal) / std::stod(made["step"]["old_" + key].literal);
  };
  CHECK(std::abs(std::stod(made["change_percent"].literal)) < 25);
  if (grew_by("p50_ns") > 1.5)
    CHECK_HAS(tickline({"diff", "0.tickline", "1.tickline"}).out,
              "waiting for a processor, which the verdict leaves out");
}

TEST_CASE_FIXTURE(workbench, "a compare that is stopped stops its command, and leaves nothing") {
  const run_result result =
      in_folder({"sh", "-c", R"(echo $$ >pid; exec "$0" compare 'kill $(cat pid); exec sleep 100' true)", COMMAND_PATH},
                {"TMPDIR=" + folder.path()});
  CHECK(result.signal == SIGTERM);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE_FIXTURE(workbench, "open shows a part of a trace in Perfetto's UI, and serves nothing else to anybody else") {
  put("my trace.json",
      written_trace().thread("early").span("load", 0, 10).thread("late").span("serve", 5000, 2000).text());
  const run_result driven = in_folder(
      {"node", std::string(ANSWERS_FOLDER) + "/open_in_browser.mjs", COMMAND_PATH, "my trace.json", "--from", "6ms"},
      {"TMPDIR=" + folder.path()});
  INFO(driven.err);
  CHECK(driven.out ==
        "the UI has: serve for 1000000 ns\n"
        "the UI's origin: 200\nanother origin: 403\nno origin: 403\nanother path: 404\nthe root: 404\n"
        "listens on: 0100007F\n");  // 127.0.0.1
  CHECK_HAS(driven.err, "ssh -L 9001:127.0.0.1:");
  CHECK_HAS(refusal({"open", "absent.json", "--ui", "http://127.0.0.1:1"}), "cannot read absent.json");
  CHECK_HAS(refusal({"open", "my trace.json", "--ui", "file:///ui"}), "--ui takes an address");
}
