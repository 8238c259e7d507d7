#include "platform/shared_library.hpp"

#include <dlfcn.h>
#include <mach-o/dyld.h>

#include <memory>

#include "platform/posix/system.hpp"

namespace kernelry {

std::vector<std::filesystem::path> platform::loaded_libraries() {
  std::vector<std::filesystem::path> held;
  for (std::uint32_t i = 0; const char* path = _dyld_get_image_name(i); ++i) held.emplace_back(path);
  return held;
}

// dyld lists the places that it tried, each as 'path' (reason).
bool platform::means_absent(std::string_view error, const std::string&) {
  for (std::size_t at = 0; (at = error.find("' (", at)) != std::string_view::npos; ++at) {
    if (!error.substr(at).starts_with("' (no such file")) return false;
  }
  return error.find("): tried: ") != std::string_view::npos;
}

bool platform::is_kernelry_library(std::string_view file_name) {
  return file_name.starts_with("libkernelry.") && file_name.ends_with(".dylib");
}

// There is no dlinfo, but a library that is opened again has the same handle.
std::string SharedLibrary::path() const {
  for (const std::filesystem::path& path : platform::loaded_libraries()) {
    const std::unique_ptr<void, decltype(&dlclose)> again(
        dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD), &dlclose);
    if (again.get() == handle_) return path;
  }
  return "a library";
}

}  // namespace kernelry
