#include "cases.hpp"

#include <algorithm>

#include "table.hpp"

namespace kernelry::cli {
namespace {

constexpr std::size_t default_case_count = 5;

std::vector<Case> all_cases() {
  return {{"add", "add", "XY"},
          {"gelu", "gelu", "X"},
          {"sum", "sum", "X", {}, false},
          {"softmax", "softmax", "X"},
          {"layer_norm", "layer_norm", "XRR"},
          {"add_row", "add", "XR"},
          {"sum_rows", "sum", "X", {{"dim", 1}}},
          {"sum_columns", "sum", "X", {{"dim", 0}}, false},
          {"argmax_rows", "argmax", "X", {{"dim", 1}}},
          {"softmax_columns", "softmax", "X", {{"dim", 0}}, false},
          {"softmax_backward", "softmax_backward", "XY"},
          {"layer_norm_backward", "layer_norm_backward", "XYRSS"}};
}

Tensor make_input(char letter, std::int64_t seed, const Shape& shape, DType dtype, Device device) {
  if (letter != 'S') {
    return normal(
        {.shape = letter == 'R' ? Shape{shape[1]} : shape, .seed = seed, .dtype = dtype, .device = device});
  }
  return full(
      {.shape = shape[0], .value = 0.5, .dtype = dtype == DType::f64 ? dtype : DType::f32, .device = device});
}

}  // namespace

std::vector<std::string> bench_case_names() {
  std::vector<std::string> names;
  for (const Case& spec : all_cases()) names.push_back(spec.name);
  return names;
}

std::vector<Case> chosen_cases(const std::vector<std::string>& names) {
  std::vector<Case> cases = all_cases();
  if (names.empty()) return {cases.begin(), cases.begin() + default_case_count};
  if (names == std::vector<std::string>{"all"}) return cases;
  std::vector<Case> chosen;
  for (const std::string& name : names) {
    const auto found =
        std::find_if(cases.begin(), cases.end(), [&](const Case& spec) { return spec.name == name; });
    if (found == cases.end()) {
      throw Error(ErrorCode::invalid_argument,
                  "there is no case '" + name + "': the cases are " + joined_names(bench_case_names(), ", "));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

Shape shape_for(const BenchRequest& request, Device device) {
  if (request.shape.empty()) return {device.properties().is_gpu ? 32768 : device.is_cpu() ? 2048 : 128, 4096};
  const std::vector<std::int64_t> sizes = parse_integers("--shape", request.shape);
  if (sizes.size() == 2 && sizes[0] > 0 && sizes[1] > 0) return Shape(sizes);
  throw Error(ErrorCode::invalid_argument, "--shape takes two sizes above 0, not '" + request.shape + "'");
}

std::vector<Tensor> make_inputs(const Case& spec, const Shape& shape, DType dtype, Device device) {
  std::vector<Tensor> inputs;
  for (const char letter : spec.inputs)
    inputs.push_back(make_input(letter, std::ssize(inputs), shape, dtype, device));
  return inputs;
}

}  // namespace kernelry::cli
