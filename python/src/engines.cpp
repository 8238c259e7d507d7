// The engines, for the function of a @kr.operator. They trust their operands, so each is checked here.
#include <deque>

#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/rows.hpp>
#include <kernelry/extend/views.hpp>

#include "declaring.hpp"

namespace kernelry::python {
namespace {

using Names = std::vector<OperandName>;
using Tensors = std::vector<TensorRef>;
using Text = const std::string&;

/// Hands out what Python gave an engine, list by list: tensors by position, numbers by keyword, and `out`.
class EngineArguments {
public:
  EngineArguments(Text engine, const nb::args& inputs, const nb::kwargs& keywords, std::size_t input_count,
                  std::size_t output_count)
      : call(current_call(engine)), engine_(engine), inputs_(inputs), keywords_(keywords) {
    if (inputs.size() != input_count) refuse("it takes {} tensors, not {}", {input_count, inputs.size()});
    const nb::object out = keyword("out");
    if (out.is_none()) return;
    if (!PyTuple_Check(out.ptr()) && !PyList_Check(out.ptr())) outs_.push_back(out);
    for (const nb::handle each : outs_.empty() ? nb::tuple(out) : nb::tuple())
      outs_.push_back(nb::borrow(each));
    if (outs_.size() != output_count)
      refuse("out must have {} tensors, not {}", {output_count, outs_.size()});
  }

  /// None if it is absent.
  nb::object keyword(Text name) {
    if (!keywords_.contains(name.c_str())) return nb::none();
    used_.push_back(name);
    return keywords_[name.c_str()];
  }

  std::vector<Scalar> numbers(const Names& names) {
    std::vector<Scalar> values;
    for (const OperandName& number : names)
      values.push_back(to_scalar(keyword(number.name), engine_ + ": " + number.name));
    return values;
  }

  Tensors inputs(const Names& names, bool may_be_absent = false) {
    Tensors tensors;
    for (const OperandName& operand : names) {
      const nb::handle given = inputs_[read_.size()];
      const bool is_absent = may_be_absent && given.is_none();
      tensors.emplace_back(
          read_.emplace_back(is_absent ? Tensor() : checked(operand, to_tensor(given, operand.name))));
    }
    return tensors;
  }

  void check_broadcasts(const Names& names, const Tensors& tensors, const Shape& shape) const {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (*tensors[i] && broadcast_shapes(tensors[i]->shape(), shape) != shape)
        fail("{} has shape {}, which does not broadcast to {}", {names[i].name, tensors[i]->shape(), shape});
    }
  }

  void check_shape(const OperandName& operand, const Tensor& tensor, List<Shape> shapes) const {
    if (std::ranges::count(shapes, tensor.shape()) == 0)
      fail("{} has shape {}, and must have {}", {operand.name, tensor.shape(), shapes[0]});
  }

  /// A new one has the first of the shapes. Only outputs for each element may be exactly an input.
  Tensors outputs(const Names& names, List<Shape> shapes, bool may_be_input) {
    Tensors tensors;
    for (const OperandName& operand : names) {
      const bool is_given = !outs_.empty() && !outs_[written_.size()].is_none();
      const DType dtype = dtype_of(operand).value_or(call.dtype());
      const Tensor tensor = is_given
                                ? checked(operand, to_tensor(outs_[written_.size()], "out"))
                                : without_gil([&] { return Tensor::empty(shapes[0], dtype, call.device()); });
      check_shape(operand, tensor, shapes);
      const auto overlaps = [&](const Tensor& other) { return other && may_overlap(other, tensor); };
      const auto spoils = [&](const Tensor& input) {
        return overlaps(input) && !(may_be_input && same_view(input, tensor));
      };
      if (is_read_only(tensor) || overlaps_itself(tensor) || std::ranges::any_of(read_, spoils) ||
          std::ranges::any_of(written_, overlaps)) {
        fail("{} is read-only, or overlaps itself or another operand", {operand.name});
      }
      tensors.emplace_back(written_.emplace_back(tensor));
    }
    return tensors;
  }

  /// Gives the outputs.
  template <class Work>
  nb::object run(const Work& work) const {
    for (const auto item : keywords_) {
      const auto name = nb::cast<std::string>(item.first);
      if (std::ranges::count(used_, name) == 0) refuse("it has no keyword '{}'", {name});
    }
    without_gil(work);
    if (written_.size() == 1) return nb::cast(written_.front());
    nb::list all;
    for (const Tensor& output : written_) all.append(output);
    return nb::tuple(all);
  }

  [[noreturn]] void fail(std::string_view pattern, std::initializer_list<Printable> values) const {
    call.fail("{}: {}", engine_, message(pattern, values));
  }

  Call& call;

private:
  [[noreturn]] void refuse(std::string_view pattern, std::initializer_list<Printable> values) const {
    throw nb::type_error((engine_ + ": " + message(pattern, values)).c_str());
  }

