// The dialect's primitives in Vulkan's GLSL. A shader needs only the features of the ones that it uses.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = KR_GROUP_SIZE) in;

#define i32 int
#define u32 uint
#define i64 int64_t
#define u64 uint64_t
#define f32 float
#define f64 double
#define kr_address uint64_t
#define kr_bits8 uint8_t
#define kr_bits16 uint16_t
#define kr_words2 uvec2
#define kr_words4 uvec4

#define KR_FUNCTION
#define KR_CAST(type, value) type(value)

#define kr_f32_to_bits floatBitsToUint
#define kr_f32_from_bits uintBitsToFloat
#define kr_f64_to_bits doubleBitsToUint64
#define kr_f64_from_bits uint64BitsToDouble
#define kr_leading_zeros(value) (31 - findMSB(value))
// NVIDIA's compiler narrows the count of a widened byte or short, and then extends its sign.
int kr_popcount(uint value) { return bitCount(value | 0x80000000u) - 1 + int(value >> 31); }

// GLSL's % is undefined for negative operands.
i32 kr_remainder_i32(i32 a, i32 b) { return a - a / b * b; }
i64 kr_remainder_i64(i64 a, i64 b) { return a - a / b * b; }

#if KR_LAVAPIPE
// A zero that Mesa does not see through, and that LLVM, after it, does. Mesa learns from a test of one, so each
// test takes a number of its own.
#define kr_hidden_zero(number) ((gl_WorkGroupID.x << 1) + 2u * (number + 1u) & 1u)
#define kr_never(number) (kr_hidden_zero(number) != 0u)
// The lanes that fill a group's last subgroup read zeros, and could keep it in a loop that the others have left.
#define kr_is_thread() (gl_LocalInvocationID.x < KR_GROUP_SIZE + kr_hidden_zero(0u))
// Lavapipe aborts if an atomic's integer is the bits of a float.
#define kr_integer(x) ((x) | i32(kr_hidden_zero(0u)))
// It takes a product or a quotient with a constant zero to be zero, and drops one from a sum.
f32 kr_operand(f32 x) { return uintBitsToFloat(floatBitsToUint(x) | kr_hidden_zero(0u)); }
f64 kr_operand(f64 x) { return packDouble2x32(unpackDouble2x32(x) | kr_hidden_zero(0u)); }
#else
#define kr_integer(x) (x)
#define kr_operand(x) (x)
#endif

// Only arithmetic that reaches something `precise` is done as it is written.
#define KR_ARITHMETIC(type)                                                          \
  precise type kr_add(type a, type b) { return kr_operand(a) + kr_operand(b); }      \
  precise type kr_multiply(type a, type b) { return kr_operand(a) * kr_operand(b); } \
  precise type kr_quotient(type a, type b) { return kr_operand(a) / kr_operand(b); }
KR_ARITHMETIC(f32)
KR_ARITHMETIC(f64)
#define kr_fma(a, b, c) fma(kr_operand(a), kr_operand(b), kr_operand(c))

#if KR_LAVAPIPE
#define kr_divide kr_quotient
#else
// A GPU multiplies by the reciprocal, which must be neither denormal nor infinite.
f32 kr_divide(f32 a, f32 b) {
  f32 scale = abs(b) > uintBitsToFloat(0x7e800000u) ? 0.25 : abs(b) < uintBitsToFloat(0x00800000u) ? 16777216.0 : 1.0;
  return kr_quotient(kr_multiply(a, scale), kr_multiply(b, scale));
}
f64 kr_divide(f64 a, f64 b) { return kr_quotient(a, b); }
#endif

#if KR_NVIDIA

// NVIDIA's compiler gets several patterns of 64-bit integers wrong, such as `max(a, b) - b`, a widened i32
// shifted by 31, and a shifted one compared with 0. It finds none of them in operations on halves.
u64 kr_subtract_u64(u64 a, u64 b) {
  uvec2 x = unpackUint2x32(a), y = unpackUint2x32(b);
  u32 borrow;
  u32 low = usubBorrow(x.x, y.x, borrow);
  return packUint2x32(uvec2(low, x.y - y.y - borrow));
}

u64 kr_shift_left_u64(u64 a, u64 count) {
  uvec2 x = unpackUint2x32(a);
  u32 bits = u32(count) & 31u;
  uvec2 shifted = uvec2(x.x << bits, x.y << bits | x.x >> 1 >> (31u - bits));
  return packUint2x32((u32(count) & 32u) != 0u ? uvec2(0, shifted.x) : shifted);
}

bool kr_less_u64(u64 a, u64 b) {
  uvec2 x = unpackUint2x32(a), y = unpackUint2x32(b);
  return x.y == y.y ? x.x < y.x : x.y < y.y;
}

