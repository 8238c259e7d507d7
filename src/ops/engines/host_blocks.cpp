#include "ops/engines/host_blocks.hpp"

#include <cstdlib>
#include <utility>

#include "core/half.hpp"
#include "ops/call.hpp"

namespace kernelry {
namespace {

/// Calls the function with a value of the dtype's own C++ type, and one of its host dtype's.
template <class Function>
void with_types(DType dtype, Function function) {
  switch (dtype) {
    case DType::f16: return function(Float16(), float());
    case DType::bf16: return function(BFloat16(), float());
    // NOLINTNEXTLINE(bugprone-branch-clone): the types differ
    case DType::f32: return function(float(), float());
    case DType::f64: return function(double(), double());
    case DType::boolean: return function(bool(), std::int64_t());
    case DType::u8: return function(std::uint8_t(), std::int64_t());
    case DType::i32: return function(std::int32_t(), std::int64_t());
    case DType::u32: return function(std::uint32_t(), std::int64_t());
    case DType::i64: return function(std::int64_t(), std::int64_t());
    default: fail(ErrorCode::unsupported_dtype, "no CPU form computes on {}", dtype);
  }
}

/// Calls move(the element's offset in the tensor, its offset in the values), in the tensor's memory order.
template <class Move>
void for_each_element(const HostBlock& block, std::int64_t pitch, Move move) {
  const std::int64_t rows = block.rows;
  const std::int64_t columns = block.columns;
  const std::int64_t down = block.row_stride;
  const std::int64_t across = block.column_stride;
  if (across == 1) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) move(r * down + c, r * pitch + c);
    }
  } else if (rows == 1 || std::abs(across) <= std::abs(down)) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) move(r * down + c * across, r * pitch + c);
    }
  } else {
    for (std::int64_t c = 0; c < columns; ++c) {
      for (std::int64_t r = 0; r < rows; ++r) move(r * down + c * across, r * pitch + c);
    }
  }
}

}  // namespace

void read_block(const HostBlock& block, void* values, std::int64_t pitch) {
  with_types(block.tensor.dtype(), [&]<class Stored, class Value>(Stored, Value) {
    const auto* from = static_cast<const Stored*>(element_address(block.tensor, block.offset));
    auto* to = static_cast<Value*>(values);
    for_each_element(block, pitch, [=](std::int64_t i, std::int64_t j) { to[j] = Value(from[i]); });
  });
}

void write_block(const HostBlock& block, const void* values, std::int64_t pitch) {
  with_types(block.tensor.dtype(), [&]<class Stored, class Value>(Stored, Value) {
    const auto* from = static_cast<const Value*>(values);
    auto* to = static_cast<Stored*>(element_address(block.tensor, block.offset));
    for_each_element(block, pitch, [=](std::int64_t i, std::int64_t j) { to[i] = Stored(from[j]); });
  });
}

void write_number(const Tensor& tensor, std::int64_t offset, const Scalar& number) {
  with_types(tensor.dtype(), [&]<class Stored, class Value>(Stored, Value) {
    *static_cast<Stored*>(element_address(tensor, offset)) = Stored(value_as<Value>(number));
  });
}

}  // namespace kernelry
