// The dialect's scalar types. With them, C++ and a kernel include the same file of structs, and a launch
// takes such a struct as it is. The file may give C++ more under `#ifdef __cplusplus`.
#pragma once

#include <cstdint>

namespace kernelry {

using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;
/// The launch narrows it where the kernel's has 32 bits.
using index_t = std::int64_t;

}  // namespace kernelry
