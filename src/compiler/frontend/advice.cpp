#include "compiler/frontend/advice.hpp"

#include "core/format.hpp"

namespace kernelry::dialect {
namespace {

struct Advice {
  /// With a space after each.
  std::string_view names;
  std::string_view text;
};

constexpr Advice advice[] = {
    {"threadIdx get_local_id gl_LocalInvocationID ",
     "write local_id(axis), or global_id(axis) for a place in the grid"},
    {"blockIdx get_group_id gl_WorkGroupID ",
     "write group_id(axis), or global_id(axis) for a place in the grid"},
    {"blockDim get_local_size gl_WorkGroupSize ", "write local_size(axis)"},
    {"gridDim get_num_groups gl_NumWorkGroups ", "write group_count(axis)"},
    {"get_global_id gl_GlobalInvocationID ", "write global_id(axis)"},
    {"get_global_size ", "write group_count(axis) * local_size(axis)"},
    {"gl_LocalInvocationIndex ", "write local_index()"},
    {"warpSize gl_SubgroupSize get_sub_group_size ", "write SUBGROUP_SIZE"},
    {"__syncthreads __syncwarp work_group_barrier memoryBarrierShared CLK_LOCAL_MEM_FENCE "
     "CLK_GLOBAL_MEM_FENCE ",
     "write barrier(), with no argument"},
    {"__shared__ __local local ", "write 'shared', as in 'shared f32 tile[32];'"},
    {"__global__ __kernel extern ", "a kernel starts 'kernel name(in f32 x[], out f32 y[])'"},
    {"__global global __restrict__ restrict ", "a buffer is 'in f32 x[]', 'out f32 x[]' or 'inout f32 x[]'"},
    {"__device__ __host__ __forceinline__ ", "a helper needs no qualifier"},
    {"__constant__ __constant ", "write 'const'"},
    {"__shfl __shfl_sync __shfl_up_sync __shfl_down_sync subgroupShuffle ",
     "write subgroup_shuffle(value, lane)"},
    {"__shfl_xor __shfl_xor_sync subgroupShuffleXor ", "write subgroup_shuffle_xor(value, mask)"},
    {"__ballot __ballot_sync subgroupBallot ", "write ballot(test)"},
    {"__any_sync subgroupAny ", "write subgroup_any(test)"},
    {"__all_sync subgroupAll ", "write subgroup_all(test)"},
    {"__reduce_add_sync subgroupAdd sub_group_reduce_add ", "write subgroup_sum(value)"},
    {"__popc __popcll bitCount ", "write popcount(value)"},
    {"__clz __clzll clz ", "write count_leading_zeros(value)"},
    {"__umulhi __umul64hi ", "write mul_hi(a, b)"},
    {"__dp4a ", "write dot4_i8(a, b, sum) or dot4_u8(a, b, sum)"},
    {"__expf native_exp ", "write fast_exp(x)"},
    {"__fdividef native_divide ", "write fast_divide(a, b)"},
    {"__float_as_int __float_as_uint __int_as_float __uint_as_float as_float as_int as_uint floatBitsToUint "
     "uintBitsToFloat reinterpret_cast ",
     "write bit_cast(type, value)"},
    {"static_cast __half2float __float2half ", "a cast is written f32(value)"},
    {"atomicAdd atomicSub ", "write atomic_add(x[i], value)"},
    {"atomicMin ", "write atomic_min(x[i], value)"},
    {"atomicMax ", "write atomic_max(x[i], value)"},
    {"atomicOr ", "write atomic_or(x[i], value)"},
    {"atomicAnd ", "write atomic_and(x[i], value)"},
    {"atomicXor ", "write atomic_xor(x[i], value)"},
    {"atomicExch atomicExchange atomic_xchg ", "write atomic_exchange(x[i], value)"},
    {"atomicCAS atomicCompSwap atomic_cmpxchg ", "write atomic_cas(x[i], expected, value)"},
    {"printf print ", "write the statement print(\"x is {}\", x)"},
    {"half __half float16_t ", "write f16"},
    {"__nv_bfloat16 ", "write bf16"},
    {"float2 float3 float4 vec2 vec3 vec4 int2 int3 int4 half2 ", "a vector is written vec<f32, 4>"},
    {"unsigned uint32_t ", "write u32"},
    {"int32_t ", "write i32"},
    {"long int64_t ", "write i64"},
    {"ulong uint64_t ", "write u64"},
    {"size_t ", "write index_t"},
};

/// C has each of these with an f at its end, for a float.
constexpr std::string_view math_functions =
    "floor ceil trunc round rint fabs fmod copysign fmin fmax ldexp sqrt rsqrt cbrt exp exp2 exp10 expm1 log "
    "log2 log10 log1p sin cos hypot sinh cosh asinh acosh erf tan asin acos atan atan2 tanh atanh erfc pow "
    "fma ";

bool lists(std::string_view names, std::string_view name) {
  return formatted(" {}", names).find(formatted(" {} ", name)) != std::string::npos;
}

}  // namespace

std::string advice_for(std::string_view name) {
  for (const auto& [names, text] : advice) {
    if (lists(names, name)) return formatted(": {}", text);
  }
  if (!name.ends_with('f')) return "";
  name.remove_suffix(1);
  if (name.starts_with("__")) name.remove_prefix(2);
  return lists(math_functions, name) ? formatted(": write {}, which takes an f32 too", name) : "";
}

}  // namespace kernelry::dialect
