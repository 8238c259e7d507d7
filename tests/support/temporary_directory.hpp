#pragma once

#include <filesystem>

#include "support/system.hpp"

namespace kernelry {

/// A new private folder, removed with all that it holds.
class TemporaryDirectory {
public:
  TemporaryDirectory() = default;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string text() const { return path_.string(); }

private:
  std::filesystem::path path_ = test::make_temporary_directory();
};

}  // namespace kernelry
