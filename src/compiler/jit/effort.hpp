// Whether lanes that are off may as well run some code: it cannot fault, loop or touch memory, and is short.
#pragma once

#include <map>

#include "compiler/ir/tree.hpp"

namespace kernelry::jit {

class Effort {
public:
  bool is_harmless(const dialect::Expr* expr) { return !expr->has_effects && of(expr) < too_much; }
  /// It may assign variables, since a mask guards those.
  bool is_harmless(const dialect::Block& block) { return of(block, false) < too_much; }

private:
  static constexpr int too_much = 24;

  int of(const dialect::Expr* expr);
  int of(const dialect::Block& block, bool is_function);

  std::map<const dialect::Expr*, int> known_;
};

}  // namespace kernelry::jit
