#include "support/system.hpp"

#include <cstdlib>
#include <random>

#include "core/format.hpp"
#include "platform/windows/system.hpp"

// They need windows.h first.
#include <psapi.h>
#include <sddl.h>

namespace kernelry::test {
namespace {

using platform::to_utf16;

void check(bool succeeded, const char* what) {
  if (!succeeded) throw std::runtime_error(formatted("{}: {}", what, platform::error_text()));
}

/// Each variable ends in a zero.
std::wstring environment_with(const std::map<std::string, std::string>& changes) {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> own(GetEnvironmentStringsW(),
                                                                         FreeEnvironmentStringsW);
  check(own != nullptr, "GetEnvironmentStrings");
  std::string lines;
  for (const wchar_t* line = own.get(); *line; line += std::wcslen(line) + 1) {
    const std::string text = platform::to_utf8(line);
    if (!changes.contains(text.substr(0, text.find('='))) && !text.starts_with("GTEST_"))
      lines += text + '\0';
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) lines += name + '=' + value + '\0';
  }
  return to_utf16(lines);
}

}  // namespace

void set_variable(const std::string& name, const std::string& value) {
  check(_wputenv_s(to_utf16(name).c_str(), to_utf16(value).c_str()) == 0, "putenv");
}

std::filesystem::path own_program() {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  check(!path.empty(), "GetModuleFileName");
  return path;
}

std::int64_t resident_kilobytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  check(GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters), "GetProcessMemoryInfo");
  return counters.WorkingSetSize / 1024;
}

bool is_executable(const void* address) {
  MEMORY_BASIC_INFORMATION page{};
  check(VirtualQuery(address, &page, sizeof page) != 0, "VirtualQuery");
  return page.State == MEM_COMMIT && page.Protect == PAGE_EXECUTE_READ;
}

// No code page has all of the name's letters, so every test of a file also tests that paths are UTF-8.
std::filesystem::path make_temporary_directory() {
  std::random_device random;
  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               to_utf16(formatted("kernelry-é-ж-字-{:08x}{:08x}", random(), random()));
  check(CreateDirectoryW(path.c_str(), nullptr), "CreateDirectory");
  return path;
}

void let_everyone_write(const std::filesystem::path& folder) {
  PSECURITY_DESCRIPTOR made = nullptr;
  check(ConvertStringSecurityDescriptorToSecurityDescriptorW(L"D:(A;;FA;;;WD)", SDDL_REVISION_1, &made,
                                                             nullptr),
        "rights");
  const platform::Local<void> rights(made);
  check(SetFileSecurityW(folder.c_str(), DACL_SECURITY_INFORMATION, rights.get()), "SetFileSecurity");
}

ProcessId start_own_program(const std::map<std::string, std::string>& changes) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const platform::Handle nothing = platform::owned(
      CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0, nullptr));
  check(nothing != nullptr, "NUL");
  STARTUPINFOW streams{.cb = sizeof streams,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdOutput = nothing.get(),
                       .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION child{};
  check(CreateProcessW(own_program().c_str(), nullptr, nullptr, nullptr, TRUE, CREATE_UNICODE_ENVIRONMENT,
                       environment_with(changes).data(), nullptr, &streams, &child),
        "CreateProcess");
  const platform::Handle thread(child.hThread);
  return reinterpret_cast<ProcessId>(child.hProcess);
}

int wait_for(ProcessId process) {
  const platform::Handle handle(reinterpret_cast<HANDLE>(process));
  DWORD status = 0;
  check(WaitForSingleObject(handle.get(), INFINITE) == WAIT_OBJECT_0 &&
            GetExitCodeProcess(handle.get(), &status),
        "wait");
  // A crash leaves a large code, which as an int would be less than any bound that a test sets.
  return static_cast<int>(std::min<DWORD>(status, 255));
}

void kill_process(ProcessId process) {
  check(TerminateProcess(reinterpret_cast<HANDLE>(process), killed), "TerminateProcess");
}
void kill_own_process() { kill_process(reinterpret_cast<ProcessId>(GetCurrentProcess())); }

}  // namespace kernelry::test
