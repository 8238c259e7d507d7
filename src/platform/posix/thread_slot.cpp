#include "platform/thread_slot.hpp"

#include <pthread.h>

namespace kernelry::platform {

ThreadSlot::ThreadSlot(void (*release)(void*)) noexcept {
  // A key is a small number, though its type is wider on macOS.
  pthread_key_t key = 0;
  has_key_ = pthread_key_create(&key, release) == 0;
  key_ = key;
}

void* ThreadSlot::get() const noexcept { return has_key_ ? pthread_getspecific(key_) : nullptr; }
bool ThreadSlot::set(void* pointer) const noexcept {
  return has_key_ && pthread_setspecific(key_, pointer) == 0;
}

}  // namespace kernelry::platform
