// The step that the GPU back ends share: from any source to one that a vendor's compiler takes.
#pragma once

#include <string>

#include "compiler/dialect.hpp"
#include "core/backend.hpp"

namespace kernelry::backend {

struct Lowered {
  /// A native source as it was given; a portable one, translated.
  KernelSource source;
  Signature signature;
  bool portable;
};

Lowered lower(const KernelSource& source, const dialect::Specialization& specialization);

/// The same, and checks the result against the device.
Lowered lower(const KernelSource& source, DType dtype, bool wide_index, const Device& device);

/// Throws backend_not_supported or unsupported_dtype if the device lacks what the kernel needs.
void check_requirements(const Signature& signature, const DeviceProperties& properties);

/// Whether its options let the compiler read headers from disk, where they can change behind a cache's back.
bool includes_files(const KernelSource& source);

/// What a compiler's messages call the source.
std::string display_name(const KernelSource& source);

}  // namespace kernelry::backend
