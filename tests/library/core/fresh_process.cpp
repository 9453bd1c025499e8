#include "fresh_process.hpp"

#include <cmath>
#include <map>

#include <algorithm>
#include <cstdlib>

bool in_fresh_process(std::vector<std::string> environment) {
  if (std::getenv("CORE_TEST_IS_FRESH") != nullptr) return true;
  std::string filter = doctest::getContextOptions()->currentTest->m_name;
  std::replace(filter.begin(), filter.end(), ',', '?');
  run_options options;
  options.environment = std::move(environment);
  options.environment.insert(options.environment.end(), {"CORE_TEST_IS_FRESH=1", "TICKLINE_OUTPUT="});
  const temporary_folder folder;
  options.folder = folder.path();
  const run_result result = run({CORE_TEST, "--test-case=" + filter}, options);
  INFO(result.out, result.err);
  CHECK(result.exit_status == 0);
  CHECK(contains(result.out, " 1 passed | 0 failed"));
  return false;
}

trace snapshot() {
  const temporary_folder folder;
  const tickline::result written = tickline::dump(folder / "trace.json");
  REQUIRE_MESSAGE(written, written.message());
  return load_trace(folder / "trace.json");
}

std::string outline(const trace& loaded) {
  std::string result;
  for (const span& each : loaded.spans)
    result += (result.empty() ? "" : " ") + each.path() + (each.unfinished() ? "*" : "");
  return result;
}

std::vector<async_span> async_spans(const trace& loaded, const std::string& name) {
  const auto ns_of = [](const json& event) { return std::llround(event["ts"].number() * 1000); };
  std::map<std::string, const json*> begins;
  for (const json* begin : loaded.with_phase("b")) {
    if ((*begin)["name"].string() == name) begins[(*begin)["id2"]["local"].string()] = begin;
  }
  std::vector<async_span> found;
  for (const json* end : loaded.with_phase("e")) {
    const auto begin = begins.find((*end)["id2"]["local"].string());
    const bool is_unfinished =
        begin != begins.end() && begin->second->contains("args") && (*begin->second)["args"].contains("unfinished");
    if (begin != begins.end() && (*end)["name"].string() == name && !is_unfinished)
      found.push_back({begin->second, ns_of(*begin->second), ns_of(*end)});
  }
  return found;
}
