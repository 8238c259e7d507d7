#pragma once

#include <filesystem>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

/// The middle of a JPEG or PNG as the network takes it: f32 [1, 3, 224, 224], normalized. Throws bad_file.
kr::Tensor load_image(const std::filesystem::path& path, kr::Device device);
