#include "platform/shared_library.hpp"

#include <dlfcn.h>

#include <kernelry/error.hpp>
#include <kernelry/plugin.hpp>

#include "platform/posix/system.hpp"

namespace kernelry {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, Binding binding) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), (binding == Binding::now ? RTLD_NOW : RTLD_LAZY) | RTLD_LOCAL);
    if (handle_) return;
    // A file that is there and does not load says more than one that is absent.
    const std::string error = dlerror();
    if (reason.empty() || !platform::means_absent(error, candidate)) reason = error;
  }
  throw Error(ErrorCode::backend_not_available, reason);
}

std::optional<SharedLibrary> SharedLibrary::loaded(const std::vector<std::string>& files) {
  const std::vector<std::filesystem::path> held = platform::loaded_libraries();
  for (const std::string& file : files) {
    for (const std::filesystem::path& path : held) {
      const std::string name = path.filename();
      if (name == file || name.starts_with(file + ".")) return SharedLibrary({path.string()});
    }
  }
  return {};
}

bool SharedLibrary::is_kernelry_shared() {
  Dl_info own{};
  return dladdr(reinterpret_cast<void*>(&is_kernelry_shared), &own) != 0 &&
         platform::is_kernelry_library(std::filesystem::path(own.dli_fname).filename().string());
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

std::filesystem::path detail::cmake_dir() {
  Dl_info own{};
  if (dladdr(reinterpret_cast<void*>(&SharedLibrary::is_kernelry_shared), &own) == 0) return {};
  return std::filesystem::weakly_canonical(own.dli_fname).replace_filename("cmake/Kernelry");
}

}  // namespace kernelry
