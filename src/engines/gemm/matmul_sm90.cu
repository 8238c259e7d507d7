// C = A B + bias on Hopper, for f16, bf16 and TF32; and for 8-bit floats, A B times a scale for each row and
// each column.
//
// Each workgroup takes tile after tile. One thread has TMA fill a ring of STAGES with boxes of 64 rows of 128
// bytes, and CONSUMERS groups of 128 threads each multiply 64 rows straight from there (wgmma). A CLUSTER of two
// workgroups shares its boxes of B. TMA reads zeros past an operand's edge and writes nothing past the result's,
// so no size is a special case.

typedef unsigned u32;
typedef unsigned long long u64;

// What OPERAND and RESULT may be. The numbers after these are e4m3 and e5m2.
constexpr int F16 = 0, BF16 = 1, F32 = 2;
constexpr int size_of(int dtype) { return dtype < F32 ? 2 : dtype == F32 ? 4 : 1; }
constexpr bool IS_SCALED = size_of(OPERAND) == 1;

constexpr int BOX = 64;
constexpr u32 BOX_BYTES = BOX * 128;
constexpr int DEPTH = 128 / size_of(OPERAND);
constexpr int B_BOXES = TILE_N / BOX;
constexpr u32 STAGE_BYTES = (CONSUMERS + B_BOXES) * BOX_BYTES;
constexpr int WARPS = 4 * CONSUMERS;
// A warp's results leave through two buffers of 16 rows.
constexpr u32 STRIP_BYTES = 16 * 128;
// Rows of tiles that run together, so that they find each other's operands in the cache.
constexpr int BAND = 8;

struct alignas(64) TileMap {
  u64 words[16];
};

struct Sizes {
  int batches;
  int down;  // in the tiles of a cluster
  int across;
  int steps;  // of k, in boxes
  int rows;
  int columns;
  int a_batch_step;  // 0 where the batches share the operand
  int b_batch_step;
  int row_stride;  // of the scales
  int column_stride;  // of the scales or the bias
};

struct Tile {
  int batch;
  int row;
  int column;
};

Tile tile_at(int index, const Sizes& sizes) {
  const int batch = index / (sizes.down * sizes.across);
  index -= batch * sizes.down * sizes.across;
  const int top = index / (BAND * sizes.across) * BAND;
  index -= top * sizes.across;
  const int height = min(BAND, sizes.down - top);
  return {batch, ((top + index % height) * CLUSTER + int(blockIdx.x % CLUSTER)) * CONSUMERS * BOX,
          index / height * TILE_N};
}

// A place in the ring. A stage is `full` once its boxes have come, and `empty` once every warp has used them.
struct Ring {
  u32 memory;
  int stage = 0;
  u32 lap = 0;

  u32 a(int box) const { return memory + stage * STAGE_BYTES + box * BOX_BYTES; }
  u32 b(int box) const { return a(CONSUMERS + box); }
  u32 strips() const { return memory + STAGES * STAGE_BYTES; }
  u32 full() const { return strips() + 2 * WARPS * STRIP_BYTES + 16 * stage; }
  u32 empty() const { return full() + 8; }

  void advance() {
    if (++stage == STAGES) stage = 0, lap ^= 1;
  }
};

void wait(u32 barrier, u32 lap) {
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(barrier),
      "r"(lap)
      : "memory");
}

// Lane i tells the cluster's workgroup i.
void release(u32 barrier, u32 lane) {
  if (lane >= CLUSTER) return;
  if (CLUSTER == 1) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
  } else {
    asm volatile(
        "{ .reg .b32 theirs; mapa.shared::cluster.u32 theirs, %0, %1;"
        "  mbarrier.arrive.shared::cluster.b64 _, [theirs]; }" ::"r"(barrier),
        "r"(lane)
        : "memory");
  }
}

