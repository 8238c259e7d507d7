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
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = KR_GROUP_SIZE) in;

#define i32 int
#define u32 uint
#define i64 int64_t
#define u64 uint64_t
#define f32 float
#define f64 double
#define kr_address uint64_t
#define kr_words2 uvec2
#define kr_words4 uvec4

#define KR_FUNCTION
#define KR_CAST(type, value) type(value)

#define kr_f32_to_bits floatBitsToUint
#define kr_f32_from_bits uintBitsToFloat
#define kr_f64_to_bits doubleBitsToUint64
#define kr_f64_from_bits uint64BitsToDouble
#define kr_leading_zeros(value) (31 - findMSB(value))

// GLSL's % is undefined for negative operands.
i32 kr_remainder(i32 a, i32 b) { return a - a / b * b; }
i64 kr_remainder(i64 a, i64 b) { return a - a / b * b; }

// Only arithmetic that reaches something `precise` is done as it is written.
#define KR_PRECISE(name, symbol)                        \
  precise f32 name(f32 a, f32 b) { return a symbol b; } \
  precise f64 name(f64 a, f64 b) { return a symbol b; }
KR_PRECISE(kr_add, +)
KR_PRECISE(kr_multiply, *)
KR_PRECISE(kr_divide, /)

#define fabs abs
#define rint roundEven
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
#define kr_shuffle(word, lane) subgroupShuffle(word, uint(lane))
#define kr_shuffle_xor(word, mask) subgroupShuffleXor(word, uint(mask))

#define KR_POINTER(name, type, alignment) \
  layout(buffer_reference, buffer_reference_align = alignment) buffer name { type value; }
KR_POINTER(kr_to_uint8_t, uint8_t, 1);
KR_POINTER(kr_to_uint16_t, uint16_t, 2);
KR_POINTER(kr_to_i32, i32, 4);
KR_POINTER(kr_to_u32, u32, 4);
KR_POINTER(kr_to_f32, f32, 4);
KR_POINTER(kr_to_i64, i64, 8);
KR_POINTER(kr_to_u64, u64, 8);
KR_POINTER(kr_to_uvec2, uvec2, 8);
KR_POINTER(kr_to_uvec4, uvec4, 16);

// An address, because glslang cannot index a buffer reference with 64 bits.
#define kr_at(base, index, size) ((base) + u64(i64(index) * (size)))
#define kr_place(type, at) kr_to_##type(at).value
#define kr_make_words2 uvec2
#define kr_make_words4 uvec4
#define kr_load4(at) kr_to_u32(at).value
#define kr_load8(at) kr_to_uvec2(at).value
#define kr_load16(at) kr_to_uvec4(at).value
#define kr_store4(at, word) kr_to_u32(at).value = (word)
#define kr_store8(at, words) kr_to_uvec2(at).value = (words)
#define kr_store16(at, words) kr_to_uvec4(at).value = (words)

// Where a device cannot address part of a word. Memory is taken in whole words, so the rest of it is there.
#define kr_word_around(at) kr_to_u32((at) & ~3ul).value
#define kr_load_bits(at, count) bitfieldExtract(kr_word_around(at), i32((at) & 3ul) * 8, count)

// Other threads may be writing the rest of the word.
void kr_store_bits(kr_address at, u32 bits, i32 count) {
  u32 seen = kr_word_around(at), guess = ~seen;
  while (seen != guess) {
    guess = seen;
    seen = atomicCompSwap(kr_word_around(at), guess, bitfieldInsert(guess, bits, i32(at & 3ul) * 8, count));
  }
}

#if KR_8_BIT_STORAGE
#define kr_load1(at) uint(kr_to_uint8_t(at).value)
#define kr_store1(at, word) kr_to_uint8_t(at).value = uint8_t(word)
#else
#define kr_load1(at) kr_load_bits(at, 8)
#define kr_store1(at, word) kr_store_bits(at, word, 8)
#endif

#if KR_16_BIT_STORAGE
#define kr_load2(at) uint(kr_to_uint16_t(at).value)
#define kr_store2(at, word) kr_to_uint16_t(at).value = uint16_t(word)
#else
#define kr_load2(at) kr_load_bits(at, 16)
#define kr_store2(at, word) kr_store_bits(at, word, 16)
#endif

#define kr_atomic_add_32 atomicAdd
#define kr_atomic_min_32 atomicMin
#define kr_atomic_max_32 atomicMax
#define kr_atomic_cas_32 atomicCompSwap
#define kr_atomic_add_64 atomicAdd
#define kr_atomic_min_64 atomicMin
#define kr_atomic_max_64 atomicMax
#define kr_atomic_cas_64 atomicCompSwap
#define kr_atomic_add_float atomicAdd

f32 kr_from_f16(u32 bits) { return unpackHalf2x16(bits).x; }

#if KR_NVIDIA
u32 kr_pack_f16(f32 low, f32 high) { return packHalf2x16(vec2(low, high)); }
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
