#include "compiler/ir/control_flow.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

void drop_from(Block& block) {
  for (auto statement = block.begin(); statement != block.end(); ++statement) {
    if (statement->kind == Statement::Kind::branch && statement->value->is_constant()) {
      Block taken = std::move(statement->value->bits != 0 ? statement->body : statement->other);
      *statement = {.kind = Statement::Kind::block, .body = std::move(taken)};
    }
    drop_from(statement->body);
    drop_from(statement->other);
    if (!always_jumps(*statement)) continue;
    block.erase(statement + 1, block.end());
    return;
  }
}

}  // namespace

void drop_dead_code(Program& program) {
  for (Function& function : program.functions) drop_from(function.body);
}

}  // namespace kernelry::dialect
