#pragma once

#include <functional>
#include <map>
#include <string>

#include "support/system.hpp"

namespace kernelry {

/// A function that runs in a new process of the test binary, in place of the tests. Make it a static object.
class ChildProgram {
public:
  /// An empty value removes the variable.
  using Environment = std::map<std::string, std::string>;

  /// The body's result is the exit status. If it throws, the error is printed and the status is 99.
  ChildProgram(std::string name, std::function<int(const std::string& argument)> body);

  test::ProcessId start(const std::string& argument, const Environment& changes = {}) const;
  int run(const std::string& argument, const Environment& changes = {}) const {
    return test::wait_for(start(argument, changes));
  }

private:
  std::string name_;
};

}  // namespace kernelry
