#include "platform/processes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace kernelry::platform {

std::int64_t thread_id() { return syscall(SYS_gettid); }
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace kernelry::platform
