#include "compiler/passes/tables.hpp"

#include "compiler/ir/limits.hpp"

namespace kernelry::dialect {
namespace {

class TableFinder {
public:
  explicit TableFinder(Linkage& linkage) : linkage_(linkage) {
    for (const Function* function : linkage.functions) visit(function->body);
    for (const Expr* array : indexed_) {
      const Expr* table = array->type->scalars > longest_table_in_code ? table_in(array) : nullptr;
      if (table != nullptr) place(array, table);
    }
  }

private:
  void visit(const Block& block) {
    for_each_statement(block, [&](const Statement& statement) {
      if (statement.kind == Statement::Kind::declare)
        sources_[statement.target->variable].push_back(statement.value);
      visit(statement.target);
      visit(statement.value);
    });
  }

  void visit(const Expr* expr) {
    if (expr == nullptr || !seen_.insert(expr).second) return;
    if (expr->kind == Expr::Kind::item) indexed_.push_back(expr->root());
    for (std::size_t i = 0; i < expr->operands.size(); ++i) {
      if (expr->function != nullptr) sources_[expr->function->parameters[i]].push_back(expr->operands[i]);
      visit(expr->operands[i]);
    }
  }

  /// The constant that the value always is, or null.
  const Expr* table_in(const Expr* value) {
    if (value->kind != Expr::Kind::variable) return is_known(value) ? value : nullptr;
    const Variable* variable = value->variable;
    if (variable->is_assigned || variable->access != Access::in) return nullptr;
    if (const auto found = tables_.find(variable); found != tables_.end()) return found->second;
    const Expr* table = nullptr;
    for (const Expr* source : sources_[variable]) {
      const Expr* given = table_in(source);
      if (given == nullptr || (table != nullptr && given->operands != table->operands))
        return tables_[variable] = nullptr;
      table = given;
    }
    return tables_[variable] = table;
  }

  void place(const Expr* array, const Expr* table) {
    std::string& constants = linkage_.constants;
    const std::pair key(table->type, table->operands);
    if (!starts_.contains(key)) {
      const std::size_t size = table->type->scalars * sizeof(Bits);
      if (linkage_.signature.block_size + constants.size() + size > max_parameter_bytes) return;
      starts_[key] = constants.size() / sizeof(Bits);
      append_scalars(table, constants);
    }
    linkage_.tables[array] = starts_[key];
  }

  Linkage& linkage_;
  std::set<const Expr*> seen_;
  std::vector<const Expr*> indexed_;
  /// What each variable starts as: its initializer, or the argument of each call.
  std::map<const Variable*, std::vector<const Expr*>> sources_;
  std::map<const Variable*, const Expr*> tables_;
  std::map<std::pair<const Type*, std::vector<const Expr*>>, std::size_t> starts_;
};

}  // namespace

void append_scalars(const Expr* known, std::string& bytes) {
  if (known->is_constant()) {
    bytes.append(reinterpret_cast<const char*>(&known->bits), sizeof(Bits));
  } else if (known->operands.empty()) {
    bytes.append(known->type->scalars * sizeof(Bits), '\0');
  }
  for (const Expr* part : known->operands) append_scalars(part, bytes);
}

std::string list_scalars(const std::string& bytes) {
  std::vector<Bits> scalars(bytes.size() / sizeof(Bits));
  std::memcpy(scalars.data(), bytes.data(), bytes.size());
  return joined(scalars, ", ", [](Bits bits) { return formatted("{:#x}", bits); });
}

void find_tables(Linkage& linkage) { const TableFinder finder(linkage); }

}  // namespace kernelry::dialect
