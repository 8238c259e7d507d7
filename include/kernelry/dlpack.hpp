// Exchanging tensors through DLPack, with no copy, on the CPU, CUDA and HIP. This is the only header that
// needs <dlpack/dlpack.h>, of version 1.0 or later, so kernelry.hpp leaves it out.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <optional>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Both throw backend_not_supported for a device that shares nothing.
KERNELRY_API DLDevice to_dlpack(Device device);
KERNELRY_API Device from_dlpack(DLDevice device);

/// The consumer calls the deleter once. `stream`, if given, waits for this thread's queue, as in `lend`.
KERNELRY_API DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, std::optional<void*> stream = {});
/// For a consumer older than DLPack 1.0, which cannot be given a read-only tensor.
KERNELRY_API DLManagedTensor* to_legacy_dlpack(const Tensor& tensor, std::optional<void*> stream = {});

/// Whether its elements are aligned to their size. Any other array is copied.
KERNELRY_API bool is_aligned(const DLTensor& array);

/// A write to such a copy would not reach the producer, so by default it is refused.
enum class Unaligned { read_only_copy, copy };

/// The array is held until no tensor and no queued work uses it. The producer's work on it must be in order
/// with this thread's queue.
KERNELRY_API Tensor from_dlpack(const std::shared_ptr<DLManagedTensorVersioned>& array,
                                Unaligned unaligned = Unaligned::read_only_copy);
KERNELRY_API Tensor from_dlpack(const std::shared_ptr<DLManagedTensor>& array,
                                Unaligned unaligned = Unaligned::read_only_copy);

/// Owns a DLManagedTensorVersioned or a DLManagedTensor: the last copy calls its deleter.
template <class Managed>
std::shared_ptr<Managed> own_dlpack(Managed* array) {
  return {array, [](Managed* self) {
            if (self != nullptr && self->deleter != nullptr) self->deleter(self);
          }};
}

/// Takes the array over, and calls its deleter once, even if this throws.
template <class Managed>
Tensor from_dlpack(Managed* array) {
  return from_dlpack(own_dlpack(array));
}

}  // namespace kernelry
