// The run scripts, copied into a scratch tree whose suites and examples do only what a test needs.
#include <doctest/doctest.h>

#include <support/process.hpp>

using namespace tickline::test;

namespace {

class scratch_tree {
 public:
  scratch_tree() {
    REQUIRE(run({"sh", "-c",
                 R"(cd "$0" && cp --parents .ci/* tests/run.sh tests/support/needs_api.sh examples/run.sh "$1")",
                 SOURCE_FOLDER, tree_.path()})
                .exit_status == 0);
  }

  void add(const std::string& folder, const std::string& needs) const {
    run({"mkdir", "-p", tree_ / folder});
    write_file(tree_ / folder + "/CMakeLists.txt", "");
    write_file(tree_ / folder + "/needs.sh", needs);
  }

  void replace(const std::string& path, const std::string& text) const { write_file(tree_ / path, text); }

  run_result script(std::vector<std::string> command, const std::string& variable = "CI=") const {
    command.front() = tree_ / command.front();
    run_options options;
    options.environment = {variable};
    options.folder = "/";
    return run(command, options);
  }

 private:
  temporary_folder tree_;
};

}  // namespace

TEST_CASE_FIXTURE(scratch_tree,
                  "an example gets its arguments, environment and folder, and owns stdout and the status") {
  add("examples/echo", R"(build_example() { echo building; }
                          run_example() { printf '%s|' "$@" "$WORD" "$PWD"; exit 7; })");
  const run_result result = script({"examples/run.sh", "echo", "two words", "*"}, "WORD=passed");
  CHECK(result.out == "two words|*|passed|/|");
  CHECK(result.err == "building\n");
  CHECK(result.exit_status == 7);
}

TEST_CASE_FIXTURE(scratch_tree, "a suite without its tools is skipped by name, which fails only under CI") {
  add("tests/group/absent", "skip 'no such tool'");
  const run_result result = script({"tests/run.sh"});
  CHECK(contains(result.out, "skipped  absent: no such tool"));
  CHECK(result.exit_status == 0);
  CHECK(script({"tests/run.sh"}, "CI=true").exit_status == 1);
}

TEST_CASE_FIXTURE(scratch_tree, "under a plain ctest nothing is installed, and a missing package is a skip") {
  add("tests/group/absent", "pypi no-such-package==1");
  const run_result result = script({"tests/run.sh", "absent"}, "TICKLINE_INSTALL_NOTHING=1");
  CHECK_FALSE(contains(result.err, "installing"));
  CHECK(result.exit_status == 77);
}

TEST_CASE_FIXTURE(scratch_tree, "a failed step fails its suite and the run, and later suites still run") {
  add("tests/group/a", "run_suite() { false; true; }");
  add("tests/group/b", "run_suite() { true; }");
  add("tests/bench/c", "run_suite() { echo measured; }");
  const run_result result = script({"tests/run.sh"});
  CHECK(contains(result.out, "FAILED   a\npassed   b"));
  CHECK_FALSE(contains(result.out, "measured"));
  CHECK(result.exit_status == 1);
  CHECK(contains(script({"tests/run.sh", "bench"}).out, "measured"));
}

TEST_CASE_FIXTURE(scratch_tree, "a suite is left out only by its whole name, and not when it is asked for") {
  add("tests/group/slow", "run_suite() { false; }");
  add("tests/group/slower", "run_suite() { true; }");
  const run_result result = script({"tests/run.sh"}, "TICKLINE_WITHOUT=other slow");
  CHECK(contains(result.out, "passed   slower"));
  CHECK(result.exit_status == 0);
  CHECK(script({"tests/run.sh", "slow"}, "TICKLINE_WITHOUT=slow").exit_status == 1);
}

TEST_CASE_FIXTURE(scratch_tree, "a group's name runs its suites and no others") {
  for (const char* suite : {"tests/one/a", "tests/one/b", "tests/ones/c"}) add(suite, "run_suite() { true; }");
  const run_result result = script({"tests/run.sh", "one"});
  CHECK(contains(result.out, "passed   a"));
  CHECK(contains(result.out, "passed   b"));
  CHECK_FALSE(contains(result.out, "passed   c"));
}

TEST_CASE_FIXTURE(scratch_tree, "CI runs every part and shows its output, and fails if any one does") {
  const std::vector<std::string> parts = {"native", "platforms", "sanitizers", "bench/only", "lint"};
  const std::string work = R"({ echo "$suite ran"; [[ $suite != "$BROKEN" ]]; })";
  for (const std::string& part : parts)
    if (part != "lint") add((contains(part, "/") ? "tests/" : "tests/group/") + part, "run_suite() " + work);
  replace(".ci/lint", "#!/usr/bin/env bash\nsuite=lint\n" + work);
  CHECK(script({".ci/run"}, "BROKEN=").exit_status == 0);
  for (const std::string& broken : parts) {
    const run_result result = script({".ci/run"}, "BROKEN=" + broken);
    CHECK_MESSAGE(result.exit_status == 1, broken);
    for (const std::string& part : parts) CHECK_MESSAGE(contains(result.out, part + " ran"), broken);
  }
}

TEST_CASE_FIXTURE(scratch_tree, "a suite runs even if its needs end with a program") {
  add("tests/group/only", "run_suite() { echo ran; }\nfalse || env true\n");
  CHECK(contains(script({"tests/run.sh", "only"}).out, "ran"));
}

TEST_CASE_FIXTURE(scratch_tree, "a variant that fails is not hidden by one that is skipped") {
  add("tests/group/a", "prepare_x() { false; }; prepare_y() { skip away; }; run_suite() { run_variants y x y; }");
  CHECK(contains(script({"tests/run.sh"}).out, "FAILED   a"));
}

TEST_CASE_FIXTURE(scratch_tree, "an unknown name is refused with the known ones") {
  add("tests/group/known", "");
  add("examples/known", "");
  for (const char* path : {"tests/run.sh", "examples/run.sh"}) {
    const run_result result = script({path, "typo"});
    CHECK(contains(result.err, "'typo'; there are: known"));
    CHECK(result.exit_status == 2);
  }
}
