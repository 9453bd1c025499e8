#include "compare.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "messages.hpp"
#include "outcome.hpp"
#include "report/words.hpp"
#include "scratch_folder.hpp"

namespace tickline::command {
namespace {

constexpr uint64_t least_runs = 5;
constexpr uint64_t run_limit = 1000;
constexpr const char* side_names[] = {"old", "new"};

struct compare_options : diff_options {
  uint64_t max_runs = 30;
};

/// The numbers of runs after which the verdict is looked at. Each look may raise a false alarm, so they are few.
std::vector<uint64_t> looks_up_to(uint64_t max_runs) {
  std::vector<uint64_t> looks;
  for (uint64_t runs = least_runs; runs + runs / 4 <= max_runs; runs += runs * 3 / 5) looks.push_back(runs);
  looks.push_back(max_runs);
  return looks;
}

/// Holds back the signals that would end this process, so that it can first stop the command and remove the traces.
class held_signals : immovable {
 public:
  held_signals() {
    sigemptyset(&held_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action {};
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&held_, number);
    }
    sigaddset(&held_, SIGCHLD);
    std::signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &held_, &before);
  }
  ~held_signals() {
    if (received_ != 0) std::raise(received_);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  /// Returns the child's status. Throws, once the child has ended, if a signal came.
  int wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      const int number = sigwaitinfo(&held_, nullptr);
      if (number > 0 && number != SIGCHLD) kill(child, received_ = number);
    }
    if (received_ != 0) throw std::runtime_error("interrupted");
    return status;
  }

  sigset_t before{};

 private:
  sigset_t held_{};
  int received_ = 0;
};

void show_end_of(const std::string& log_path) {
  constexpr std::streamoff shown_bytes = 2000;
  std::ifstream log(log_path, std::ios::ate);
  const bool is_cut = log.tellg() > shown_bytes;
  log.seekg(is_cut ? log.tellg() - shown_bytes : std::streampos(0));
  std::string line;
  if (is_cut) std::getline(log, line);
  while (std::getline(log, line)) {
    if (line.rfind("tickline: wrote ", 0) != 0) say("| " + line);
  }
}

class command_tracer {
 public:
  /// Returns the path of its trace. Its input is empty, and its output is shown only if it fails.
  std::string trace(const std::string& command, const std::string& name) {
    std::string path = folder_ / (name + ".tickline");
    const std::string log_path = folder_ / "output";
    const int status =
        signals_.wait_for(start({"tickline", "run", "-o", path, "--", "/bin/sh", "-c", command}, log_path));
    if (status == 0 && std::filesystem::exists(path)) return path;
    show_end_of(log_path);
    if (status == 0) throw std::runtime_error(name + " recorded nothing: " + command);
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    throw std::runtime_error(name + " failed with status " + std::to_string(code) + ": " + command);
  }

 private:
  pid_t start(std::vector<std::string> words, const std::string& log_path) {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals_.before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error = posix_spawn(&child, "/proc/self/exe", &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start tickline run");
    return child;
  }

  held_signals signals_;  // It outlasts the folder.
  scratch_folder folder_;
};

int run_compare(const compare_options& given) {
  if (given.max_runs < least_runs || given.max_runs > run_limit)
    throw std::runtime_error("--max-runs must be from " + std::to_string(least_runs) + " to " +
                             std::to_string(run_limit));
  given.check({});
  run_sets runs(given.narrowed.asked());
  const std::vector<uint64_t> looks = looks_up_to(given.max_runs);
  // The looks share the chance of a false alarm that one diff takes.
  const double level = verdict::usual_level / static_cast<double>(looks.size());
  std::optional<outcome> made;
  {
    command_tracer tracer;
    const progress_line progress("", 0);
    for (uint64_t round = 1; !made || (!made->is_clear() && round <= given.max_runs); ++round) {
      std::vector<std::string> paths;
      for (uint64_t turn = 0; turn < 2; ++turn) {
        const size_t side = (round + turn + 1) % 2;  // Old and new, then new and old, so that neither is always first.
        const std::string name = side_names[side] + (" run " + std::to_string(round));
        progress.show(name + " of at most " + std::to_string(given.max_runs) + (made ? "; " + made->so_far() : ""));
        runs.add(side, paths.emplace_back(tracer.trace(given.sides[side], name)), name);
      }
      runs.read();
      for (const std::string& path : paths) std::filesystem::remove(path);
      if (std::count(looks.begin(), looks.end(), round) != 0) made.emplace(runs, given, level);
    }
  }
  if (!made->is_clear()) made->remark = ", which is the limit; --max-runs raises it";
  return made->write();
}

}  // namespace

subcommand compare_subcommand() {
  const auto given = std::make_shared<compare_options>();
  std::vector<option> options = {
      {"OLD", "COMMAND", "A shell command, in quotes", given->sides.data(), true},
      {"NEW", "COMMAND", "The same, after the change", &given->sides[1], true},
      {"--max-runs", "N", "Stop after N runs of each, even if the verdict is not clear. The default is 30",
       &given->max_runs}};
  given->add_options(options);
  return {"compare", "Trace two commands alternately until it is clear which is faster, and say why",
          "  tickline compare 'main/bench --tokens 64' 'branch/bench --tokens 64'\n"
          "  tickline compare ./old ./new --warmup 1 --fail-above 10% -o comment.md\n",
          options, [given] { return run_compare(*given); }};
}

}  // namespace tickline::command
