// Writes a kernel as LLVM's IR, for one gang and with every helper inlined. The methods are spread over the
// generate_*.cpp files.
#pragma once

#include "compiler/jit/accesses.hpp"
#include "compiler/jit/effort.hpp"
#include "compiler/jit/schedule.hpp"
#include "compiler/passes/linkage.hpp"

namespace kernelry::jit {

using dialect::Block;
using dialect::Expr;
using dialect::Function;
using dialect::Memory;
using dialect::Statement;
using dialect::Type;
using dialect::Variable;

/// Of one call or loop, as it is reached through the calls and loops around it.
struct Facts {
  bool diverges = false;
  bool pass_diverges = false;
  bool is_rolled = false;
  Carried carried;
  std::map<const void*, Facts> inner;
};

/// What earlier tries at one width have found.
struct Findings {
  Facts entry;
  /// Those that are indexed at run time.
  std::set<const Variable*> in_memory;
  std::set<Offsets> offsets;
  /// Over all the tries.
  std::size_t visits = 0;
};

/// What the choice of a width goes by.
struct Costs {
  /// Counts of instructions, once for each loop around them.
  std::size_t in_loops = 0;
  std::size_t scattered_in_loops = 0;
  /// The most 32-bit vectors that one loop carries from pass to pass.
  unsigned carried_vectors = 0;
  bool shuffles = false;
};

/// Thrown for a kernel that LLVM would take too long over, or whose variables pass the CPU's limit.
struct TooLarge {};

class Generator {
public:
  Generator(Code& code, const Processor& processor, unsigned width, Findings& findings);

  /// Gives nothing if it found new facts, which the code does not reflect.
  std::optional<Plan> generate(const dialect::Program& program, const dialect::Linkage& linkage,
                               int subgroup_size);

  Costs costs;

private:
  /// Some scalars of a variable or a shared array.
  struct Place {
    const Type* type;
    const Variable* variable = nullptr;
    /// Under this mask the lanes that are off never read the variable, so a write need not spare them.
    std::size_t home = 0;
    /// The first of Flow's, unless it is in an area.
    std::size_t slot = 0;
    std::optional<Area> area;
    /// Each lane's index of the first scalar, and the step to the next.
    Lanes first;
    std::int64_t pitch = 1;
  };

  /// Where arrays are placed.
  struct Room {
    Ir base;
    std::size_t used = 0;
  };

  struct Exits {
    Exit function;
    Exit loop;
    Exit pass;
    Place result{};
  };

  // generate_kernel.cpp
  std::vector<Place> read_arguments(const dialect::Linkage& linkage);
  std::size_t place_shared_arrays(const dialect::Linkage& linkage, Ir shared);
  void run_gang(const Function& entry, std::vector<Place> arguments, std::int64_t threads);

  // generate_statements.cpp
  void count_visit();
  Fault at(const Expr& expr, Fault fault) const;
  void in_facts_of(const void* node, const std::function<void()>& body);
  Value call(const Function& function, const std::vector<Place>& arguments);
  void generate(const Block& block);
  void generate(const Statement& statement);
  void generate_loop(const Statement& loop);
  void assume(const Expr& test);

  // generate_expressions.cpp
  Value zeros(const Type* type);
  Lanes scalar(const Expr* expr) { return evaluate(expr)[0]; }
  Value evaluate(const Expr* expr);
  Lanes evaluate_operation(const Expr& expr);
  Value evaluate_select(const Expr& expr);
  Value evaluate_call(const Expr& expr);
  Value evaluate_primitive(const Expr& expr);
  Lanes shuffle(const Lanes& value, const Lanes& lane);

  // generate_places.cpp
  Place in_slots(const Type* type, const Value& value);
  Place room_for(const Type* type, const Value& value, bool is_assigned);
  Place in_memory(const Type* type, const Value& value, bool is_assigned);
  Place declare(const Variable* variable, const Value& value);
  Area private_area(std::int64_t unit, std::int64_t length);
  Lanes checked(const Lanes& index, std::int64_t length, const Fault& fault);
  Place part_of(Place place, const Type* type, const Lanes& scalars);
  Place locate(const Expr* expr);
  Transfer access_to(const Place& place, const Type* scalar, std::int64_t number);
  Value read(const Place& place);
  void write(const Place& place, const Value& value);
  void for_each_access(const Expr& element, const std::function<void(const Transfer&, std::size_t)>& visit);
  void assign(const Expr* target, const Expr* source);
  Lanes atomic(const Expr& expr);

  Code& code_;
  Findings& findings_;
  /// As this try began, since the slots' numbers follow from it.
  const std::set<const Variable*> in_memory_ = findings_.in_memory;
  Gang gang_;
  Flow flow_{gang_};
  HostRequests host_{gang_, flow_};
  Accesses accesses_{gang_, flow_, host_};
  Effort effort_;

  std::map<const Variable*, Place> variables_;
  std::map<const Memory*, Area> areas_;
  Lanes thread_;
  std::array<Lanes, 3> group_;
  Bits subgroup_size_ = 1;
  std::size_t poll_slot_ = 0;
  Schedule* schedule_ = nullptr;
  Room room_{};

  Facts* facts_ = &findings_.entry;
  Exits exits_;
  /// The innermost call in the user's code.
  dialect::Location caller_;
};

/// The bytes that each scalar of the type takes in an area.
std::int64_t cell_size(const Type* type);

}  // namespace kernelry::jit
