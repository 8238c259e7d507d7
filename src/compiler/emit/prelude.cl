// The dialect's primitives in OpenCL C 1.2.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifdef __clang__
// Printed code is full of parentheses and of {0}, and some drivers write warnings to the terminal.
#pragma clang diagnostic ignored "-Weverything"
#endif

#define KR_UNROLL _Pragma("unroll")
#define i32 int
#define u32 uint
#define i64 long
#define u64 ulong
#define f32 float
#define f64 double
#define kr_address __global char*
#define kr_bits8 uchar
#define kr_bits16 ushort
#define kr_words2 uint2
#define kr_words4 uint4
// A pack moves the same elements as whole words.
typedef ushort __attribute__((may_alias)) kr_half_word;

#define KR_FUNCTION static inline __attribute__((always_inline))
#define KR_CAST(type, value) ((type)(value))

#define kr_f32_to_bits as_uint
#define kr_f32_from_bits as_float
#define kr_f64_to_bits as_ulong
#define kr_f64_from_bits as_double
#define kr_leading_zeros(value) ((int)clz(value))
#define kr_popcount(value) ((int)popcount(value))

// NVIDIA's compiler puts an array of constants in one address space, and reads it from another.
KR_FUNCTION void kr_not_constant(void) {}

// A processor traps when it divides by 0, or the least integer by -1. The divisor that stands in for these
// does not depend on the dividend, so that a loop can still prepare it once.
#define KR_SIGNED_DIVISION(type, bits)                                                       \
  KR_FUNCTION type kr_divide_##type(type a, type b) {                                      \
    return (type)((bits)(a / ((bits)b + 1 > 1 ? b : 1)) * (b == -1 ? (bits)-1 : 1));         \
  }                                                                                          \
  KR_FUNCTION type kr_remainder_##type(type a, type b) { return a % ((bits)b + 1 > 1 ? b : 1); }
KR_SIGNED_DIVISION(i32, u32)
KR_SIGNED_DIVISION(i64, u64)

#define KR_UNSIGNED_DIVISION(type)                                                     \
  KR_FUNCTION type kr_divide_##type(type a, type b) { return a / (b != 0 ? b : 1); } \
  KR_FUNCTION type kr_remainder_##type(type a, type b) { return a % (b != 0 ? b : 1); }
KR_UNSIGNED_DIVISION(u32)
KR_UNSIGNED_DIVISION(u64)

#define kr_thread() ((uint)get_local_id(0))
#define kr_group_0() ((uint)get_group_id(0))
#define kr_group_1() ((uint)get_group_id(1))
#define kr_group_2() ((uint)get_group_id(2))
#define kr_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define kr_shared_barrier() barrier(CLK_LOCAL_MEM_FENCE)

#ifdef POCL_DEVICE_ADDRESS_BITS
// The stores keep LLVM from making two of these one. Inline assembly would crash PoCL 4 to 6.
#define kr_fence_for_pocl(number)   \
  {                                 \
    volatile int kr_mark = number;  \
    kr_shared_barrier();            \
    kr_mark = -number;              \
  }
#define kr_varying_for_pocl(test) ((bool)(test) != (kr_thread() == ~0u))

