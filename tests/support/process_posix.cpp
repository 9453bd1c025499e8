#include <support/process.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace tickline::test {
namespace {

std::vector<std::string> environment_with(const std::vector<std::string>& additions) {
  std::vector<std::string> result;
  const auto add = [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    const auto has_name = [&](const std::string& other) { return other.rfind(name, 0) == 0; };
    if (std::none_of(result.begin(), result.end(), has_name)) result.push_back(entry);
  };
  std::for_each(additions.rbegin(), additions.rend(), add);
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.rfind("TICKLINE_", 0) != 0 || text.rfind("TICKLINE_TEST_", 0) == 0) add(*entry);
  }
  return result;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> result(words.size() + 1);
  std::transform(words.begin(), words.end(), result.begin(),
                 [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return result;
}

bool redirect(int descriptor, const char* path, int flags) {
  return dup2(open(path, flags | O_CLOEXEC), descriptor) >= 0;
}

}  // namespace

void child_process::start(const std::vector<std::string>& command, const run_options& options) {
  const std::vector<std::string> environment = environment_with(options.environment);
  std::vector<char*> variables = pointers_to(environment);
  const std::vector<char*> arguments = pointers_to(command);
  const std::string out = output_ / "out";
  const std::string err = output_ / "err";

  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid == 0) {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    std::signal(SIGINT, SIG_DFL);  // a shell ignores it for a background job
    environ = variables.data();
    if (redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && redirect(STDOUT_FILENO, out.c_str(), O_WRONLY | O_APPEND) &&
        redirect(STDERR_FILENO, err.c_str(), O_WRONLY | O_APPEND) &&
        (options.folder.empty() || chdir(options.folder.c_str()) == 0)) {
      execvp(arguments[0], arguments.data());
    }
    std::perror(arguments[0]);
    _exit(127);
  }
  handle_ = pid;
  result_.pid = pid;
}

bool child_process::has_ended() {
  int status = 0;
  rusage usage{};
  if (wait4(static_cast<pid_t>(handle_), &status, WNOHANG, &usage) == 0) return false;
  handle_ = 0;
  if (WIFEXITED(status)) result_.exit_status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result_.signal = WTERMSIG(status);
  result_.peak_memory_kib = usage.ru_maxrss;
  return true;
}

void child_process::kill() const { ::kill(static_cast<pid_t>(handle_), SIGKILL); }

}  // namespace tickline::test
