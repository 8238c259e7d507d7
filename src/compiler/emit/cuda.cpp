#include <algorithm>

#include "compiler/emit/printer.hpp"
#include "compiler/passes/tables.hpp"

namespace kernelry::dialect {
namespace {

constexpr std::uint32_t most_static_shared_memory = 48 << 10;

/// Past CUDA's limit on declared arrays, they lie in dynamic memory, which the launch adds. So do tiles, and
/// ahead of the others, since a swizzle works on the bits of an address.
std::string shared_arrays(const Unit& unit, Printer& printer) {
  const auto& tiles = unit.linkage.held_as_packs;
  const bool is_dynamic =
      unit.target.language == Language::cuda &&
      (unit.linkage.signature.shared_memory > most_static_shared_memory || !tiles.empty());
  std::string text = is_dynamic ? "extern __shared__ __attribute__((aligned(1024))) char kr_shared[];\n" : "";
  std::vector<const Memory*> arrays = unit.linkage.shared;
  std::stable_partition(arrays.begin(), arrays.end(),
                        [&](const Memory* shared) { return tiles.contains(shared); });
  std::uint32_t offset = 0;
  for (const Memory* shared : arrays) {
    const std::string type = printer.storage_type(shared);
    const std::string name = printer.name(shared);
    text += is_dynamic ? formatted("#define {} reinterpret_cast<{}*>(kr_shared + {})\n", name, type, offset)
                       : formatted("__shared__ __attribute__((aligned(16))) {} {}[{}];\n", type, name,
                                   shared->count());
    offset += shared_size(*shared);
  }
  return text;
}

std::string constants_array(const std::string& bytes) {
  if (bytes.empty()) return "";
  return formatted("static __device__ const u64 kr_constants[] = {{{}}};\n", list_scalars(bytes));
}

bool divides_unsigned(Op op, ScalarType type) {
  return (op == Op::divide || op == Op::remainder) && (type == ScalarType::u32 || type == ScalarType::u64);
}

}  // namespace

std::string emit_cuda(const Unit& unit) {
  // Parentheses hide the commas in braces from the prelude's macros.
  static constexpr Syntax syntax{.prelude = "compiler/emit/prelude.cu",
                                 .tiles_prelude = "compiler/emit/tiles.cu",
                                 .structure = "struct {} {{\n{}}};\n\n",
                                 .make_structure = "({}{{{}}})",
                                 .make_array = "({}{{{{{}}}}})",
                                 .make_zero = "{}{{}}",
                                 .cast = "{}({})",
                                 .choose_aggregate = "kr_copy({} ? {} : {})",
                                 .reference_parameter = "{}& {}",
                                 .reference_use = "{}",
                                 .reference_argument = "{}",
                                 .context_parameter = "const kr_block& kr",
                                 .context_argument = "kr",
                                 .block_field = "kr.{}",
                                 .constants = "kr_constants",
                                 .buffer = "kr.{}",
                                 .shared = "{}",
                                 .block_address = "kr_address",
                                 .unroll = "_Pragma(\"unroll\") "};
  Syntax own = syntax;
  if (unit.target.language == Language::hip) own.wraps_operation = divides_unsigned;
  Printer printer(unit, own);
  std::string globals = formatted("struct kr_block {{\n{}}};\n", printer.block_members());
  globals += shared_arrays(unit, printer) + constants_array(unit.linkage.constants);
  const Signature& signature = unit.linkage.signature;
  // HIP's second bound counts other things.
  const int resident = unit.target.language == Language::cuda ? unit.program.resident_groups : 0;
  return printer.assemble(
      globals,
      formatted("extern \"C\" __global__ void __launch_bounds__(KR_GROUP_SIZE{}) {}({}) {{\n  "
                "kr_follow();\n{}{}}}\n",
                resident > 0 ? formatted(", {}", resident) : "", signature.entry_point,
                signature.spilled ? "const kr_block* spilled" : "const kr_block kr",
                signature.spilled ? "  const kr_block& kr = *spilled;\n" : "", printer.entry_calls()));
}

}  // namespace kernelry::dialect
