// `program LIBRARY STEP...` loads library.cpp and calls its functions by name. Without Tickline, it is app_process64.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <tickline/tickline.hpp>

namespace {

struct program_object {
  ~program_object() { TICKLINE_INSTANT("program's destructor"); }
} object;

// What Bionic and its linker give every process.
void prepare_for_crashes() {
#ifndef __BIONIC__
  static char stack[32 * 1024];
  const stack_t signal_stack{stack, 0, sizeof stack};
  sigaltstack(&signal_stack, nullptr);
  struct sigaction debuggerd {};
  sigfillset(&debuggerd.sa_mask);
  debuggerd.sa_flags = SA_RESTART | SA_SIGINFO | SA_ONSTACK;
  debuggerd.sa_sigaction = [](int number, siginfo_t* /*details*/, void* /*context*/) {
    std::fputs("Fatal signal\n", stderr);
    signal(number, SIG_DFL);
    raise(number);
  };
  const int numbers[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, __SIGRTMIN + 3};
  for (const int number : numbers) sigaction(number, &debuggerd, nullptr);
#endif
}

}  // namespace

int main(int count, char** arguments) {
  prepare_for_crashes();
  TICKLINE_SCOPE("main");
  void* library = dlopen(arguments[1], RTLD_NOW);
  for (int index = 2; index < count && library != nullptr; ++index) {
    if (std::strcmp(arguments[index], "reload") == 0) {
      dlclose(library);
      if (dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) != nullptr) return 2;
      library = dlopen(arguments[1], RTLD_NOW);
    } else if (std::strcmp(arguments[index], "unlink") == 0) {
      unlink(arguments[1]);
    } else {
      reinterpret_cast<void (*)()>(dlsym(library, arguments[index]))();
    }
  }
  if (library == nullptr) std::puts(dlerror());
  return library != nullptr ? 0 : 1;
}
