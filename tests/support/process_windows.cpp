#include <support/process.hpp>

#include <windows.h>

#include <psapi.h>

#include <filesystem>
#include <map>
#include <system_error>

namespace tickline::test {
namespace {

std::wstring wide(const std::string& utf8) { return std::filesystem::u8path(utf8).native(); }

// Backslashes are doubled only where a quote follows them, as the C runtime expects.
std::wstring quoted(const std::string& word) {
  std::wstring result = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t letter : wide(word)) {
    if (letter == L'"') result.append(backslashes + 1, L'\\');
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    result += letter;
  }
  return result.append(backslashes, L'\\') + L"\" ";
}

std::wstring environment_with(const std::vector<std::string>& additions) {
  std::map<std::wstring, std::wstring> by_name;
  const auto add = [&](const std::wstring& entry) { by_name[entry.substr(0, entry.find(L'=', 1))] = entry; };
  wchar_t* own = GetEnvironmentStringsW();
  for (std::wstring_view entry = own; !entry.empty(); entry = entry.data() + entry.size() + 1) {
    if (entry.rfind(L"TICKLINE_", 0) != 0) add(std::wstring(entry));
  }
  FreeEnvironmentStringsW(own);
  for (const std::string& entry : additions) add(wide(entry));
  std::wstring block;
  for (const auto& named : by_name) block += named.second + L'\0';
  return block;
}

HANDLE open_for_child(const std::string& path, DWORD access) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return CreateFileW(wide(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0,
                     nullptr);
}

}  // namespace

void child_process::start(const std::vector<std::string>& command, const run_options& options) {
  std::wstring command_line;
  for (const std::string& word : command) command_line += quoted(word);
  std::wstring environment = environment_with(options.environment);
  const std::wstring folder = wide(options.folder);

  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdInput = open_for_child("NUL", GENERIC_READ);
  startup.hStdOutput = open_for_child(output_ / "out", GENERIC_WRITE);
  startup.hStdError = open_for_child(output_ / "err", GENERIC_WRITE);
  PROCESS_INFORMATION process{};
  const bool started =
      CreateProcessW(nullptr, command_line.data(), nullptr, nullptr, TRUE, CREATE_UNICODE_ENVIRONMENT,
                     environment.data(), folder.empty() ? nullptr : folder.c_str(), &startup, &process);
  const DWORD error = GetLastError();
  for (HANDLE file : {startup.hStdInput, startup.hStdOutput, startup.hStdError}) CloseHandle(file);
  if (!started) throw std::system_error(static_cast<int>(error), std::system_category(), command.front());
  CloseHandle(process.hThread);
  handle_ = reinterpret_cast<std::intptr_t>(process.hProcess);
  result_.pid = process.dwProcessId;
}

bool child_process::has_ended() {
  HANDLE process = reinterpret_cast<HANDLE>(handle_);
  if (WaitForSingleObject(process, 0) == WAIT_TIMEOUT) return false;
  DWORD status = 0;
  GetExitCodeProcess(process, &status);
  result_.exit_status = static_cast<int>(status);
  PROCESS_MEMORY_COUNTERS memory{};
  GetProcessMemoryInfo(process, &memory, sizeof memory);
  result_.peak_memory_kib = static_cast<std::int64_t>(memory.PeakWorkingSetSize / 1024);
  CloseHandle(process);
  handle_ = 0;
  return true;
}

void child_process::kill() const { TerminateProcess(reinterpret_cast<HANDLE>(handle_), static_cast<UINT>(-1)); }

}  // namespace tickline::test
