// The dialect's primitives in CUDA C++ and HIP. It needs no header.

typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef char* kr_address;
typedef unsigned char kr_bits8;
typedef unsigned short kr_bits16;
typedef uint2 kr_words2;
typedef uint4 kr_words4;
// A pack moves the same elements as whole words.
typedef unsigned short __attribute__((may_alias)) kr_half_word;

#define KR_FUNCTION static __device__ inline __attribute__((always_inline))
#define KR_CAST(type, value) type(value)

#define kr_f32_to_bits __float_as_uint
#define kr_f32_from_bits __uint_as_float
#define kr_f64_to_bits(value) u64(__double_as_longlong(value))
#define kr_f64_from_bits(bits) __longlong_as_double(i64(bits))
#define kr_leading_zeros(value) i32(__clz(i32(value)))
#define kr_popcount(value) i32(__popc(value))

// NVRTC 13 crashes on a `?:` of structs that stands bare in braces.
template <class Value>
KR_FUNCTION Value kr_copy(Value value) {
  return value;
}

#define kr_thread() u32(threadIdx.x)
#define kr_group_0() u32(blockIdx.x)
#define kr_group_1() u32(blockIdx.y)
#define kr_group_2() u32(blockIdx.z)
#define kr_barrier __syncthreads
#define kr_shared_barrier __syncthreads

#define kr_at(base, index, size) ((base) + i64(index) * (size))
#define kr_place(type, at) (*reinterpret_cast<type*>(at))
#define kr_make_words2 make_uint2
#define kr_make_words4 make_uint4
#define kr_load1(reach, at) u32(kr_place(unsigned char, at))
#define kr_load2(reach, at) u32(kr_place(kr_half_word, at))
#define kr_load4(reach, at) kr_place(u32, at)
#define kr_load8(reach, at) kr_place(uint2, at)
#define kr_load16(reach, at) kr_place(uint4, at)
#define kr_store1(reach, at, word) (kr_place(unsigned char, at) = (word))
#define kr_store2(reach, at, word) (kr_place(kr_half_word, at) = (word))
#define kr_store4(reach, at, word) (kr_place(u32, at) = (word))
#define kr_store8(reach, at, words) (kr_place(uint2, at) = (words))
#define kr_store16(reach, at, words) (kr_place(uint4, at) = (words))

#define kr_atomic_add_32(place, value) atomicAdd(&(place), value)
#define kr_atomic_min_32(place, value) atomicMin(&(place), value)
#define kr_atomic_max_32(place, value) atomicMax(&(place), value)
#define kr_atomic_or_32(place, value) atomicOr(&(place), value)
#define kr_atomic_and_32(place, value) atomicAnd(&(place), value)
#define kr_atomic_xor_32(place, value) atomicXor(&(place), value)
#define kr_atomic_exchange_32(place, value) atomicExch(&(place), value)
#define kr_atomic_cas_32(place, expected, value) atomicCAS(&(place), expected, value)
#define kr_atomic_min_64 kr_atomic_min_32
#define kr_atomic_max_64 kr_atomic_max_32

// These have no signed form.
#define kr_unsigned(place) reinterpret_cast<u64*>(&(place))
#define kr_atomic_add_64(place, value) decltype(+(value))(atomicAdd(kr_unsigned(place), u64(value)))
#define kr_atomic_or_64(place, value) decltype(+(value))(atomicOr(kr_unsigned(place), u64(value)))
#define kr_atomic_and_64(place, value) decltype(+(value))(atomicAnd(kr_unsigned(place), u64(value)))
#define kr_atomic_xor_64(place, value) decltype(+(value))(atomicXor(kr_unsigned(place), u64(value)))
#define kr_atomic_exchange_64(place, value) decltype(+(value))(atomicExch(kr_unsigned(place), u64(value)))
#define kr_atomic_cas_64(place, expected, value) \
  decltype(+(value))(atomicCAS(kr_unsigned(place), u64(expected), u64(value)))

KR_FUNCTION f32 kr_atomic_add_float(f32& place, f32 value) { return atomicAdd(&place, value); }

KR_FUNCTION f64 kr_atomic_add_float(f64& place, f64 value) {
#if defined(__HIP__) || __CUDA_ARCH__ >= 600
  return atomicAdd(&place, value);
#else
  u64 guess, seen = kr_f64_to_bits(place);
  do {
    guess = seen;
    seen = atomicCAS(reinterpret_cast<u64*>(&place), guess, kr_f64_to_bits(kr_f64_from_bits(guess) + value));
  } while (seen != guess);
  return kr_f64_from_bits(seen);
#endif
}

// Such a kernel is launched before the one ahead of it has ended, which hides most of a launch's cost.
KR_FUNCTION void kr_follow() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#ifdef __HIP__

#define kr_shuffle(word, lane) __shfl(word, lane, KR_SUBGROUP_SIZE)
#define kr_shuffle_xor(word, mask) __shfl_xor(word, mask, KR_SUBGROUP_SIZE)
#define kr_ballot(test) u64(__ballot(test))

// HIP has no overloads of these two for an f32, which would be widened.
KR_FUNCTION f32 kr_hip_rsqrt(f32 x) { return rsqrtf(x); }
KR_FUNCTION f64 kr_hip_rsqrt(f64 x) { return rsqrt(x); }
KR_FUNCTION f32 kr_hip_exp10(f32 x) { return exp10f(x); }
KR_FUNCTION f64 kr_hip_exp10(f64 x) { return exp10(x); }
#define rsqrt kr_hip_rsqrt
#define exp10 kr_hip_exp10

// HIP 6.3 narrows an unsigned division whose operands were widened from signed ones, and loses their upper
// bits. So it is not shown where a dividend comes from, unless the division becomes a shift or a product.
template <class T>
KR_FUNCTION T kr_dividend(T a, T b) {
  if (!__builtin_constant_p(b) || (sizeof(T) == 8 && (b & (b - 1)) != 0)) asm("" : "+v"(a));
  return a;
}
KR_FUNCTION u32 kr_divide_u32(u32 a, u32 b) { return kr_dividend(a, b) / b; }
KR_FUNCTION u64 kr_divide_u64(u64 a, u64 b) { return kr_dividend(a, b) / b; }
KR_FUNCTION u32 kr_remainder_u32(u32 a, u32 b) { return kr_dividend(a, b) % b; }
KR_FUNCTION u64 kr_remainder_u64(u64 a, u64 b) { return kr_dividend(a, b) % b; }

KR_FUNCTION f32 kr_from_f16(u32 bits) {
  return __builtin_bit_cast(_Float16, static_cast<unsigned short>(bits));
}

KR_FUNCTION u32 kr_pack_f16(f32 low, f32 high) {
  return __builtin_bit_cast(unsigned short, _Float16(low)) |
         u32(__builtin_bit_cast(unsigned short, _Float16(high))) << 16;
}

#else

#define kr_shuffle(word, lane) __shfl_sync(~0u, word, lane)
#define kr_shuffle_xor(word, mask) __shfl_xor_sync(~0u, word, mask)
#define kr_ballot(test) u64(__ballot_sync(~0u, test))

KR_FUNCTION f32 kr_from_f16(u32 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

KR_FUNCTION u32 kr_pack_f16(f32 low, f32 high) {
  u32 bits;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
#else
  asm("{ .reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }"
      : "=r"(bits)
      : "f"(low), "f"(high));
#endif
  return bits;
}

#endif
