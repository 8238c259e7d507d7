#include <bit>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const Operator& cumsum_op =
    declare(cumsum,
            {.name = "cumsum",
             .family = "reduction",
             .inputs = "x",
             .dtypes = reals | booleans,
             .help = "The running sum along dim. Integers and bool give i64, but u64 gives u64."},
            {{"dim", &CumsumOptions::dim}});

/// As ITEMS in cumsum.kr.
constexpr std::int64_t scan_items = 16;

struct ScanKernels {
  ScanKernels(DTypeSet dtypes, const Defines& types)
      : total_parts(describe("totals", "total_parts", dtypes, types)),
        scan_parts(describe("", "scan_parts", dtypes, types)),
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
            .constants = {{"LANES", 64}, {"PACK", 2}}};
  }

  KernelTemplate total_parts;
  KernelTemplate scan_parts;
  KernelTemplate scan_lines;
};

const ScanKernels float_scan(floats, {{"Sum", "real"}, {"Result", "T"}});
const ScanKernels integer_scan(integers | booleans, {{"Sum", "typeof(i64(0) + real(0))"}, {"Result", "Sum"}});

const ScanKernels& kernels_for(DType dtype) { return is_floating(dtype) ? float_scan : integer_scan; }

void scan_whole_lines(const AroundDim& lines, const Tensor& x, const Tensor& y) {
  const PlaceLaunch each(x.device(), lines.outer, lines.inner);
  kernels_for(x.dtype())
      .scan_lines.get(x.device(), x.dtype(), each.group)
      .launch(each.groups, x, y, each.places, lines.length);
}

void scan_in_parts(const AroundDim& lines, const Tensor& x, const Tensor& y) {
  const Device device = x.device();
  const int threads = group_size(device);
  // Where lines interleave, neighbouring threads take neighbouring lines.
  const std::int64_t lanes =
      lines.inner > 1
          ? 1
          : std::min<std::int64_t>(threads, std::bit_ceil<std::uint64_t>(ceil_div(lines.length, scan_items)));
  const std::int64_t parts = ceil_div(lines.length, lanes * scan_items);
  const std::int64_t widest = 16 / item_size(x.dtype());
  const bool can_pack = lines.inner == 1 && lines.length % widest == 0 &&
                        std::min(address_alignment(x), address_alignment(y)) >= 16;

  const ScanKernels& kernels = kernels_for(x.dtype());
  const auto launch = [&](const KernelTemplate& kernel, const auto&... buffers) {
    kernel.get(device, x.dtype(), {threads}, {lanes, can_pack ? widest : 1})
        .launch(Items{lines.outer * parts * lines.inner * lanes}, x, buffers...,
                std::array{lines.outer, lines.length, lines.inner, parts});
  };
  const Shape shape = parts > 1 ? Shape{lines.outer, parts, lines.inner} : Shape{1};
  const Tensor scanned_totals = Tensor::empty(shape, widened(y.dtype()), device);
  if (parts > 1) {
    const Tensor totals = Tensor::empty(shape, scanned_totals.dtype(), device);
    launch(kernels.total_parts, totals);
    scan_in_parts({shape, 1}, totals, scanned_totals);
  }
  launch(kernels.scan_parts, y, scanned_totals);
}

const auto cumsum_variants = cpu_kernel_and_portable("cumsum", scan_whole_lines, scan_in_parts);

}  // namespace

Tensor cumsum(const Tensor& x, const CumsumOptions& options) {
  Call call(cumsum_op, {x}, options);
  const AroundDim lines(x.shape(), call.dim(options.dim, x.rank()));
  const Tensor& y = call.output(options.out, x.shape(), summed(x.dtype()), Writes::contiguous_in_place);
  if (y.numel() > 0) cumsum_variants.run({call.device()}, lines, call.contiguous_for(y, x), y);
  return call.finish();
}

}  // namespace kernelry
