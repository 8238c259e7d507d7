#include "platform/shared_library.hpp"

#include <filesystem>

#include <kernelry/plugin.hpp>

#include "core/format.hpp"
#include "platform/windows/system.hpp"

namespace kernelry {
namespace {

/// Keeps Windows from opening a dialog for a damaged file.
class NoDialogs {
public:
  NoDialogs() : is_set_(SetThreadErrorMode(SEM_FAILCRITICALERRORS, &before_)) {}
  NoDialogs(const NoDialogs&) = delete;
  NoDialogs& operator=(const NoDialogs&) = delete;
  ~NoDialogs() {
    if (is_set_) SetThreadErrorMode(before_, nullptr);
  }

private:
  DWORD before_ = 0;
  bool is_set_;
};

/// Empty if the system does not say.
std::string file_of(HMODULE module) {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), path.size()));
  return platform::to_utf8(path);
}

}  // namespace

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, Binding) {
  const NoDialogs no_dialogs;
  std::string reason;
  for (const std::string& candidate : candidates) {
    std::filesystem::path path = platform::to_utf16(candidate);
    std::error_code ignored;
    // Neither the working folder nor PATH is searched, since anyone may have put a DLL there.
    DWORD folders = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    if (path.has_parent_path()) {
      path = absolute(path, ignored).make_preferred();
      folders |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    }
    handle_ = LoadLibraryExW(path.c_str(), nullptr, folders);
    if (handle_) return;
    // A file that is there and does not load says more than one that is absent.
    const DWORD error = GetLastError();
    const bool is_absent = error == ERROR_MOD_NOT_FOUND && !(path.is_absolute() && exists(path, ignored));
    if (reason.empty() || !is_absent) reason = formatted("{}: {}", candidate, platform::error_text(error));
  }
  throw Error(ErrorCode::backend_not_available, reason);
}

std::optional<SharedLibrary> SharedLibrary::loaded(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (HMODULE module = GetModuleHandleW(platform::to_utf16(file).c_str()))
      return SharedLibrary({file_of(module)});
  }
  return {};
}

bool SharedLibrary::is_kernelry_shared() {
  HMODULE own = nullptr;
  return GetModuleHandleExW(
             GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
             reinterpret_cast<const wchar_t*>(&is_kernelry_shared), &own) &&
         own == GetModuleHandleW(L"kernelry.dll");
}

void* SharedLibrary::find(const char* symbol) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

std::string SharedLibrary::path() const {
  const std::string file = file_of(static_cast<HMODULE>(handle_));
  return file.empty() ? "a library" : file;
}

std::filesystem::path detail::cmake_dir() {
  const std::filesystem::path library = platform::to_utf16(file_of(GetModuleHandleW(L"kernelry.dll")));
  return library.empty() ? library : library.parent_path().replace_filename("lib/cmake/Kernelry");
}

}  // namespace kernelry