// PoCL's own roundings go through an integer, so that one of NaN or of a large constant is undefined.
#define KR_ROUNDING static inline __attribute__((overloadable))
#define KR_ROUNDINGS(type, suffix)                                         \
  KR_ROUNDING type kr_floor(type x) { return __builtin_floor##suffix(x); } \
  KR_ROUNDING type kr_ceil(type x) { return __builtin_ceil##suffix(x); }   \
  KR_ROUNDING type kr_trunc(type x) { return __builtin_trunc##suffix(x); } \
  KR_ROUNDING type kr_rint(type x) { return __builtin_rint##suffix(x); }
KR_ROUNDINGS(f32, f)
#ifdef cl_khr_fp64
KR_ROUNDINGS(f64, )
#endif
#undef floor
#undef ceil
#undef trunc
#undef rint
#define floor kr_floor
#define ceil kr_ceil
#define trunc kr_trunc
#define rint kr_rint
#else
#define kr_fence_for_pocl(number)
#define kr_varying_for_pocl(test) (test)
#endif

#define kr_at(base, index, size) ((base) + (long)(index) * (size))
#define kr_place(type, at) (*(__global type*)(at))
#define kr_make_words2(a, b) ((uint2)(a, b))
#define kr_make_words4(a, b, c, d) ((uint4)(a, b, c, d))
#define kr_load1(reach, at) ((uint)kr_place(uchar, at))
#define kr_load2(reach, at) ((uint)kr_place(kr_half_word, at))
#define kr_load4(reach, at) kr_place(uint, at)
#define kr_load8(reach, at) kr_place(uint2, at)
#define kr_load16(reach, at) kr_place(uint4, at)
#define kr_store1(reach, at, word) (kr_place(uchar, at) = (uchar)(word))
#define kr_store2(reach, at, word) (kr_place(kr_half_word, at) = (ushort)(word))
#define kr_store4(reach, at, word) (kr_place(uint, at) = (word))
#define kr_store8(reach, at, words) (kr_place(uint2, at) = (words))
#define kr_store16(reach, at, words) (kr_place(uint4, at) = (words))

#define kr_atomic_add_32(place, value) atomic_add(&(place), value)
#define kr_atomic_min_32(place, value) atomic_min(&(place), value)
#define kr_atomic_max_32(place, value) atomic_max(&(place), value)
#define kr_atomic_or_32(place, value) atomic_or(&(place), value)
#define kr_atomic_and_32(place, value) atomic_and(&(place), value)
#define kr_atomic_xor_32(place, value) atomic_xor(&(place), value)
#define kr_atomic_exchange_32(place, value) atomic_xchg(&(place), value)
#define kr_atomic_cas_32(place, expected, value) atomic_cmpxchg(&(place), expected, value)
#define kr_atomic_add_64(place, value) atom_add(&(place), value)
#define kr_atomic_min_64(place, value) atom_min(&(place), value)
#define kr_atomic_max_64(place, value) atom_max(&(place), value)
#define kr_atomic_or_64(place, value) atom_or(&(place), value)
#define kr_atomic_and_64(place, value) atom_and(&(place), value)
#define kr_atomic_xor_64(place, value) atom_xor(&(place), value)
#define kr_atomic_exchange_64(place, value) atom_xchg(&(place), value)
#define kr_atomic_cas_64(place, expected, value) atom_cmpxchg(&(place), expected, value)

#if KR_NVIDIA

// NVIDIA's OpenCL has no extension for subgroups, f16 or float atomics, but it takes inline PTX.

KR_FUNCTION u32 kr_shuffle(u32 word, i32 lane) {
  u32 result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(lane));
  return result;
}

KR_FUNCTION u32 kr_shuffle_xor(u32 word, i32 mask) {
  u32 result;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(mask));
  return result;
}

KR_FUNCTION u64 kr_ballot(u32 test) {
  u32 lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(lanes) : "r"(test));
  return lanes;
}

#define kr_atomic_add_float(place, value) kr_add_to(&(place), value)
KR_FUNCTION f32 kr_add_to(__global f32* place, f32 value) {
  f32 old;
  asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(place), "f"(value) : "memory");
  return old;
}

KR_FUNCTION f32 kr_from_f16(u32 bits) {
  f32 value;
  asm("{ .reg .b16 a, b; mov.b32 {a, b}, %1; cvt.f32.f16 %0, a; }" : "=f"(value) : "r"(bits));
  return value;
}

KR_FUNCTION u32 kr_pack_f16(f32 low, f32 high) {
  u32 bits;
  asm("{ .reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }"
      : "=r"(bits)
      : "f"(low), "f"(high));
  return bits;
}

#else

KR_FUNCTION f32 kr_from_f16(u32 bits) {
  ushort narrow = (ushort)bits;
  return vload_half(0, (const half*)&narrow);
}

KR_FUNCTION u32 kr_pack_f16(f32 low, f32 high) {
  ushort narrow[2];
  vstore_half_rte(low, 0, (half*)narrow);
  vstore_half_rte(high, 1, (half*)narrow);
  return (uint)narrow[0] | (uint)narrow[1] << 16;
}

#endif
