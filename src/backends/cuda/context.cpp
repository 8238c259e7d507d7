#include "backends/cuda/context.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace kernelry::cuda {

void Context::raise(Result code, std::string_view action, ErrorCode otherwise) const {
  api.forget_error();
  const std::string message = formatted("{} gave {}", action, api.describe(code));
  if (std::find(result::sticky.begin(), result::sticky.end(), code) != result::sticky.end())
    device.lose(message);
  throw Error(code == result::out_of_memory ? ErrorCode::out_of_memory : otherwise, message);
}

}  // namespace kernelry::cuda
