#include "platform/thread_slot.hpp"

#include <windows.h>

namespace kernelry::platform {

ThreadSlot::ThreadSlot(void (*release)(void*)) noexcept
    : key_(FlsAlloc(release)), has_key_(key_ != FLS_OUT_OF_INDEXES) {}

void* ThreadSlot::get() const noexcept { return has_key_ ? FlsGetValue(key_) : nullptr; }
bool ThreadSlot::set(void* pointer) const noexcept { return has_key_ && FlsSetValue(key_, pointer); }

}  // namespace kernelry::platform
