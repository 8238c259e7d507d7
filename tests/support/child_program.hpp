#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>

namespace kernelry {

/// A function that runs in a new process of the test binary, in place of the tests. Make it a static object.
class ChildProgram {
public:
  /// An empty value removes the variable.
  using Environment = std::map<std::string, std::string>;

  /// The body's result is the exit status. If it throws, the error is printed and the status is 99.
  ChildProgram(std::string name, std::function<int(const std::string& argument)> body);

  pid_t start(const std::string& argument, const Environment& changes = {}) const;
  int run(const std::string& argument, const Environment& changes = {}) const {
    return wait_for(start(argument, changes));
  }

  /// The exit status, or 128 plus the signal that ended the process.
  static int wait_for(pid_t child);

private:
  std::string name_;
};

}  // namespace kernelry
