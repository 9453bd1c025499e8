#include "traced_run.hpp"

#include <chrono>
#include <set>
#include <sstream>
#include <thread>

strings scenario_command(const std::string& scenario, long count) {
  return {SCENARIOS, scenario, std::to_string(count)};
}

run_options traced_run::options() const {
  run_options result;
  result.environment = environment;
  result.folder = folder.path();
  result.timeout_s = 200;
  return result;
}

run_result traced_run::attempt(const std::string& scenario, long count) const {
  return run(scenario_command(scenario, count), options());
}

run_result traced_run::succeed(const strings& command, int exit_status) const {
  run_result result = run(command, options());
  INFO("signal ", result.signal, ", stderr: ", result.err);
  REQUIRE(result.exit_status == exit_status);
  return result;
}

run_result traced_run::complete(const std::string& scenario, long count, int exit_status) const {
  return succeed(scenario_command(scenario, count), exit_status);
}

run_result traced_run::crash(const std::string& scenario, long count) {
  traced_run undumped;
  undumped.set("TICKLINE_CRASH_DUMP=off");
  const run_result expected = undumped.attempt(scenario, count);
  CHECK(undumped.folder.names().empty());
  set("TICKLINE_CRASH_DUMP=on");
  run_result result = attempt(scenario, count);
  INFO(result.err);
  CHECK_FALSE(result.timed_out);
  CHECK(result.exit_status != 0);
  CHECK(result.exit_status == expected.exit_status);
  CHECK(result.signal == expected.signal);
  CHECK(result.out == expected.out);
  REQUIRE(file_exists(folder / "trace.json"));
  return result;
}

trace traced_run::load(const std::string& name, ending end) const { return load_trace(folder / name, end); }

std::string outline(const trace& loaded) {
  std::set<std::string> paths;
  for (const span& each : loaded.spans) paths.insert(each.path() + (each.unfinished() ? "*" : ""));
  std::string result;
  for (const std::string& path : paths) result += (result.empty() ? "" : ", ") + path;
  return result;
}

int count_lines(const std::string& text, const std::string& part) {
  std::istringstream lines(text);
  int count = 0;
  for (std::string line; std::getline(lines, line);) count += contains(line, part) ? 1 : 0;
  return count;
}

std::int64_t marked_losses(const trace& loaded) {
  std::int64_t sum = 0;
  for (const json* mark : loaded.with_phase("i", "tickline: events lost"))
    sum += (*mark)["args"]["lost_events"].integer();
  return sum;
}

std::int64_t kept_and_lost(const trace& loaded) {
  return static_cast<std::int64_t>(loaded.spans.size()) + marked_losses(loaded);
}

bool eventually(const std::function<bool()>& done) {
  for (int attempt = 0; attempt < 3000; ++attempt) {
    if (done()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}
