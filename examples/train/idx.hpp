#pragma once

#include <filesystem>
#include <string>

#include <kernelry/error.hpp>
#include <kernelry/tensor.hpp>

namespace kr = kernelry;

[[noreturn]] inline void refuse(const std::filesystem::path& path, const std::string& cause) {
  throw kr::Error(kr::ErrorCode::bad_file, path.string() + ": " + cause);
}

/// Reads an IDX file of bytes, gzipped or not, as a u8 tensor on the CPU. Throws bad_file.
kr::Tensor load_idx(const std::filesystem::path& path);
