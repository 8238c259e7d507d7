// A draft is an OutputFile's new file, while it has a name of its own.
#pragma once

#include <filesystem>

namespace kernelry::io {

/// A new name in the target's folder.
std::filesystem::path draft_beside(const std::filesystem::path& target);
/// Leaves it if its writer lives.
void remove_if_abandoned(const std::filesystem::path& path);

}  // namespace kernelry::io
