// PyTorch's storages, on Kernelry's pool.
//
// Vulkan and OpenCL have no addresses, so a data pointer is not one: its high bits number an allocation, and
// its low bits count bytes into that.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "bridge.hpp"

namespace kernelry::pytorch {

c10::DeviceAllocator& device_allocator();

/// Keeps a vector of bytes until the pointer ends.
at::DataPtr hold(const Tensor& bytes);

struct Location {
  Tensor bytes;
  std::int64_t offset;
};

Location locate(const void* data);
Tensor bytes_at(const void* data, std::size_t count);
/// No two allocations have the same one, though a later one may have the same pointer.
std::uint64_t allocation_number(const void* data);

/// It keeps the bytes that still fit.
void resize_storage(const c10::Storage& storage, std::size_t size);

}  // namespace kernelry::pytorch
