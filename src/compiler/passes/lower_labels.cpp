#include <span>

#include "compiler/ir/limits.hpp"
#include "compiler/ir/make.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

using Step = Statement::Kind;

class LabelLowering {
public:
  explicit LabelLowering(Program& program) : make_(program) {}

  Block lower(std::span<Statement> statements) {
    Block out;
    for (std::size_t i = 0; i < statements.size(); ++i) {
      const bool is_loop = statements[i].is_loop();
      const std::size_t start = ++clock_;
      lower(std::move(statements[i]), out);
      // A `leave` breaks out of each loop inside its block, and then skips what remains.
      const Expr* goes_on = nullptr;
      for (const Label& label : labels_) {
        if (label.last_left < start) continue;
        if (loops_ == label.loops) {
          const Expr* stayed = make_.negation(label.flag);
          goes_on = goes_on == nullptr ? stayed : make_.conjunction(goes_on, stayed);
        } else if (is_loop) {
          out.push_back(break_if(label.flag));
        }
      }
      if (goes_on == nullptr || i + 1 == statements.size()) continue;
      if (++guards_ > max_nesting)
        reject(goes_on->where, "more than {} early exits follow one another here", max_nesting);
      out.push_back({.kind = Step::branch, .value = goes_on, .body = lower(statements.subspan(i + 1))});
      --guards_;
      break;
    }
    return out;
  }

private:
  struct Label {
    const Expr* flag;
    /// How many loops are around its block.
    int loops;
    /// The clock at its latest `leave`.
    std::size_t last_left = 0;
  };

  void lower(Statement statement, Block& out) {
    if (statement.kind == Step::leave) {
      const auto is_target = [&](const Label& label) {
        return label.flag->variable == statement.target->variable;
      };
      Label& label = *std::ranges::find_if(labels_, is_target);
      label.last_left = clock_;
      out.push_back({Step::assign, label.flag, make_.boolean(true)});
      if (loops_ > label.loops) out.push_back({Step::break_loop});
      return;
    }
    const bool has_label = statement.kind == Step::block && statement.target != nullptr;
    if (has_label) labels_.push_back({std::exchange(statement.target, nullptr), loops_});
    loops_ += statement.is_loop();
    statement.body = lower(statement.body);
    loops_ -= statement.is_loop();
    statement.other = lower(statement.other);
    if (has_label) labels_.pop_back();
    out.push_back(std::move(statement));
  }

  Maker make_;
  std::vector<Label> labels_;
  int loops_ = 0;
  int guards_ = 0;
  /// Counts the statements so far.
  std::size_t clock_ = 0;
};

}  // namespace

void lower_labels(Program& program) {
  if (!std::exchange(program.has_labels, false)) return;
  for (Function& function : program.functions) function.body = LabelLowering(program).lower(function.body);
}

}  // namespace kernelry::dialect
