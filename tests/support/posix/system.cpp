#include "support/system.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "core/settings.hpp"

#ifdef __APPLE__
// No header of macOS declares it.
extern char** environ;
#endif

namespace kernelry::test {
namespace {

void check(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

void set_variable(const std::string& name, const std::string& value) {
  check((value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1)) == 0, name);
}

std::filesystem::path make_temporary_directory() {
  std::string pattern = std::filesystem::temp_directory_path() / "kernelry-test-XXXXXX";
  check(mkdtemp(pattern.data()) != nullptr, pattern);
  return pattern;
}

void let_everyone_write(const std::filesystem::path& folder) {
  permissions(folder, std::filesystem::perms::all);
}

ProcessId start_own_program(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> lines;
  for (char** line = environ; *line; ++line) {
    const std::string text = *line;
    if (!changes.contains(text.substr(0, text.find('='))) && !text.starts_with("GTEST_"))
      lines.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) lines.emplace_back(name).append("=").append(value);
  }
  std::vector<char*> variables(lines.size() + 1);
  std::transform(lines.begin(), lines.end(), variables.begin(),
                 [](std::string& line) { return line.data(); });

  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string self = own_program();
  std::string emulator = environment("KERNELRY_TEST_EMULATOR");
  const std::array<char*, 3> line{emulator.data(), self.data(), nullptr};
  char* const* arguments = &line[emulator.empty() ? 1 : 0];
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments, variables.data());
  posix_spawn_file_actions_destroy(&quiet);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting " + self);
  return child;
}

int wait_for(ProcessId process) {
  int status = 0;
  if (waitpid(static_cast<pid_t>(process), &status, 0) != process) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void kill_process(ProcessId process) { check(kill(static_cast<pid_t>(process), SIGKILL) == 0, "kill"); }
void kill_own_process() { kill_process(getpid()); }

}  // namespace kernelry::test
