#include "backends/hip/api.hpp"

#include <filesystem>
#include <span>
#include <vector>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/driver_files.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::hip {
namespace {

using cuda::ContextHandle;
using cuda::result::success;

/// The devices that this thread had chosen before each of our scopes, which nest only a few deep.
constinit thread_local std::array<int, 16> earlier_devices{};
constinit thread_local std::size_t depth = 0;

ContextHandle context_of(int device) { return reinterpret_cast<ContextHandle>(std::intptr_t{device} + 1); }
int device_of(ContextHandle context) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1);
}

/// HIP's own contexts are deprecated. A thread chooses a device instead.
void imitate_contexts(cuda::Api& api) {
  api.context_retain = [](ContextHandle* context, int device) {
    *context = context_of(device);
    return success;
  };
  api.context_current = [](ContextHandle* context) {
    int device = 0;
    const Result result = Runtime::get().get_device(&device);
    *context = context_of(device);
    return result;
  };
  api.context_push = [](ContextHandle context) {
    Result result = Runtime::get().get_device(&earlier_devices.at(depth));
    if (result == success) result = Runtime::get().set_device(device_of(context));
    if (result == success) ++depth;
    return result;
  };
  api.context_pop = [](ContextHandle*) { return Runtime::get().set_device(earlier_devices.at(--depth)); };
}

Runtime load_runtime() {
  const SharedLibrary library = load_library(platform::driver_files().hip);
  Runtime runtime;
#define KERNELRY_BIND(member, symbol, result, parameters) library.bind(runtime.member, #symbol);
  KERNELRY_HIP_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  // The plain name fills the layout of HIP 5.
  library.bind(runtime.properties, "hipGetDevicePropertiesR0600");

  cuda::Api& api = runtime.api;
#define KERNELRY_BIND(member, symbol) library.bind(api.member, #symbol);
  KERNELRY_HIP_TWINS(KERNELRY_BIND)
#undef KERNELRY_BIND
  imitate_contexts(api);
  api.error_name = [](Result code, const char** text) {
    *text = Runtime::get().error_name(code);
    return success;
  };
  api.error_string = [](Result code, const char** text) {
    *text = Runtime::get().error_string(code);
    return success;
  };
  api.forget_error = [] { Runtime::get().take_last_error(); };
  // A kernel may use all of the shared memory without asking.
  api.function_set_attribute = [](cuda::FunctionHandle, cuda::FunctionAttribute, int) { return success; };
  return runtime;
}

}  // namespace

const Runtime& Runtime::get() {
  static const Runtime runtime = load_runtime();
  return runtime;
}

SharedLibrary load_library(const std::vector<std::string>& files) {
  if (const auto loaded = SharedLibrary::loaded(files)) return *loaded;
  std::vector<std::string> paths;
  if (const auto runtime = SharedLibrary::loaded(platform::driver_files().hip)) {
    for (const std::string& file : files)
      paths.push_back(platform::utf8_text(platform::utf8_path(runtime->path()).replace_filename(file)));
  }
  // The last has no version, and so is taken only from the process or from beside its runtime.
  for (const std::string& file : std::span(files).first(files.size() - 1)) {
    for (const std::string& folder : hip_library_folders()) paths.push_back(folder + file);
  }
  return SharedLibrary(paths);
}

}  // namespace kernelry::hip
