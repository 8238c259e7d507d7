// Matmul, and work on rows and columns. Those are the last two dims, and any others are a batch.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct MatmulOptions {
  /// Each swaps an operand's last two dims.
  bool transpose_a = false;
  bool transpose_b = false;
  /// "full"; "tf32" to allow f32 operands to be rounded to TF32; or "split" to allow them to be multiplied as
  /// three bf16 parts.
  std::string precision = "full";
  Tensor out;
  /// Of the result: the operands' if unset. f32 keeps the sums of f16 or bf16 operands unrounded, and i32
  /// those of i8 whole.
  std::optional<DType> dtype;
};

/// As torch.matmul: batches broadcast, and an operand of one dim is a vector. The bias is added to each row.
KERNELRY_API Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias,
                           const MatmulOptions& options = {});
KERNELRY_API Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

struct ScaledMatmulOptions {
  /// Of the result: bf16, f16 or f32.
  DType dtype = DType::bf16;
  Tensor out;
};

/// Of 8-bit floats a[M, K] and b[K, N]. Each scale is an f32: one number, or one for each row of a or column
/// of b.
KERNELRY_API Tensor scaled_matmul(const Tensor& a, const Tensor& b, const Tensor& a_scale,
                                  const Tensor& b_scale, const ScaledMatmulOptions& options = {});

/// a[B, M, K] times b[B, K, N].
KERNELRY_API Tensor bmm(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
/// a[M, K] times v[K].
KERNELRY_API Tensor mv(const Tensor& a, const Tensor& v, const OutputOptions& options = {});
KERNELRY_API Tensor outer(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

struct TransposeOptions {
  std::int64_t dim0 = -2;
  std::int64_t dim1 = -1;
  Tensor out;
};

/// A copy. Tensor::permute gives a view.
KERNELRY_API Tensor transpose(const Tensor& x, const TransposeOptions& options = {});

struct TrilOptions {
  std::int64_t diagonal = 0;
  Tensor out;
};

/// a with zeros where column - row > diagonal.
KERNELRY_API Tensor tril(const Tensor& a, const TrilOptions& options = {});

struct SwapOptions {
  Required<std::int64_t> i;
  Required<std::int64_t> j;
};

/// These work in place, and return a.
KERNELRY_API Tensor swap_rows(const Tensor& a, const SwapOptions& options);
KERNELRY_API Tensor swap_columns(const Tensor& a, const SwapOptions& options);

struct GetColumnOptions {
  Required<std::int64_t> j;
  Tensor out;
};

KERNELRY_API Tensor get_column(const Tensor& a, const GetColumnOptions& options);

struct SetColumnOptions {
  Required<std::int64_t> j;
};

/// Works in place, and returns a.
KERNELRY_API Tensor set_column(const Tensor& a, const Tensor& v, const SetColumnOptions& options);

}  // namespace kernelry
