// Steps, estimates and shapes: the parts alone, and under a program that runs like a language model.
#include <vulkan_layer/estimates.hpp>
#include <vulkan_layer/steps.hpp>

#include "traced_run.hpp"

namespace tickline::test {
namespace {

// The letters that start a step become capitals.
std::string marked_steps(std::string letters) {
  layer::repetition finder;
  for (char& letter : letters)
    letter = finder.starts_again_at(static_cast<std::uint8_t>(letter)) ? static_cast<char>(letter - 32) : letter;
  return letters;
}

TEST_CASE("a step starts where a sequence starts again") {
  CHECK(marked_steps("aaa") == "AAA");
  CHECK(marked_steps("abcabcab") == "AbcAbcAb");
  CHECK(marked_steps("xyabab") == "XyabAb");
  CHECK(marked_steps("abbbabbbabbb") == "AbBBAbbbAbbb");
  CHECK(marked_steps("aaa" + std::string(11, 'b')) == "AAAbbbbbbbbBBB");
  const std::string tokens(40, 'd');
  CHECK(marked_steps('p' + tokens + "pdd").substr(40) == "DpDD");
}

// One batch of three groups, on a device whose timestamps cost 2 us.
struct estimate_rig {
  std::vector<std::uint64_t> run(const std::vector<std::uint64_t>& work_ns, bool is_timed) {
    result.period_ns = 1;
    result.runs.clear();
    std::uint64_t at_ns = 0;
    for (std::size_t index = 0; index < work_ns.size(); ++index) {
      scopes[index].key = first_key + index;
      const std::uint64_t length_ns = work_ns[index] + (is_timed && index != 0 ? 2000 : 0);
      result.runs.push_back({&scopes[index], {0, 0, at_ns, length_ns}, 0, nullptr, nullptr, 0, true});
      at_ns += length_ns;
    }
    for (auto& one : result.runs) one.ticks = is_timed ? one.ticks : detail::gpu::interval{0, 0, 0, at_ns};
    taken_out_ns = estimates->revise(result);
    std::vector<std::uint64_t> lengths_ns;
    for (const auto& one : result.runs) lengths_ns.push_back((one.ticks.length_ticks + 50) / 100 * 100);
    return lengths_ns;
  }

  std::unique_ptr<layer::estimator> estimates = std::make_unique<layer::estimator>();
  std::array<detail::gpu::recorded_scope, 4> scopes;
  detail::gpu::finished_batch result;
  double taken_out_ns = 0;
  std::uint64_t first_key = 1;
};

TEST_CASE_FIXTURE(estimate_rig,
                  "estimates and timed runs both lose the timestamps' cost, and ignore a slow first run") {
  const std::vector<std::uint64_t> truth_ns{10'000, 3000, 40'000};
  run({900'000, 3000, 40'000}, true);
  CHECK_FALSE(estimates->knows(1));
  for (int step = 0; step < 3; ++step) CHECK(run(truth_ns, true)[1] == 5000);
  CHECK(estimates->knows(1));
  for (int step = 0; step < 40; ++step) run(truth_ns, false);

  CHECK(run(truth_ns, false) == truth_ns);
  CHECK(std::string(result.runs[1].timing) == "estimated");
  CHECK(result.runs[1].error_ns < 50);
  CHECK(run(truth_ns, true) == truth_ns);
  CHECK(result.runs[1].error_ns == 0);
  CHECK(taken_out_ns == doctest::Approx(4000).epsilon(0.01));

  SUBCASE("a batch that takes longer than its groups did says how unsure its estimates are") {
    run({10'000, 56'000, 40'000}, false);
    CHECK(result.runs[2].error_ns >= 39'000);
  }
  SUBCASE("a new group takes what the known ones leave") {
    CHECK(run({10'000, 3000, 40'000, 7000}, false) == std::vector<std::uint64_t>{10'000, 3000, 40'000, 7000});
  }
}

TEST_CASE_FIXTURE(estimate_rig, "new groups are learnt after any number of others, and those in use are kept") {
  const auto learn = [&](std::uint64_t key, int times) {
    first_key = key;
    for (int step = 0; step < times; ++step) run({1000, 1000, 1000, 9000}, true);
  };
  learn(1, 3);
  learn(5, 3);
  for (std::uint64_t key = 100; key < 100'000; key += 4) learn(key % 10'000 == 0 ? 1 : key, 1);
  learn(9, 3);
  CHECK(estimates->knows(9));
  CHECK(estimates->knows(1));
  CHECK_FALSE(estimates->knows(5));

  first_key = 5;
  CHECK(run({1000, 1000, 1000, 9000}, false)[3] == 3000);
  CHECK(result.runs[3].error_ns >= 6000);
}

TEST_CASE_FIXTURE(estimate_rig, "work that gets faster is not taken for the timestamps' cost") {
  for (int step = 0; step < 4; ++step) run({30'000, 30'000, 30'000}, true);
  const std::vector<std::uint64_t> truth_ns{20'000, 20'000, 20'000};
  for (int step = 0; step < 100; ++step) run(truth_ns, false);
  CHECK(run(truth_ns, true) == truth_ns);
}

TEST_CASE("a long run has each step and dispatch, and estimates for the shaders of most steps") {
  const char* scenario = "tokens";
  std::string readback = "host";
  SUBCASE("steps from the submits") {}
  SUBCASE("steps from a label") { scenario = "labelled_tokens", readback = "copy"; }
  const traced_run traced({PLAIN_PROGRAM, scenario}, {"TICKLINE_VULKAN_READBACK=" + readback}, validation::below);
  const trace& recorded = traced.recorded;
  CHECK(recorded.named("step").size() == 16);
  REQUIRE(dispatch_count(recorded) == 16 * 3 * 60);
  std::size_t estimated = 0;
  std::size_t index = 0;
  for (const span* one : recorded.named("product")) {
    CHECK(one->parent->parent->args["step"].integer() == index / 180);
    CHECK(one->args["dispatch_index"].integer() == index % 180);
    CHECK(one->args.contains("error_ns") != one->args.contains("begin_ticks"));
    CHECK((index >= 720 || one->args.contains("begin_ticks")));
    CHECK(recorded.track_name(*one) == recorded.track_name(*one->parent->parent));
    estimated += one->args.contains("error_ns") ? 1U : 0U;
    ++index;
  }
  CHECK(estimated >= 180);

  const span& second = *recorded.named("product")[1];
  CHECK(second.args["push_constants"].items.at(0).integer() == 40);
  CHECK(second.args["bound_ranges"].items.size() == 3);
  CHECK(second.args["bound_bytes"].integer() == 2048);  // Two of the three ranges are the same.
}

TEST_CASE("at level barrier a long run is timed in full, and the report states that level") {
  const temporary_folder folder;
  const traced_run traced({PLAIN_PROGRAM, "tokens"},
                          {"TICKLINE_VULKAN_LEVEL=barrier", "TICKLINE_VULKAN_REPORT=" + folder / "report.json"},
                          validation::below);
  const auto spans = traced.recorded.named("product");
  CHECK(std::count_if(spans.begin(), spans.end(), [](auto* one) { return one->args.contains("begin_ticks"); }) == 2880);
  CHECK(parse_json(read_file(folder / "report.json"))["batches"].items.at(0)["level"].string() == "barrier");
}

}  // namespace
}  // namespace tickline::test
