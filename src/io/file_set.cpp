#include <kernelry/io.hpp>

#include "platform/output_file.hpp"

namespace kernelry {

FileSet::FileSet() = default;
FileSet::~FileSet() = default;

void FileSet::keep(std::unique_ptr<io::OutputFile> file) {
  for (const auto& other : files_) {
    if (!file->target().empty() && file->target() == other->target())
      fail(ErrorCode::invalid_argument, "{} is given for two files", file->target());
  }
  files_.push_back(std::move(file));
}

void FileSet::add(const std::filesystem::path& path, std::string_view bytes) {
  auto file = std::make_unique<io::OutputFile>(path);
  file->write(bytes);
  keep(std::move(file));
}

void FileSet::commit() {
  for (const auto& file : files_) file->flush();
  for (const auto& file : files_) file->commit();
  files_.clear();
}

}  // namespace kernelry
