#include "compiler/ir/control_flow.hpp"
#include "compiler/ir/make.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

/// Whether a thread may do some work in the pass that it leaves in.
bool may_leave_midway(const Statement& loop) {
  const bool is_unrolled = loop.unroll && loop.kind == Statement::Kind::loop && !loop.value->is_constant();
  return loop.value->has_effects || loop.kind == Statement::Kind::do_loop ||
         (!is_unrolled && may_skip_end(loop.body));
}

/// Each exit tests a number of its own, since Mesa learns from a test that it has seen.
void add_exits(Block& block, Maker& make, Bits& exits) {
  for (Statement& statement : block) {
    add_exits(statement.body, make, exits);
    add_exits(statement.other, make, exits);
    if (!statement.is_loop() || !may_leave_midway(statement)) continue;
    Block head{break_if(
        make.primitive("kr_never", statement.value->type, {make.constant(ScalarType::u32, ++exits)}))};
    if (statement.kind == Statement::Kind::loop)
      head.push_back(break_if(make.negation(std::exchange(statement.value, make.boolean(true)))));
    statement.body.insert(statement.body.begin(), head.begin(), head.end());
  }
}

}  // namespace

void add_lavapipe_exits(Program& program) {
  Maker make(program);
  Bits exits = 0;
  for (Function& function : program.functions) add_exits(function.body, make, exits);
}

}  // namespace kernelry::dialect
