#include "compiler/passes/linkage.hpp"

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>

#include "compiler/ir/limits.hpp"
#include "compiler/passes/tables.hpp"

namespace kernelry::dialect {
namespace {

constexpr std::uint32_t address_size = 8;
constexpr std::uint32_t widest_access = 16;

class Linker {
public:
  explicit Linker(const Program& program) : program_(program) {}

  Linkage link() {
    visit(program_.entry);
    visit(program_.epilogue);
    for (const auto& parameter : program_.parameters) {
      const auto* value = std::get_if<const Variable*>(&parameter);
      // A view is part of its buffer's parameter.
      if (value == nullptr || (*value)->type->role != Type::Role::view)
        signature_.parameters.push_back(
            std::visit([&](const auto* declared) { return add(declared); }, parameter));
    }
    signature_.uses_tiles = program_.matrix_unit.has_value();
    const LaunchValues& launch = program_.launch;
    if (alignments_.contains(launch.status)) signature_.status = add(launch.status).offset;
    signature_.tag = add_if_read(launch.tag);
    for (int axis = 0; axis < 3; ++axis) {
      signature_.first_group[axis] = add_if_read(launch.first_group[axis]);
      signature_.group_count[axis] = add_if_read(launch.group_count[axis]);
    }
    signature_.block_size = std::max(round_up(signature_.block_size, address_size), address_size);
    return std::move(linkage_);
  }

private:
  void visit(const Function* function) {
    if (function == nullptr || !seen_.insert(function).second) return;
    visit(function->body);
    linkage_.functions.push_back(function);
  }

  void visit(const Block& block) {
    for_each_statement(block, [&](const Statement& statement) {
      visit(statement.target);
      visit(statement.value);
    });
  }

  void visit(const Expr* expr) {
    if (expr == nullptr || !seen_.insert(expr).second) return;
    for (const Expr* operand : expr->operands) visit(operand);
    visit(expr->function);
    note_type(expr->type);
    linkage_.has_barrier |= expr->is_barrier();
    if (expr->variable != nullptr) seen_.insert(expr->variable);
    if (expr->memory == nullptr) return;
    if (expr->memory->is_absent) {
      reject(expr->where, "'{0}' is absent in this launch: use it only under 'if (is_present({0}))'",
             expr->memory->name);
    }
    if (!expr->memory->is_shared) {
      std::uint32_t& alignment = alignments_[expr->memory];
      alignment = std::max(alignment, std::min(access_size(*expr), widest_access));
      return;
    }
    if (expr->kind == Expr::Kind::atomic && expr->type != expr->memory->element &&
        expr->memory->element->is_floating()) {
      linkage_.held_as_bits.insert(expr->memory);
    }
    if (expr->kind == Expr::Kind::pack) linkage_.held_as_packs.insert(expr->memory);
    if (seen_.insert(expr->memory).second) {
      linkage_.shared.push_back(expr->memory);
      const std::uint64_t bytes = std::uint64_t{signature_.shared_memory} + shared_size(*expr->memory);
      if (bytes > UINT32_MAX)
        fail(ErrorCode::compile_failed, "the kernel's shared arrays take 4 GiB or more");
      signature_.shared_memory = static_cast<std::uint32_t>(bytes);
    }
  }

  void note_type(const Type* type) {
    if (!seen_.insert(type).second) return;
    for (const Type* scalar : scalars_of(type)) signature_.uses_f64 |= scalar->is(ScalarType::f64);
  }

  Parameter place(std::string_view name, std::uint32_t size, std::uint32_t alignment) {
    const std::uint32_t offset = round_up(signature_.block_size, alignment);
    signature_.block_size = offset + size;
    if (signature_.block_size > max_parameter_bytes)
      fail(ErrorCode::compile_failed, "the kernel's parameters take more than {} bytes", max_parameter_bytes);
    return {std::string(name), offset, size, alignment};
  }

  Parameter add(const Memory* buffer) {
    Parameter parameter = place(buffer->name, buffer->is_absent ? 0 : address_size, address_size);
    parameter.dtype = *buffer->element->dtype;
    parameter.access = buffer->access;
    parameter.strided = buffer->strided;
    parameter.is_optional = buffer->is_optional;
    parameter.takes_any_dtype = buffer->takes_any_dtype;
    if (buffer->view != nullptr) {
      parameter.dims = add(buffer->view).fields;
      // The view's offset stays 0.
      parameter.dims.pop_back();
      parameter.order = buffer->order;
    }
    if (buffer->is_absent) return parameter;
    parameter.address_alignment = std::max(alignments_[buffer], 1U);
    note_type(buffer->element);
    linkage_.buffers.emplace_back(buffer, parameter.offset);
    return parameter;
  }

  Parameter add(const Variable* value) {
    Layout device = layout_of(value->type);
    const Layout host = layout_of(value->type, Side::host);
    Parameter parameter = place(value->name, device.size, device.alignment);
    parameter.host_size = host.size;
    for (const Type* scalar : scalars_of(value->type)) {
      const std::size_t i = parameter.fields.size();
      device.offsets[i] += parameter.offset;
      parameter.fields.push_back({scalar->scalar, scalar->is_index, device.offsets[i], host.offsets[i]});
    }
    note_type(value->type);
    linkage_.values.emplace_back(value, std::move(device.offsets));
    return parameter;
  }

  Signature::Offset add_if_read(const Variable* value) {
    return seen_.contains(value) ? std::optional(add(value).offset) : std::nullopt;
  }

  const Program& program_;
  Linkage linkage_;
  Signature& signature_ = linkage_.signature;
  std::set<const void*> seen_;
  std::map<const Memory*, std::uint32_t> alignments_;
};

}  // namespace

std::uint32_t access_size(const Expr& element) {
  if (element.kind == Expr::Kind::pack) return widest_access;
  return item_size(*element.memory->element->dtype) * (element.type->is_array() ? element.type->length : 1);
}

std::uint32_t shared_size(const Memory& shared) {
  const std::uint32_t size =
      shared.element->is_scalar() ? shared.element->size() : layout_of(shared.element).size;
  return round_up(static_cast<std::uint32_t>(shared.count()) * size, widest_access);
}

Linkage link(const Program& program, const KernelSource& source, const Target& target) {
  Linkage linkage = reporting_rejections([&] { return Linker(program).link(); });
  Signature& signature = linkage.signature;
  const bool is_glsl = target.language == Language::glsl;
  if (program.entry == nullptr) {
    const bool is_shader = source.language == Language::glsl || source.language == Language::spirv;
    signature.entry_point = source.entry_point.empty() && is_shader ? "main" : source.entry_point;
    signature.name = source.entry_point;
    signature.workgroup_size = source.workgroup_size;
    signature.shared_memory = source.shared_memory;
  } else {
    signature.name = program.entry->name;
    // This keeps clear of the targets' own names, such as `dot`, `exp` and `__kernel`.
    const char* prefix = signature.name.starts_with('_') ? "x" : "";
    signature.entry_point = is_glsl ? "main" : formatted("{}{}_kernel", prefix, signature.name);
    signature.workgroup_size = {source.workgroup_size.product()};
    if (target.language == Language::portable) return linkage;
    find_tables(linkage);
    // Only CUDA and HIP have global arrays of any size.
    if (is_glsl || target.language == Language::opencl) signature.constants = linkage.constants;
    signature.block_size += signature.constants.size();
    signature.spilled = signature.block_size > target.max_block_size || !signature.constants.empty();
  }
  return linkage;
}

}  // namespace kernelry::dialect
