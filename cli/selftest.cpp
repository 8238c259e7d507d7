// Holds a device against the CPU, and prints a report in Markdown.
#include <algorithm>
#include <iostream>

#include "samples.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

/// Of an element's own size and the mean size together, so that zeros fail.
double tolerance_of(DType dtype) {
  const std::size_t size = item_size(part_of(dtype));
  return dtype == DType::bf16 ? 3e-2 : size == 2 ? 4e-3 : size == 4 ? 2e-4 : 1e-10;
}

std::vector<std::complex<double>> values_of(const Tensor& tensor) {
  return cast(tensor.to(Device::cpu()), {DType::c64}).to_vector<std::complex<double>>();
}

/// Empty if they agree. A result that is wider than the call's dtype is no more exact for that.
std::string difference(const Tensor& found, const Tensor& expected, DType computed) {
  if (found.shape() != expected.shape())
    return text_of("has shape ", to_string(found.shape()), ", not ", to_string(expected.shape()));
  const bool is_exact = !is_floating(found.dtype()) && !is_complex(found.dtype());
  const double tolerance = is_exact ? 0 : std::max(tolerance_of(found.dtype()), tolerance_of(computed));
  const std::vector ours = values_of(found);
  const std::vector theirs = values_of(expected);
  double mean = 0;
  for (const std::complex<double> value : theirs)
    mean += std::isfinite(std::abs(value)) ? std::abs(value) / theirs.size() : 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const bool are_nan = std::isnan(std::abs(ours[i])) && std::isnan(std::abs(theirs[i]));
    const bool is_near = std::isfinite(std::abs(theirs[i])) &&
                         std::abs(ours[i] - theirs[i]) <= tolerance * (std::abs(theirs[i]) + mean);
    if (are_nan || is_near || ours[i] == theirs[i]) continue;
    const auto shown = [&](std::complex<double> value) {
      return is_complex(found.dtype()) ? text_of(value) : text_of(value.real());
    };
    return text_of("is ", shown(ours[i]), " at element ", i, ", not ", shown(theirs[i]));
  }
  return "";
}

class Outcomes {
public:
  void add(const Operator& op, DType dtype, Device device) {
    const OperatorInfo& info = op.info();
    const std::string title = text_of(info.name, " in ", to_string(dtype));
    // If the driver crashes, this is the last thing shown.
    std::cerr << title << "...\n";
    Sample sample;
    std::vector<Tensor> expected;
    try {
      sample = sample_of(op, dtype);
      expected = sample.run(op, Device::cpu());
    } catch (const Error& error) {
      return unchecked_.push_back(title + ": " + error.what());
    }
    ++count_;
    try {
      const std::int64_t fallbacks = stats().cpu_fallbacks;
      const std::vector<Tensor> found = sample.run(op, device);
      device.synchronize();
      if (stats().cpu_fallbacks != fallbacks) return failures_.push_back(title + ": it ran on the CPU");
      for (std::size_t i = 0; i < found.size(); ++i) {
        const std::string name = info.in_place ? text_of("input ", i) : info.results[i];
        if (const std::string text = difference(found[i], expected[i], dtype); !text.empty())
          return failures_.push_back(text_of(title, ": ", name, ' ', text));
      }
    } catch (const Error& error) {
      failures_.push_back(text_of(title, ": ", to_string(error.code()), ": ", error.what()));
    }
  }

  void print() const {
    std::cout << count_ - failures_.size() << " of " << count_ << " calls agree with the CPU.\n";
    print_block("Failures", failures_);
    print_block("Not checked, for want of a sample", unchecked_);
  }

  void conclude() const {
    if (!failures_.empty())
      throw Error(ErrorCode::launch_failed, text_of(failures_.size(), " of ", count_, " calls failed"));
  }

private:
  static void print_block(const char* title, const std::vector<std::string>& lines) {
    if (!lines.empty())
      std::cout << "\n### " << title << "\n\n```text\n" << joined_names(lines, "\n") << "\n```\n";
  }

  std::size_t count_ = 0;
  std::vector<std::string> failures_;
  std::vector<std::string> unchecked_;
};

/// Those that are asked for, or else one that it takes.
std::vector<DType> dtypes_for(const OperatorInfo& info, const std::vector<DType>& asked, Device device) {
  std::vector<DType> taken = info.dtypes;
  std::erase_if(taken, [&](DType dtype) { return !device.supports(dtype); });
  std::vector<DType> chosen = asked;
  std::erase_if(chosen, [&](DType dtype) { return std::ranges::count(taken, dtype) == 0; });
  if (chosen.empty() && !taken.empty())
    chosen = {std::ranges::count(taken, DType::i32) > 0 ? DType::i32 : taken[0]};
  return chosen;
}

void print_device(Device device) {
  const DeviceProperties& it = device.properties();
  std::cout << "## Kernelry " KERNELRY_VERSION " on " << to_string(device) << "\n\n"
            << "- Device: " << it.name << ", by " << it.vendor << "\n- Driver: " << it.driver
            << "\n- Memory: " << (it.memory >> 20) << " MiB, and " << (it.shared_memory >> 10)
            << " KiB for a workgroup\n- " << it.compute_units << " compute units; subgroups of "
            << it.subgroup_size << "; workgroups of up to " << it.max_workgroup_size
            << "\n- f64: " << (it.has_f64 ? "yes" : "no")
            << "; tensor cores: " << (it.has_tensor_cores ? "yes" : "no") << "\n\n"
            << std::flush;
}

void print_speeds(Device device) {
  std::cout << "\n### Speed\n\n```text\n";
  run_bench({.devices = {to_string(device)}});
  const std::int64_t side = device.properties().is_gpu ? 4096 : 256;
  for (const DType dtype : {DType::f32, DType::f16}) {
    const Tensor a = normal({.shape = {side, side}, .seed = 1, .dtype = dtype, .device = device});
    const double time = milliseconds_per_call(
        device, [&] { matmul(a, a); }, 3);
    std::cout << "  matmul of " << side << " in " << to_string(dtype) << ": "
              << with_decimals(2e-6 * side * side * side / time, 1) << " GFLOP/s\n";
  }
  std::cout << "```\n";
}

}  // namespace

void run_selftest(const SelftestRequest& request) {
  const Device device = request.device.empty() ? Device::best() : Device::open(request.device);
  std::vector<const Operator*> operators =
      request.operators.empty() ? list_operators() : std::vector<const Operator*>();
  for (const std::string& name : request.operators) operators.push_back(&find_operator(name));
  std::vector<DType> dtypes(request.dtypes.size());
  std::ranges::transform(request.dtypes, dtypes.begin(), parse_dtype);

  print_device(device);
  Outcomes outcomes;
  for (const Operator* op : operators) {
    for (const DType dtype : dtypes_for(op->info(), dtypes, device)) outcomes.add(*op, dtype, device);
  }
  outcomes.print();
  if (!request.skips_speed) print_speeds(device);
  outcomes.conclude();
}

}  // namespace kernelry::cli
