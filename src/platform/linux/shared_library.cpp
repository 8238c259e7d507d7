#include "platform/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "platform/posix/system.hpp"

namespace kernelry {

std::vector<std::filesystem::path> platform::loaded_libraries() {
  std::vector<std::filesystem::path> held;
  const auto note = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<decltype(held)*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &held);
  return held;
}

bool platform::means_absent(std::string_view error, const std::string& file) {
  return error.starts_with(file + ": cannot open shared object file");
}

bool platform::is_kernelry_library(std::string_view file_name) {
  return file_name.starts_with("libkernelry.so");
}

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "a library";
}

}  // namespace kernelry
