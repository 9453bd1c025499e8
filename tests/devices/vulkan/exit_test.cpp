// Awkward exits, each in a child process, on the fake driver.
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "fake_rig.hpp"

namespace tickline::test {
namespace {

// Negative for a signal.
template <class Program>
int exit_status_of(Program program) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(30);
    program();
    _exit(100);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

fake_rig* exiting_rig = nullptr;

}  // namespace

TEST_CASE_FIXTURE(fake_rig, "exit() from within the tracer, as in a signal handler, does not wait for its own lock") {
  exiting_rig = this;
  CHECK(exit_status_of([&] {
          std::atexit([] {
            exiting_rig->tracer->collect();
            exiting_rig->tracer->close();
            _exit(dump(exiting_rig->folder() / "interrupted.json") ? 7 : 1);
          });
          start();
          driver.runs_when_polled = true;
          driver.tamper = [](std::uint32_t, fake_driver::query&) { std::exit(1); };
          submit({record("interrupted", {10})});
        }) == 7);
}

TEST_CASE_FIXTURE(fake_rig, "after an exit has given up on work, a later handler can still submit and clean up") {
  exiting_rig = this;
  CHECK(exit_status_of([&] {
          std::atexit([] {
            fake_rig& rig = *exiting_rig;
            rig.submit({rig.record("at the last", {10})});
            const auto batches = rig.finish();
            rig.tracer->close();
            const bool timed = batches.size() == 1 && names_of(batches[0]) == "at the last 0";
            _exit(timed && rig.tracer->lost_spans() == 2 && rig.driver.live_objects == 0 ? 7 : 1);
          });
          vulkan::options options = keeping_results();
          options.close_timeout_ms = 1;
          start(options);
          submit({record("held up", {10})});
          std::exit(1);
        }) == 7);
  check_one_message("still unfinished");
}

}  // namespace tickline::test
