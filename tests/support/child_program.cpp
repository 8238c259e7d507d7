#include "support/child_program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <system_error>

#include <gtest/gtest.h>

#include "core/settings.hpp"

namespace kernelry {
namespace {

class Takeover : public testing::EmptyTestEventListener {
public:
  explicit Takeover(std::function<int(const std::string&)> body) : body_(std::move(body)) {}

private:
  void OnTestProgramStart(const testing::UnitTest&) override {
    int status = 99;
    try {
      status = body_(environment("KERNELRY_TEST_ARGUMENT"));
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
    }
    std::exit(status);
  }

  std::function<int(const std::string&)> body_;
};

}  // namespace

ChildProgram::ChildProgram(std::string name, std::function<int(const std::string&)> body)
    : name_(std::move(name)) {
  if (environment("KERNELRY_TEST_CHILD") == name_) {
    testing::UnitTest::GetInstance()->listeners().Append(new Takeover(std::move(body)));
  }
}

pid_t ChildProgram::start(const std::string& argument, const Environment& changes) const {
  Environment all = changes;
  all["KERNELRY_TEST_CHILD"] = name_;
  all["KERNELRY_TEST_ARGUMENT"] = argument;
  std::vector<std::string> lines;
  for (char** line = environ; *line; ++line) {
    const std::string text = *line;
    if (!all.contains(text.substr(0, text.find('='))) && !text.starts_with("GTEST_")) lines.push_back(text);
  }
  for (const auto& [name, value] : all) {
    if (!value.empty()) lines.emplace_back(name).append("=").append(value);
  }
  std::vector<char*> variables(lines.size() + 1);
  std::transform(lines.begin(), lines.end(), variables.begin(),
                 [](std::string& line) { return line.data(); });

  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string self = std::filesystem::read_symlink("/proc/self/exe");
  std::string emulator = environment("KERNELRY_TEST_EMULATOR");
  const std::array<char*, 3> line{emulator.data(), self.data(), nullptr};
  char* const* arguments = &line[emulator.empty() ? 1 : 0];
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments, variables.data());
  posix_spawn_file_actions_destroy(&quiet);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting " + name_);
  return child;
}

int ChildProgram::wait_for(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace kernelry
