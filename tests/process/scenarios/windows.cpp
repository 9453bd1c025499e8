// After Tickline's header, whose own declarations must not clash with these, nor bring any of their macros.
#include "scenario.hpp"

#if defined(_WINDOWS_) || defined(_WINDEF_) || defined(min) || defined(near) || defined(ERROR) || defined(CreateFile)
#error "a macro of <windows.h> came in through tickline.hpp"
#endif

#include <windows.h>

#include <filesystem>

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

// Sends itself Ctrl+C (0) or Ctrl+Break (1), on a console that no other process shares.
SCENARIO(console_event) {
  FreeConsole();
  if (AllocConsole() == 0) std::exit(77);
  SetConsoleCtrlHandler(nullptr, FALSE);
  TICKLINE_SCOPE("waiting");
  GenerateConsoleCtrlEvent(static_cast<DWORD>(count), 0);
  for (int turn = 0; turn < 2000 && !std::filesystem::exists("trace.json"); ++turn) sleep_ms(10);
  if (count == CTRL_C_EVENT) sleep_ms(20000);
  TerminateProcess(GetCurrentProcess(), 0);
}
