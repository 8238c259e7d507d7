#version 460
// C = A B + bias in f16, on cooperative matrices. A workgroup stages TILE_K steps of its operands in shared
// memory, and loads the next ones while each subgroup multiplies its PART_M x PART_N.
//
// Every size and stride along memory is a multiple of 8, and is counted in packs of 8.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_NV_cooperative_matrix : require

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); ++i)
#define MATRIX(bits) fcoopmatNV<bits, gl_ScopeSubgroup, 16, 16>

const uint SUBGROUPS_ACROSS = TILE_N / PART_N;
const uint SUBGROUPS = TILE_M / PART_M * SUBGROUPS_ACROSS;
const uint THREADS = 32 * SUBGROUPS;
layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uvec4 b[]; };
layout(binding = 2) readonly buffer Bias { float16_t bias[]; };
layout(binding = 3) writeonly buffer C { uvec4 c[]; };
layout(push_constant) uniform Sizes {
  uint m, n, k;
  uint a_pitch, a_batch, b_pitch, b_batch, c_pitch, c_batch;
};

// A tile lies as its operand does, in rows of WIDTH packs. One more spreads them over the banks.
const uint A_WIDTH = (A_ALONG_K != 0 ? TILE_K : TILE_M) / 8;
const uint B_WIDTH = (B_ALONG_K != 0 ? TILE_K : TILE_N) / 8;
const uint A_PACKS = TILE_M * TILE_K / 8;
const uint B_PACKS = TILE_N * TILE_K / 8;
const uint A_TILE = 0, B_TILE = A_PACKS / A_WIDTH * (A_WIDTH + 1);
// The sums leave through this memory too.
shared uvec4 tiles[B_TILE + B_PACKS / B_WIDTH * (B_WIDTH + 1)];

// What lies past an operand is zero. `corner` and `end` are along memory and then across it.
#define FETCH(packs, operand, width, corner, end, pitch, batch)                                  \
  EACH(i, packs.length()) {                                                                      \
    const uint item = i * THREADS + gl_LocalInvocationID.x;                                      \
    const uvec2 at = (corner) + uvec2(item % width * 8, item / width);                           \
    packs[i] = uvec4(0);                                                                         \
    if (all(lessThan(at, end))) packs[i] = operand[gl_WorkGroupID.z * batch + at.y * pitch + at.x / 8]; \
  }

#define STAGE(packs, tile, width)                           \
  EACH(i, packs.length()) {                                 \
    const uint item = i * THREADS + gl_LocalInvocationID.x; \
    tiles[tile + item + item / width] = packs[i];           \
  }

uvec2 along(bool along_k, uint line, uint step) { return along_k ? uvec2(step, line) : uvec2(line, step); }

uint place(bool along_k, uint width, uint line, uint step) {
  const uvec2 at = along(along_k, line, step);
  return at.y * (width + 1) + at.x / 8;
}

void store(MATRIX(32) sums, uint row, uint column) {
  const uint lane = gl_SubgroupInvocationID;
  subgroupBarrier();
  coopMatStoreNV(sums, tiles, 64 * gl_SubgroupID, 4, false);
  subgroupBarrier();
  vec4 values[2] = {uintBitsToFloat(tiles[64 * gl_SubgroupID + 2 * lane]),
                    uintBitsToFloat(tiles[64 * gl_SubgroupID + 2 * lane + 1])};
  row += lane / 2;
  column += lane % 2 * 8;
  if (row >= m || column >= n) return;
  if (HAS_BIAS != 0) EACH(i, 8) values[i / 4][i % 4] += float(bias[column + i]);
  c[gl_WorkGroupID.z * c_batch + row * c_pitch + column / 8] = uvec4(
      packHalf2x16(values[0].xy), packHalf2x16(values[0].zw), packHalf2x16(values[1].xy), packHalf2x16(values[1].zw));
}

void main() {
  const bool a_along_k = A_ALONG_K != 0, b_along_k = B_ALONG_K != 0;
  const uint top = gl_WorkGroupID.y * TILE_M, left = gl_WorkGroupID.x * TILE_N;
  const uint row = gl_SubgroupID / SUBGROUPS_ACROSS * PART_M, column = gl_SubgroupID % SUBGROUPS_ACROSS * PART_N;
  MATRIX(32) sums[PART_M / 16][PART_N / 16];
  EACH(i, PART_M / 16) EACH(j, PART_N / 16) sums[i][j] = MATRIX(32)(0.0);

  uvec4 a_packs[A_PACKS / THREADS], b_packs[B_PACKS / THREADS];
#define FETCH_BOTH(step)                                                                                   \
  FETCH(a_packs, a, A_WIDTH, along(a_along_k, top, step), along(a_along_k, m, k), a_pitch, a_batch) \
  FETCH(b_packs, b, B_WIDTH, along(b_along_k, left, step), along(b_along_k, n, k), b_pitch, b_batch)
  FETCH_BOTH(0)
  for (uint first = 0; first < k; first += TILE_K) {
    barrier();
    STAGE(a_packs, A_TILE, A_WIDTH)
    STAGE(b_packs, B_TILE, B_WIDTH)
    barrier();
    FETCH_BOTH(first + TILE_K)
    EACH(part, TILE_K / 16) {
      MATRIX(16) from_a[PART_M / 16];
      EACH(i, PART_M / 16) {
        coopMatLoadNV(from_a[i], tiles, A_TILE + place(a_along_k, A_WIDTH, row + 16 * i, 16 * part),
                      A_WIDTH + 1, !a_along_k);
      }
      EACH(j, PART_N / 16) {
        MATRIX(16) from_b;
        coopMatLoadNV(from_b, tiles, B_TILE + place(b_along_k, B_WIDTH, column + 16 * j, 16 * part),
                      B_WIDTH + 1, b_along_k);
        EACH(i, PART_M / 16) sums[i][j] = coopMatMulAddNV(from_a[i], from_b, sums[i][j]);
      }
    }
  }
  barrier();
  EACH(i, PART_M / 16) EACH(j, PART_N / 16) store(sums[i][j], top + row + 16 * i, left + column + 16 * j);
}
