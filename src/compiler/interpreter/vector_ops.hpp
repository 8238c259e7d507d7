// The interpreter's operations, each a loop over a register's lanes, compiled for every vector target.
#pragma once

#include "compiler/ir/operations.hpp"

namespace kernelry::dialect {

/// Registers hold a multiple of this many lanes, so that no loop has a tail.
inline constexpr std::size_t lane_multiple = 16;

/// The result may be exactly an operand of its own size.
using VectorOp = void (*)(void* result, const void* a, const void* b, const void* c, std::size_t lanes);

/// Move elements that are `stride` apart to or from lanes, widening or rounding as a buffer does.
using Reader = void (*)(void* lanes, const void* elements, std::int64_t stride, std::size_t count);
using Writer = void (*)(void* elements, std::int64_t stride, const void* lanes, std::size_t count);

/// For a complex dtype, of one of its two parts.
struct Transfer {
  Reader read;
  Writer write;
  ScalarType type;
  std::int64_t item_size;
  /// 2 for a complex dtype, else 1.
  std::int64_t parts = 1;
};

struct VectorOps {
  VectorOp (*operation)(Op op, ScalarType type);
  /// Between equal types it is a copy.
  VectorOp (*conversion)(ScalarType to, ScalarType from);
  /// From a narrow dtype's widened type to its stored bits, and back.
  VectorOp (*encoding)(DType narrow);
  VectorOp (*decoding)(DType narrow);
  /// a ? b : c
  VectorOp (*select)(ScalarType type);
  /// Null if there is none.
  VectorOp (*primitive)(std::string_view name, ScalarType type);
  Transfer (*transfer)(DType dtype);
  std::size_t (*count_active)(const std::uint32_t* mask, std::size_t lanes);
};

const VectorOps& vector_ops();

}  // namespace kernelry::dialect
