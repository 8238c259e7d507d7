// The primitives of tiles in OpenCL C, for NVIDIA's GPUs.
#define kr_shared_pack(array, index) (*(__local uint4*)((array) + (index)))
#define kr_shared_address(pack) ((u32)(u64)&(pack))
#define kr_global_address(pack) ((u64)&(pack))
#define kr_sync_subgroup() asm volatile("bar.warp.sync -1;" ::: "memory")

// PoCL would take many minutes to allocate registers for an unrolled tile.
#if defined(__x86_64__) || defined(__aarch64__)
#undef KR_UNROLL
#define KR_UNROLL _Pragma("nounroll")
#endif
