#pragma once

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Each is a kernel. The last holds keys and passes over the queries, and the others do the reverse.
enum class AttentionPass { forward, query_gradient, key_gradients };

struct AttentionSize {
  /// Of the whole batch.
  std::int64_t key_heads;
  /// The queries of all the heads that share one.
  std::int64_t rows;
  std::int64_t keys;
  std::int64_t width;
  std::int64_t value_width;
};

struct AttentionTiling {
  int rows;
  int keys;
  /// Of one slice.
  std::int64_t width;
  std::int64_t value_width;
  int slices;
  int threads;
  int stages;
  /// Whether the side that a group holds is in registers, and not in shared memory.
  bool holds_in_registers;
  /// That a compute unit must have registers for, or 0.
  int resident_groups;
  /// That the forward pass splits the keys into.
  std::int64_t parts;
};

AttentionTiling choose_attention_tiling(Device device, DType dtype, bool tensor_cores, AttentionPass pass,
                                        const AttentionSize& size);

}  // namespace kernelry
