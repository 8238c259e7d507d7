#pragma once

#include <unistd.h>

#include <filesystem>

#include <kernelry/error.hpp>

#include "table.hpp"

namespace kernelry::cli {

/// A file beside the path, until it takes the path's place. A pipe or a device is written directly.
class Draft {
public:
  explicit Draft(const std::filesystem::path& path) : path_(path), draft_(path) {
    std::error_code ignored;
    const std::filesystem::file_status old = status(path, ignored);
    if (is_directory(old)) throw Error(ErrorCode::bad_file, path.string() + ": is a folder");
    if (is_other(old)) return;
    if (exists(old) && access(path.c_str(), W_OK) != 0)
      throw Error(ErrorCode::bad_file, path.string() + ": cannot be written");
    if (exists(old)) path_ = canonical(path);
    draft_ = text_of(path_.string(), '.', getpid());
  }
  ~Draft() {
    if (draft_ != path_) unlink(draft_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return draft_; }

  void commit() const {
    if (draft_ == path_) return;
    if (exists(path_)) permissions(draft_, status(path_).permissions());
    rename(draft_, path_);
  }

private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
};

}  // namespace kernelry::cli
