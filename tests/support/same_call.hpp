// For holding our declarations against a vendor's headers.
#pragma once

#include <cstdint>
#include <type_traits>

namespace kernelry {

/// Whether two types are passed alike, through any depth of pointers. Handles and structs are opaque here.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_same_v<Ours, std::uint64_t> && std::is_same_v<Theirs, void*>) {
    // HIP's device addresses are pointers.
    return sizeof(Ours) == sizeof(Theirs);
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_scalar_v<Ours> && std::is_scalar_v<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  } else {
    return std::is_class_v<Ours> == std::is_class_v<Theirs> && std::is_void_v<Ours> == std::is_void_v<Theirs>;
  }
}

template <class Ours, class... OurArguments, class Theirs, class... TheirArguments>
constexpr bool same_call(Ours (*)(OurArguments...), Theirs (*)(TheirArguments...)) {
  return alike<Ours, Theirs>() && (alike<OurArguments, TheirArguments>() && ...);
}

}  // namespace kernelry

#define EXPECT_SAME(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))
