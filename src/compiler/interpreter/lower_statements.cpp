#include <algorithm>
#include <numeric>

#include "compiler/interpreter/lowering.hpp"
#include "compiler/ir/limits.hpp"

namespace kernelry::dialect {
namespace {

constexpr std::size_t max_register_bytes = std::size_t{1} << 30;

bool has_continue(const Block& block) {
  return std::any_of(block.begin(), block.end(), [](const Statement& statement) {
    const bool is_inside =
        statement.kind == Statement::Kind::block || statement.kind == Statement::Kind::branch;
    return statement.kind == Statement::Kind::continue_loop ||
           (is_inside && (has_continue(statement.body) || has_continue(statement.other)));
  });
}

}  // namespace

Lowering::Lowering(const Linkage& linkage, std::size_t threads, int subgroup_size) : linkage_(linkage) {
  code_->threads = threads;
  code_->subgroup_size = subgroup_size;
  preset(Preset::Source::active, flag, 0);
  for (const auto& [buffer, offset] : linkage.buffers)
    code_->buffers.push_back(
        {offset, ops_.transfer(*buffer->element->dtype), std::string(buffer->name), buffer->access});
  for (const Memory* shared : linkage.shared) {
    shared_numbers_[shared] = static_cast<std::int32_t>(code_->shared_arrays.size());
    code_->shared_arrays.push_back(
        {std::string(shared->name), code_->shared_cells, shared->element->scalars, shared->in_library});
    code_->shared_cells += shared->count() * shared->element->scalars;
  }
}

std::unique_ptr<Bytecode> Lowering::finish() {
  if ((code_->register_count + code_->presets.size()) * code_->threads * sizeof(Bits) > max_register_bytes ||
      code_->shared_cells > max_shared_scalars) {
    fail(ErrorCode::compile_failed, "the kernel's variables are too large for the CPU's interpreter");
  }
  return std::move(code_);
}

Register Lowering::preset(Preset::Source source, ScalarType type, Bits detail) {
  const auto [slot, is_new] = presets_.emplace(Preset{source, type, detail}, -1 - std::ssize(code_->presets));
  if (is_new) code_->presets.push_back(slot->first);
  return slot->second;
}

Value Lowering::allocate(std::int64_t count) {
  Value value(count);
  std::iota(value.begin(), value.end(), next_register_);
  next_register_ += static_cast<Register>(count);
  code_->register_count = std::max(code_->register_count, next_register_);
  return value;
}

/// An empty block or a variable's name makes no step, but takes time at each call.
void Lowering::count_visit() {
  if (++visits_ > max_visits)
    fail(ErrorCode::compile_failed, "with its helpers inlined, the kernel has more than {} parts",
         max_visits);
}

std::size_t Lowering::emit(Instruction instruction) {
  if (code_->instructions.size() + code_->tables.size() / 16 > max_tokens) {
    fail(ErrorCode::compile_failed, "with its helpers inlined, the kernel has more than {} steps",
         max_tokens);
  }
  instruction.mask = mask();
  code_->instructions.push_back(instruction);
  return code_->instructions.size() - 1;
}

std::int32_t Lowering::add_fault(const Location& where, Fault fault) {
  fault.where = to_string(where.in_library ? caller_ : where);
  code_->faults.push_back(std::move(fault));
  return static_cast<std::int32_t>(code_->faults.size() - 1);
}

/// So that a barrier can tell where a thread that skips it went another way.
void Lowering::note_split(const Expr& test, Register going_on) {
  if (linkage_.has_barrier) emit({.code = Code::split, .a = going_on, .fault = add_fault(test.where, {})});
}

/// Skips the body when none of the mask's lanes is on.
void Lowering::under_mask(Register mask, const std::function<void()>& body) {
  masks_.push_back(mask);
  const std::size_t skip = emit({Code::jump_if_idle});
  body();
  masks_.pop_back();
  straight_from_ = code_->instructions.size();
  code_->instructions[skip].operand = static_cast<std::int32_t>(straight_from_);
}

/// Registers from first_temporary on are read by nothing after this.
void Lowering::move(const Value& to, const Value& from, const Type* type, bool is_masked,
                    Register first_temporary) {
  auto& instructions = code_->instructions;
  if (!is_masked && to.size() == 1 && from[0] >= first_temporary && instructions.size() > straight_from_ &&
      instructions.back().code == Code::vector && instructions.back().result == from[0]) {
    instructions.back().result = to[0];
    return;
  }
  const auto scalars = scalars_of(type);
  for (std::size_t i = 0; i < to.size(); ++i) {
    const ScalarType scalar = scalars[i]->scalar;
    emit(is_masked ? Instruction{.vector = ops_.select(scalar),
                                 .result = to[i],
                                 .a = mask(),
                                 .b = from[i],
                                 .c = to[i]}
                   : Instruction{.vector = ops_.conversion(scalar, scalar), .result = to[i], .a = from[i]});
  }
}

Value Lowering::call(const Function& function, const std::vector<Value>& arguments) {
  Value result = allocate(function.result->scalars);
  const Register first_local = next_register_;
  const auto& parameters = function.parameters;
  const bool writes_back = std::any_of(parameters.begin(), parameters.end(),
                                       [](const Variable* p) { return p->access != Access::in; });
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Variable* parameter = parameters[i];
    bind(parameter, arguments[i]);
    if (parameter->access == Access::in && (parameter->is_assigned || writes_back)) {
      variables_[parameter] = {allocate(parameter->type->scalars), mask()};
      move(variables_[parameter].value, arguments[i], parameter->type, false, next_register_);
    }
  }
  if (function.returns_early) masks_.push_back(compute(Op::bit_and, flag, mask()));
  const Exits caller = std::exchange(
      exits_, {.function = masks_.size() - 1, .result = result, .returns_early = function.returns_early});
  lower(function.body);
  exits_ = caller;
  if (function.returns_early) masks_.pop_back();
  next_register_ = first_local;
  return result;
}

