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

void check_steps(const Call& call, const ArangeOptions& options, bool lead_to_stop) {
  call.check(lead_to_stop, "steps of {} do not lead from {} to {}", value_as<double>(options.step),
             value_as<double>(options.start), value_as<double>(*options.stop));
}

/// Fractions divide in f64, as in PyTorch: 0.3 / 0.1 decides the count.
double steps_in_f64(const Call& call, const ArangeOptions& options) {
  const auto step = value_as<double>(options.step);
  const double steps = (value_as<double>(*options.stop) - value_as<double>(options.start)) / step;
  check_steps(call, options, std::isfinite(step) && steps >= 0 && steps < 0x1p62);
  return steps;
}

/// Rounded up or down to an integer, modulo 2^64.
u64 wrapped(const Scalar& number, bool rounds_up) {
  const auto* real = std::get_if<double>(&number.value);
  if (!real) return value_as<u64>(number);
  const double low = std::fmod(rounds_up ? std::ceil(*real) : std::floor(*real), 0x1p64);
  return low < 0 ? 0 - static_cast<u64>(-low) : static_cast<u64>(low);
}

i64 count_integers(const Call& call, const ArangeOptions& options) {
  const i64 estimate = std::llround(steps_in_f64(call, options));
  call.check(std::visit([](auto step) { return IntegerRange(DType::i64).holds(step); }, options.step.value),
             "step is {}, and for {} it must be an integer that i64 holds", value_as<double>(options.step),
             options.dtype);
  const auto start = value_as<u64>(call.number("start", options.start));
  const auto step = value_as<i64>(options.step);
  const bool rises = step > 0;
  // What the estimate leaves of the way is short, so arithmetic that wraps finds it exactly.
  const auto rest =
      static_cast<i64>(wrapped(*options.stop, rises) - start - static_cast<u64>(estimate) * step);
  const i64 left_over = rises ? rest % step : -(rest % step);
  const i64 whole_steps = estimate + rest / step - (left_over < 0 ? 1 : 0);
  check_steps(call, options, whole_steps >= 0);
  const i64 count = whole_steps + (left_over != 0 ? 1 : 0);

  const IntegerRange range(options.dtype);
  const u64 most_steps =
      rises ? (range.greatest - start) / step : (start - range.least) / (0 - static_cast<u64>(step));
  call.check(std::cmp_less_equal(count - 1, most_steps), "the last value is {}, which {} cannot hold",
             value_as<double>(options.start) + static_cast<double>(count - 1) * static_cast<double>(step),
             options.dtype);
  return count;
}

}  // namespace

Tensor arange(const ArangeOptions& options) {
  Call call(arange_op, options);
  const i64 count = is_integer(options.dtype) ? count_integers(call, options)
                                              : std::llround(std::ceil(steps_in_f64(call, options)));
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
