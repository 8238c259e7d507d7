// Turns the IR into bytecode. The methods are spread over the lower_*.cpp files.
#pragma once

#include <functional>

#include "compiler/interpreter/bytecode.hpp"

namespace kernelry::dialect {

inline constexpr ScalarType flag = ScalarType::boolean;
/// The type of an index.
inline constexpr ScalarType wide = ScalarType::i64;

/// A register for each scalar.
using Value = std::vector<Register>;

class Lowering {
public:
  Lowering(const Linkage& linkage, std::size_t threads, int subgroup_size);

  Register preset(Preset::Source source, ScalarType type, Bits detail);
  Value allocate(std::int64_t count);
  /// Gives the variable these registers. They must not be written unless it is assigned.
  void bind(const Variable* variable, Value value) {
    variables_[variable] = {std::move(value), active_lanes};
  }
  /// Inlines the function. Parameters that are passed by reference are written in place.
  Value call(const Function& function, const std::vector<Value>& arguments);
  std::unique_ptr<Bytecode> finish();

private:
  using Code = Instruction::Code;

  struct Slot {
    Value value;
    /// Under this mask the lanes that are off never read the variable, so a write need not spare them.
    Register home_mask;
  };

  /// Some scalars of a value or of shared memory, at an offset that may be known only at run time.
  struct Place {
    const Type* type;
    /// Empty for shared memory.
    Value whole;
    Register home_mask = active_lanes;
    std::int64_t offset = 0;
    std::optional<Register> dynamic_offset;
    /// Of shared memory, as in an Instruction.
    std::int32_t array = 0;
    std::int32_t fault = 0;
  };

  /// Indices into masks_: a jump clears its lanes from that mask on.
  struct Exits {
    std::size_t function = 0;
    std::size_t loop = 0;
    std::size_t iteration = 0;
    Value result;
    bool returns_early = false;
  };

  // lower_statements.cpp
  Register mask() const { return masks_.back(); }
  void count_visit();
  std::size_t emit(Instruction instruction);
  std::int32_t add_fault(const Location& where, Fault fault);
  void note_split(const Expr& test, Register going_on);
  void under_mask(Register mask, const std::function<void()>& body);
  void move(const Value& to, const Value& from, const Type* type, bool is_masked, Register first_temporary);
  void lower(const Block& block);
  void lower(const Statement& statement);
  void lower_loop(const Statement& loop);
  void leave(std::size_t outermost);

  // lower_expressions.cpp
  Register compute(VectorOp op, Register a, Register b = active_lanes, Register c = active_lanes);
  Register compute(Op op, ScalarType type, Register a, Register b = active_lanes);
  Register constant(ScalarType type, Bits bits) { return preset(Preset::Source::constant, type, bits); }
  Register recode(const Type* to, const Type* from, Register value);
  Register index(const Expr* subscript);
  void check(Register value, std::int64_t limit, Register shown, std::int32_t fault);
  Value evaluate(const Expr* expr);
  Value evaluate_select(const Expr& expr);
  Value evaluate_call(const Expr& expr);
  Value evaluate_primitive(const Expr& expr);
  Value evaluate_atomic(const Expr& expr);

  // lower_places.cpp
  Place locate(const Expr* expr);
  Instruction place_access(const Place& place, Code in_registers, Code in_shared);
  Instruction buffer_access(const Expr& access);
  Value read(const Place& place);
  void write(const Place& place, const Value& value, Register first_temporary);
  void assign(const Expr* target, const Expr* value);

  const Linkage& linkage_;
  const VectorOps& ops_ = vector_ops();
  std::unique_ptr<Bytecode> code_ = std::make_unique<Bytecode>();
  std::map<Preset, Register> presets_;
  std::map<const Variable*, Slot> variables_;
  std::map<const Memory*, std::int32_t> shared_numbers_;
  std::vector<Register> masks_{active_lanes};
  Exits exits_;
  /// Registers are a stack: a statement frees its temporaries, and a block its variables.
  Register next_register_ = 0;
  /// Instructions before this one may have been jumped over.
  std::size_t straight_from_ = 0;
  std::size_t visits_ = 0;
  /// The innermost call in the user's code.
  Location caller_;
};

}  // namespace kernelry::dialect
