// After Tickline's header, whose own declarations must not clash with these, nor bring any of their macros.
#include "scenario.hpp"

#if defined(_WINDOWS_) || defined(_WINDEF_) || defined(min) || defined(near) || defined(ERROR) || defined(CreateFile)
#error "a macro of <windows.h> came in through tickline.hpp"
#endif

#include <windows.h>

#include <filesystem>

// NOLINTNEXTLINE(readability-identifier-naming): MinGW-w64 10 has the function, but no header for it.
extern "C" HRESULT WINAPI SetThreadDescription(HANDLE thread, PCWSTR description);

void set_os_thread_name(const char* name) {
  SetThreadDescription(GetCurrentThread(), std::filesystem::u8path(name).c_str());
}

void run_on_a_large_stack(void (*body)(long), long count) {
  std::pair<void (*)(long), long> call(body, count);
  const auto run = [](void* context) -> DWORD {
    const auto& [function, argument] = *static_cast<decltype(call)*>(context);
    function(argument);
    return 0;
  };
  WaitForSingleObject(CreateThread(nullptr, 256 << 20, run, &call, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr),
                      INFINITE);
}

SCENARIO(keeps_last_error) {
  SetLastError(12345);
  { TICKLINE_SCOPE("one"); }
  static_cast<void>(tickline::dump("missing/trace.json"));
  std::printf("%lu", GetLastError());
}

SCENARIO(earlier_filter) {
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG {
    TerminateProcess(GetCurrentProcess(), 42);
    return 0;
  });
  TICKLINE_SCOPE("doomed");
  RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, nullptr);
}

// Delivers Ctrl+C (0) or Ctrl+Break (1) as a console does: on a new thread that runs CtrlRoutine.
SCENARIO(console_event) {
  SetConsoleCtrlHandler(nullptr, FALSE);
  TICKLINE_SCOPE("waiting");
  void* const routine = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleA("kernel32.dll"), "CtrlRoutine"));
  void* const event = reinterpret_cast<void*>(static_cast<std::intptr_t>(count));
  WaitForSingleObject(CreateThread(nullptr, 0, reinterpret_cast<LPTHREAD_START_ROUTINE>(routine), event, 0, nullptr),
                      INFINITE);
  say("carried on");
  TerminateProcess(GetCurrentProcess(), 0);
}
