#include "platform/environment.hpp"

#include <filesystem>

#include "platform/windows/system.hpp"

namespace kernelry::platform {

const char folder_separator = ';';

std::string variable(const char* name) {
  const std::wstring wide_name = to_utf16(name);
  // The result is the room that it needs if it has too little, and else its length.
  for (std::wstring value;;) {
    const DWORD size = GetEnvironmentVariableW(wide_name.c_str(), value.data(), value.size());
    const bool fits = size <= value.size();
    value.resize(size);
    if (fits) return to_utf8(value);
  }
}

std::string user_cache_folder() {
  const std::string folder = variable("LOCALAPPDATA");
  return std::filesystem::path(to_utf16(folder)).is_absolute() ? folder : "";
}

}  // namespace kernelry::platform
