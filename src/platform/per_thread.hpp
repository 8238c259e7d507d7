#pragma once

#include <memory>

#include "platform/thread_slot.hpp"

namespace kernelry::platform {

/// This thread's one object of the type. Use it in place of a thread_local whose destructor reads its
/// members, since mingw-w64 frees a thread's variables before it destroys them.
template <class T>
T& per_thread() {
#ifdef __MINGW32__
  static const ThreadSlot slot([](void* object) { delete static_cast<T*>(object); });
  if (void* object = slot.get()) return *static_cast<T*>(object);
  auto object = std::make_unique<T>();
  if (!slot.set(object.get())) throw std::bad_alloc();
  return *object.release();
#else
  thread_local T object;
  return object;
#endif
}

}  // namespace kernelry::platform
