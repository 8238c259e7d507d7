#include <bit>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const Operator& declare_scan(decltype(cumsum) function, const char* name, const char* help) {
  return declare(function,
                 {.name = name,
                  .family = "reduction",
                  .inputs = "x",
                  .dtypes = reals | complexes | booleans,
                  .help = help},
                 {{"dim", &CumsumOptions::dim}});
}

const Operator& cumsum_op = declare_scan(
    cumsum, "cumsum", "The running sum along dim. Integers and bool give i64, but u64 gives u64.");
const Operator& cumprod_op =
    declare_scan(cumprod, "cumprod", "The running product along dim, in cumsum's dtype.");

/// Of a thread. A long line takes more, so that fewer groups wait for each other.
std::int64_t scan_items(const AroundDim& lines) { return lines.inner == 1 && lines.length > 4096 ? 32 : 16; }

struct ScanKernels {
  ScanKernels(DTypeSet dtypes, const Defines& types)
      : total_parts(describe("totals", "total_parts", dtypes, types)),
        scan_parts(describe("", "scan_parts", dtypes, types)),
        scan_at_once(
            describe("single_pass", "scan_at_once", dtypes.contains(DType::c32) ? floats : dtypes, types)),
        scan_lines(describe("lines", "scan_lines", dtypes, types)) {}

  static KernelTemplate::Description describe(const char* variant, const char* entry_point, DTypeSet dtypes,
                                              const Defines& types) {
    return {.module = "reduction",
            .operation = "cumsum",
            .variant = variant,
            .file = "ops/reduction/cumsum.kr",
            .entry_point = entry_point,
            .dtypes = dtypes.list(),
            .defines = types,
            .constants = {{"LANES", 64}, {"PACK", 2}, {"MULTIPLIES", 0}, {"ITEMS", 16}, {"FAN", 32}}};
  }

  KernelTemplate total_parts;
  KernelTemplate scan_parts;
  KernelTemplate scan_at_once;
  KernelTemplate scan_lines;
};

const ScanKernels float_scan(floats | complexes, {{"Sum", "real"}, {"Result", "T"}});
const ScanKernels integer_scan(integers | booleans, {{"Sum", "typeof(i64(0) + real(0))"}, {"Result", "Sum"}});

const ScanKernels& kernels_for(DType dtype) {
  return (integers | booleans).contains(dtype) ? integer_scan : float_scan;
}

void scan_whole_lines(const AroundDim& lines, const Tensor& x, const Tensor& y, bool multiplies) {
  const PlaceLaunch each(x.device(), lines.outer, lines.inner);
  kernels_for(x.dtype())
      .scan_lines.get(x.device(), x.dtype(), each.group, {1, 1, multiplies})
      .launch(each.groups, x, y, each.places, lines.length);
}

std::int64_t scan_pack(const AroundDim& lines, const Tensor& x, const Tensor& y) {
  const std::int64_t widest = 16 / item_size(x.dtype());
  const bool can_pack = lines.inner == 1 && lines.length % widest == 0 &&
                        std::min(address_alignment(x), address_alignment(y)) >= 16;
  return can_pack ? widest : 1;
}

/// Its groups wait for each other, and only NVIDIA's and AMD's hardware is known to let every started one go
/// on.
Fit fits_single_pass(const AroundDim& lines, const Tensor& x, const Tensor&, bool) {
  const Device device = x.device();
  const bool goes_on = device.properties().vendor.starts_with("NVIDIA") || device.backend() == Backend::hip;
  return fit_if((goes_on || device.is_cpu()) && lines.inner == 1 && !is_complex(x.dtype()),
                goes_on && lines.length > group_size(device) * scan_items(lines));
}

void scan_in_one_pass(const AroundDim& lines, const Tensor& x, const Tensor& y, bool multiplies) {
  constexpr std::int64_t fan = 32;
  const Device device = x.device();
  const int threads = group_size(device);
  const std::int64_t parts = ceil_div(lines.length, threads * scan_items(lines));
  std::int64_t levels = 0;
  for (std::int64_t span = 1; span < parts; span *= fan) ++levels;
  const Tensor board = full(
      {.shape = 1 + 3 * levels * lines.outer * parts, .value = 0, .dtype = DType::u32, .device = device});
  kernels_for(x.dtype())
      .scan_at_once
      .get(device, x.dtype(), {threads},
           {threads, scan_pack(lines, x, y), multiplies, scan_items(lines), fan})
      .launch(Groups{lines.outer * parts}, x, y, board,
              std::array{lines.outer, lines.length, lines.inner, parts}, levels);
}

void scan_in_parts(const AroundDim& lines, const Tensor& x, const Tensor& y, bool multiplies) {
  const Device device = x.device();
  const int threads = group_size(device);
  // Where lines interleave, neighbouring threads take neighbouring lines.
  const std::int64_t lanes =
      lines.inner > 1 ? 1
                      : std::min<std::int64_t>(
                            threads, std::bit_ceil<std::uint64_t>(ceil_div(lines.length, scan_items(lines))));
  const std::int64_t parts = ceil_div(lines.length, lanes * scan_items(lines));

  const ScanKernels& kernels = kernels_for(x.dtype());
  const auto launch = [&](const KernelTemplate& kernel, const auto&... buffers) {
    kernel.get(device, x.dtype(), {threads}, {lanes, scan_pack(lines, x, y), multiplies, scan_items(lines)})
        .launch(Items{lines.outer * parts * lines.inner * lanes}, x, buffers...,
                std::array{lines.outer, lines.length, lines.inner, parts});
  };
  const Shape shape = parts > 1 ? Shape{lines.outer, parts, lines.inner} : Shape{1};
  const Tensor scanned_totals = Tensor::empty(shape, widened(y.dtype()), device);
  if (parts > 1) {
    const Tensor totals = Tensor::empty(shape, scanned_totals.dtype(), device);
    launch(kernels.total_parts, totals);
    scan_in_parts({shape, 1}, totals, scanned_totals, multiplies);
  }
  launch(kernels.scan_parts, y, scanned_totals);
}

const Variants<const AroundDim&, const Tensor&, const Tensor&, bool> cumsum_variants(
    "cumsum", {{"cpu", VariantKind::cpu_kernel, scan_whole_lines},
               {"single_pass", VariantKind::portable, scan_in_one_pass, fits_single_pass},
               {"portable", VariantKind::portable, scan_in_parts}});

Tensor scan(const Operator& op, const Tensor& x, const CumsumOptions& options) {
  Call call(op, {x}, options);
  const AroundDim lines(x.shape(), call.dim(options.dim, x.rank()));
  const Tensor& y = call.output(options.out, x.shape(), summed(x.dtype()), Writes::contiguous_in_place);
  if (y.numel() > 0)
    cumsum_variants.run({call.device(), x.dtype(), {lines.outer, lines.length, lines.inner}}, lines,
                        call.contiguous_for(y, x), y, &op == &cumprod_op);
  return call.finish();
}

}  // namespace

Tensor cumsum(const Tensor& x, const CumsumOptions& options) { return scan(cumsum_op, x, options); }
Tensor cumprod(const Tensor& x, const CumsumOptions& options) { return scan(cumprod_op, x, options); }

}  // namespace kernelry
