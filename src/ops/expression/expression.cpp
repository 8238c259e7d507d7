// A user's expression, as a function of the elementwise engine.
#include <algorithm>
#include <cctype>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/recently_used.hpp>
#include <kernelry/ops/expression.hpp>

namespace kernelry {
namespace {

struct ExpressionOptions {
  Required<std::string> expression;
  /// Separated by commas.
  Required<std::string> names;
  Tensor out;
};

Tensor evaluate(const std::vector<Tensor>& operands, const ExpressionOptions& options);

const Operator& elementwise_op =
    declare(evaluate,
            {.name = "elementwise",
             .family = "elementwise",
             .inputs = "x...",
             .dtypes = reals | complexes,
             .help = "An expression of the dialect, in one kernel. `names` has a name for each input, with "
                     "commas between."},
            {{"expression", &ExpressionOptions::expression}, {"names", &ExpressionOptions::names}});

bool is_in_name(unsigned char c) { return std::isalnum(c) || c == '_'; }

bool is_name(std::string_view text) {
  return !text.empty() && !std::isdigit(static_cast<unsigned char>(text[0])) &&
         std::all_of(text.begin(), text.end(), is_in_name) && !text.starts_with("kr_");
}

/// A kernel would take these, and give what depends on how its threads share the elements.
void check_callee(const Call& call, std::string_view text, std::size_t parenthesis) {
  std::string_view name = text.substr(0, parenthesis);
  name = name.substr(0, name.find_last_not_of(" \t") + 1);
  name = {std::find_if_not(name.rbegin(), name.rend(), is_in_name).base(), name.end()};
  for (const std::string_view family : {"global_", "local_", "group_", "subgroup_", "barrier", "fail"}) {
    call.check(!name.starts_with(family), "'{}' works on single elements, so it cannot call {}", text, name);
  }
}

/// The front end checks the rest, but would take text that closes the expression and goes on.
void check_is_one_expression(const Call& call, std::string_view text) {
  constexpr std::string_view symbols = " \t_.,+-*/%<>=!&|^~?:()";
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '(') check_callee(call, text, i);
    call.check(std::isalnum(static_cast<unsigned char>(c)) || symbols.find(c) != std::string_view::npos,
               "'{}' has a character that no expression has", text);
    depth += (c == '(') - (c == ')');
    if (depth < 0) break;
  }
  call.check(depth == 0, "the parentheses of '{}' do not match", text);
  call.check(text.find("//") == std::string_view::npos && text.find("/*") == std::string_view::npos,
             "'{}' has a comment", text);
}

Elementwise compile(const Call& call, const std::string& expression, const std::vector<std::string>& names) {
  check_is_one_expression(call, expression);
  std::string inputs;
  std::string body;
  for (const std::string& name : names) {
    call.check(is_name(name), "'{}' cannot name an operand", name);
    call.check(std::count(names.begin(), names.end(), name) == 1, "two operands are named '{}'", name);
    const std::string operand = message("operand__{}", {&name - names.data()});
    inputs += operand + ',';
    body += message("const real {} = {}; ", {name, operand});
  }
  return Elementwise({.name = "elementwise",
                      .dtypes = reals | complexes,
                      .inputs = inputs,
                      .outputs = "result__",
                      .body = message("{}result__ = ({})", {body, expression})});
}

std::shared_ptr<const Elementwise> function_of(const Call& call, const ExpressionOptions& options,
                                               const std::vector<std::string>& names, std::size_t count) {
  static auto& functions = *new RecentlyUsed<std::string, const Elementwise>;
  call.check(names.size() == count, "there are {} names for {} operands", names.size(), count);
  call.check(count < Operands::capacity, "there are {} operands, and the most is {}", count,
             Operands::capacity - 1);
  return functions.get(*options.names + '\n' + *options.expression, [&] {
    return std::shared_ptr<const Elementwise>(new Elementwise(compile(call, *options.expression, names)));
  });
}

Tensor evaluate(const std::vector<Tensor>& operands, const ExpressionOptions& options) {
  const std::vector<TensorRef> inputs(operands.begin(), operands.end());
  const std::vector<std::string> names = split_list(*options.names);
  Call call(elementwise_op, {inputs.data(), inputs.size()}, options, names);
  const auto function = function_of(call, options, names, inputs.size());
  const Tensor& y = call.output(options.out, call.broadcast_shape(), call.dtype(), Writes::elementwise);
  try {
    function->run(call, {inputs.data(), inputs.size()}, {y});
  } catch (const Error& error) {
    const std::string_view text = error.what();
    const std::size_t cause = text.find("error: ");
    if (error.code() != ErrorCode::compile_failed || cause == std::string_view::npos) throw;
    call.raise(error.code(), message("in '{}': {}", {*options.expression, text.substr(cause + 7)}));
  }
  return call.finish();
}

}  // namespace

Tensor elementwise(std::string_view expression, const std::vector<std::pair<std::string, Tensor>>& operands,
                   const OutputOptions& options) {
  std::vector<Tensor> tensors;
  std::string names;
  for (const auto& [name, tensor] : operands) {
    names += tensors.empty() ? name : ',' + name;
    tensors.push_back(tensor);
  }
  return evaluate(tensors, {std::string(expression), names, options.out});
}

}  // namespace kernelry