  /// None for `auto`.
  std::optional<DType> dtype_of(const OperandName& operand) const {
    if (operand.stored_type == "T") return call.dtype();
    if (operand.stored_type == "real") return widened(call.dtype());
    return operand.stored_type == operand.name + "_TYPE" ? std::nullopt
                                                         : std::optional(parse_dtype(operand.stored_type));
  }

  Tensor checked(const OperandName& operand, Tensor tensor) const {
    const DType dtype = dtype_of(operand).value_or(tensor.dtype());
    if (tensor.dtype() != dtype) fail("{} is {}, and must be {}", {operand.name, tensor.dtype(), dtype});
    if (tensor.device() != call.device())
      fail("{} is on {}, and the call is on {}", {operand.name, tensor.device(), call.device()});
    return tensor;
  }

  Text engine_;
  const nb::args& inputs_;
  const nb::kwargs& keywords_;
  std::vector<std::string> used_;
  std::vector<nb::object> outs_;
  std::deque<Tensor> read_;
  std::deque<Tensor> written_;
};

Names some_operands(Text engine, Text list) {
  Names names = parse_operands(list);
  if (names.empty()) throw Error(ErrorCode::invalid_argument, engine + ": it needs an input and an output");
  return names;
}

Names keyword_numbers(Text engine, Text list) {
  Names names = parse_operands(list);
  for (const OperandName& number : names) {
    if (number.name == "out" || number.name == "dim" || number.name == "keepdim")
      throw Error(ErrorCode::invalid_argument, engine + ": a number cannot be named " + number.name);
  }
  return names;
}

class PythonElementwise {
public:
  PythonElementwise(Text name, Text body, Text inputs, Text numbers, Text outputs, Text source)
      : name_(name),
        inputs_(some_operands(name, inputs)),
        numbers_(keyword_numbers(name, numbers)),
        outputs_(some_operands(name, outputs)),
        engine_({.name = name,
                 .dtypes = any_dtype,
                 .inputs = inputs,
                 .numbers = numbers,
                 .outputs = outputs,
                 .body = body,
                 .source = source}) {}

  nb::object operator()(const nb::args& tensors, const nb::kwargs& keywords) const {
    EngineArguments given(name_, tensors, keywords, inputs_.size(), outputs_.size());
    const Tensors inputs = given.inputs(inputs_);
    Shape shape;
    for (const TensorRef input : inputs) shape = broadcast_shapes(shape, input->shape()).value_or(shape);
    given.check_broadcasts(inputs_, inputs, shape);
    const Tensors outputs = given.outputs(outputs_, {shape}, true);
    const std::vector<Scalar> numbers = given.numbers(numbers_);
    return given.run([&] { engine_.run(given.call, inputs, outputs, numbers); });
  }

private:
  std::string name_;
  Names inputs_, numbers_, outputs_;
  Elementwise engine_;
};

class PythonReduction {
public:
  PythonReduction(Text name, Text source, Text state, Text inputs, Text numbers, Text outputs,
                  bool ignores_position)
      : name_(name),
        inputs_(some_operands(name, inputs)),
        numbers_(keyword_numbers(name, numbers)),
        outputs_(some_operands(name, outputs)),
        engine_({.name = name,
                 .dtypes = any_dtype,
                 .file = name + ".kr",
                 .source = source,
                 .inputs = inputs,
                 .numbers = numbers,
                 .state = state,
                 .outputs = outputs,
                 .ignores_position = ignores_position}) {}

  nb::object operator()(const nb::args& tensors, const nb::kwargs& keywords) const {
    EngineArguments given(name_, tensors, keywords, inputs_.size(), outputs_.size());
    const Tensors inputs = given.inputs(inputs_);
    const Shape& shape = inputs.front()->shape();
    given.check_broadcasts(inputs_, inputs, shape);
    DimSet dims = all_dims(shape.size());
    if (const nb::object chosen = given.keyword("dim"); !chosen.is_none()) {
      DimSet named = 0;
      for (const std::int64_t each : to_integers(chosen, "dim")) {
        const int dim = given.call.dim(each, shape.size());
        if (contains(named, dim)) given.fail("dim {} is named twice", {dim});
        named |= 1U << dim;
      }
      dims &= named;
    }
    const bool keepdim = static_cast<bool>(nb::bool_(given.keyword("keepdim")));
    const Tensors outputs = given.outputs(
        outputs_, {reduced_shape(shape, dims, keepdim), reduced_shape(shape, dims, !keepdim)}, false);
    const std::vector<Scalar> numbers = given.numbers(numbers_);
    return given.run([&] { engine_.run(given.call, dims, inputs, outputs, numbers); });
  }

private:
  std::string name_;
  Names inputs_, numbers_, outputs_;
  Reduction engine_;
};

class PythonRowFunction {
public:
  PythonRowFunction(Text name, Text source, Text inputs, Text weights, Text row_inputs, Text numbers,
                    Text outputs, Text row_outputs, Text sums)
      : name_(name),
        inputs_(some_operands(name, inputs)),
        weights_(parse_operands(weights)),
        row_inputs_(parse_operands(row_inputs)),
        numbers_(keyword_numbers(name, numbers)),
        outputs_(parse_operands(outputs)),
        row_outputs_(parse_operands(row_outputs)),
        sums_(parse_operands(sums)),
        engine_({.name = name,
                 .file = name + ".kr",
                 .source = source,
                 .inputs = inputs,
                 .weights = weights,
                 .outputs = outputs,
                 .row_inputs = row_inputs,
                 .row_outputs = row_outputs,
                 .sums = as_reals(sums_),
                 .numbers = numbers}) {}

