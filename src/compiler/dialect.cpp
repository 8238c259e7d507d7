#include "compiler/dialect.hpp"

#include "compiler/emit/emit.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/ir/print.hpp"

namespace kernelry::dialect {

Translation translate(const KernelSource& source, const Specialization& specialization) {
  const Target& target = specialization.target;
  const auto program = check(source, specialization, Entry::kernel);
  const Linkage linkage = link(*program, source, target);
  const Unit unit{*program, linkage, target, subgroup_size(source, target)};
  switch (target.language) {
    case Language::cuda:
    case Language::hip: return {emit_cuda(unit), linkage.signature};
    case Language::opencl: return {emit_opencl(unit), linkage.signature};
    case Language::glsl: return {emit_glsl(unit), linkage.signature};
    case Language::portable: return {source.source, linkage.signature};
    default:
      fail(ErrorCode::backend_not_supported, "a portable kernel cannot be printed as {}", target.language);
  }
}

std::string ir_text(const KernelSource& source, const Specialization& specialization,
                    std::string_view after) {
  std::string text;
  std::vector<std::string_view> stages;
  const auto program =
      check(source, specialization, Entry::kernel, [&](std::string_view stage, const Program& ir) {
        stages.push_back(stage);
        if (after == stage || after == "all")
          text += formatted("{}// after {}\n{}", text.empty() ? "" : "\n", stage, to_text(ir));
      });
  if (after == "last") return formatted("// after {}\n{}", stages.back(), to_text(*program));
  if (text.empty())
    fail(ErrorCode::invalid_argument, "this target has no stage '{}': name {}, last or all", after,
         joined(stages));
  return text;
}

Signature native_signature(const KernelSource& source, const Specialization& specialization) {
  return link(*check(source, specialization, Entry::parameters), source, specialization.target).signature;
}

Signature declared_signature(const KernelSource& source, const Specialization& specialization) {
  return link(*check(source, specialization, Entry::signature), source, specialization.target).signature;
}

std::vector<std::string> entry_points(const KernelSource& source, DType dtype) {
  return check(source, {dtype}, Entry::none)->kernel_names;
}

}  // namespace kernelry::dialect
