// The process's environment. All text is UTF-8.
#pragma once

#include <string>

namespace kernelry::platform {

/// What stands between the folders of a list, as in PATH.
extern const char folder_separator;

/// Empty if it is not set.
std::string variable(const char* name);

/// Where this user's programs keep their caches. Empty if the user has no such folder.
std::string user_cache_folder();

}  // namespace kernelry::platform