void meet_cluster() {
  if (CLUSTER == 1) return __syncthreads();
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

template <bool along_k, bool to_cluster>
void load_box(u32 to, const TileMap& map, int line, int k, int batch, u32 barrier) {
#define LOAD(form, receivers)                                                                           \
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" form       \
               " [%0], [%1, {%2, %3, %4}], [%5]" receivers ";" ::"r"(to),                               \
               "l"(&map), "r"(along_k ? k : line), "r"(along_k ? line : k), "r"(batch), "r"(barrier), \
               "h"((unsigned short)((1 << CLUSTER) - 1))                                                \
               : "memory")
  if (to_cluster) {
    LOAD(".multicast::cluster", ", %6");
  } else {
    LOAD("", "");
  }
}

void produce(Ring ring, const TileMap& a_map, const TileMap& b_map, const Sizes& sizes) {
  for (int index = blockIdx.x / CLUSTER; index < sizes.batches * sizes.down * sizes.across;
       index += gridDim.x / CLUSTER) {
    const Tile tile = tile_at(index, sizes);
    for (int k = 0; k < sizes.steps * DEPTH; k += DEPTH, ring.advance()) {
      wait(ring.empty(), ring.lap ^ 1);
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(ring.full()), "n"(STAGE_BYTES)
                   : "memory");
#pragma unroll
      for (int i = 0; i < CONSUMERS; ++i) {
        load_box<A_ALONG_K, false>(ring.a(i), a_map, tile.row + i * BOX, k, tile.batch * sizes.a_batch_step,
                                   ring.full());
      }
#pragma unroll
      for (int i = 0; i < B_BOXES; i += CLUSTER) {
        const int box = i + blockIdx.x % CLUSTER;
        load_box<B_ALONG_K, (CLUSTER > 1)>(ring.b(box), b_map, tile.column + box * BOX, k,
                                           tile.batch * sizes.b_batch_step, ring.full());
      }
    }
  }
}

// Of 32 bytes of k in boxes whose rows are 128 swizzled bytes: eight rows are 1,024 bytes, and boxes follow on.
u64 describe(u32 box, bool along_k, int part) {
  const u32 start = box + part * (along_k ? 32 : 16 * 128);
  return u64(1) << 62 | u64(1024 >> 4) << 32 | u64(BOX_BYTES >> 4) << 16 | (start & 0x3ffff) >> 4;
}

#define NAMES_64                                                                                          \
  "%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29," \
  "%30,%31,%32,%33,%34"
#define NAMES_128                                                                                        \
  NAMES_64                                                                                               \
  ",%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59" \
  ",%60,%61,%62,%63,%64,%65,%66"
#define NAMES_192                                                                                        \
  NAMES_128                                                                                              \
  ",%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91" \
  ",%92,%93,%94,%95,%96,%97,%98"
#define NAMES_256                                                                                     \
  NAMES_192                                                                                           \
  ",%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117" \
  ",%118,%119,%120,%121,%122,%123,%124,%125,%126,%127,%128,%129,%130"
#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUMS_64 SIXTEEN(0), SIXTEEN(16)
#define SUMS_128 SUMS_64, SIXTEEN(32), SIXTEEN(48)
#define SUMS_192 SUMS_128, SIXTEEN(64), SIXTEEN(80)
#define SUMS_256 SUMS_192, SIXTEEN(96), SIXTEEN(112)
#define FORM_0(turns) "k16.f32.f16.f16", turns
#define FORM_1(turns) "k16.f32.bf16.bf16", turns
#define FORM_2(turns) "k8.f32.tf32.tf32", ""
#define FORM_3(turns) "k32.f32.e4m3.e4m3", ""
#define FORM_4(turns) "k32.f32.e5m2.e5m2", ""
#define WGMMA(n, form, turns)                                                                          \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %2, 0; wgmma.mma_async.sync.aligned.m64n" #n form \
               " {" NAMES_##n "}, %0, %1, adds, 1, 1" turns "; }"                                      \
               : "+l"(a), "+l"(b), "+r"(adds), SUMS_##n)
