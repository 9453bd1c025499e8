#include "run_program.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "messages.hpp"

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg,concurrency-mt-unsafe): the system's calls, on the only thread.
namespace tickline::command {
namespace {

/// These tell of this process's own children and writes, and are not passed on.
constexpr std::array own_signals{SIGCHLD, SIGPIPE, SIGXFSZ};

[[noreturn]] void become(const std::vector<std::string>& command, const variable_list& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> copies = command;
  std::vector<char*> words;
  words.reserve(copies.size() + 1);
  for (std::string& word : copies) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  say("cannot run " + command[0] + ": " + std::generic_category().message(error));
  _exit(error == ENOENT ? 127 : 126);
}

#ifndef SYS_pidfd_open
constexpr long SYS_pidfd_open = 434;  // NOLINT(readability-identifier-naming): headers before Linux 5.3 lack it.
#endif

/// The first 64 bytes of the kernel's pidfd_info, which older headers lack.
struct pidfd_facts {
  static constexpr uint64_t has_exit_code = 1U << 3U;

  uint64_t mask;
  uint32_t unused[13];
  int32_t exit_code;
};

}  // namespace

std::string describe_status(int status) {
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  // Neither musl nor glibc before 2.32 can name a signal.
  static const std::map<int, const char*> names{
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"},     {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},       {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"},     {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
      {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"}, {SIGIO, "IO"},
      {SIGPWR, "PWR"},   {SIGSYS, "SYS"}};
  const auto name = names.find(WTERMSIG(status));
  return "was killed by " +
         (name != names.end() ? "SIG" + std::string(name->second) : "signal " + std::to_string(WTERMSIG(status)));
}

group_witness::~group_witness() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, __WALL);
}

void group_witness::start() {
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  // Unlike a forked child, it has no exit signal, and so is none of those that waitpid() counts.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
  if (pid_ != 0) {
    close(ends[1]);
    socket_ = ends[0];
    return;
  }
  close(ends[0]);
  prctl(PR_SET_NAME, "signal witness");  // So that pkill by the command's name passes it by.
  for (char number = 0; read(ends[1], &number, 1) == 1;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    const timespec patience{0, 5'000'000};
    const char received = sigtimedwait(&wanted, nullptr, &patience) == number ? 1 : 0;
    if (write(ends[1], &received, 1) != 1) break;
  }
  _exit(0);
}

bool group_witness::has_received(int number) const {
  auto byte = static_cast<char>(number);
  return write(socket_, &byte, 1) == 1 && read(socket_, &byte, 1) == 1 && byte == 1;
}

running_program::running_program(const std::vector<std::string>& command, const variable_list& variables) {
  sigemptyset(&awaited_);
  for (const int number : own_signals) sigaddset(&awaited_, number);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR})
    sigaddset(&awaited_, number);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&awaited_, number);
  sigset_t mask_before;
  sigprocmask(SIG_BLOCK, &awaited_, &mask_before);
  const auto action_before = signal(SIGCHLD, SIG_DFL);  // Ignored, it would take the statuses with it.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
  if (pid_ != 0) {
    witness_.start();
    return;
  }
  signal(SIGCHLD, action_before);
  sigprocmask(SIG_SETMASK, &mask_before, nullptr);
  become(command, variables);
}

void running_program::wait(std::chrono::microseconds at_most) {
  const timespec timeout{0, std::chrono::nanoseconds(at_most).count()};
  const int number = sigtimedwait(&awaited_, nullptr, &timeout);
  if (number > 0 && std::count(own_signals.begin(), own_signals.end(), number) == 0) {
    const bool came_to_both = witness_.has_received(number) && getpgid(pid_) == getpgrp();
    if (!status_ && !came_to_both) kill(pid_, number);
    told_to_stop_ = status_.has_value() && number != SIGWINCH;
  }
  pid_t ended = 0;
  for (int status = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    statuses_[ended] = status;
    if (ended == pid_ && !status_) status_ = status;
  }
  has_descendants_ = ended == 0;
}

std::optional<int> running_program::take_status_of(pid_t child) {
  const auto found = statuses_.extract(child);
  return found ? std::optional(found.mapped()) : std::nullopt;
}

std::vector<pid_t> running_program::descendants() {
  std::vector<pid_t> found{getpid()};
  for (size_t index = 0; index < found.size(); ++index) {
    std::error_code gone;
    std::filesystem::directory_iterator thread("/proc/" + std::to_string(found[index]) + "/task", gone);
    for (; thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

process_watch::process_watch(pid_t pid, const std::string& mapped_path) : pid_(pid) {
  const std::filesystem::path path(mapped_path);
  name_ = path.parent_path().filename() / path.filename();
  for (const pid_t candidate : pid != 0 ? std::vector{pid} : running_program::descendants()) {
    descriptor_ = static_cast<int>(syscall(SYS_pidfd_open, candidate, 0));
    was_mapped_ = maps_ring(candidate);
    if (was_mapped_) pid_ = candidate;
    if (was_mapped_) return;
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = -1;
  }
}

bool process_watch::maps_ring(pid_t pid) const {
  std::ifstream mappings("/proc/" + std::to_string(pid) + "/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.find(name_) != std::string::npos) return true;
  }
  return false;
}

bool process_watch::is_ending() const {
  if (!is_watching()) return false;
  constexpr unsigned long exiting_flag = 4;  // PF_EXITING, in the ninth field.
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid_) + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string flags = "0";
  for (int field = 3; field <= 9; ++field) fields >> flags;
  return (std::stoul(flags) & exiting_flag) != 0 && still_runs();
}

process_watch::~process_watch() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<int> process_watch::status() const {
  pidfd_facts facts{pidfd_facts::has_exit_code, {}, 0};
  const bool known = syscall(SYS_ioctl, descriptor_, _IOWR(0xFF, 11, pidfd_facts), &facts) == 0;
  return known && (facts.mask & pidfd_facts::has_exit_code) != 0 ? std::optional(facts.exit_code) : std::nullopt;
}

bool process_watch::still_runs() const {
  pollfd ended{descriptor_, POLLIN, 0};
  return descriptor_ >= 0 && poll(&ended, 1, 0) == 0;
}

}  // namespace tickline::command
// NOLINTEND(cppcoreguidelines-pro-type-vararg,concurrency-mt-unsafe)
