#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <kernelry/export.hpp>

namespace kernelry {

/// The numbers are fixed: kernels and the C ABI use them.
enum class ErrorCode {
  invalid_argument = 1,
  index_out_of_range,
  kernel_not_found,
  backend_not_supported,
  backend_not_available,
  unsupported_dtype,
  compile_failed,
  launch_failed,
  out_of_memory,
  device_lost,
  bad_file,
};

KERNELRY_API std::string_view to_string(ErrorCode code);

/// What the library throws. The message names the operator, the argument and the values.
class KERNELRY_API Error : public std::runtime_error {
public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

private:
  ErrorCode code_;
};

}  // namespace kernelry
