#include "generated.hpp"

namespace kernelry::pytorch {
namespace {

List<TensorRef> some_of(List<TensorRef> all, std::size_t first, std::size_t count = std::dynamic_extent) {
  const std::span items = all.subspan(first, count);
  return {items.data(), items.size()};
}

/// The inputs are A[m, k], B[k, n], and then others that broadcast to [m, n]. The outputs are contiguous.
void multiply_with_epilogue(const Gemm& gemm, List<TensorRef> inputs, List<TensorRef> outputs,
                            List<Scalar> numbers) {
  const Tensor& a = *inputs[0];
  const Tensor& b = *inputs[1];
  const GemmSize size{1, a.size(0), b.size(1), a.size(1)};
  const bool a_along_k = a.strides()[1] == 1;
  const bool b_along_k = b.strides()[0] == 1;
  int run = 8;
  for (const TensorRef output : outputs) {
    while (run * item_size(output->dtype()) > 16 || size.n % run != 0) run /= 2;
  }
  std::vector<Tensor> operands;
  std::vector<Scalar> strides;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& operand = operands.emplace_back(i < 2 ? *inputs[i] : inputs[i]->expand({size.m, size.n}));
    strides.insert(strides.end(), operand.strides().begin(), operand.strides().end());
  }
  for (const TensorRef output : outputs) operands.push_back(*output);
  std::vector<KernelArgument> arguments;
  arguments.reserve(operands.size() + 1 + numbers.size());
  for (const Tensor& operand : operands) arguments.emplace_back(operand);
  arguments.emplace_back(std::span<const Scalar>(strides));
  for (const Scalar& number : numbers) arguments.emplace_back(number);
  gemm.launch(a.device(),
              {.size = size,
               .dtype = a.dtype(),
               .a_along_k = a_along_k,
               .b_along_k = b_along_k,
               .run = run,
               .arguments = List<KernelArgument>(arguments.data(), arguments.size()),
               .constants = {holds_packs(a, a_along_k ? 1 : 0), holds_packs(b, b_along_k ? 0 : 1)}});
}

}  // namespace

const Operator& engine_operator(std::string_view name) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, const Operator*>;
  const std::lock_guard lock(mutex);
  const Operator*& found = known[std::string(name)];
  if (found != nullptr) return *found;
  found = &declare(
      {.name = "torch." + std::string(name),
       .family = "torch",
       .help = "A kernel of the PyTorch device, which only PyTorch calls.",
       .results = {"y"},
       .dtypes = any_dtype.list()},
      [](const Operator& op, auto, auto, auto) { throw Error(ErrorCode::invalid_argument, op.info().help); });
  return *found;
}

Call engine_call(const Operator& op, DType dtype, Device device) {
  static const std::span<const Attribute> none;
  if (!device.supports(dtype))
    throw Error(ErrorCode::unsupported_dtype, message("{} has no {}", {device, dtype}));
  return {op, dtype, device, {}, none};
}

Generated::Generated(const std::string& engine, at::ScalarType dtype,
                     const std::map<std::string, std::string>& parts)
    : parts_(parts), op_(engine_operator(parts.at("name"))), dtype_(to_dtype(dtype)) {
  input_count_ = split_list(part("inputs")).size();
  weight_count_ = split_list(part("weights")).size();
  output_count_ = split_list(part("outputs")).size();
  if (engine == "elementwise") {
    engine_.emplace<Elementwise>(elementwise());
  } else if (engine == "reduction") {
    engine_.emplace<Reduction>(Reduction::Description{.name = part("name"),
                                                      .dtypes = {dtype_},
                                                      .source = part("source"),
                                                      .inputs = part("inputs"),
                                                      .numbers = part("numbers"),
                                                      .state = part("state"),
                                                      .outputs = part("outputs"),
                                                      .ignores_position = true});
  } else if (engine == "rows") {
    engine_.emplace<RowFunction>(RowFunction::Description{.name = part("name"),
                                                          .source = part("source"),
                                                          .inputs = part("inputs"),
                                                          .weights = part("weights"),
                                                          .outputs = part("outputs"),
                                                          .row_inputs = part("row_inputs"),
                                                          .row_outputs = part("row_outputs"),
                                                          .numbers = part("numbers"),
                                                          .dtypes = {dtype_}});
  } else {
    TORCH_CHECK(engine == "matmul", "there is no engine named ", engine);
    engine_.emplace<Gemm>(Gemm::Description{.name = part("name"),
                                            .source = part("source"),
                                            .constants = {{"A_PACKED", 1}, {"B_PACKED", 1}},
                                            .dtypes = {dtype_}});
  }
}

std::string_view Generated::part(const std::string& name) const {
  return parts_.contains(name) ? std::string_view(parts_.at(name)) : "";
}

Elementwise::Description Generated::elementwise() const {
  return {.name = part("name"),
          .dtypes = {dtype_},
          .inputs = part("inputs"),
          .numbers = part("numbers"),
          .outputs = part("outputs"),
          .body = part("body"),
          .source = part("source")};
}

const ElementwiseBatch& Generated::batch() const {
  std::call_once(makes_batch_, [&] { batch_ = std::make_unique<ElementwiseBatch>(elementwise()); });
  return *batch_;
}

void Generated::run(List<TensorRef> inputs, List<TensorRef> outputs, List<Scalar> numbers,
                    DimSet dims) const {
  const Device device = outputs[0]->device();
  Call call = engine_call(op_, dtype_, device);
  for (const TensorRef input : inputs) {
    TORCH_CHECK(input->device() == device, "Expected all tensors to be on the same device, but found ",
                to_torch(input->device()), " and ", to_torch(device), "!");
  }
  if (const auto* function = std::get_if<Elementwise>(&engine_)) {
    function->run(call, inputs, outputs, numbers);
  } else if (const auto* reduction = std::get_if<Reduction>(&engine_)) {
    reduction->run(call, dims, inputs, outputs, numbers);
  } else if (const auto* rows = std::get_if<RowFunction>(&engine_)) {
    rows->run(call, std::countr_zero(dims),
              {.inputs = some_of(inputs, 0, input_count_),
               .weights = some_of(inputs, input_count_, weight_count_),
               .outputs = some_of(outputs, 0, output_count_),
               .row_inputs = some_of(inputs, input_count_ + weight_count_),
               .row_outputs = some_of(outputs, output_count_),
               .numbers = numbers});
  } else {
    multiply_with_epilogue(std::get<Gemm>(engine_), inputs, outputs, numbers);
  }
}

void Generated::run_each(std::span<const ElementwiseBatch::Item> items) const {
  const auto& [tensors, numbers] = items[0];
  if (items.size() > 1) return batch().run(engine_call(op_, dtype_, tensors[0].device()), items);
  const std::vector<TensorRef> all(tensors.begin(), tensors.end());
  run({all.data(), input_count_}, {&all[input_count_], output_count_}, {numbers.data(), numbers.size()});
}

}  // namespace kernelry::pytorch