bool kr_less_i64(i64 a, i64 b) {
  ivec2 x = unpackInt2x32(a), y = unpackInt2x32(b);
  return x.y == y.y ? u32(x.x) < u32(y.x) : x.y < y.y;
}

// Where only the low half of a converted f32 is used, it converts to 32 bits, which saturates.
u64 kr_u64_from_f32(f32 x) {
  f32 high = trunc(kr_multiply(x, 1.0 / 4294967296.0));
  return packUint2x32(uvec2(kr_add(x, kr_multiply(high, -4294967296.0)), high));
}

#define kr_f32_from_i32 f32
// It loses the low bit of a plainly narrowed integer in a sum with a bool.
#define kr_u32_from_u64(x) bitfieldExtract(u32(x), 0, 32)

#else

#define kr_subtract_u64(a, b) ((a) - (b))
#define kr_shift_left_u64(a, count) ((a) << (count))
#define kr_less_u64(a, b) ((a) < (b))
#define kr_less_i64(a, b) ((a) < (b))
#define kr_u64_from_f32 u64
#define kr_u32_from_u64 u32
// Mesa takes a float's way through an integer and back for `trunc`, which can give -0.
#define kr_f32_from_i32(x) kr_add(f32(x), 0.0)

#endif

// Mesa 22 compares a plainly widened i32 with a constant as if it had no sign.
i64 kr_i64_from_i32(i32 x) { return packInt2x32(ivec2(x, x >> 31)); }
#define kr_u64_from_i32(x) u64(kr_i64_from_i32(x))
#define kr_u32_from_i64(x) kr_u32_from_u64(u64(x))
#define kr_i32_from_u64(x) i32(kr_u32_from_u64(x))
#define kr_i32_from_i64(x) i32(kr_u32_from_i64(x))
#define kr_f32_from_u32 kr_f32_from_i32
#define kr_shift_left_i64(a, count) i64(kr_shift_left_u64(u64(a), u64(count)))
#define kr_greater_i64(a, b) kr_less_i64(b, a)
#define kr_less_equal_i64(a, b) (!kr_less_i64(b, a))
#define kr_greater_equal_i64(a, b) (!kr_less_i64(a, b))
#define kr_greater_u64(a, b) kr_less_u64(b, a)
#define kr_less_equal_u64(a, b) (!kr_less_u64(b, a))
#define kr_greater_equal_u64(a, b) (!kr_less_u64(a, b))

#define fabs abs
// Not a macro, since glslang gives a zero the wrong sign when it rounds a constant.
f32 rint(f32 x) { return roundEven(x); }
#define kr_sqrt sqrt
#define kr_rsqrt inversesqrt
#define kr_fast_exp2 exp2
#define kr_fast_reciprocal(x) (1.0 / (x))
// NMin and NMax, which skip a NaN as C does.
spirv_instruction(set = "GLSL.std.450", id = 79) f32 fmin(f32 a, f32 b);
spirv_instruction(set = "GLSL.std.450", id = 79) f64 fmin(f64 a, f64 b);
spirv_instruction(set = "GLSL.std.450", id = 80) f32 fmax(f32 a, f32 b);
spirv_instruction(set = "GLSL.std.450", id = 80) f64 fmax(f64 a, f64 b);

#if KR_SUBGROUP_SIZE > 1
// Vulkan does not promise that lanes follow local ids, so the ids follow the lanes.
#define kr_thread() (gl_SubgroupID * KR_SUBGROUP_SIZE + gl_SubgroupInvocationID)
#else
#define kr_thread() gl_LocalInvocationID.x
#endif
#define kr_group_0() gl_WorkGroupID.x
#define kr_group_1() gl_WorkGroupID.y
#define kr_group_2() gl_WorkGroupID.z
#define kr_barrier()                                   \
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, \
                 gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)
#define kr_shared_barrier() \
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)
#define kr_shuffle(word, lane) subgroupShuffle(word, uint(lane))
#define kr_shuffle_xor(word, mask) subgroupShuffleXor(word, uint(mask))
#define kr_ballot(test) packUint2x32(subgroupBallot(test).xy)

// An access is `cached` or `coherent`. A barrier orders only the latter.
#define KR_POINTERS(cached_name, coherent_name, type, alignment)                                       \
  layout(buffer_reference, buffer_reference_align = alignment) buffer cached_name { type value; }; \
  layout(buffer_reference, buffer_reference_align = alignment) buffer coherent_name { coherent type value; }
KR_POINTERS(cached_8, coherent_8, uint8_t, 1);
KR_POINTERS(cached_16, coherent_16, uint16_t, 2);
KR_POINTERS(cached_32, coherent_32, u32, 4);
KR_POINTERS(cached_64, coherent_64, uvec2, 8);
KR_POINTERS(cached_128, coherent_128, uvec4, 16);

