#include "platform/thread_slot.hpp"

#include <pthread.h>

namespace kernelry::platform {

ThreadSlot::ThreadSlot(void (*release)(void*)) noexcept : has_key_(pthread_key_create(&key_, release) == 0) {}

void* ThreadSlot::get() const noexcept { return has_key_ ? pthread_getspecific(key_) : nullptr; }
bool ThreadSlot::set(void* pointer) const noexcept {
  return has_key_ && pthread_setspecific(key_, pointer) == 0;
}

}  // namespace kernelry::platform
