#include "compiler/dialect.hpp"

#include "compiler/emit/emit.hpp"
#include "compiler/frontend/frontend.hpp"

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

Signature native_signature(const KernelSource& source, const Specialization& specialization) {
  return link(*check(source, specialization, Entry::parameters), source, specialization.target).signature;
}

std::vector<std::string> entry_points(const KernelSource& source, DType dtype) {
  return check(source, {dtype}, Entry::none)->kernel_names;
}

}  // namespace kernelry::dialect
