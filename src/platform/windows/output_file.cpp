#include "platform/output_file.hpp"

#include <cstring>
#include <vector>

#include "platform/drafts.hpp"
#include "platform/windows/streams.hpp"

namespace kernelry::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_to_write(const fs::path& path) {
  platform::fail_on_last_error(path.native(), "cannot be written: ");
}

/// With links followed. Empty on a fault.
fs::path path_of(HANDLE file) {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetFinalPathNameByHandleW(file, path.data(), path.size(), 0));
  return path;
}

/// Empty on a fault. mingw-w64's `absolute` spoils a path that starts with two backslashes.
fs::path full_path(const fs::path& path) {
  std::wstring full(UNICODE_STRING_MAX_CHARS, L'\0');
  full.resize(GetFullPathNameW(path.c_str(), full.size(), full.data(), nullptr));
  return full;
}

/// Empty if there is no such file, or its file system has no rights.
std::vector<std::byte> rights_of(const fs::path& path) {
  DWORD size = 0;
  if (GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size) ||
      GetLastError() != ERROR_INSUFFICIENT_BUFFER)
    return {};
  std::vector<std::byte> rights(size);
  if (!GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
    refuse_to_write(path);
  return rights;
}

bool delete_on_close(HANDLE file, bool deletes) {
  FILE_DISPOSITION_INFO disposition{deletes};
  return SetFileInformationByHandle(file, FileDispositionInfo, &disposition, sizeof disposition);
}

/// Since Windows 10, NTFS replaces a file that readers have open. Elsewhere they get a second to finish.
bool move_over(HANDLE file, const fs::path& target) {
  // FileRenameInfoEx, and its flags to replace and to do so as POSIX does. Older headers lack their names.
  constexpr auto rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD replace_at_once = 0x1 | 0x2;

  const std::wstring name = full_path(target);
  std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + name.size() * sizeof(wchar_t));
  auto* request = new (bytes.data()) FILE_RENAME_INFO{};
  request->FileNameLength = name.size() * sizeof(wchar_t);
  std::memcpy(&bytes[offsetof(FILE_RENAME_INFO, FileName)], name.data(), request->FileNameLength);
  std::memcpy(bytes.data(), &replace_at_once, sizeof replace_at_once);
  if (SetFileInformationByHandle(file, rename_with_flags, request, bytes.size())) return true;

  request->ReplaceIfExists = TRUE;
  for (int tries = 100; !SetFileInformationByHandle(file, FileRenameInfo, request, bytes.size()); Sleep(10)) {
    const bool may_be_open =
        GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
    if (!may_be_open || --tries == 0) return false;
  }
  return true;
}

}  // namespace

// A writer lets no one else delete its draft.
void remove_if_abandoned(const fs::path& path) { DeleteFileW(path.c_str()); }

OutputFile::~OutputFile() {
  if (file_ && !draft_.empty()) delete_on_close(handle_of(file_), true);
}

void OutputFile::open_document() {
  platform::Handle old = platform::owned(
      CreateFileW(path_.c_str(), GENERIC_WRITE, share_all, nullptr, OPEN_EXISTING, 0, nullptr));
  if (!old && GetLastError() != ERROR_FILE_NOT_FOUND) refuse_to_write(path_);
  if (old && GetFileType(old.get()) != FILE_TYPE_DISK) {
    file_ = stream_of(std::move(old), "wb");
    if (!file_) refuse();
    return;
  }
  target_ = old ? path_of(old.get()) : full_path(path_);
  if (target_.empty()) refuse_to_write(path_);
  open_draft();
}

// A cache entry inherits its folder's rights.
void OutputFile::open_draft() {
  std::vector<std::byte> rights = kind_ == Kind::document ? rights_of(target_) : std::vector<std::byte>();
  SECURITY_ATTRIBUTES attributes{sizeof attributes, rights.empty() ? nullptr : rights.data()};
  draft_ = draft_beside(target_);
  platform::Handle draft = platform::owned(CreateFileW(draft_.c_str(), GENERIC_WRITE | DELETE,
                                                       FILE_SHARE_READ, &attributes, CREATE_NEW, 0, nullptr));
  // The system closes the file however the writer ends.
  if (!draft || !delete_on_close(draft.get(), true)) refuse_to_write(path_);
  file_ = stream_of(std::move(draft), "wb");
  if (!file_) refuse();
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) refuse();
  if (kind_ == Kind::document && !target_.empty() && !FlushFileBuffers(handle_of(file_)))
    refuse_to_write(path_);
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  if (!delete_on_close(handle_of(file_), false) || !move_over(handle_of(file_), target_))
    refuse_to_write(path_);
  draft_.clear();
  // While it is open, no other writer can replace it.
  file_.reset();
}

}  // namespace kernelry::io
