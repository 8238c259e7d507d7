// The instruction sets. Tiles are planned for them in a build without the JIT too.
#include "compiler/jit/processor.hpp"

namespace kernelry::jit {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
// In VectorLevel's order.
constexpr Processor processors[] = {
    {"", 4, 16, 32, false, false, false},
    {"+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt", 8, 16, 32, false, true, true, 4},
    {"+avx512f,+avx512vl,+avx512dq,+avx512bw,+evex512,+bmi,+bmi2,+lzcnt,+popcnt,+fast-gather", 16, 32, 1,
     true, true, true, 1}};
#else
constexpr Processor processors[] = {{"+neon", 4, 32, 32, false, true, false}};
#endif

}  // namespace

const Processor& Processor::of(VectorLevel level) { return processors[static_cast<std::size_t>(level)]; }

}  // namespace kernelry::jit
