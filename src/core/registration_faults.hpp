#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kernelry/error.hpp>

namespace kernelry {

/// A registration in a library's initializer cannot throw. While one of these lives, it takes this thread's.
class RegistrationFaults {
public:
  RegistrationFaults() : outer_(std::exchange(current_, this)) {}
  ~RegistrationFaults() { current_ = outer_; }
  RegistrationFaults(const RegistrationFaults&) = delete;
  RegistrationFaults& operator=(const RegistrationFaults&) = delete;

  /// False if nobody is there to take it.
  static bool report(const Error& error) {
    if (current_) current_->messages_.emplace_back(error.what());
    return current_ != nullptr;
  }

  const std::vector<std::string>& messages() const { return messages_; }

private:
  static inline thread_local RegistrationFaults* current_ = nullptr;
  RegistrationFaults* outer_;
  std::vector<std::string> messages_;
};

}  // namespace kernelry
