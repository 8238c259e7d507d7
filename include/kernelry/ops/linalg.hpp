// Factorizations of f32, f64, c32 and c64 matrices. Leading dims are batch.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct CholeskyOptions {
  bool upper = false;
  Tensor out;
};

/// The lower triangular L with a = L L^H, from a's lower triangle; or with `upper`, L^H. A matrix that is not
/// positive definite is invalid_argument.
KERNELRY_API Tensor cholesky(const Tensor& a, const CholeskyOptions& options = {});

struct LuResult {
  /// U, and below its diagonal L, whose own diagonal is ones.
  Tensor lu;
  /// i64: row i of L U is row rows[i] of the matrix.
  Tensor rows;
  /// i64: that permutation's, 1 or -1.
  Tensor sign;
};

struct LuOptions {
  LuResult out;
};

/// With partial pivoting. A singular matrix has a zero on U's diagonal.
KERNELRY_API LuResult lu_factor(const Tensor& a, const LuOptions& options = {});

struct QrResult {
  Tensor q;
  Tensor r;
};

struct QrOptions {
  /// Whether q is square. Otherwise it has as many columns as the matrix's shorter side.
  bool complete = false;
  QrResult out;
};

KERNELRY_API QrResult qr(const Tensor& a, const QrOptions& options = {});

struct TriangularOptions {
  bool upper = false;
  /// Whether a's diagonal is taken to be ones.
  bool unitriangular = false;
  Tensor out;
};

/// The x with a x = b, from one triangle of a[..., N, N], for b[..., N, K]. Batches broadcast.
KERNELRY_API Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options = {});

}  // namespace kernelry
