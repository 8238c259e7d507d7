#include <algorithm>
#include <array>

#include <kernelry/extend/cpu/simd.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/vectors.hpp"

namespace kernelry {
namespace {

VectorLevel allowed_level() {
  constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
  const std::string name = environment("KERNELRY_VECTORS");
  const auto found = std::ranges::find(names, name.empty() ? names.back() : name);
  if (found == names.end())
    fail(ErrorCode::invalid_argument, "KERNELRY_VECTORS is '{}', and must be one of {}", name, joined(names));
  return static_cast<VectorLevel>(found - names.begin());
}

}  // namespace

VectorLevel vector_level() {
  static const VectorLevel level = std::min(platform::usable_vectors(), allowed_level());
  return level;
}

}  // namespace kernelry
