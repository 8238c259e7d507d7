#include "platform/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include <kernelry/error.hpp>

namespace kernelry {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, Binding binding) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), (binding == Binding::now ? RTLD_NOW : RTLD_LAZY) | RTLD_LOCAL);
    if (handle_) return;
    // A file that is there and does not load says more than one that is absent.
    const std::string error = dlerror();
    const bool is_absent = error.starts_with(candidate + ": cannot open shared object file");
    if (reason.empty() || !is_absent) reason = error;
  }
  throw Error(ErrorCode::backend_not_available, reason);
}

std::optional<SharedLibrary> SharedLibrary::loaded(const std::vector<std::string>& files) {
  std::vector<std::filesystem::path> held;
  const auto note = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<decltype(held)*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &held);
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
         std::filesystem::path(own.dli_fname).filename().string().starts_with("libkernelry.so");
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "a library";
}

}  // namespace kernelry
