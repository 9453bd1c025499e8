// The report, and the variables that replace options, on the fake driver.
#include <cstdlib>

#include "fake_rig.hpp"

namespace tickline::test {
namespace {

class variable {
 public:
  variable(const char* name, const std::string& value) : name_(name) { setenv(name, value.c_str(), 1); }
  ~variable() { unsetenv(name_); }
  variable(const variable&) = delete;
  variable& operator=(const variable&) = delete;

 private:
  const char* name_;
};

}  // namespace

TEST_CASE_FIXTURE(fake_rig, "the report keeps apart dispatches of one name whose inputs differ") {
  start();
  std::vector<vulkan::batch_result> batches;
  for (const std::uint32_t groups : {1U, 2U, 1U}) {
    VkCommandBuffer commands = begin("inputs");
    { TICKLINE_VULKAN_DISPATCH(*tracer, commands, "attention", {{groups, 1, 1}}); }
    batches.push_back(run_one(commands));
  }
  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", batches)));
  const json report = parse_json(read_file(folder() / "report.json"));
  CHECK(report["shaders"].items.at(0)["runs"].integer() == 2);
  CHECK(report["shaders"].items.at(1)["runs"].integer() == 1);
}

TEST_CASE_FIXTURE(fake_rig, "a report of no batch is written if none was timed") {
  vulkan::options options;
  SUBCASE("at level off") { options.level = vulkan::level::off; }
  SUBCASE("before any has finished") { options.kept_batches = 1; }
  start(options);
  submit({record("unreported", {1})});
  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", tracer->take_results())));
  CHECK(parse_json(read_file(folder() / "report.json"))["batches"].items.empty());
  driver.run();
}

TEST_CASE_FIXTURE(fake_rig, "a report is refused if no batch was kept, and says how many it leaves out") {
  start({});
  VkCommandBuffer commands = record("reported", {1});
  submit({commands});
  const result empty = vulkan::write_report(folder() / "report.json", finish());
  CHECK(contains(empty.message(), "kept_batches"));
  CHECK(folder().names() == std::vector<std::string>{"stderr"});

  vulkan::options options;
  options.kept_batches = 4;
  start(options);
  record("reported", {1}, commands);
  for (int run = 0; run < 20; ++run) submit({commands});
  REQUIRE(static_cast<bool>(vulkan::write_report(folder() / "report.json", finish())));
  CHECK(parse_json(read_file(folder() / "report.json"))["omitted_batches"].integer() == 16);
  check_one_message("leaves out 16 batches");
  CHECK(run_one(commands).omitted_batches == 0);
}

TEST_CASE_FIXTURE(fake_rig, "variables choose the level and the boundaries") {
  const auto commands_with = [&](const char* level, const char* boundaries) {
    const variable chosen_level("TICKLINE_VULKAN_LEVEL", level);
    const variable chosen_boundaries("TICKLINE_VULKAN_BOUNDARIES", boundaries);
    start();
    VkCommandBuffer commands = record("chosen", {1, 1});
    submit({commands});
    return fake_driver::commands_of(commands) + std::to_string(finish().size());
  };
  CHECK(commands_with("", "") == "twttwt1");
  CHECK(commands_with(" Batch\r", "") == "ww1");
  CHECK(commands_with("off", "") == "ww0");
  CHECK(commands_with("barrier", "shared") == "twtwt1");
  CHECK(commands_with("dispatch", "isolated") == "btwtbbtwtb1");
  CHECK(commands_with("fast", "") == "twttwt1");
  check_one_message("TICKLINE_VULKAN_LEVEL is \"fast\", but accepts one of off, batch, dispatch, barrier");
}

TEST_CASE_FIXTURE(fake_rig, "a variable asks for a report of every batch, one file a tracer") {
  const variable path("TICKLINE_VULKAN_REPORT", folder() / "asked.json");
  for (const char* file : {"asked.json", "asked-2.json"}) {
    start({});
    VkCommandBuffer commands = record("asked for", {100});
    for (int run = 0; run < 20; ++run) submit({commands});
    CHECK(finish().empty());
    tracer->close();
    CHECK(parse_json(read_file(folder() / file))["shaders"].items.at(0)["runs"].integer() == 20);
  }
  start({});
  tracer.reset();
  check_one_message("no traced command buffer has run");
}

}  // namespace tickline::test
