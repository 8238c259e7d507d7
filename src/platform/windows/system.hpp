// What every call to Windows needs: UTF-16 text, handles that close, and the words for an error.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace kernelry::platform {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

std::string error_text(DWORD error = GetLastError());
/// Throws bad_file, with what GetLastError says.
[[noreturn]] void fail_on_last_error(const std::wstring& path, std::string_view problem = "");

struct CloseSystemHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseSystemHandle>;

/// Null for INVALID_HANDLE_VALUE too.
inline Handle owned(HANDLE handle) { return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle); }

struct FreeLocal {
  void operator()(void* memory) const { LocalFree(memory); }
};
template <class T>
using Local = std::unique_ptr<T, FreeLocal>;

}  // namespace kernelry::platform
