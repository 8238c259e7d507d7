#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "core/format.hpp"

namespace kernelry {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_) return;
    // A file that is there and does not load says more than one that is absent.
    const std::string error = dlerror();
    const bool is_absent = error.starts_with(candidate + ": cannot open shared object file");
    if (reason.empty() || !is_absent) reason = error;
  }
  throw Error(ErrorCode::backend_not_available, reason);
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::require(const char* symbol) const {
  void* address = find(symbol);
  if (!address) fail(ErrorCode::backend_not_available, "{} is too old: it has no {}", path(), symbol);
  return address;
}

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "a library";
}

}  // namespace kernelry
