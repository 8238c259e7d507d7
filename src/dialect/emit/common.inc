// What every target's prelude shares, in the subset of C that they all accept.

KR_FUNCTION u64 kr_join(u32 low, u32 high) { return KR_CAST(u64, high) << 32 | KR_CAST(u64, low); }

#ifndef KR_HAS_PACK_BF16
KR_FUNCTION u32 kr_round_bf16(f32 value) {
  u32 bits = kr_f32_to_bits(value);
  return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fffffffu : bits + 0x7fffu + (bits >> 16 & 1u);
}

KR_FUNCTION u32 kr_pack_bf16(f32 low, f32 high) {
  return kr_round_bf16(low) >> 16 | (kr_round_bf16(high) & 0xffff0000u);
}
#endif
