#include "platform/processes.hpp"

#include <pthread.h>
#include <unistd.h>

namespace kernelry::platform {

std::int64_t process_id() { return getpid(); }

void on_fork(const ForkHandlers& handlers) {
  pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child);
}

}  // namespace kernelry::platform
