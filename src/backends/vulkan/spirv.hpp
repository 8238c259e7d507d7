#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/signature.hpp"

namespace kernelry::vulkan {

using Spirv = std::vector<std::uint32_t>;

/// These throw compile_failed. Drivers trust their input, so a user's module must be validated first.
Spirv spirv_from_bytes(std::string_view bytes);
void validate(const Spirv& words);

std::string spirv_to_bytes(const Spirv& words);

/// What a module asks of its pipeline and its device.
struct ShaderInterface {
  std::string entry_point;
  Dim3 workgroup_size;
  std::vector<std::uint32_t> capabilities;
  /// One past the highest binding.
  std::uint32_t binding_count = 0;
  /// Every resource is a storage buffer of set 0.
  bool binds_only_buffers = true;
  /// One capability covers both of these, but a device has a feature for each.
  bool has_64_bit_buffer_atomics = false;
  bool has_64_bit_shared_atomics = false;
};

/// Of the compute entry point with the name; or of the first, if the name is empty.
ShaderInterface read_interface(const Spirv& words, std::string_view entry_point);

/// Throws compile_failed unless the signature gives a native shader all that it binds.
void check_bindings(const ShaderInterface& shader, const Signature& signature);

}  // namespace kernelry::vulkan
