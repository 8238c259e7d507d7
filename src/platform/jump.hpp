#pragma once

#include <csetjmp>

namespace kernelry::platform {

/// A longjmp that does not look at the frames that it leaves, which may have no tables to unwind them by.
[[noreturn]] inline void jump_without_unwinding(std::jmp_buf& target) {
#ifdef _WIN32
  reinterpret_cast<_JUMP_BUFFER&>(target).Frame = 0;
#endif
  std::longjmp(target, 1);
}

}  // namespace kernelry::platform
