#define FMT_HEADER_ONLY
#include "core/format.hpp"

#include <fmt/format.h>

namespace kernelry {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace kernelry
