// `core_machine MODE` records under conditions that only a whole process can have.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include <tickline/tickline.hpp>

// Stands in for the C library's, so that the machine seems to have been up for a year.
extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
  const auto status = static_cast<int>(syscall(SYS_clock_gettime, clock_id, tp));
  tp->tv_sec += 365L * 24 * 3600;
  return status;
}

namespace {

void record_everything(int index) {
  TICKLINE_SCOPE("plain");
  TICKLINE_NEXT("next");
  TICKLINE_SCOPE_DYNAMIC(std::string_view("dynamic"), "index", index, "text", "value");
  TICKLINE_INSTANT("mark", "index", index);
  TICKLINE_COUNTER("counter", index);
  TICKLINE_FLOW_OUT(index);
  TICKLINE_ASYNC_BEGIN("async", index);
}

// Any system call but exit_group kills the process.
[[noreturn]] void record_without_system_calls() {
  record_everything(0);
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 0, 1),
                         BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
  const sock_fprog program{4, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    _exit(2);
  for (int index = 0; index < 100'000; ++index) record_everything(index);
  _exit(0);
}

// Prints the OS clock before and after each of two spans.
void record_between_readings() {
  for (int turn = 0; turn < 2; ++turn) {
    const unsigned long long before_ns = tickline::os_clock::now();
    {
      TICKLINE_SCOPE("first");
      usleep(2000);
      TICKLINE_NEXT("second");
    }
    std::printf("%llu %llu\n", before_ns, static_cast<unsigned long long>(tickline::os_clock::now()));
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1 && std::string_view(arguments[1]) == "no_system_calls") record_without_system_calls();
  record_between_readings();
}
