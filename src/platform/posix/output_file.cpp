#include "platform/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/drafts.hpp"
#include "platform/posix/descriptor.hpp"
#include "platform/posix/system.hpp"

namespace kernelry::io {
namespace {

namespace fs = std::filesystem;

/// Also a link to a file that is not there yet.
fs::path with_links_followed(fs::path path) {
  std::error_code error;
  for (int links = 0; links < 40 && is_symlink(path, error); ++links)
    path = path.parent_path() / read_symlink(path, error);
  return weakly_canonical(absolute(path, error), error);
}

}  // namespace

// A writer locks its draft before its first byte, and the system unlocks it however the writer ends.
void remove_if_abandoned(const fs::path& path) {
  const Descriptor draft(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (lseek(draft.number(), 0, SEEK_END) > 0 && flock(draft.number(), LOCK_EX | LOCK_NB) == 0)
    unlink(path.c_str());
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::open_document() {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) refuse();
  if (exists && !S_ISREG(old.st_mode)) {
    file_.reset(std::fopen(path_.c_str(), "wbe"));
    if (!file_) refuse();
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) refuse();
  target_ = with_links_followed(path_);
  open_draft();
  if (!exists) return;
  // Some file systems have no owners or modes, and only root may give a file away.
  const int draft = fileno(file_.get());
  [[maybe_unused]] const bool has_group =
      fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, -1, old.st_gid) == 0;
  fchmod(draft, old.st_mode & ALLPERMS);
}

void OutputFile::open_draft() {
  const int mode = kind_ == Kind::document ? 0666 : 0600;
  int draft = platform::open_nameless_file(target_.parent_path(), mode);
  if (draft < 0) {
    remove_abandoned_drafts(target_.parent_path());
    draft_ = draft_beside(target_);
    draft = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  }
  if (draft < 0) refuse();
  file_.reset(fdopen(draft, "wb"));
  if (!file_) refuse();
  flock(draft, LOCK_EX | LOCK_NB);
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) refuse();
  if (kind_ == Kind::document && !target_.empty() && !platform::sync_to_disk(fileno(file_.get()))) refuse();
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  if (draft_.empty()) {
    draft_ = draft_beside(target_);
    if (!platform::name_file(fileno(file_.get()), draft_)) refuse();
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) refuse();
  draft_.clear();
  if (kind_ != Kind::document) return;
  // A folder may be closed to reading, or on a file system that cannot sync one.
  const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number() >= 0 && fsync(folder.number()) != 0 && errno != EINVAL) refuse();
}

}  // namespace kernelry::io
