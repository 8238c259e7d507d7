#include "backends/cuda/api.hpp"

#include "core/format.hpp"
#include "platform/driver_files.hpp"
#include "platform/shared_library.hpp"

namespace kernelry::cuda {

Api Api::load() {
  const SharedLibrary library(platform::driver_files().cuda);
  Api api;
#define KERNELRY_BIND(member, symbol, parameters) library.bind(api.member, #symbol);
  KERNELRY_CUDA_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
#define KERNELRY_BIND(member, symbol, parameters) \
  if (library.find(#symbol)) library.bind(api.member, #symbol);
  KERNELRY_CUDA_OPTIONAL_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  return api;
}

std::string Api::describe(Result code) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (error_name(code, &name) != result::success || error_string(code, &meaning) != result::success ||
      !name || !meaning) {
    return formatted("error {}", code);
  }
  return formatted("{} ({})", name, meaning);
}

void Api::require(Result code, const char* action) const {
  if (code == result::success) return;
  forget_error();
  fail(ErrorCode::backend_not_available, "{} gave {}", action, describe(code));
}

}  // namespace kernelry::cuda
