// The part of kernel32 that the library uses. It needs Windows 10, version 1607.
#pragma once

#include <tickline/core/windows_import.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::windows {

using handle = void*;
using dword = uint32_t;
using exception_filter = int32_t(const dword* const* code);  // An EXCEPTION_POINTERS leads to the code so.

TICKLINE_DETAIL_IMPORT(last_error, GetLastError, dword());
TICKLINE_DETAIL_IMPORT(set_last_error, SetLastError, void(dword));
TICKLINE_DETAIL_IMPORT(format_message, FormatMessageW, dword(dword, const void*, dword, dword, wchar_t*, dword, void*));
TICKLINE_DETAIL_IMPORT(to_wide, MultiByteToWideChar, int(dword, dword, const char*, int, wchar_t*, int));
TICKLINE_DETAIL_IMPORT(from_wide, WideCharToMultiByte,
                       int(dword, dword, const wchar_t*, int, char*, int, void*, void*));
TICKLINE_DETAIL_IMPORT(close_handle, CloseHandle, int(handle));
TICKLINE_DETAIL_IMPORT(local_free, LocalFree, void*(void*));
TICKLINE_DETAIL_IMPORT(allocate_pages, VirtualAlloc, void*(void*, size_t, dword, dword));
TICKLINE_DETAIL_IMPORT(free_pages, VirtualFree, int(void*, size_t, dword));
TICKLINE_DETAIL_IMPORT(create_mapping, CreateFileMappingA, handle(intptr_t, void*, dword, dword, dword, const char*));
TICKLINE_DETAIL_IMPORT(map_view, MapViewOfFile, void*(handle, dword, dword, dword, size_t));
TICKLINE_DETAIL_IMPORT(unmap_view, UnmapViewOfFile, int(const void*));

TICKLINE_DETAIL_IMPORT(calendar_time, GetSystemTimePreciseAsFileTime, void(uint64_t*));
TICKLINE_DETAIL_IMPORT(own_process, GetCurrentProcess, handle());
TICKLINE_DETAIL_IMPORT(own_process_id, GetCurrentProcessId, dword());
TICKLINE_DETAIL_IMPORT(process_times, GetProcessTimes, int(handle, uint64_t*, uint64_t*, uint64_t*, uint64_t*));
TICKLINE_DETAIL_IMPORT(environment_variable, GetEnvironmentVariableW, dword(const wchar_t*, wchar_t*, dword));
TICKLINE_DETAIL_IMPORT(find_module, GetModuleHandleExW, int(dword, const void*, handle*));
TICKLINE_DETAIL_IMPORT(module_path, GetModuleFileNameW, dword(handle, wchar_t*, dword));

TICKLINE_DETAIL_IMPORT(own_thread_id, GetCurrentThreadId, dword());
TICKLINE_DETAIL_IMPORT(create_thread, CreateThread, handle(void*, size_t, void* (*)(void*), void*, dword, dword*));
TICKLINE_DETAIL_IMPORT(open_thread, OpenThread, handle(dword, int, dword));
TICKLINE_DETAIL_IMPORT(process_id_of_thread, GetProcessIdOfThread, dword(handle));
TICKLINE_DETAIL_IMPORT(thread_description, GetThreadDescription, int32_t(handle, wchar_t**));
TICKLINE_DETAIL_IMPORT(wait_for, WaitForSingleObject, dword(handle, dword));
TICKLINE_DETAIL_IMPORT(sleep_ms, Sleep, void(dword));
TICKLINE_DETAIL_IMPORT(create_thread_slot, TlsAlloc, dword());
TICKLINE_DETAIL_IMPORT(read_thread_slot, TlsGetValue, void*(dword));
TICKLINE_DETAIL_IMPORT(write_thread_slot, TlsSetValue, int(dword, void*));
TICKLINE_DETAIL_IMPORT(create_fiber_slot, FlsAlloc, dword(void (*)(void*)));
TICKLINE_DETAIL_IMPORT(write_fiber_slot, FlsSetValue, int(dword, void*));

TICKLINE_DETAIL_IMPORT(working_folder, GetCurrentDirectoryW, dword(dword, wchar_t*));
TICKLINE_DETAIL_IMPORT(full_path, GetFullPathNameW, dword(const wchar_t*, dword, wchar_t*, wchar_t**));
TICKLINE_DETAIL_IMPORT(file_attributes, GetFileAttributesW, dword(const wchar_t*));
TICKLINE_DETAIL_IMPORT(create_file, CreateFileW, handle(const wchar_t*, dword, dword, void*, dword, dword, handle));
TICKLINE_DETAIL_IMPORT(write_file, WriteFile, int(handle, const void*, dword, dword*, void*));
TICKLINE_DETAIL_IMPORT(seek_file, SetFilePointerEx, int(handle, uint64_t, void*, dword));
TICKLINE_DETAIL_IMPORT(end_file_here, SetEndOfFile, int(handle));
TICKLINE_DETAIL_IMPORT(move_file, MoveFileExW, int(const wchar_t*, const wchar_t*, dword));
TICKLINE_DETAIL_IMPORT(delete_file, DeleteFileW, int(const wchar_t*));
TICKLINE_DETAIL_IMPORT(standard_handle, GetStdHandle, handle(int32_t));
TICKLINE_DETAIL_IMPORT(write_console, WriteConsoleW, int(handle, const wchar_t*, dword, dword*, void*));

TICKLINE_DETAIL_IMPORT(set_exception_filter, SetUnhandledExceptionFilter, exception_filter*(exception_filter*));
TICKLINE_DETAIL_IMPORT(set_console_handler, SetConsoleCtrlHandler, int(int (*)(dword), int));
TICKLINE_DETAIL_IMPORT(reserve_stack, SetThreadStackGuarantee, int(dword*));

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::windows
