#include "support/child_program.hpp"

#include <iostream>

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

test::ProcessId ChildProgram::start(const std::string& argument, const Environment& changes) const {
  Environment all = changes;
  all["KERNELRY_TEST_CHILD"] = name_;
  all["KERNELRY_TEST_ARGUMENT"] = argument;
  return test::start_own_program(all);
}

}  // namespace kernelry
