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

#if KR_NVIDIA && !defined(VULKAN)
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

#if KR_AMPERE
#define KR_MMA(form, c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)                                  \
  asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                                                \
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#define kr_mma_f16(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  KR_MMA("m16n8k16.row.col.f32.f16.f16.f32", c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)
#define kr_mma_bf16(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  KR_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)
#define kr_mma_tf32(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  KR_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)
#endif
