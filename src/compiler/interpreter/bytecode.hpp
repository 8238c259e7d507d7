// A program as the interpreter runs it: calls inlined, aggregates split into scalars, and control flow turned
// into masks. A register holds one scalar for every thread of a workgroup.
#pragma once

#include <memory>
#include <mutex>

#include "compiler/interpreter/vector_ops.hpp"
#include "compiler/ir/atomics.hpp"
#include "compiler/ir/faults.hpp"
#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {

/// Negative registers are presets.
using Register = std::int32_t;

struct Preset {
  /// `active` is the mask of the lanes that hold a thread.
  enum class Source : std::uint8_t { active, constant, block, thread, group };

  Source source;
  ScalarType type;
  /// The constant's bits, the offset in the block, or the axis.
  Bits detail = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is in code that the compiler writes
  friend auto operator<=>(const Preset&, const Preset&) = default;
};

inline constexpr Register active_lanes = -1;

struct Instruction {
  /// Indices, in `a`, are i64. All but `vector` and `jump` act only on the lanes of the mask.
  enum class Code : std::uint8_t {
    vector,         // result = vector(a, b, c)
    jump,           // to `operand`
    jump_if_idle,   // to `operand`, if the mask is empty
    check,          // faults unless 0 <= a < operand; the message may show b
    split,          // notes the fault's line for each lane, if only those of `a` go on
    barrier,        // faults unless the mask is full; `operand` is 1 for the user's barrier()
    shuffle,        // result = a of lane b in the subgroup
    gather,         // result = tables[operand + a]
    scatter,        // tables[operand + a] = b
    load_shared,    // result = cell operand + a
    store_shared,   // cell operand + a = b
    atomic_shared,  // result = atomic(cell operand + a, b, c)
    load,           // result = scalar `operand` from element a of the buffer
    store,          // that scalar = b
    atomic,         // result = atomic(element a of the buffer, b, c)
  };

  Code code = Code::vector;
  ScalarType type = ScalarType::u32;
  AtomicOp atomic = AtomicOp::add;
  VectorOp vector = nullptr;
  Register result = active_lanes;
  Register a = active_lanes;
  Register b = active_lanes;
  Register c = active_lanes;
  Register mask = active_lanes;
  std::int32_t operand = 0;
  /// Into Bytecode::buffers or shared_arrays.
  std::int32_t buffer = 0;
  /// Into Bytecode::faults.
  std::int32_t fault = 0;
};

struct BufferInfo {
  std::uint32_t block_offset;
  Transfer transfer;
  std::string name;
  Access access;
};

struct SharedInfo {
  std::string name;
  std::int64_t first_cell;
  std::int64_t cells_in_element;
  bool in_library;
};

class Machine;

struct Bytecode {
  Bytecode();
  ~Bytecode();

  std::vector<Instruction> instructions;
  std::vector<Preset> presets;
  Register register_count = 0;
  /// The registers of arrays that are indexed at run time.
  std::vector<Register> tables;
  std::vector<Fault> faults;
  std::vector<BufferInfo> buffers;
  std::vector<SharedInfo> shared_arrays;
  std::int64_t shared_cells = 0;
  std::size_t threads = 0;
  std::size_t subgroup_size = 1;

  /// Machines whose constants are already in place, kept between runs.
  mutable std::mutex idle_mutex;
  mutable std::vector<std::unique_ptr<Machine>> idle;
};

std::unique_ptr<Bytecode> lower_kernel(const Program& program, const Linkage& linkage, int subgroup_size);

}  // namespace kernelry::dialect
