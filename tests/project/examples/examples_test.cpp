// Runs the examples that need no device as a user does: through examples/run.sh, from a folder of their own.
#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

struct user {
  temporary_folder folder;

  run_result run_example(std::vector<std::string> arguments, int exit_status = 0) const {
    run_options options;
    options.folder = folder.path();
    options.timeout_s = 500;
    arguments.insert(arguments.begin(), RUN_EXAMPLE);
    run_result result = run(arguments, options);
    INFO(result.err);
    REQUIRE(result.exit_status == exit_status);
    return result;
  }
};

}  // namespace

TEST_CASE_FIXTURE(user, "the quick start draws its picture and leaves one trace") {
  CHECK(contains(run_example({}).out, "@@@@"));
  REQUIRE(folder.names().size() == 1);
  const trace loaded = load_trace(folder / folder.names()[0]);
  CHECK(loaded.named("row").size() == 27);
  CHECK(loaded.arrows.size() == 9);
  CHECK(loaded.with_phase("C").size() == 9);
}

TEST_CASE_FIXTURE(user, "the flight recorder writes nothing while requests are fast") {
  CHECK(contains(run_example({"flight_recorder", "1e9"}).out, "; 0 took over"));
  CHECK(contains(run_example({"flight_recorder", "soon"}, 2).err, "usage"));
  CHECK(folder.names().empty());
}

TEST_CASE_FIXTURE(user, "the flight recorder's trace holds the request that was slow") {
  // A loaded machine can make any request slow, so this follows the one that is named first.
  const long request = std::stol(run_example({"flight_recorder"}).out.substr(std::string("request ").size()));
  const trace loaded = load_trace(folder / ("slow-request-" + std::to_string(request) + ".json"));
  int found = 0;
  for (const span* each : loaded.named("request")) found += each->args["id"].integer() == request ? 1 : 0;
  CHECK(found == 1);
}
