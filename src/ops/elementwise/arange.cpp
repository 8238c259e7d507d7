#include <cmath>

#include "ops/elementwise/table.hpp"

namespace kernelry {
namespace {

const Operator& arange_op = declare(arange,
                                    {.name = "arange",
                                     .family = "elementwise",
                                     .dtypes = reals,
                                     .help = "start, start + step and so on, short of stop."},
                                    {{"start", &ArangeOptions::start},
                                     {"stop", &ArangeOptions::stop},
                                     {"step", &ArangeOptions::step},
                                     {"dtype", &ArangeOptions::dtype},
                                     {"device", &ArangeOptions::device}});

KernelTemplate::Description arange_kernel(const char* entry_point, DTypeSet dtypes) {
  return {.module = "elementwise",
          .operation = "arange",
          .file = "ops/elementwise/arange.kr",
          .entry_point = entry_point,
          .dtypes = dtypes.list()};
}

const KernelTemplate arange_integers(arange_kernel("arange_integers", integers));
const KernelTemplate arange_floats(arange_kernel("arange_floats", floats));

std::int64_t count_steps(const Call& call, const ArangeOptions& options) {
  const auto start = value_as<double>(options.start);
  const auto stop = value_as<double>(*options.stop);
  const auto step = value_as<double>(options.step);
  // Fractions divide in f64, as in PyTorch: 0.3 / 0.1 decides the count.
  const Exact steps =
      is_floating(options.dtype)
          ? (stop - start) / step
          : (value_as<Exact>(*options.stop) - value_as<Exact>(options.start)) / value_as<Exact>(options.step);
  call.check(std::isfinite(step) && steps >= 0 && steps < 0x1p62, "steps of {} do not lead from {} to {}",
             step, start, stop);
  return static_cast<std::int64_t>(std::ceil(steps));
}

void check_integers(const Call& call, const ArangeOptions& options, std::int64_t count) {
  const auto step = value_as<Exact>(options.step);
  call.check(step == std::trunc(step) && std::abs(step) <= INT64_MAX,
             "step is {}, and must be an integer for {}", value_as<double>(options.step), options.dtype);
  call.number("start", options.start);
  const Exact last = value_as<Exact>(options.start) + std::max<std::int64_t>(count - 1, 0) * step;
  const IntegerRange range(options.dtype);
  call.check(last >= range.least && last <= range.greatest, "the last value is {}, which {} cannot hold",
             static_cast<double>(last), options.dtype);
}

}  // namespace

Tensor arange(const ArangeOptions& options) {
  Call call(arange_op, options);
  const std::int64_t count = count_steps(call, options);
  if (is_integer(options.dtype)) check_integers(call, options, count);
  const Tensor& y = call.output(options.out, {count}, options.dtype, Writes::contiguous);
  if (count == 0) return call.finish();

  const Kernel& kernel = (is_integer(options.dtype) ? arange_integers : arange_floats)
                             .get(call.device(), options.dtype, {group_size(call.device())});
  if (is_integer(options.dtype)) {
    kernel.launch(Items{count}, y, count, value_as<std::int64_t>(call.number("start", options.start)),
                  value_as<std::int64_t>(options.step));
  } else {
    const auto start = value_as<double>(call.number("start", options.start));
    const auto step = value_as<double>(call.number("step", options.step));
    kernel.launch(Items{count}, y, count, start, value_as<double>(options.start) - start, step,
                  value_as<double>(options.step) - step);
  }
  return call.finish();
}

}  // namespace kernelry
