// A failing kernel can leave only a number behind. These turn a kernel's name into one, and back.
#pragma once

#include <cstdint>
#include <string>

namespace kernelry {

std::uint32_t tag_of(const std::string& name);
std::string tagged_name(std::uint32_t tag);

/// While it lives, this thread's kernels fail under an operator's name, in place of their own. The outermost
/// one counts.
class Blame {
public:
  explicit Blame(const std::string& name);
  ~Blame();
  Blame(const Blame&) = delete;
  Blame& operator=(const Blame&) = delete;

  /// For the launch of a kernel that can fail.
  static std::uint32_t tag_or(std::uint32_t own);
  bool may_have_failed() const { return may_have_failed_; }

private:
  const std::string& name_;
  bool may_have_failed_ = false;
};

}  // namespace kernelry
