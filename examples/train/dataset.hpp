#pragma once

#include <filesystem>
#include <string>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

inline constexpr std::int64_t class_count = 10;

struct Dataset {
  /// f32 [count, 1, height, width], with a mean near 0 and a variance near 1.
  kr::Tensor images;
  /// i64 [count].
  kr::Tensor labels;

  std::int64_t size() const { return labels.size(0); }
};

/// Reads PART-images-idx3-ubyte and PART-labels-idx1-ubyte, with or without .gz, onto the device.
Dataset load_dataset(const std::filesystem::path& folder, const std::string& part, kr::Device device);
