#include "platform/processes.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kernelry::platform {

std::int64_t process_id() { return getpid(); }
std::int64_t thread_id() { return syscall(SYS_gettid); }
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

void on_fork(const ForkHandlers& handlers) {
  pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child);
}

}  // namespace kernelry::platform
