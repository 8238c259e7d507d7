// Tensors in files. Loading gives packed CPU tensors, and throws bad_file with the cause. Integers that have
// no dtype here widen to i32, and unsigned 64-bit ones become i64 if they fit. Saving takes tensors on any
// device, and replaces an existing file only once the new one is whole.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <kernelry/tensor.hpp>

namespace kernelry {

KERNELRY_API Tensor load_npy(const std::filesystem::path& path);
/// The format has no bf16.
KERNELRY_API void save_npy(const std::filesystem::path& path, const Tensor& tensor);

using NamedTensors = std::map<std::string, Tensor>;

KERNELRY_API NamedTensors load_safetensors(const std::filesystem::path& path);
/// Reads only the one tensor.
KERNELRY_API Tensor load_safetensors(const std::filesystem::path& path, const std::string& name);
/// The format has no c64.
KERNELRY_API void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace kernelry
