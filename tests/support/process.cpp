#include <support/process.hpp>

#include <chrono>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <thread>

namespace tickline::test {
namespace {

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

child_process::child_process(std::vector<std::string> command, const run_options& options)
    : deadline_s_(now_s() + options.timeout_s) {
  if (const char* emulator = std::getenv("TICKLINE_TEST_EMULATOR"); emulator && options.same_target) {
    std::istringstream words(emulator);
    command.insert(command.begin(), std::istream_iterator<std::string>(words), {});
  }
  write_file(output_ / "out", "");
  write_file(output_ / "err", "");
  start(command, options);
}

child_process::~child_process() {
  deadline_s_ = 0;
  wait_until([] { return false; });
}

template <class Condition>
void child_process::wait_until(Condition done) {
  while (handle_ != 0 && !has_ended() && !done()) {
    if (now_s() > deadline_s_) {
      result_.timed_out = true;
      kill();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool child_process::wait_for_output(std::string_view text) {
  const auto printed = [&] { return contains(read_file(output_ / "out"), text); };
  wait_until(printed);
  return printed();
}

run_result child_process::wait() {
  wait_until([] { return false; });
  result_.out = read_file(output_ / "out");
  result_.err = read_file(output_ / "err");
  return result_;
}

run_result run(std::vector<std::string> command, const run_options& options) {
  return child_process(std::move(command), options).wait();
}

}  // namespace tickline::test
