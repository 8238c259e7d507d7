#include <kernelry/extend/cpu/blocks.hpp>

#include <cstdlib>
#include <cstring>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/cpu/half.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "core/format.hpp"
#include "core/transpose.hpp"

namespace kernelry {
namespace {

/// A tensor's bool may be any byte, which C++'s may not.
struct ByteAsBool {
  ByteAsBool() = default;
  explicit ByteAsBool(std::int64_t value) : byte(value != 0) {}
  explicit operator std::int64_t() const { return byte != 0; }

  std::uint8_t byte;
};

/// Calls the function with a value of the dtype's own C++ type, and one of its host dtype's.
template <class Function>
void with_types(DType dtype, Function function) {
  switch (dtype) {
    case DType::f16: return function(Float16(), float());
    case DType::bf16: return function(BFloat16(), float());
    // NOLINTNEXTLINE(bugprone-branch-clone): the types differ
    case DType::f32: return function(float(), float());
    case DType::f64: return function(double(), double());
    case DType::boolean: return function(ByteAsBool(), std::int64_t());
    // NOLINTNEXTLINE(bugprone-branch-clone): the types differ
    case DType::u8: return function(std::uint8_t(), std::int64_t());
    case DType::i8: return function(std::int8_t(), std::int64_t());
    case DType::i16: return function(std::int16_t(), std::int64_t());
    case DType::u16: return function(std::uint16_t(), std::int64_t());
    case DType::u64: return function(std::uint64_t(), std::uint64_t());
    case DType::i32: return function(std::int32_t(), std::int64_t());
    case DType::u32: return function(std::uint32_t(), std::int64_t());
    case DType::i64: return function(std::int64_t(), std::int64_t());
    default: fail(ErrorCode::unsupported_dtype, "no CPU implementation computes on {}", dtype);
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
  } else if (across == 0) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) move(r * down, r * pitch + c);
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

bool has_long_rows(const HostBlock& block) { return block.is_ready() && block.columns >= 16; }

bool is_transposed(const HostBlock& block) {
  return block.tensor.dtype() == DType::f32 && block.row_stride == 1 && std::abs(block.column_stride) > 1;
}

}  // namespace

void read_block(const HostBlock& block, void* values, std::int64_t pitch) {
  const auto* first = static_cast<const std::byte*>(element_address(block.tensor, block.offset));
  const std::int64_t size = item_size(block.tensor.dtype());
  if (is_transposed(block))
    return transpose_words(values, pitch, first, block.column_stride, block.columns, block.rows);
  if (has_long_rows(block)) {
    for (std::int64_t r = 0; r < block.rows; ++r) {
      std::memcpy(static_cast<std::byte*>(values) + r * pitch * size, first + r * block.row_stride * size,
                  block.columns * size);
    }
    return;
  }
  with_types(block.tensor.dtype(), [&]<class Stored, class Value>(Stored, Value) {
    const auto* from = reinterpret_cast<const Stored*>(first);
    auto* to = static_cast<Value*>(values);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number
    for_each_element(block, pitch, [=](std::int64_t i, std::int64_t j) { to[j] = Value(from[i]); });
  });
}

void write_block(const HostBlock& block, const void* values, std::int64_t pitch) {
  auto* first = static_cast<std::byte*>(element_address(block.tensor, block.offset));
  const std::int64_t size = item_size(block.tensor.dtype());
  if (is_transposed(block))
    return transpose_words(first, block.column_stride, values, pitch, block.rows, block.columns);
  if (has_long_rows(block)) {
    // The lines at a row's ends cannot be streamed, and must be few among the others.
    const bool streams = block.columns * size >= 1024 && is_worth_streaming(block.tensor.numel() * size);
    for (std::int64_t r = 0; r < block.rows; ++r) {
      void* to = first + r * block.row_stride * size;
      const void* from = static_cast<const std::byte*>(values) + r * pitch * size;
      streams ? stream_bytes(to, from, block.columns * size)
              : void(std::memcpy(to, from, block.columns * size));
    }
    return;
  }
  with_types(block.tensor.dtype(), [&]<class Stored, class Value>(Stored, Value) {
    const auto* from = static_cast<const Value*>(values);
    auto* to = reinterpret_cast<Stored*>(first);
    for_each_element(block, pitch, [=](std::int64_t i, std::int64_t j) { to[i] = Stored(from[j]); });
  });
}

}  // namespace kernelry