void Lowering::lower(const Block& block) {
  const Register first_local = next_register_;
  for (const Statement& statement : block) lower(statement);
  next_register_ = first_local;
}

void Lowering::lower(const Statement& statement) {
  count_visit();
  const Value declared =
      statement.kind == Statement::Kind::declare ? allocate(statement.target->type->scalars) : Value{};
  const Register first_temporary = next_register_;
  switch (statement.kind) {
    case Statement::Kind::block: lower(statement.body); break;
    case Statement::Kind::declare:
      move(declared, evaluate(statement.value), statement.value->type, false, first_temporary);
      variables_[statement.target->variable] = {declared, mask()};
      break;
    case Statement::Kind::assign: assign(statement.target, statement.value); break;
    case Statement::Kind::evaluate: evaluate(statement.value); break;
    case Statement::Kind::branch: {
      const Register taken = compute(Op::bit_and, flag, mask(), evaluate(statement.value)[0]);
      note_split(*statement.value, taken);
      const Register rest = statement.other.empty() ? taken : compute(Op::bit_xor, flag, mask(), taken);
      under_mask(taken, [&] { lower(statement.body); });
      if (!statement.other.empty()) under_mask(rest, [&] { lower(statement.other); });
      break;
    }
    case Statement::Kind::loop:
    case Statement::Kind::do_loop: lower_loop(statement); break;
    case Statement::Kind::break_loop: leave(exits_.loop); break;
    case Statement::Kind::continue_loop: leave(exits_.iteration); break;
    case Statement::Kind::leave: break;  // lower_labels has left none
    case Statement::Kind::return_value:
      if (statement.value != nullptr) {
        const Value value = evaluate(statement.value);
        move(exits_.result, value, statement.value->type, exits_.returns_early, first_temporary);
      }
      if (exits_.returns_early) leave(exits_.function);
      break;
  }
  next_register_ = first_temporary;
}

void Lowering::lower_loop(const Statement& loop) {
  const Exits outer = exits_;
  const Register running = compute(Op::bit_and, flag, mask());
  const auto test = [&] {
    const Register holds = evaluate(loop.value)[0];
    note_split(*loop.value, holds);
    emit({.vector = ops_.operation(Op::bit_and, flag), .result = running, .a = running, .b = holds});
  };
  exits_.loop = masks_.size();
  straight_from_ = code_->instructions.size();
  const auto start = static_cast<std::int32_t>(straight_from_);
  masks_.push_back(running);
  if (loop.kind == Statement::Kind::loop) test();
  masks_.pop_back();
  under_mask(running, [&] {
    exits_.iteration = masks_.size();
    if (has_continue(loop.body)) masks_.push_back(compute(Op::bit_and, flag, running));
    lower(loop.body);
    masks_.resize(exits_.iteration);
    lower(loop.other);
    if (loop.kind == Statement::Kind::do_loop) test();
    emit({.code = Code::jump, .operand = start});
  });
  exits_ = outer;
}

/// Turns the lanes that are on off, here and in the masks around, out to the one given.
void Lowering::leave(std::size_t outermost) {
  for (std::size_t i = outermost; i < masks_.size(); ++i) {
    emit({.vector = ops_.operation(Op::bit_xor, flag), .result = masks_[i], .a = masks_[i], .b = mask()});
  }
}

std::unique_ptr<Bytecode> lower_kernel(const Program& program, const Linkage& linkage, int subgroup_size) {
  Lowering lowering(linkage, linkage.signature.workgroup_size.x, subgroup_size);
  std::vector<Value> arguments;
  for (const auto& [variable, offsets] : linkage.values) {
    Value value;
    for (const Type* scalar : scalars_of(variable->type)) {
      value.push_back(lowering.preset(Preset::Source::block, scalar->scalar, offsets[value.size()]));
    }
    lowering.bind(variable, value);
    // The launch values follow the parameters, and the call ignores them.
    arguments.push_back(value);
  }
  lowering.call(*program.entry, arguments);
  return lowering.finish();
}

}  // namespace kernelry::dialect
