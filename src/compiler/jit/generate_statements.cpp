#include "compiler/ir/limits.hpp"
#include "compiler/jit/generator.hpp"

namespace kernelry::jit {
namespace {

/// In instructions: of a kernel, of a loop that is unrolled, and of one that asks to be.
constexpr std::size_t largest_kernel = 60000;
constexpr std::size_t largest_unrolled = 400;
constexpr std::size_t largest_unrolled_on_request = 1600;

}  // namespace

void Generator::count_visit() {
  if (++findings_.visits > dialect::max_visits || code_.size() > largest_kernel) throw TooLarge();
}

Fault Generator::at(const Expr& expr, Fault fault) const {
  fault.where = to_string(expr.where.in_library ? caller_ : expr.where);
  return fault;
}

void Generator::in_facts_of(const void* node, const std::function<void()>& body) {
  Facts* outer = std::exchange(facts_, &facts_->inner[node]);
  body();
  facts_ = outer;
}

Value Generator::call(const Function& function, const std::vector<Place>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) variables_[function.parameters[i]] = arguments[i];
  const Place result = in_slots(function.result, zeros(function.result));
  const Place outer_result = std::exchange(exits_.result, result);
  const std::size_t slot_count = flow_.slots.size();
  flow_.with_exit(exits_.function, facts_->diverges, [&] { generate(function.body); });
  exits_.result = outer_result;
  if (!flow_.is_reached()) flow_.pretend_reached(slot_count);
  return read(result);
}

void Generator::generate(const Block& block) {
  const std::size_t slot_count = flow_.slots.size();
  for (const Statement& statement : block) {
    if (!flow_.is_reached()) break;
    // A lane that leaves this loop is done with the block's variables, so its counter need not stop for it.
    if (&statement == &block.back() && statement.is_loop() && facts_->inner[&statement].diverges) {
      for (const Statement& earlier : block) {
        if (earlier.kind == Statement::Kind::declare) ++variables_.at(earlier.target->variable).home;
      }
    }
    generate(statement);
  }
  flow_.slots.resize(slot_count);
}

void Generator::generate(const Statement& statement) {
  count_visit();
  const std::size_t slot_count = flow_.slots.size();
  switch (statement.kind) {
    case Statement::Kind::declare: {
      const Value value = evaluate(statement.value);
      flow_.slots.resize(slot_count);
      declare(statement.target->variable, value);
      return;
    }
    case Statement::Kind::block: generate(statement.body); break;
    case Statement::Kind::assign: assign(statement.target, statement.value); break;
    case Statement::Kind::evaluate: evaluate(statement.value); break;
    case Statement::Kind::branch:
      flow_.branch(
          scalar(statement.value), [&] { generate(statement.body); },
          statement.other.empty() ? std::function<void()>() : [&] { generate(statement.other); },
          effort_.is_harmless(statement.body) && effort_.is_harmless(statement.other));
      break;
    case Statement::Kind::loop:
    case Statement::Kind::do_loop:
      in_facts_of(&statement,
                  [&] { flow_.with_exit(exits_.loop, facts_->diverges, [&] { generate_loop(statement); }); });
      break;
    case Statement::Kind::break_loop: flow_.leave(exits_.loop); break;
    case Statement::Kind::continue_loop: flow_.leave(exits_.pass); break;
    case Statement::Kind::leave: break;  // lower_labels has left none
    case Statement::Kind::return_value:
      if (statement.value != nullptr) write(exits_.result, evaluate(statement.value));
      flow_.leave(exits_.function);
      break;
  }
  flow_.slots.resize(slot_count);
}

/// Tells a uniform counter's range that it has just passed this test.
void Generator::assume(const Expr& test) {
  if (test.kind != Expr::Kind::operation || (test.op != Op::less && test.op != Op::less_equal)) return;
  const Expr* counter = test.operands[0];
  const Expr* bound = test.operands[1];
  if (counter->kind != Expr::Kind::variable || !counter->type->is_integer() || !effort_.is_harmless(bound))
    return;
  const Place& place = variables_.at(counter->variable);
  if (place.area) return;
  const std::size_t slot_count = flow_.slots.size();
  const Lanes limit = scalar(bound);
  flow_.slots.resize(slot_count);
  Lanes& value = flow_.slots[place.slot];
  if (value.is_uniform() && limit.is_uniform() && limit.range.high > value.range.low)
    value.range.high = std::min(value.range.high, limit.range.high - (test.op == Op::less));
}

/// A loop is unrolled while its test is a constant, which keeps the arrays that it indexes in registers.
void Generator::generate_loop(const Statement& loop) {
  const std::size_t slot_count = flow_.slots.size();
  const auto test = [&] {
    if (!flow_.is_reached()) return false;
    const Lanes flag = scalar(loop.value);
    flow_.slots.resize(slot_count);
    flow_.leave_unless(flag, exits_.loop);
    return flag.is(1) && !loop.value->is_constant();
  };
  const auto pass = [&] {
    flow_.with_exit(exits_.pass, facts_->pass_diverges, [&] { generate(loop.body); });
    generate(loop.other);
  };

  const bool tests_first = loop.kind == Statement::Kind::loop;
  const std::size_t limit = code_.size() + (loop.unroll ? largest_unrolled_on_request : largest_unrolled);
  bool is_certain = tests_first && test();
  for (std::size_t passes = 1; is_certain && !facts_->is_rolled; ++passes) {
    pass();
    is_certain = test();
    if (flow_.is_reached() && (!is_certain || code_.size() + passes > limit))
      facts_->is_rolled = flow_.has_new_facts = true;
  }
  if (!flow_.is_reached()) return;
  const std::size_t size = code_.size();
  const std::size_t scattered_size = accesses_.scattered_size;
  flow_.repeat(facts_->carried, [&] {
    if (tests_first) assume(*loop.value);
    pass();
    if (flow_.is_reached()) host_.poll(poll_slot_);
    test();
  });
  costs.in_loops += code_.size() - size;
  costs.scattered_in_loops += accesses_.scattered_size - scattered_size;
  unsigned vectors = 0;
  for (const auto& [slot, shape] : facts_->carried) vectors += shape.has_base() ? 0 : size_of(shape.type) / 4;
  costs.carried_vectors = std::max(costs.carried_vectors, vectors);
}

}  // namespace kernelry::jit
