// What the tests ask of the operating system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace kernelry::test {

/// An empty value removes the variable.
void set_variable(const std::string& name, const std::string& value);

std::filesystem::path own_program();
std::int64_t resident_kilobytes();
/// And not writable. Only the systems that have the JIT define it.
bool is_executable(const void* address);

/// With the rights of a new folder in the user's own.
std::filesystem::path make_temporary_directory();
void let_everyone_write(const std::filesystem::path& folder);

using ProcessId = std::intptr_t;
/// The status of a process that was killed: 128 plus SIGKILL.
inline constexpr int killed = 137;

/// Starts this program again, with no standard output and none of GoogleTest's variables. An empty value
/// removes a variable.
ProcessId start_own_program(const std::map<std::string, std::string>& changes);
/// The exit status, or 128 plus the signal that ended the process.
int wait_for(ProcessId process);
void kill_process(ProcessId process);
void kill_own_process();

}  // namespace kernelry::test
