#include "platform/windows/system.hpp"

#include "core/format.hpp"

namespace kernelry::platform {

// Neither conversion can fail, since each replaces what is malformed, and has room for the longest result.
std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(), 3 * size, nullptr, nullptr));
  return bytes;
}

std::string error_text(DWORD error) {
  wchar_t words[512];
  const DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                    error, 0, words, std::size(words), nullptr);
  const std::string text = to_utf8({words, size});
  return size == 0 ? formatted("error {}", error) : text.substr(0, text.find_last_not_of(". \r\n") + 1);
}

void fail_on_last_error(const std::wstring& path, std::string_view problem) {
  const std::string cause = error_text();
  fail(ErrorCode::bad_file, "{}: {}{}", to_utf8(path), problem, cause);
}

}  // namespace kernelry::platform