  nb::object operator()(const nb::args& tensors, const nb::kwargs& keywords) const {
    EngineArguments given(name_, tensors, keywords, inputs_.size() + weights_.size() + row_inputs_.size(),
                          outputs_.size() + row_outputs_.size() + sums_.size());
    const Tensors inputs = given.inputs(inputs_);
    const Tensors weights = given.inputs(weights_, true);
    const Tensors row_inputs = given.inputs(row_inputs_);
    if (!is_floating(given.call.dtype()))
      given.fail("rows must be floating-point, and the call is in {}", {given.call.dtype()});
    const Shape& shape = inputs.front()->shape();
    if (shape.empty()) given.fail("{} has no dims, so it has no rows", {inputs_.front().name});
    const nb::object chosen = given.keyword("dim");
    const int dim = given.call.dim(chosen.is_none() ? -1 : to_integer(chosen, "dim"), shape.size());
    if (!sums_.empty() && (shape.size() != 2 || dim != 1))
      given.fail("with sums, the rows must be a matrix's, and not along dim {} of {}", {dim, shape});
    const std::array per_row{reduced_shape(shape, 1U << dim), reduced_shape(shape, 1U << dim, true)};
    given.check_broadcasts(inputs_, inputs, shape);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (*weights[i]) given.check_shape(weights_[i], *weights[i], {Shape{shape[dim]}});
    }
    for (std::size_t i = 0; i < row_inputs.size(); ++i)
      given.check_shape(row_inputs_[i], *row_inputs[i], per_row);
    const Tensors outputs = given.outputs(outputs_, {shape}, true);
    const Tensors row_outputs = given.outputs(row_outputs_, per_row, false);
    const Tensors sums = given.outputs(sums_, {Shape{shape[dim]}}, false);
    const std::vector<Scalar> numbers = given.numbers(numbers_);
    return given.run([&] {
      engine_.run(given.call, dim, {inputs, weights, outputs, row_inputs, row_outputs, sums, numbers});
    });
  }

private:
  /// A sum is kept as `real`, and then cast to its declared type.
  static std::string as_reals(const Names& sums) {
    std::string list;
    for (const OperandName& sum : sums) list.append(list.empty() ? "real " : ", real ").append(sum.name);
    return list;
  }

  std::string name_;
  Names inputs_, weights_, row_inputs_, numbers_, outputs_, row_outputs_, sums_;
  RowFunction engine_;
};

}  // namespace

void bind_engines(nb::module_& module) {
  nb::class_<PythonElementwise>(module, "Elementwise",
                                "Statements of the dialect, run on each broadcast element.")
      .def(nb::init<Text, Text, Text, Text, Text, Text>(), "name"_a, "body"_a, nb::kw_only(),
           "inputs"_a = "x", "numbers"_a = "", "outputs"_a = "y", "source"_a = "")
      .def("__call__", &PythonElementwise::operator(), "Takes the inputs, the numbers by keyword, and out=.");
  nb::class_<PythonReduction>(module, "Reduction",
                              "A reduction whose source has identity, lift, combine and finish.")
      .def(nb::init<Text, Text, Text, Text, Text, Text, bool>(), "name"_a, "source"_a, nb::kw_only(),
           "state"_a, "inputs"_a = "x", "numbers"_a = "", "outputs"_a = "y", "ignores_position"_a = false)
      .def("__call__", &PythonReduction::operator(),
           "Takes the inputs, the numbers by keyword, dim=, keepdim= and out=.");
  nb::class_<PythonRowFunction>(module, "RowFunction",
                                "Runs the source's `void name(inout Row row)` on each row.")
      .def(nb::init<Text, Text, Text, Text, Text, Text, Text, Text, Text>(), "name"_a, "source"_a,
           nb::kw_only(), "inputs"_a = "x", "weights"_a = "", "row_inputs"_a = "", "numbers"_a = "",
           "outputs"_a = "y", "row_outputs"_a = "", "sums"_a = "")
      .def("__call__", &PythonRowFunction::operator(),
           "Takes the inputs, weights and row inputs, the numbers by keyword, dim= and out=. Gives the "
           "outputs, "
           "row outputs and sums.");
}

}  // namespace kernelry::python
