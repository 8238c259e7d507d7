#include "platform/environment.hpp"

#include <cstdlib>

#include "platform/posix/system.hpp"

namespace kernelry::platform {

const char folder_separator = ':';

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string user_cache_folder() {
  if (std::string xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) return xdg;
  if (const std::string home = variable("HOME"); home.starts_with('/')) return home + home_cache_folder;
  return {};
}

}  // namespace kernelry::platform
