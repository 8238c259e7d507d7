// A helper with no branch or loop is a formula, whose steps can be dropped and reordered freely.
#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/interpreter/bytecode.hpp"

namespace kernelry::dialect {
namespace {

bool is_copy(VectorOp op) {
  const std::array types{ScalarType::i32, ScalarType::u32, ScalarType::i64,
                         ScalarType::u64, ScalarType::f32, ScalarType::f64};
  return std::any_of(types.begin(), types.end(),
                     [&](ScalarType type) { return op == vector_ops().conversion(type, type); });
}

std::array<Register*, 3> operands_of(Instruction& step) { return {&step.a, &step.b, &step.c}; }

/// With no copies but those to the outputs, and a new register for each step's result.
std::vector<Instruction> without_copies(const Bytecode& code) {
  std::vector<Register> holders(code.register_count);
  std::iota(holders.begin(), holders.end(), 0);
  std::vector<Instruction> steps;
  for (Instruction step : code.instructions) {
    for (Register* operand : operands_of(step)) *operand = *operand < 0 ? *operand : holders[*operand];
    if (is_copy(step.vector)) {
      holders[step.result] = step.a;
    } else {
      step.result = holders[step.result] = code.register_count + static_cast<Register>(steps.size());
      steps.push_back(step);
    }
  }
  for (const Port& port : code.ports) {
    if (port.access == Access::in) continue;
    const ScalarType bits = size_of(port.type) == 8 ? ScalarType::u64 : ScalarType::u32;
    for (const Register output : port.registers)
      steps.push_back(
          {.vector = vector_ops().conversion(bits, bits), .result = output, .a = holders[output]});
  }
  return steps;
}

/// Moves the steps that depend on no varying input to the front, and counts them.
std::size_t hoist(std::vector<Instruction>& steps, const Bytecode& code, PortSet repeated) {
  std::vector<bool> varies(code.register_count + steps.size());
  for (std::size_t i = 0; i < code.ports.size(); ++i) {
    for (const Register part : code.ports[i].registers) varies[part] = !repeated.test(i);
  }
  for (Instruction& step : steps) {
    for (const Register* operand : operands_of(step)) {
      if (*operand >= 0 && varies[*operand]) varies[step.result] = true;
    }
  }
  const auto is_fixed = [&](const Instruction& step) { return !varies[step.result]; };
  return std::stable_partition(steps.begin(), steps.end(), is_fixed) - steps.begin();
}

/// Uses each register again once its value is dead, so that few of them are in the cache.
void share_registers(Bytecode& code, Register first_temporary) {
  std::vector<Instruction>& steps = code.instructions;
  std::map<Register, std::size_t> last_reads;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Register* operand : operands_of(steps[i])) last_reads[*operand] = i;
  }
  // Every pass reads what the first one's fixed steps made.
  for (std::size_t i = 0; i < code.fixed_steps; ++i) last_reads[steps[i].result] = steps.size();

  std::map<Register, Register> places;
  std::vector<Register> unused;
  code.register_count = first_temporary;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].result >= first_temporary) {
      if (unused.empty()) unused.push_back(code.register_count++);
      steps[i].result = places[steps[i].result] = unused.back();
      unused.pop_back();
    }
    for (Register* operand : operands_of(steps[i])) {
      if (*operand < first_temporary) continue;
      const Register value = std::exchange(*operand, places.at(*operand));
      if (last_reads[value] != i) continue;
      last_reads[value] = steps.size();
      unused.push_back(*operand);
    }
  }
}

}  // namespace

bool is_formula(const Bytecode& code) {
  const auto is_vector = [](const Instruction& step) { return step.code == Instruction::Code::vector; };
  const auto is_inout = [](const Port& port) { return port.access == Access::inout; };
  return code.ports.size() <= PortSet().size() &&
         std::all_of(code.instructions.begin(), code.instructions.end(), is_vector) &&
         std::none_of(code.ports.begin(), code.ports.end(), is_inout);
}

std::unique_ptr<Bytecode> straighten(const Bytecode& code, PortSet repeated) {
  auto straight = std::make_unique<Bytecode>();
  straight->presets = code.presets;
  straight->ports = code.ports;
  straight->threads = code.threads;
  std::vector<Instruction>& steps = straight->instructions = without_copies(code);
  straight->fixed_steps = hoist(steps, code, repeated);

  // The step before the last copy can write to the output itself.
  if (const std::size_t count = steps.size(); count >= straight->fixed_steps + 2) {
    Instruction& maker = steps[count - 2];
    if (maker.result == steps.back().a && maker.result >= code.register_count) {
      maker.result = steps.back().result;
      steps.pop_back();
    }
  }
  if (!steps.empty()) straight->last_output = steps.back().result;
  share_registers(*straight, code.register_count);
  return straight;
}

}  // namespace kernelry::dialect