// For atomics.
layout(buffer_reference, buffer_reference_align = 4) buffer kr_to_i32 { i32 value; };
layout(buffer_reference, buffer_reference_align = 4) buffer kr_to_u32 { u32 value; };
layout(buffer_reference, buffer_reference_align = 4) buffer kr_to_f32 { f32 value; };
layout(buffer_reference, buffer_reference_align = 8) buffer kr_to_i64 { i64 value; };
layout(buffer_reference, buffer_reference_align = 8) buffer kr_to_u64 { u64 value; };

// An address, because glslang cannot index a buffer reference with 64 bits.
#define kr_at(base, index, size) ((base) + u64(i64(index) * (size)))
#define kr_place(type, at) kr_to_##type(at).value
#define kr_make_words2 uvec2
#define kr_make_words4 uvec4
#define kr_load4(reach, at) reach##_32(at).value
#define kr_load8(reach, at) reach##_64(at).value
#define kr_load16(reach, at) reach##_128(at).value
#define kr_store4(reach, at, word) reach##_32(at).value = (word)
#define kr_store8(reach, at, words) reach##_64(at).value = (words)
#define kr_store16(reach, at, words) reach##_128(at).value = (words)

// Where a device cannot address part of a word. Memory is taken in whole words, so the rest of it is there.
#define kr_word_around(at) coherent_32((at) & ~3ul).value
#define kr_load_bits(pointer, at, count) bitfieldExtract(pointer((at) & ~3ul).value, i32((at) & 3ul) * 8, count)

// Other threads may be writing the rest of the word.
void kr_store_bits(kr_address at, u32 bits, i32 count) {
  u32 seen = kr_word_around(at), guess = ~seen;
  while (seen != guess) {
    guess = seen;
    seen = atomicCompSwap(kr_word_around(at), guess, bitfieldInsert(guess, bits, i32(at & 3ul) * 8, count));
  }
}

#if KR_8_BIT_STORAGE
#define kr_load1(reach, at) uint(reach##_8(at).value)
#define kr_store1(reach, at, word) reach##_8(at).value = uint8_t(word)
#else
#define kr_load1(reach, at) kr_load_bits(reach##_32, at, 8)
#define kr_store1(reach, at, word) kr_store_bits(at, word, 8)
#endif

#if KR_16_BIT_STORAGE
#define kr_load2(reach, at) uint(reach##_16(at).value)
#define kr_store2(reach, at, word) reach##_16(at).value = uint16_t(word)
#else
#define kr_load2(reach, at) kr_load_bits(reach##_32, at, 16)
#define kr_store2(reach, at, word) kr_store_bits(at, word, 16)
#endif

#define kr_atomic_add_32(place, value) atomicAdd(place, kr_integer(value))
#define kr_atomic_min_32(place, value) atomicMin(place, kr_integer(value))
#define kr_atomic_max_32(place, value) atomicMax(place, kr_integer(value))
#define kr_atomic_or_32(place, value) atomicOr(place, kr_integer(value))
#define kr_atomic_and_32(place, value) atomicAnd(place, kr_integer(value))
#define kr_atomic_xor_32(place, value) atomicXor(place, kr_integer(value))
#define kr_atomic_exchange_32(place, value) atomicExchange(place, kr_integer(value))
#define kr_atomic_cas_32(place, expected, value) atomicCompSwap(place, kr_integer(expected), kr_integer(value))
#define kr_atomic_add_64 kr_atomic_add_32
#define kr_atomic_min_64 kr_atomic_min_32
#define kr_atomic_max_64 kr_atomic_max_32
#define kr_atomic_or_64 kr_atomic_or_32
#define kr_atomic_and_64 kr_atomic_and_32
#define kr_atomic_xor_64 kr_atomic_xor_32
#define kr_atomic_exchange_64 kr_atomic_exchange_32
#define kr_atomic_cas_64 kr_atomic_cas_32
#define kr_atomic_add_float atomicAdd

f32 kr_from_f16(u32 bits) { return unpackHalf2x16(bits).x; }

#if KR_NVIDIA
// Without a zero that it cannot see, the compiler takes a value that is packed and unpacked to be unchanged.
u32 kr_pack_f16(f32 low, f32 high) { return packHalf2x16(vec2(low, high)) | u32(gl_NumWorkGroups.x == 0u); }
#else
// packHalf2x16 may round in any direction.
u32 kr_round_f16(f32 value) {
  u32 bits = floatBitsToUint(value);
  u32 magnitude = bits & 0x7fffffffu;
  u32 subnormal = floatBitsToUint(abs(value) + 0.5) & 0x7ffu;
  u32 normal = (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1u)) >> 13;
  u32 special = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
  return (bits >> 16 & 0x8000u) | (magnitude >= 0x47800000u  ? special
                                   : magnitude < 0x38800000u ? subnormal
                                                             : normal);
}

u32 kr_pack_f16(f32 low, f32 high) { return kr_round_f16(low) | kr_round_f16(high) << 16; }
#endif
