// A switch becomes a chain of branches, with one for each run of cases that fall through to each other.
#include <set>

#include "compiler/frontend/parser/parser.hpp"
#include "compiler/ir/control_flow.hpp"

namespace kernelry::dialect {
namespace {

using Step = Statement::Kind;

/// Statements, and the labels that stand together before them.
struct Section {
  Operands cases;
  bool is_default = false;
  Block body;
};
using Run = std::vector<Section>;

bool has_default(std::span<const Section> sections) {
  return std::ranges::any_of(sections, &Section::is_default);
}

/// Whether the subject is among the sections' cases.
const Expr* matches(Builder& build, const Expr* subject, std::span<const Section> sections) {
  const Location& where = subject->where;
  const Expr* found = nullptr;
  for (const Section& section : sections) {
    for (const Expr* value : section.cases) {
      const Expr* is_equal = build.binary(Op::equal, subject, value, where);
      found = found ? build.select(found, build.boolean(true, where), is_equal, where) : is_equal;
    }
  }
  return found ? found : build.boolean(false, where);
}

/// A `break` that nothing would follow needs no jump.
void drop_final_break(Block& block, const Expr* label) {
  if (block.empty()) return;
  Statement& last = block.back();
  if (last.kind == Step::leave && last.target == label) return block.pop_back();
  if (last.is_loop()) return;
  drop_final_break(last.body, label);
  drop_final_break(last.other, label);
}

/// For a thread that enters the run somewhere.
Block statements_of(Builder& build, const Expr* subject, Run& run) {
  Block block;
  for (std::size_t i = 0; i + 1 < run.size(); ++i) {
    const auto so_far = std::span(run).first(i + 1);
    const Expr* has_entered =
        has_default(so_far)
            ? build.unary(Op::logical_not, matches(build, subject, std::span(run).subspan(i + 1)),
                          subject->where)
            : matches(build, subject, so_far);
    block.push_back({.kind = Step::branch, .value = has_entered, .body = std::move(run[i].body)});
  }
  std::ranges::move(run.back().body, std::back_inserter(block));
  return block;
}

Block chain_of(Builder& build, const Expr* subject, std::vector<Run> runs, const Expr* label) {
  std::stable_partition(runs.begin(), runs.end(), [](const Run& run) { return !has_default(run); });
  Block chain;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    Block body = statements_of(build, subject, *run);
    drop_final_break(body, label);
    Block rest = std::exchange(chain, {});
    if (has_default(*run)) {
      chain = std::move(body);
    } else {
      chain.push_back(
          {Step::branch, nullptr, matches(build, subject, *run), std::move(body), std::move(rest)});
    }
  }
  return chain;
}

}  // namespace

bool Parser::at_label() {
  return cursor().peek().is("case") || (cursor().peek().is("default") && cursor().peek(1).is(":"));
}

/// Null for `default`.
const Expr* Parser::parse_label(const Type* type) {
  const Expr* value = cursor().next().is("case") ? exactly_as(parse_expression(), type, "a case") : nullptr;
  cursor().expect(":");
  return value;
}

void Parser::parse_switch(Block& block) {
  const Location where = cursor().next().where;
  cursor().expect("(");
  const Expr* subject = build_.settle(parse_expression());
  cursor().expect(")");
  if (!subject->type->is_scalar() || subject->type->is_floating())
    reject(subject->where, "a switch takes an integer or an enum, not {}", subject->type);
  Block outer;
  const auto declared = [&](std::string_view name, const Expr* value) {
    outer.push_back(
        {Step::declare, build_.reference(add_variable({.text = name}, value->type, false), where), value});
    return outer.back().target;
  };
  if (!subject->is_constant()) subject = declared("subject", subject);
  const Expr* label = declared("has_left", build_.boolean(false, where));
  const Expr* const outer_label = std::exchange(state_.switch_label, label);

  cursor().expect("{");
  std::vector<Run> runs;
  std::set<std::optional<Bits>> seen;
  while (!cursor().accept("}")) {
    if (!at_label()) reject(cursor().here(), "expected 'case' or 'default', but found {}", cursor().peek());
    if (runs.empty() || always_jumps(runs.back().back().body)) runs.emplace_back();
    Section& section = runs.back().emplace_back();
    while (at_label()) {
      const Location at = cursor().here();
      const Expr* value = parse_label(subject->type);
      if (!seen.insert(value ? std::optional(value->bits) : std::nullopt).second)
        reject(at, "the switch already has this {}", value ? "case" : "default");
      if (seen.size() > max_switch_labels)
        reject(at, "this switch has more than {} labels", max_switch_labels);
      if (value != nullptr) section.cases.push_back(value);
      section.is_default |= value == nullptr;
    }
    const InnerScope scope(state_);
    while (!at_label() && !cursor().peek().is("}")) parse_statement(section.body);
  }
  state_.switch_label = outer_label;

  Statement chain{.kind = Step::block, .body = chain_of(build_, subject, std::move(runs), label)};
  for_each_statement(
      chain.body, [&](const Statement& each) { chain.target = each.target == label ? label : chain.target; });
  if (inlined_depth(chain.body) > max_inlined_depth)
    reject(where, "with each case nested in the one before, this is more than {} deep", max_inlined_depth);
  if (chain.target == nullptr) outer.pop_back();
  label->variable->is_assigned = true;
  program_.has_labels |= chain.target != nullptr;
  outer.push_back(std::move(chain));
  block.push_back({.kind = Step::block, .body = std::move(outer)});
}

}  // namespace kernelry::dialect
