#pragma once

#include <cstdint>

namespace kernelry::platform {

std::int64_t process_id();
/// As a debugger or a profiler shows it.
std::int64_t thread_id();
bool is_main_thread();

/// What every later fork calls. Any may be null. Windows has no fork.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};

void on_fork(const ForkHandlers& handlers);

}  // namespace kernelry::platform
