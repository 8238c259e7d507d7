// Transforms along any dims, and those of real signals, made of transforms along the last dim.
#include <cmath>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/fft.hpp>
#include <kernelry/ops/indexing.hpp>

namespace kernelry {
namespace {

const Operator& declare_fftn(decltype(fftn) function, const char* name, DTypeSet dtypes, const char* help) {
  return declare(function, {.name = name, .family = "fft", .inputs = "x", .dtypes = dtypes, .help = help},
                 {{"dim", &FftnOptions::dim},
                  {"size", &FftnOptions::size},
                  {"norm", &FftnOptions::norm, "backward, forward, ortho"}});
}

const Operator& fftn_op =
    declare_fftn(fftn, "fftn", complexes,
                 "The discrete Fourier transform along the dims, each first cut or padded to its size.");
const Operator& ifftn_op = declare_fftn(ifftn, "ifftn", complexes, "The inverse of fftn.");
const Operator& rfftn_op =
    declare_fftn(rfftn, "rfftn", {DType::f32, DType::f64},
                 "fftn of real values, of which the last of the dims keeps n / 2 + 1.");
const Operator& irfftn_op = declare_fftn(irfftn, "irfftn", complexes, "The inverse of rfftn.");

const KernelTemplate untangle_kernel(
    {.module = "fft", .operation = "untangle", .file = "ops/fft/untangle.kr", .dtypes = complexes.list()});

DType complex_of(DType part) { return part == DType::f32 ? DType::c32 : DType::c64; }

Tensor zeros(const Shape& shape, DType dtype, Device device) {
  return full({.shape = shape, .value = 0, .dtype = dtype, .device = device});
}

/// Cut, or padded with zeros.
Tensor resized(const Tensor& x, int dim, std::int64_t size) {
  if (size <= x.size(dim)) return x.slice(dim, 0, size);
  Tensor padded = zeros(with_size(x.shape(), dim, size), x.dtype(), x.device());
  padded.slice(dim, 0, x.size(dim)).copy_from(x);
  return padded;
}

/// The same contiguous memory, as a dtype of half or twice the size.
Tensor regrouped(const Tensor& x, DType dtype) {
  const Shape shape =
      with_size(x.shape(), x.rank() - 1, x.size(-1) * item_size(x.dtype()) / item_size(dtype));
  const Tensor rows = x.contiguous();
  return reinterpret(address_alignment(rows) >= item_size(dtype) ? rows : copy(rows), dtype, shape,
                     contiguous_strides(shape));
}

/// Between the spectrum of 2 half real points and that of their pairs.
Tensor untangled(const Tensor& x, std::int64_t half, bool inverse) {
  Tensor y =
      Tensor::empty(with_size(x.shape(), x.rank() - 1, inverse ? half : half + 1), x.dtype(), x.device());
  const PlaceLaunch each(x.device(), y.numel() / y.size(-1), y.size(-1));
  untangle_kernel.get(x.device(), x.dtype(), each.group)
      .launch(each.groups, x, y, each.places, half, inverse);
  return y;
}

Tensor real_to_complex(const Tensor& x) {
  const std::int64_t points = x.size(-1);
  const DType dtype = complex_of(x.dtype());
  if (points % 2 == 1) return fft(cast(x, {dtype})).slice(-1, 0, points / 2 + 1);
  return untangled(fft(regrouped(x, dtype)), points / 2, false);
}

Tensor complex_to_real(const Tensor& x, std::int64_t points) {
  if (points % 2 == 0)
    return regrouped(fft(untangled(x, points / 2, true), {.inverse = true}), part_of(x.dtype()));
  const Tensor whole = resized(x, x.rank() - 1, points);
  conj(x.slice(-1, points / 2, 0, -1), {.out = whole.slice(-1, points / 2 + 1, points)});
  return real(fft(whole, {.inverse = true}));
}

struct Axes {
  Axes(const Call& call, const Tensor& x, const FftnOptions& options, bool has_half) {
    const int count = options.dim.is_set()    ? options.dim.size()
                      : options.size.is_set() ? options.size.size()
                                              : x.rank();
    call.check(count > 0 && count <= x.rank() && (!options.size.is_set() || options.size.size() == count),
               "x has shape {}, and dim {} and size {} must each name from 1 to {} dims, alike", x.shape(),
               options.dim, options.size, x.rank());
    for (int i = 0; i < count; ++i) {
      const int dim = options.dim.is_set() ? call.dim(options.dim[i], x.rank()) : x.rank() - count + i;
      call.check(std::ranges::count(dims, dim) == 0, "dim {} names dim {} twice", options.dim, dim);
      const bool is_given = options.size.is_set() && options.size[i] != -1;
      const std::int64_t size = is_given                     ? options.size[i]
                                : has_half && i == count - 1 ? 2 * (x.size(dim) - 1)
                                                             : x.size(dim);
      call.check(size > 0, "dim {} has {} points, and must have one at least", dim, size);
      dims.push_back(dim), sizes.push_back(size);
    }
  }

  Shape dims;
  Shape sizes;
};

Tensor transform_dims(const Operator& op, const Tensor& x, const FftnOptions& options) {
  Call call(op, {x}, options);
  const bool from_real = &op == &rfftn_op, to_real = &op == &irfftn_op, inverse = to_real || &op == &ifftn_op;
  const Axes axes(call, x, options, to_real);
  const int norm = call.choice("norm", options.norm), last = axes.dims.size() - 1;
  Shape shape = x.shape();
  double points = 1;
  for (int i = 0; i <= last; ++i)
    shape[axes.dims[i]] = axes.sizes[i], points *= static_cast<double>(axes.sizes[i]);
  if (from_real) shape[axes.dims[last]] = axes.sizes[last] / 2 + 1;
  const Tensor& y = call.output(options.out, shape,
                                from_real ? complex_of(x.dtype())
                                : to_real ? part_of(x.dtype())
                                          : x.dtype());
  if (y.numel() == 0) return call.finish();

  Tensor values = call.input(x);
  for (int step = 0; step <= last; ++step) {
    // The real dim is the first one forward, and the last one back.
    const int i = inverse ? step : last - step, dim = static_cast<int>(axes.dims[i]);
    const bool is_half = to_real && i == last;
    const Tensor lines =
        swapped(resized(values, dim, is_half ? axes.sizes[i] / 2 + 1 : axes.sizes[i]), dim, x.rank() - 1);
    values = is_half                  ? complex_to_real(lines, axes.sizes[i])
             : from_real && i == last ? real_to_complex(lines)
                                      : fft(lines, {.inverse = inverse});
    values = swapped(values, dim, x.rank() - 1);
  }
  if (norm == 0) {
    y.copy_from(values);
  } else {
    const double scale = std::pow(points, (norm == 1 ? 1 : 0.5) * (inverse ? 1 : -1));
    mul(values,
        full({.shape = Shape(), .value = scale, .dtype = part_of(y.dtype()), .device = call.device()}),
        {.out = y});
  }
  return call.finish();
}

}  // namespace

Tensor fftn(const Tensor& x, const FftnOptions& options) { return transform_dims(fftn_op, x, options); }
Tensor ifftn(const Tensor& x, const FftnOptions& options) { return transform_dims(ifftn_op, x, options); }
Tensor rfftn(const Tensor& x, const FftnOptions& options) { return transform_dims(rfftn_op, x, options); }
Tensor irfftn(const Tensor& x, const FftnOptions& options) { return transform_dims(irfftn_op, x, options); }

}  // namespace kernelry
