// Page-locked host tensors, and the copies that the host does not wait for.
#pragma once

#include <ATen/core/CachingHostAllocator.h>

#include "bridge.hpp"

namespace kernelry::pytorch {

/// It pins for the current device.
at::HostAllocator& pinned_allocator();
bool is_pinned(const void* data);

/// Queues the copy, if it moves plain bytes between a device and memory that is pinned for it.
bool copy_later(const at::Tensor& to, const at::Tensor& from);
/// Waits for those of such copies that must come before this one.
void finish_copies(const at::Tensor& to, const at::Tensor& from);

}  // namespace kernelry::pytorch