#define EXPAND(macro, ...) macro(__VA_ARGS__)
#define WGMMA_OF(n, operand, a_along_k, b_along_k) \
  EXPAND(WGMMA, n, FORM_##operand(", 1 - " #a_along_k ", 1 - " #b_along_k))
#define MULTIPLY(n, operand, a_along_k, b_along_k) WGMMA_OF(n, operand, a_along_k, b_along_k)

// Starts the products of a stage's box of A, and its boxes of B from `first_box` on.
template <int COUNT>
void multiply(float (&sums)[COUNT], const Ring& ring, int warp, int first_box, bool keeps_sums) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int part = 0; part < 4; ++part) {
    u64 a = describe(ring.a(warp / 4), A_ALONG_K, part), b = describe(ring.b(first_box), B_ALONG_K, part);
    int adds = keeps_sums || part > 0;
    if constexpr (COUNT == 32) MULTIPLY(64, OPERAND, A_ALONG_K, B_ALONG_K);
    if constexpr (COUNT == 64) MULTIPLY(128, OPERAND, A_ALONG_K, B_ALONG_K);
    if constexpr (COUNT == 96) MULTIPLY(192, OPERAND, A_ALONG_K, B_ALONG_K);
    if constexpr (COUNT == 128) MULTIPLY(256, OPERAND, A_ALONG_K, B_ALONG_K);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int COUNT>
void await_products(float (&sums)[COUNT]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

void sum_inside(float (&sums)[TILE_N / 2], Ring& ring, int warp, int steps) {
  u32 last_used = 0;
  for (int step = 0; step < steps; ++step, ring.advance()) {
    wait(ring.full(), ring.lap);
    multiply(sums, ring, warp, 0, step > 0);
    // These run on, while the stage before is given back.
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (step > 0) release(last_used, threadIdx.x % 32);
    last_used = ring.empty();
  }
  await_products(sums);
  release(last_used, threadIdx.x % 32);
}

// wgmma keeps only about 14 bits of the sums of 8-bit floats, so each step's are added outside it.
void sum_outside(float (&sums)[TILE_N / 2], Ring& ring, int warp, int steps) {
  constexpr int BOXES = B_BOXES % 2 == 0 ? 2 : 1;
  float terms[32 * BOXES] = {};
#pragma unroll
  for (float& sum : sums) sum = 0;
  for (int step = 0; step < steps; ++step, ring.advance()) {
    wait(ring.full(), ring.lap);
#pragma unroll
    for (int box = 0; box < B_BOXES; box += BOXES) {
      multiply(terms, ring, warp, box, false);
      await_products(terms);
      if (box + BOXES == B_BOXES) release(ring.empty(), threadIdx.x % 32);
#pragma unroll
      for (int i = 0; i < 32 * BOXES; ++i) sums[32 * box + i] += terms[i];
    }
  }
}

// Past its end, a list repeats its last number.
float number_at(const void* list, int dtype, int at, int count, int stride) {
  const long long offset = (long long)min(at, count - 1) * stride;
  if (dtype == F32) return static_cast<const float*>(list)[offset];
  const unsigned short bits = static_cast<const unsigned short*>(list)[offset];
  float value = __uint_as_float(u32(bits) << 16);
  if (dtype == F16) asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

void write_pair(u32 place, float left, float right) {
  if (RESULT == F32) {
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(place), "f"(left), "f"(right));
    return;
  }
  u32 word;
  if (RESULT == F16) asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(left), "f"(right));
  if (RESULT == BF16) asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(left), "f"(right));
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(place), "r"(word));
}

struct Epilogue {
  const TileMap& c_map;
  const void* of_rows;
  const void* of_columns;
};

