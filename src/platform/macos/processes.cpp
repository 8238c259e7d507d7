#include "platform/processes.hpp"

#include <pthread.h>

namespace kernelry::platform {

std::int64_t thread_id() {
  std::uint64_t id = 0;
  return pthread_threadid_np(nullptr, &id) == 0 ? static_cast<std::int64_t>(id) : 0;
}

bool is_main_thread() { return pthread_main_np() == 1; }

}  // namespace kernelry::platform
