#include "fresh_process.hpp"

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