// A thread has two neighbouring columns of every eight, in rows lane / 4 and lane / 4 + 8 of its warp's 16.
void store(float (&sums)[TILE_N / 2], const Tile& tile, u32 strips, u32& turn, const Epilogue& epilogue,
           const Sizes& sizes) {
  constexpr int STRIP_COLUMNS = 128 / size_of(RESULT);
  const u32 lane = threadIdx.x % 32;
  const int top = tile.row + int(threadIdx.x) / 32 * 16;
  const auto of_row = [&](int half) {
    return IS_SCALED ? number_at(epilogue.of_rows, F32, top + lane / 4 + 8 * half, sizes.rows, sizes.row_stride) : 1;
  };
  const auto of_column = [&](int at) {
    if (!IS_SCALED && !HAS_BIAS) return -0.0f;
    return number_at(epilogue.of_columns, IS_SCALED ? F32 : OPERAND, tile.column + at, sizes.columns,
                     sizes.column_stride);
  };
  const float row_scales[] = {of_row(0), of_row(1)};
#pragma unroll
  for (int first = 0; first < TILE_N; first += STRIP_COLUMNS, turn ^= 1) {
    const u32 strip = strips + turn * STRIP_BYTES;
    if (lane == 0) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
    __syncwarp();
#pragma unroll
    for (int i = 0; i < STRIP_COLUMNS; i += 8) {
      const int column = first + i + lane % 4 * 2;
      const u32 byte = (i + lane % 4 * 2) * size_of(RESULT);
      const float of_columns[] = {of_column(column), of_column(column + 1)};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto finished = [&](int j) {
          const float sum = sums[(first + i) / 2 + 2 * half + j];
          return IS_SCALED ? sum * (row_scales[half] * of_columns[j]) : sum + of_columns[j];
        };
        write_pair(strip + (lane / 4 + 8 * half) * 128 + (byte ^ lane / 4 * 16), finished(0), finished(1));
      }
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (lane == 0) {
      asm volatile(
          "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
          "cp.async.bulk.commit_group;" ::"l"(&epilogue.c_map),
          "r"(tile.column + first), "r"(top), "r"(tile.batch), "r"(strip)
          : "memory");
    }
  }
}

void consume(Ring ring, int warp, const Epilogue& epilogue, const Sizes& sizes) {
  u32 turn = 0;
  float sums[TILE_N / 2] = {};
  for (int index = blockIdx.x / CLUSTER; index < sizes.batches * sizes.down * sizes.across;
       index += gridDim.x / CLUSTER) {
    IS_SCALED ? sum_outside(sums, ring, warp, sizes.steps) : sum_inside(sums, ring, warp, sizes.steps);
    store(sums, tile_at(index, sizes), ring.strips() + 2 * warp * STRIP_BYTES, turn, epilogue, sizes);
  }
  if (threadIdx.x % 32 == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

// The maps reach a, b and c. They are arguments too, so that the runtime knows what the kernel touches.
extern "C" __global__ void __launch_bounds__(32 * WARPS + (IS_SCALED ? 128 : 32), 1)
    multiply_boxes(const __grid_constant__ TileMap a_map, const __grid_constant__ TileMap b_map,
                   const __grid_constant__ TileMap c_map, const void* a, const void* b,
                   const void* of_rows, const void* of_columns, void* c, const __grid_constant__ Sizes sizes) {
  extern __shared__ char memory[];
  const Ring ring{(u32(__cvta_generic_to_shared(memory)) + 1023) & ~1023u};
  if (threadIdx.x < STAGES) {
    const Ring mine{ring.memory, int(threadIdx.x)};
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
        "fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::"r"(mine.full()),
        "r"(mine.empty()), "n"(WARPS * CLUSTER)
        : "memory");
  }
  meet_cluster();
  // The shuffle tells the compiler that the whole warp agrees.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  // Two sets of sums need the registers that a whole group of producers can spare.
  constexpr bool MOVES_REGISTERS = IS_SCALED && CONSUMERS == 2;
  if (warp < WARPS) {
    if (MOVES_REGISTERS) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(ring, warp, {c_map, of_rows, of_columns}, sizes);
  } else {
    if (MOVES_REGISTERS) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 32 * WARPS) produce(ring, a_map, b_map, sizes);
  }
  // The other workgroup may still be signalling this one.
  meet_cluster();
}
