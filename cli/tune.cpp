// Tunes operators, and shows each trial as it ends.
#include <iostream>

#include "cases.hpp"
#include "table.hpp"

namespace kernelry::cli {

void tune_operator(const Operator& op, const std::vector<Tensor>& inputs,
                   const std::map<std::string, Attribute>& attributes, Device device) {
  const auto show = [](const Trial& trial) {
    std::cout << "  " << trial.tunable << " = " << trial.label << ": "
              << (trial.problem.empty() ? with_decimals(trial.milliseconds, 4) + " ms"
                                        : "rejected, " + trial.problem)
              << std::endl;
  };
  const std::vector<Trial> trials = tune(device, [&] { return op(inputs, attributes); }, {show});
  if (trials.empty()) std::cout << "  It has no choices to make here.\n";
  for (const Trial& trial : trials) {
    if (trial.won) std::cout << "  Stored: " << trial.tunable << " = " << trial.label << '\n';
  }
}

void tune_cases(const BenchRequest& request) {
  const std::vector<Case> cases =
      chosen_cases(request.cases.empty() ? std::vector<std::string>{"all"} : request.cases);
  const DType dtype = parse_dtype(request.dtype);
  std::vector<Device> devices;
  for (const std::string& name : request.devices) devices.push_back(Device::open(name));
  if (devices.empty()) devices.push_back(Device::best());
  std::size_t done = 0;
  for (const Device device : devices) {
    const Shape shape = shape_for(request, device);
    for (const Case& spec : cases) {
      std::cout << '[' << ++done << '/' << devices.size() * cases.size() << "] " << spec.name << ", "
                << to_string(dtype) << ' ' << to_string(shape) << " on " << to_string(device) << std::endl;
      tune_operator(find_operator(spec.op), make_inputs(spec, shape, dtype, device), spec.attributes, device);
    }
  }
}

}  // namespace kernelry::cli
