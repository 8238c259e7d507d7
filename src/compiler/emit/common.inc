// What every target's prelude shares, in the subset of C that they all accept.

KR_FUNCTION u64 kr_join(u32 low, u32 high) { return KR_CAST(u64, high) << 32 | KR_CAST(u64, low); }

#if KR_AMPERE
KR_FUNCTION u32 kr_pack_bf16(f32 low, f32 high) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
  return bits;
}
#else
KR_FUNCTION u32 kr_round_bf16(f32 value) {
  u32 bits = kr_f32_to_bits(value);
  return isnan(value) ? 0x7fffffffu : bits + 0x7fffu + (bits >> 16 & 1u);
}

KR_FUNCTION u32 kr_pack_bf16(f32 low, f32 high) {
  return kr_round_bf16(low) >> 16 | (kr_round_bf16(high) & 0xffff0000u);
}
#endif

// An 8-bit float has `mantissa` bits of mantissa, and its codes from `special` on are not finite. A rebias is
// the difference of its exponent's bias from an f32's.
KR_FUNCTION f32 kr_from_f8(u32 bits, u32 mantissa, u32 special) {
  u32 code = bits & 0x7fu;
  u32 rebias = 128u - (64u >> mantissa);
  u32 subnormal = kr_f32_to_bits(KR_CAST(f32, code) * kr_f32_from_bits((rebias + 1u - mantissa) << 23));
  u32 finite = code >> mantissa == 0u ? subnormal : (code << (23u - mantissa)) + (rebias << 23);
  u32 magnitude = code < special ? finite : code == special && code != 0x7fu ? 0x7f800000u : 0x7fc00000u;
  return kr_f32_from_bits((bits & 0x80u) << 24 | magnitude);
}

KR_FUNCTION u32 kr_to_f8(f32 value, u32 mantissa, u32 special) {
  u32 bits = kr_f32_to_bits(value);
  u32 magnitude = bits & 0x7fffffffu;
  u32 rebias = 128u - (64u >> mantissa);
  u32 dropped = 23u - mantissa;
  // The last bit of the anchor is worth one subnormal, so the sum rounds to those.
  u32 anchor = (rebias + dropped + 1u) << 23;
  u32 subnormal = kr_f32_to_bits(kr_f32_from_bits(magnitude) + kr_f32_from_bits(anchor)) - anchor;
  u32 normal = (magnitude - (rebias << 23) + (1u << (dropped - 1u)) - 1u + (magnitude >> dropped & 1u)) >> dropped;
  u32 code = magnitude >> 23 <= rebias ? subnormal : normal;
  return (bits >> 24 & 0x80u) | (magnitude > 0x7f800000u ? 0x7fu : code < special ? code : special);
}

KR_FUNCTION f32 kr_from_f8e4m3(u32 bits) { return kr_from_f8(bits, 3u, 0x7fu); }
KR_FUNCTION f32 kr_from_f8e5m2(u32 bits) { return kr_from_f8(bits, 2u, 0x7cu); }
KR_FUNCTION u32 kr_to_f8e4m3(f32 value) { return kr_to_f8(value, 3u, 0x7fu); }
KR_FUNCTION u32 kr_to_f8e5m2(f32 value) { return kr_to_f8(value, 2u, 0x7cu); }

#if KR_NVIDIA && !defined(VULKAN)
// The same bits, of which the compiler then knows nothing.
KR_FUNCTION u32 kr_hidden_u32(u32 bits) {
  asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(bits));
  return bits;
}
KR_FUNCTION u64 kr_hidden_u64(u64 bits) {
  asm("{ .reg .b32 low, high; mov.b64 {low, high}, %0; prmt.b32 low, low, 0, 0x3210; mov.b64 %0, {low, high}; }"
      : "+l"(bits));
  return bits;
}

KR_FUNCTION f32 kr_fast_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

KR_FUNCTION f32 kr_fast_reciprocal(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

#ifndef VULKAN
KR_FUNCTION f32 kr_max_or_nan(f32 a, f32 b) {
#if KR_AMPERE
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || isnan(a) ? a : b;
#endif
}
#endif

// A pack is a place of 16 bytes.
#define kr_read_pack(pack, a, b, c, d)                  \
  {                                                     \
    kr_words4 kr_all = pack;                            \
    a = kr_all.x, b = kr_all.y, c = kr_all.z, d = kr_all.w; \
  }
#define kr_write_pack(pack, a, b, c, d) pack = kr_make_words4(a, b, c, d)

#if KR_AMPERE
KR_FUNCTION i32 kr_dot4_i8(u32 a, u32 b, i32 sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

KR_FUNCTION u32 kr_dot4_u8(u32 a, u32 b, u32 sum) {
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#endif
