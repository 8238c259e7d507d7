// The primitives of tiles in CUDA C++ and HIP.
#define kr_shared_pack(array, index) (*reinterpret_cast<uint4*>((array) + (index)))

#ifndef __HIP__
#define kr_shared_address(pack) u32(__cvta_generic_to_shared(&(pack)))
#define kr_global_address(pack) u64(&(pack))
#define kr_sync_subgroup __syncwarp
#else
KR_FUNCTION void kr_sync_subgroup() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// An array, as whichever vector type a built-in takes.
template <class Array>
struct kr_bits_of {
  const Array& array;
  template <class Vector>
  __device__ operator Vector() const {
    return __builtin_bit_cast(Vector, array);
  }
};
template <class Array>
KR_FUNCTION kr_bits_of<Array> kr_bits(const Array& array) {
  return {array};
}
#define KR_ASSIGN(sums, vector) sums = __builtin_bit_cast(decltype(sums), vector)

// The compiler would otherwise sink a step's products below the next barrier, and spill their operands.
template <class Vector>
KR_FUNCTION Vector kr_pinned(Vector sums) {
  asm volatile("" : "+v"(sums));
  return sums;
}

#ifdef __GFX12__
#define KR_WMMA(form) __builtin_amdgcn_wmma_##form##_w32_gfx12
#else
#define KR_WMMA(form) __builtin_amdgcn_wmma_##form##_w32
#endif
#define kr_wmma_f16(sums, a, b) \
  KR_ASSIGN(sums, kr_pinned(KR_WMMA(f32_16x16x16_f16)(kr_bits(a), kr_bits(b), kr_bits(sums))))
#define kr_wmma_bf16(sums, a, b) \
  KR_ASSIGN(sums, kr_pinned(KR_WMMA(f32_16x16x16_bf16)(kr_bits(a), kr_bits(b), kr_bits(sums))))
#define kr_wmma_i8(sums, a, b) \
  KR_ASSIGN(sums, kr_pinned(KR_WMMA(i32_16x16x16_iu8)(true, kr_bits(a), true, kr_bits(b), kr_bits(sums), false)))

#define KR_MFMA(form, sums, a, b) \
  KR_ASSIGN(sums, __builtin_amdgcn_mfma_##form(kr_bits(a), kr_bits(b), kr_bits(sums), 0, 0, 0))
#define kr_mfma_f16(sums, a, b) KR_MFMA(f32_16x16x16f16, sums, a, b)
#define kr_mfma_bf16(sums, a, b) KR_MFMA(f32_16x16x16bf16_1k, sums, a, b)
#define kr_mfma_i8(sums, a, b) KR_MFMA(i32_16x16x32_i8, sums, a, b)
#endif
