// Times operators against the floor: the time that a copy takes to move as many bytes.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>

#include <nlohmann/json.hpp>

#include "cases.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* copy_source = R"(
kernel copy(in u32 x[], out u32 y[], index_t count) {
  u32 words[4];
  if (4 * global_id(0) >= count) return;
  load_pack(x, 4 * global_id(0), words);
  store_pack(y, 4 * global_id(0), words);
})";

double milliseconds_of(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double bytes_of(const std::vector<Tensor>& tensors) {
  double bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.numel() * item_size(tensor.dtype());
  return bytes;
}

/// In GB/s, by the driver's copy or a kernel's, whichever is faster.
double copy_bandwidth(Device device, std::int64_t bytes) {
  const std::int64_t count = (bytes + 15) / 16 * 4;
  const Tensor x = full({.shape = count, .value = 0x3f9e0651, .dtype = DType::u32, .device = device});
  const Tensor y = Tensor::empty({count}, DType::u32, device);
  double time = milliseconds_per_call(device, [&] { y.copy_from(x); });
  if (device.properties().is_gpu) {
    const Kernel copy({.source = copy_source, .workgroup_size = {128}}, device);
    time = std::min(time, milliseconds_per_call(device, [&] { copy.launch(Items{count / 4}, x, y, count); }));
  }
  return bytes_of({x, y}) / time / 1e6;
}

/// Holds the first result against the CPU's: its last rows, where that is enough.
void check_result(const Case& spec, const std::vector<Tensor>& inputs, const Tensor& result) {
  const auto part = [&](const Tensor& tensor, bool has_rows) {
    return (spec.by_rows && has_rows ? tensor.slice(0, -8, tensor.size(0)) : tensor).to(Device::cpu());
  };
  const auto values = [](const Tensor& tensor) { return cast(tensor, {.dtype = DType::f64}); };
  const auto largest = [&](const Tensor& tensor) {
    const Tensor squares = mul(tensor, tensor).reshape({-1});
    return std::sqrt(squares.select(0, argmax(squares).item<std::int64_t>()).item<double>());
  };
  std::vector<Tensor> on_host;
  for (std::size_t i = 0; i < inputs.size(); ++i) on_host.push_back(part(inputs[i], spec.inputs[i] != 'R'));
  const Tensor expected = values(find_operator(spec.op)(on_host, spec.attributes)[0]);
  const double error =
      largest(sub(values(part(result, true)), expected)) / std::max(largest(expected), 1e-30);
  if (error <= (item_size(result.dtype()) == 2 ? 2e-2 : 1e-3)) return;
  throw Error(ErrorCode::launch_failed,
              text_of(spec.name, " on ", to_string(result.device()), " differs from the CPU's by ", error));
}

Json time_case(const Case& spec, const Shape& shape, DType dtype, Device device, double copy_rate) {
  const Operator& op = find_operator(spec.op);
  const std::vector<Tensor> inputs = make_inputs(spec, shape, dtype, device);
  const std::vector<Tensor> results = op(inputs, spec.attributes);
  check_result(spec, inputs, results[0]);
  const double time = milliseconds_per_call(device, [&] { op(inputs, spec.attributes); });
  const double rate = (bytes_of(inputs) + bytes_of(results)) / time / 1e6;
  return {{"case", spec.name}, {"ms", time}, {"gb_per_s", rate}, {"share", rate / copy_rate}};
}

/// Asks for kernels that this process has not used. The first run on a machine compiles them.
Json time_kernel_loads(Device device) {
  const std::int64_t compiled = stats().compilations;
  std::vector<double> times;
  for (const char* name : {"elementwise_add_f32", "elementwise_gelu_f32", "reduction_sum_f32",
                           "softmax_softmax_f32", "normalization_layer_norm_f32"}) {
    const KernelId id = find_kernel(name);
    times.push_back(milliseconds_of([&] { get_kernel(id, device); }));
  }
  return {{"from", stats().compilations > compiled ? "source" : "disk"},
          {"median_ms", median(times)},
          {"max_ms", *std::max_element(times.begin(), times.end())}};
}

Json bench_device(const BenchRequest& request, const std::vector<Case>& cases, Device device) {
  const Shape shape = shape_for(request, device);
  const DType dtype = parse_dtype(request.dtype);
  const std::int64_t compiled = stats().compilations;
  const double copy_rate = copy_bandwidth(device, bytes_of({Tensor::empty(shape, dtype, device)}));
  Json report{{"device", to_string(device)}, {"name", device.properties().name},
              {"dtype", to_string(dtype)},   {"shape", {shape[0], shape[1]}},
              {"copy_gb_per_s", copy_rate},  {"cases", Json::array()}};
  for (const Case& spec : cases) report["cases"].push_back(time_case(spec, shape, dtype, device, copy_rate));
  const Tensor small = full({.shape = 1024, .value = 1, .device = device});
  report["small_add_us"] = 1000 * milliseconds_per_call(
                                      device, [&] { add(small, small); }, 300);
  report["kernel_load"] = time_kernel_loads(device);
  report["compilations"] = stats().compilations - compiled;
  device.trim_memory();
  return report;
}

void print_report(const Json& report) {
  const auto text = [&](const char* key) { return report[key].get<std::string>(); };
  std::cout << text("device") << " (" << text("name") << "), " << text("dtype") << ' ' << report["shape"]
            << '\n';
  Table rows{{"case", "ms", "GB/s", "share of copy"},
             {"copy", "", with_decimals(report["copy_gb_per_s"], 1), "100%"}};
  for (const Json& row : report["cases"]) {
    rows.push_back({row["case"], with_decimals(row["ms"], 3), with_decimals(row["gb_per_s"], 1),
                    with_decimals(100 * row["share"].get<double>(), 1) + "%"});
  }
  print_table(rows);
  std::cout << "  An add of 1,024 floats takes " << with_decimals(report["small_add_us"], 2)
            << " us a call.\n";
  const Json& load = report["kernel_load"];
  std::cout << (load["from"] == "disk" ? "  A kernel loads from the disk cache in "
                                       : "  A kernel compiles in ")
            << with_decimals(load["median_ms"], 3)
            << " ms (the slowest of 5: " << with_decimals(load["max_ms"], 3)
            << (load["from"] == "disk" ? ").\n" : "). Run again to time the disk cache.\n");
  std::cout << "  Compilations: " << report["compilations"] << std::endl;
}

}  // namespace

double milliseconds_per_call(Device device, const std::function<void()>& call, int calls) {
  const auto batch = [&](int count) {
    return milliseconds_of([&] {
      for (int i = 0; i < count; ++i) call();
      device.synchronize();
    });
  };
  batch(3);
  return median({batch(calls), batch(calls), batch(calls), batch(calls), batch(calls)}) / calls;
}

void run_bench(const BenchRequest& request) {
  const std::vector<Case> cases = chosen_cases(request.cases);
  std::vector<Device> devices = request.devices.empty() ? Device::all() : std::vector<Device>();
  for (const std::string& name : request.devices) devices.push_back(Device::open(name));
  Json reports = Json::array();
  for (const Device device : devices) {
    reports.push_back(bench_device(request, cases, device));
    if (!request.json) print_report(reports.back());
  }
  if (request.json) std::cout << reports.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace kernelry::cli
