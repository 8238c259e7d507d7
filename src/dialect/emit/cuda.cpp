#include "dialect/emit/printer.hpp"

namespace kernelry::dialect {

std::string emit_cuda(const Unit& unit) {
  static constexpr Syntax syntax{.prelude = "dialect/emit/prelude.cu",
                                 .structure = "struct {} {{\n{}}};\n\n",
                                 .make_structure = "{}{{{}}}",
                                 .make_array = "{}{{{{{}}}}}",
                                 .make_zero = "{}{{}}",
                                 .cast = "{}({})",
                                 .reference_parameter = "{}& {}",
                                 .reference_use = "{}",
                                 .reference_argument = "{}",
                                 .context_parameter = "const kr_block& kr",
                                 .context_argument = "kr",
                                 .block_field = "kr.{}",
                                 .buffer = "kr.{}",
                                 .shared = "{}",
                                 .block_address = "kr_address",
                                 .unroll = "_Pragma(\"unroll\") "};
  Printer printer(unit, syntax);
  std::string globals = formatted("struct kr_block {{\n{}}};\n", printer.block_members());
  for (const Memory* shared : unit.linkage.shared) {
    globals += formatted("__shared__ __attribute__((aligned(16))) {} {}[{}];\n", printer.storage_type(shared),
                         printer.name(shared), shared->count());
  }
  const Signature& signature = unit.linkage.signature;
  return printer.assemble(
      globals,
      formatted(
          "extern \"C\" __global__ void __launch_bounds__(KR_GROUP_SIZE) {}({}) {{\n  kr_follow();\n{}{}}}\n",
          signature.entry_point, signature.spilled ? "const kr_block* spilled" : "const kr_block kr",
          signature.spilled ? "  const kr_block& kr = *spilled;\n" : "", printer.entry_calls()));
}

}  // namespace kernelry::dialect
