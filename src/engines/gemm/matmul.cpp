// Strided matrices on the GEMM engine.

#include <tuple>
#include <utility>

#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_types.hpp>
#include <kernelry/extend/shapes.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

#include "engines/gemm/matmul_plan.kr"

const Gemm strided_gemm({.module = "matrix",
                         .name = "matmul",
                         .file = "engines/gemm/matmul.kr",
                         .constants = {{"BATCH_RANK", 1},
                                       {"A_PACKED", 1},
                                       {"B_PACKED", 1},
                                       KernelTemplate::presence_of("bias"),
                                       KernelTemplate::presence_of("a_scale"),
                                       KernelTemplate::presence_of("b_scale"),
                                       {"RESULT", static_cast<int>(DType::f32), true}},
                         .dtypes = floats | byte_floats | DTypeSet{DType::i8, DType::i32, DType::i64}});

StridedMatrix matrix(const Tensor& tensor, int line_dim, int along_dim) {
  const Shape& strides = tensor.strides();
  return {tensor, strides[tensor.rank() + line_dim], strides[tensor.rank() + along_dim],
          Shape(std::span(strides.begin(), tensor.rank() - 2))};
}

/// A or B as the kernel reads it. Where that pays, it is a copy that moves in packs.
struct Operand {
  Operand(const Matmul& matmul, const StridedMatrix& matrix, std::int64_t lines, std::int64_t uses,
          Parts parts)
      : tensor(as_tensor(matrix, matmul.batch, lines, matmul.size.k)), along_k(matrix.runs_along()) {
    const int last = tensor.rank() - 1;
    is_packed = holds_packs(tensor, along_k ? last : last - 1);
    // Tensor cores turn only 16-bit operands as they read them.
    const bool has_cores = has_matrix_unit(tensor.device(), tensor.dtype());
    const bool must_turn =
        !along_k && (parts != Parts::whole || (has_cores && item_size(tensor.dtype()) == 1));
    const bool pays = tensor.device().properties().is_gpu && is_worth_copying(tensor.numel(), uses);
    if (parts == Parts::whole && !(pays && (must_turn || !is_packed))) return;
    along_k |= must_turn;
    is_packed = true;
    tensor = along_k ? packed_copy(tensor, parts) : swap_last_two(packed_copy(swap_last_two(tensor)));
  }

  std::int64_t stride(int dim) const { return tensor.size(dim) == 1 ? 0 : tensor.strides()[dim]; }
  MatrixStrides strides() const { return {stride(tensor.rank() - 2), stride(tensor.rank() - 1)}; }

  Tensor tensor;
  bool along_k;
  bool is_packed;
};

void multiply_portably(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  const Device device = call.device();
  const bool is_f32 = a.tensor.dtype() == DType::f32;
  const bool is_tf32 = is_f32 && precision == MatmulPrecision::tf32 && has_matrix_unit(device, DType::f32);
  const bool is_split = is_f32 && precision == MatmulPrecision::split && has_matrix_unit(device, DType::bf16);
  const Parts usual = is_tf32 ? Parts::tf32 : Parts::whole;
  const Operand left(matmul, a, size.m, size.n, is_split ? Parts::left_split : usual);
  const Operand right(matmul, b, size.n, size.m, is_split ? Parts::right_split : usual);

  const Tensor result = as_tensor(c, batch, size.m, size.n);
  int run = static_cast<int>(std::min<std::size_t>(16 / item_size(result.dtype()), 8));
  while (run > 1 && !holds_packs(result, result.rank() - 1, run)) run /= 2;
  const auto step = [](const Tensor& row) { return row && row.size(0) > 1 ? row.strides()[0] : 0; };
  const MatmulStrides strides{left.strides(), right.strides(), {c.line, c.along},
                              step(bias),     step(a_scale),   step(b_scale)};
  std::vector<Scalar> dims;
  for (int d = 0; d < batch.size(); ++d)
    dims.insert(dims.end(), {batch[d], left.stride(d), right.stride(d), c.batch_strides[d]});

  const DType dtype = left.tensor.dtype();
  strided_gemm.launch(device,
                      {.size = {size.batches, size.m, size.n, is_split ? left.tensor.size(-1) : size.k},
                       .dtype = dtype,
                       .a_along_k = left.along_k,
                       .b_along_k = right.along_k,
                       .run = run,
                       .arguments = {left.tensor, right.tensor, result, bias, a_scale, b_scale, strides,
                                     std::span<const Scalar>(dims)},
                       .constants = {batch.size(), left.is_packed, right.is_packed, bool(bias), bool(a_scale),
                                     bool(b_scale), static_cast<int>(result.dtype())},
                       .is_tf32 = is_tf32,
                       .promotes = is_split});
}

}  // namespace

Tensor as_tensor(const StridedMatrix& matrix, Shape shape, std::int64_t lines, std::int64_t length) {
  Shape strides = matrix.batch_strides;
  for (int d = 0; d < shape.size(); ++d) shape[d] = strides[d] == 0 ? 1 : shape[d];
  for (const auto& [size, stride] : {std::pair(lines, matrix.line), std::pair(length, matrix.along)})
    shape.push_back(size), strides.push_back(stride);
  return as_strided(matrix.tensor, shape, strides);
}

Matmul::Matmul(const Call& call, const Tensor& left, const Tensor& right, const Tensor& added,
               const Tensor& result, const MatmulSettings& settings)
    : call(call),
      a(matrix(left, -2, -1)),
      b(matrix(right, -1, -2)),
      c(matrix(result, -2, -1)),
      bias(added),
      batch(std::span(result.shape().begin(), result.rank() - 2)),
      size{1, result.size(-2), result.size(-1), left.size(-1)},
      precision(settings.precision),
      a_scale(settings.a_scale),
      b_scale(settings.b_scale) {
  std::array strides{a.batch_strides, b.batch_strides, c.batch_strides};
  collapse_dims(batch, strides);
  // Where B is shared and the other two follow on, the last batch dim is just more rows.
  const int last = batch.size() - 1;
  if (size.m == 1 && batch[last] > 1 && strides[1][last] == 0) {
    a.line = strides[0][last];
    c.line = strides[2][last];
  }
  if (strides[1][last] == 0 && strides[0][last] == size.m * a.line && strides[2][last] == size.m * c.line) {
    size.m *= std::exchange(batch[last], 1);
  }
  if (batch[last] == 1) strides[0][last] = strides[1][last] = strides[2][last] = 0;
  std::tie(a.batch_strides, b.batch_strides, c.batch_strides) = std::tie(strides[0], strides[1], strides[2]);
  for (const std::int64_t count : batch) size.batches *= count;
}

void multiply(const Call& call, const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c,
              const MatmulSettings& settings) {
  if (c.numel() == 0) return;
  const Matmul matmul(call, a, b, bias, c, settings);
  Shape sizes = matmul.sizes();
  sizes.push_back(static_cast<int>(settings.precision));
  matmul_variants().run({call.device(), call.dtype(), sizes}, matmul);
}

const Variants<const Matmul&>& matmul_variants() {
  static const Variants<const Matmul&> variants(
      "matmul", {{"cpu", VariantKind::cpu, multiply_on_cpu,
                  [](const Matmul& matmul) {
                    return fit_if(floats.contains(matmul.a.tensor.dtype()),
                                  fits_few_rows(matmul) != Fit::yes);
                  }},
                 {"sm90", VariantKind::native, multiply_on_hopper, fits_hopper},
                 {"few_rows", VariantKind::portable, multiply_few_rows, fits_few_rows},
                 {"portable", VariantKind::portable, multiply_portably}});
  return variants;
}

}  // namespace kernelry
