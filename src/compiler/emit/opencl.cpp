#include "compiler/emit/printer.hpp"

namespace kernelry::dialect {
namespace {

bool could_trap(Op op, ScalarType type) {
  return (op == Op::divide || op == Op::remainder) && !is_floating(type);
}

}  // namespace

/// OpenCL C has no global pointers, and only a kernel may declare local memory: a context holds both.
std::string emit_opencl(const Unit& unit) {
  static constexpr Syntax syntax{.prelude = "compiler/emit/prelude.cl",
                                 .tiles_prelude = "compiler/emit/tiles.cl",
                                 .structure = "typedef struct {{\n{1}}} {0};\n\n",
                                 .make_structure = "(({}){{{}}})",
                                 .make_array = "(({}){{{{{}}}}})",
                                 .first_item = "(kr_not_constant(), {})",
                                 .make_zero = "(({}){{0}})",
                                 .cast = "(({})({}))",
                                 .reference_parameter = "{}* {}",
                                 .reference_use = "(*{})",
                                 .reference_argument = "&{}",
                                 .context_parameter = "const kr_context* kr",
                                 .context_argument = "kr",
                                 .block_field = "kr->block.{}",
                                 .constants = "kr->constants",
                                 // NVIDIA's compiler would build one on top of an array that is in use.
                                 .short_tables = "__constant u64 kr_short_tables[] = {{{}}};\n",
                                 .buffer = "kr->{}",
                                 .shared = "kr->{}",
                                 .block_address = "u64",
                                 .unroll = "KR_UNROLL ",
                                 .wraps_operation = could_trap};
  Printer printer(unit, syntax);
  const Signature& signature = unit.linkage.signature;
  std::string members;
  std::string parameters;
  std::string body =
      formatted("  kr_context context;\n  context.block = {}block;\n", signature.spilled ? "*" : "");
  if (!signature.constants.empty()) {
    members += "  __global const u64* constants;\n";
    body += "  context.constants = (__global const u64*)(block + 1);\n";
  }
  for (const auto& [buffer, offset] : unit.linkage.buffers) {
    const std::string name = printer.name(buffer);
    members += formatted("  kr_address {};\n", name);
    parameters += formatted("kr_address {}, ", name);
    body += formatted("  context.{0} = {0} + context.block.{0};\n", name);
  }
  for (const Memory* shared : unit.linkage.shared) {
    const std::string type = printer.storage_type(shared);
    const std::string name = printer.name(shared);
    members += formatted("  __local {}* {};\n", type, name);
    body += formatted("  __local {0} {1}[{2}] __attribute__((aligned({3})));\n  context.{1} = {1};\n", type,
                      name, shared->count(), unit.linkage.held_as_packs.contains(shared) ? 128 : 16);
  }
  parameters += signature.spilled ? "__global const kr_block* block" : "const kr_block block";
  return printer.assemble(
      formatted(
          "typedef struct {{\n{}}} kr_block;\n\ntypedef struct {{\n  kr_block block;\n{}}} kr_context;\n",
          printer.block_members(), members),
      formatted("__kernel __attribute__((reqd_work_group_size(KR_GROUP_SIZE, 1, 1)))\nvoid {}({}) {{\n{}"
                "  const kr_context* kr = &context;\n{}}}\n",
                signature.entry_point, parameters, body, printer.entry_calls()));
}

}  // namespace kernelry::dialect
