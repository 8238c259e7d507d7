#include "core/format.hpp"
#include "platform/files.hpp"
#include "platform/windows/system.hpp"

// They need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace kernelry::io {
namespace {

/// The user that this process runs as. The folder is for the message.
class CurrentUser {
public:
  explicit CurrentUser(const std::filesystem::path& folder) {
    HANDLE opened = nullptr;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened)) platform::fail_on_last_error(folder);
    const platform::Handle token(opened);
    DWORD size = 0;
    if (!GetTokenInformation(token.get(), TokenUser, &answer_, sizeof answer_, &size))
      platform::fail_on_last_error(folder);
  }
  CurrentUser(const CurrentUser&) = delete;
  CurrentUser& operator=(const CurrentUser&) = delete;

  PSID id() const { return answer_.user.User.Sid; }

  bool trusts(PSID other) const {
    const auto is = [&](WELL_KNOWN_SID_TYPE kind) { return IsWellKnownSid(other, kind); };
    return EqualSid(other, id()) || is(WinLocalSystemSid) || is(WinBuiltinAdministratorsSid) ||
           is(WinCreatorOwnerSid) || is(WinCreatorOwnerRightsSid);
  }

private:
  struct {
    TOKEN_USER user;
    BYTE id[SECURITY_MAX_SID_SIZE];
  } answer_{};
};

bool lets_others_write(ACL* rules, const CurrentUser& user) {
  constexpr ACCESS_MASK writing =
      FILE_ADD_FILE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  // No list at all allows everything.
  if (!rules) return true;
  for (DWORD i = 0; i < rules->AceCount; ++i) {
    void* entry = nullptr;
    if (!GetAce(rules, i, &entry)) return true;
    auto* rule = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (rule->Mask & writing) != 0 &&
        !user.trusts(&rule->SidStart))
      return true;
  }
  return false;
}

/// Only the user and the system have rights, and what is made in the folder inherits that.
platform::Local<void> private_rights(const std::filesystem::path& folder) {
  wchar_t* name = nullptr;
  if (!ConvertSidToStringSidW(CurrentUser(folder).id(), &name)) platform::fail_on_last_error(folder);
  const platform::Local<wchar_t> user(name);
  const std::wstring rules = std::wstring(L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;") + user.get() + L")";
  PSECURITY_DESCRIPTOR rights = nullptr;
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(rules.c_str(), SDDL_REVISION_1, &rights, nullptr))
    platform::fail_on_last_error(folder);
  return platform::Local<void>(rights);
}

}  // namespace

bool exists_privately(const std::filesystem::path& folder) {
  if (GetFileAttributesW(folder.c_str()) == INVALID_FILE_ATTRIBUTES) return false;
  PSID owner = nullptr;
  ACL* rules = nullptr;
  PSECURITY_DESCRIPTOR found = nullptr;
  const DWORD error = GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT,
                                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                            nullptr, &rules, nullptr, &found);
  if (error != ERROR_SUCCESS) fail(ErrorCode::bad_file, "{}: {}", folder, platform::error_text(error));
  const platform::Local<void> rights(found);
  const CurrentUser user(folder);
  if (!owner || !user.trusts(owner) || lets_others_write(rules, user))
    fail(ErrorCode::bad_file, "{}: other users can write to it", folder);
  return true;
}

void make_private_folder(const std::filesystem::path& folder) {
  const platform::Local<void> rights = private_rights(folder);
  SECURITY_ATTRIBUTES attributes{sizeof attributes, rights.get()};
  std::filesystem::path partial = folder.root_path();
  for (const std::filesystem::path& part : folder.relative_path()) {
    partial /= part;
    if (GetFileAttributesW(partial.c_str()) == INVALID_FILE_ATTRIBUTES &&
        !CreateDirectoryW(partial.c_str(), &attributes) && GetLastError() != ERROR_ALREADY_EXISTS) {
      platform::fail_on_last_error(partial);
    }
  }
}

}  // namespace kernelry::io
