// Text in the dialect. The length of an input picks its dtype and target, so that it stays a plain source.
#include <algorithm>
#include <cstring>

#include <kernelry/ops/expression.hpp>

#include "compiler/interpreter/interpreter.hpp"
#include "compiler/jit/jit.hpp"
#include "fuzz/target.hpp"

namespace kernelry::fuzz {
namespace {

constexpr std::array<kernelry::Target, 5> languages{
    {{.language = Language::portable, .subgroup_size = 8},
     {.language = Language::cuda,
      .subgroup_size = 32,
      .is_nvidia = true,
      .is_ampere_or_later = true,
      .matrix_unit = nvidia_matrix_unit(90, true)},
     {.language = Language::portable},
     {.language = Language::opencl},
     {.language = Language::glsl, .subgroup_size = 8, .loop_limit = 65535}}};

/// A text that ends in neither a brace nor a new line is a native kernel's parameters.
void compile_kernel(std::string_view text) {
  const dialect::Specialization specialization{
      .dtype = text.size() % 3 == 0 ? all_dtypes[text.size() % all_dtypes.size()] : DType::f32,
      .wide_index = text.size() % 2 == 0,
      .target = languages[text.size() % languages.size()]};
  KernelSource source{.workgroup_size = {16, 2}, .file_name = "input.kr"};
  if (!text.ends_with('}') && !text.ends_with('\n')) {
    source.language = Language::cuda;
    source.parameters = text;
    dialect::dtype_parameter(source);
    dialect::native_signature(source, specialization);
    return;
  }
  source.source = source.headers["input.kr"] = text;
  dialect::dtype_parameter(source);
  if (specialization.target.language == Language::portable) {
    const dialect::InterpretedKernel lowered(source, specialization);
    jit::compile(source, specialization, jit::Processor::of(vector_level()));
  } else {
    dialect::translate(source, specialization);
  }
}

std::vector<std::string> kernel_seeds() {
  std::vector<std::string> seeds{
      "struct P { f32 a[2]; bool b; }; in strided T x[], out u8 y[], P p, index_t n"};
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path(__FILE__).replace_filename("seeds"))) {
    for (std::size_t blanks = 0; blanks < languages.size(); ++blanks)
      seeds.push_back(read_file(file) + std::string(blanks, '\n'));
  }
  std::sort(seeds.begin(), seeds.end());
  return seeds;
}

Tensor operand(const Shape& shape, DType dtype) {
  Tensor tensor = Tensor::empty(shape, dtype, Device::cpu());
  std::memset(tensor.host_data(), 0x3f, tensor.numel() * item_size(dtype));
  return tensor;
}

/// An expression has no loop of its own, so it is run too.
void evaluate_expression(std::string_view text) try {
  constexpr std::array dtypes{DType::f32, DType::f16, DType::f64, DType::i32,
                              DType::i64, DType::c32, DType::u8};
  const DType dtype = dtypes[text.size() % dtypes.size()];
  const Tensor y = elementwise(
      text, {{"a", operand({2, 19}, dtype)}, {"b", operand({19}, dtype)}, {"c", operand({}, dtype)}});
  require(y.shape() == Shape{2, 19} && y.dtype() == dtype, "the result has another shape or dtype");
} catch (const Error& error) {
  // A stray character, an integer divided by zero, and an index outside an array.
  constexpr std::array other_refusals{ErrorCode::invalid_argument, ErrorCode::launch_failed,
                                      ErrorCode::index_out_of_range};
  if (std::count(other_refusals.begin(), other_refusals.end(), error.code()) == 0) throw;
}

std::vector<std::string> expression_seeds() {
  return {"a * b + exp(c)",
          "a > 0 && !(b <= c) ? sqrt(fabs(a)) : -pow(b, 0x1p-2)",
          "clamp(i32(a) % 7 << 2, ~0, 9) / (f64)b",
          "bit_cast(f32, u32(c) | 1u) + sizeof(T) * highest(i32)",
          "abs(c32(a, 1.5f) / conj(c64(b))) + c32(c).im",
          "mul_hi(u64(a), 3ul) ^ is_same(typeof(b), real)",
          "fma(tanh(a), erf(b), atan2(c, M_PI))"};
}

}  // namespace

const Target kernel_target{"kernel", compile_kernel, ErrorCode::compile_failed, kernel_seeds, true};
const Target expression_target{"expression", evaluate_expression, ErrorCode::compile_failed, expression_seeds,
                               true};

}  // namespace kernelry::fuzz
