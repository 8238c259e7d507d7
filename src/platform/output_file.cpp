#include "platform/output_file.hpp"

#include <random>

#include "platform/drafts.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".kernelry-draft-";

}  // namespace

fs::path draft_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / formatted("{}{:08x}{:08x}", draft_prefix, random(), random());
}

void remove_abandoned_drafts(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    if (platform::utf8_text(it->path().filename()).starts_with(draft_prefix)) remove_if_abandoned(it->path());
  }
}

OutputFile::OutputFile(fs::path path, Kind kind) : path_(std::move(path)), kind_(kind) {
  if (kind == Kind::document) {
    open_document();
  } else {
    target_ = path_;
    open_draft();
  }
}

void OutputFile::refuse() const { fail_on(formatted("{}: cannot be written", path_)); }

void OutputFile::write(const void* bytes, std::size_t size) {
  if (size > 0 && std::fwrite(bytes, 1, size, file_.get()) != size) refuse();
}

}  // namespace kernelry::io
