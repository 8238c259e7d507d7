#include "compiler/emit/printer.hpp"

namespace kernelry::dialect {
namespace {

/// Asks for SignedZeroInfNanPreserve, without which a driver may assume that there are no such values.
std::string preserve_special_values(int float_bits) {
  return formatted(
      "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4466], 4461, {});\n",
      float_bits);
}

/// What tiles.glsl must know.
std::string describe_matrices(const Unit& unit) {
  const DType operand = unit.program.matrix_operand;
  const MatrixShape shape = unit.target.matrix_unit[operand];
  return formatted(
      "#pragma use_vulkan_memory_model\n#define KR_OPERAND_DTYPE {}\n#define KR_SUM_DTYPE {}\n#define KR_SUM "
      "{}\n"
      "#define KR_M {}\n#define KR_N {}\n#define KR_K {}\n#define KR_PTX_LAYOUT {:d}\n#define "
      "KR_OPERAND_IS_BF16 {:d}\n",
      static_cast<int>(operand), static_cast<int>(widened(operand)), widened(operand), shape.m, shape.n,
      shape.k, has_ptx_layout(unit.target, operand), operand == DType::bf16);
}

bool is_unsafe_operation(Op op, ScalarType type) {
  if (is_floating(type)) return false;
  if (op == Op::remainder) return is_signed(type);
  const bool orders = op >= Op::less && op <= Op::greater_equal;
  return size_of(type) == 8 && (orders || op == Op::shift_left || (op == Op::subtract && !is_signed(type)));
}

bool is_unsafe_conversion(ScalarType to, ScalarType from) {
  using enum ScalarType;
  if (to == f32) return from == i32 || from == u32;
  if (to == i32 || to == u32) return from == i64 || from == u64;
  return from == i32 ? to == i64 || to == u64 : from == f32 && to == u64;
}

}  // namespace

std::string emit_glsl(const Unit& unit) {
  static constexpr Syntax syntax{.prelude = "compiler/emit/prelude.glsl",
                                 .tiles_prelude = "compiler/emit/tiles.glsl",
                                 .structure = "struct {} {{\n{}}};\n\n",
                                 .make_structure = "{}({})",
                                 .make_array = "{0}({2}[]({1}))",
                                 .cast = "{}({})",
                                 .reference_parameter = "inout {} {}",
                                 .reference_use = "{}",
                                 .reference_argument = "{}",
                                 .block_field = "kr.{}",
                                 .constants = "kr.constants",
                                 .buffer = "kr.{}",
                                 .shared = "{}",
                                 .word_of_packs = "{0}[({1}) >> 2][({1}) & 3]",
                                 .block_address = "kr_address",
                                 .f64_suffix = "lf",
                                 .unroll = "[[unroll]] ",
                                 .reorders_floats = true,
                                 .wraps_operation = is_unsafe_operation,
                                 .wraps_conversion = is_unsafe_conversion,
                                 .marks_coherence = true};
  Printer printer(unit, syntax);
  const Signature& signature = unit.linkage.signature;
  std::string globals =
      signature.spilled
          ? formatted(
                "layout(buffer_reference, buffer_reference_align = 8) readonly buffer kr_block {{\n{}"
                "  u64 constants[];\n}};\n"
                "layout(push_constant) uniform kr_spilled {{ kr_block kr; }};\n",
                printer.block_members())
          : formatted("layout(push_constant) uniform kr_block {{\n{}}} kr;\n", printer.block_members());
  std::string extensions;
  for (const Memory* shared : unit.linkage.shared) {
    if (shared->element->is_narrow()) {
      extensions += formatted("#extension GL_EXT_shader_explicit_arithmetic_types_int{} : require\n",
                              8 * shared->element->size());
    }
    const bool in_packs = unit.linkage.held_as_packs.contains(shared);
    globals += formatted("shared {} {}[{}];\n", in_packs ? "uvec4" : printer.storage_type(shared),
                         printer.name(shared), shared->count() / (in_packs ? 4 : 1));
  }
  if (unit.program.matrix_unit == MatrixUnit::Kind::cooperative) extensions += describe_matrices(unit);
  const Target& target = unit.target;
  if (target.preserves_special_f32) globals += preserve_special_values(32);
  if (target.preserves_special_f64 && signature.uses_f64) globals += preserve_special_values(64);
  return formatted(
      "#version 460\n{}#define KR_LAVAPIPE {:d}\n#define KR_8_BIT_STORAGE {:d}\n#define KR_16_BIT_STORAGE "
      "{:d}\n{}",
      extensions, is_lavapipe(target), target.has_8_bit_storage, target.has_16_bit_storage,
      printer.assemble(globals, formatted("void main() {{\n{}}}\n", printer.entry_calls())));
}

}  // namespace kernelry::dialect
