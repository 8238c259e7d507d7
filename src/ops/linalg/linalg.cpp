// Blocked factorizations. Each panel is brought up to date by one GEMM, and then factored by a kernel.
#include <kernelry/ops/linalg.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/matrix.hpp>

namespace kernelry {
namespace {

#include "ops/linalg/panel_plan.kr"

constexpr DTypeSet field_dtypes = complexes | DTypeSet{DType::f32, DType::f64};

const Operator& cholesky_op = declare(
    cholesky,
    {.name = "cholesky",
     .family = "linalg",
     .inputs = "a",
     .dtypes = field_dtypes,
     .help = "The lower triangular L with a = L L^H, or with upper, L^H. It reads a's lower triangle. If a "
             "is not positive definite, the error has the order of the first minor that is not."},
    {{"upper", &CholeskyOptions::upper}});
const Operator& lu_factor_op =
    declare(lu_factor, {.name = "lu_factor",
                        .family = "linalg",
                        .inputs = "a",
                        .results = "lu, rows, sign",
                        .dtypes = field_dtypes,
                        .help = "L below the diagonal of U, with partial pivoting; the i64 rows of a that "
                                "their product has; and that permutation's sign."});
const Operator& qr_op = declare(qr,
                                {.name = "qr",
                                 .family = "linalg",
                                 .inputs = "a",
                                 .results = "q, r",
                                 .dtypes = field_dtypes,
                                 .help = "q with orthonormal columns and upper triangular r, whose product "
                                         "is a. With complete, q is square."},
                                {{"complete", &QrOptions::complete}});
const Operator& solve_triangular_op =
    declare(solve_triangular,
            {.name = "solve_triangular",
             .family = "linalg",
             .inputs = "a, b",
             .dtypes = field_dtypes,
             .help = "The x with a x = b, from one triangle of a. Batches broadcast."},
            {{"upper", &TriangularOptions::upper}, {"unitriangular", &TriangularOptions::unitriangular}});

/// The columns that a kernel factors at a time.
constexpr std::int64_t panel_width = 32;

KernelTemplate linalg_kernel(const char* operation, const char* variant, const char* file,
                             const char* entry_point) {
  return KernelTemplate({.module = "linalg",
                         .operation = operation,
                         .variant = variant,
                         .file = file,
                         .entry_point = entry_point,
                         .dtypes = field_dtypes.list(),
                         .workgroup_size = {128},
                         .constants = {{"PANEL", panel_width}}});
}

const KernelTemplate cholesky_kernel = linalg_kernel("cholesky", "", "ops/linalg/cholesky.kr", "cholesky");
const KernelTemplate lu_kernel = linalg_kernel("lu_factor", "", "ops/linalg/lu.kr", "lu_factor");
const KernelTemplate swap_kernel = linalg_kernel("lu_factor", "swap", "ops/linalg/lu.kr", "swap_rows");
const KernelTemplate qr_kernel = linalg_kernel("qr", "", "ops/linalg/qr.kr", "qr");
const KernelTemplate substitute_kernel =
    linalg_kernel("solve_triangular", "", "ops/linalg/substitute.kr", "substitute");

constexpr std::int64_t to_end = INT64_MAX;

Shape batch_dims(const Tensor& a) { return Shape(std::span(a.shape().begin(), a.rank() - 2)); }

/// With one batch dim.
Tensor stacked(const Tensor& a) {
  return a.reshape({checked_numel(batch_dims(a), DType::u8), a.size(-2), a.size(-1)});
}

Tensor block(const Tensor& a, std::int64_t top, std::int64_t bottom, std::int64_t left, std::int64_t right) {
  return a.slice(1, top, bottom).slice(2, left, right);
}

Tensor conjugated(const Tensor& a) { return is_complex(a.dtype()) ? conj(a) : a; }
Tensor adjoint(const Tensor& a) { return swap_last_two(conjugated(a)); }
Tensor filled(const Shape& shape, double value, DType dtype, Device device) {
  return full({.shape = shape, .value = value, .dtype = dtype, .device = device});
}

/// A contiguous one.
Tensor copy_of(const Tensor& a) { return a.is_contiguous() ? copy(a) : a.contiguous(); }

void subtract_product(const Tensor& from, const Tensor& a, const Tensor& b) {
  if (from.numel() > 0 && a.size(2) > 0) sub(from, matmul(a, b), {.out = from});
}

std::array<std::int64_t, 3> strides_of(const Tensor& a) {
  return {a.strides()[0], a.strides()[1], a.strides()[2]};
}

/// In place on b. The triangle has a panel's rows at most.
void substitute(const Tensor& lower, const Tensor& b, bool has_ones) {
  if (b.numel() == 0) return;
  const PlaceLaunch each(b.device(), b.size(0), b.size(2), 64);
  substitute_kernel.get(b.device(), b.dtype(), each.group, {b.size(1) <= 8 ? 8 : panel_width})
      .launch(each.groups, lower, strides_of(lower), b, strides_of(b), each.places, b.size(1), has_ones);
}

std::vector<Panel> panels_of(const Tensor& a, std::int64_t width = panel_width) {
  std::vector<Panel> panels;
  const std::int64_t side = a.numel() == 0 ? 0 : std::min(a.size(1), a.size(2));
  for (std::int64_t first = 0; first < side; first += width)
    panels.push_back({a.size(1), a.size(2), first, std::min(first + width, side)});
  return panels;
}

/// For a kernel whose one group takes a matrix's whole panel.
int threads_for(const Tensor& a, int most) {
  return a.device().is_cpu() ? 1
         : a.size(1) <= 64   ? 32
                             : group_size(a.device(), a.size(1) <= 512 ? 256 : most);
}

void check_square(const Call& call, const Tensor& a) {
  call.check(a.rank() >= 2 && a.size(-1) == a.size(-2), "a has shape {}, and its matrices must be square",
             a.shape());
}

}  // namespace

Tensor cholesky(const Tensor& a, const CholeskyOptions& options) {
  Call call(cholesky_op, {a}, options);
  check_square(call, a);
  const Tensor& y = call.output(options.out, a.shape(), a.dtype());
  const Device device = call.device();
  const Tensor given = stacked(call.contiguous(a)), l = filled(given.shape(), 0, a.dtype(), device);
  // A thread holds a row of a panel.
  const bool is_wide = device.properties().is_gpu && a.dtype() == DType::f32 && l.size(1) > 256;
  const std::int64_t width = l.size(1) <= 8 ? 8 : is_wide ? 2 * panel_width : panel_width;
  for (const Panel& panel : panels_of(l, width)) {
    const auto [rows, columns, first, end] = panel;
    const Tensor update = matmul(block(l, first, rows, 0, first), adjoint(block(l, first, end, 0, first)));
    cholesky_kernel.get(device, a.dtype(), {2 * width}, {width})
        .launch(Groups{l.size(0), std::max<std::int64_t>(ceil_div(rows - end, width), 1)}, given, update, l,
                panel);
  }
  const Tensor lower = l.reshape(a.shape());
  y.copy_from(options.upper ? adjoint(lower) : lower);
  return call.finish();
}

LuResult lu_factor(const Tensor& a, const LuOptions& options) {
  Call call(lu_factor_op, {a}, options);
  call.check_least_rank("a", a.shape(), 2);
  const Tensor& result = call.output(options.out.lu, a.shape(), a.dtype(), Writes::contiguous);
  const Tensor& order = call.output(options.out.rows, Shape(std::span(a.shape().begin(), a.rank() - 1)),
                                    DType::i64, Writes::contiguous);
  const Tensor& sign = call.output(options.out.sign, batch_dims(a), DType::i64, Writes::contiguous);
  result.copy_from(a);
  order.copy_from(arange({.stop = a.size(-2), .dtype = DType::i64, .device = call.device()}));
  sign.copy_from(filled({}, 1, DType::i64, call.device()));
  const Device device = call.device();
  const Tensor lu = stacked(result), swaps = Tensor::empty({lu.size(0), panel_width}, DType::i64, device);
  for (const Panel& panel : panels_of(lu)) {
    const auto [rows, columns, first, end] = panel;
    const Tensor own = block(lu, first, rows, first, end);
    const Tensor padded =
        Tensor::empty({lu.size(0), end - first, round_up(rows - first, 4)}, a.dtype(), device);
    const Tensor turned = swap_last_two(padded.slice(2, 0, rows - first));
    sub(own, matmul(block(lu, first, rows, 0, first), block(lu, 0, first, first, end)), {.out = turned});
    lu_kernel.get(device, a.dtype(), {threads_for(lu, 512)}, {panel_width})
        .launch(Groups{lu.size(0)}, padded, swaps, order, sign, panel, padded.size(2));
    if (end - first < columns)
      swap_kernel.get(device, a.dtype(), {group_size(device, 128)}, {panel_width})
          .launch(Groups{lu.size(0), ceil_div(columns, panel_width)}, lu, swaps, panel);
    own.copy_from(turned);
    const Tensor beside = block(lu, first, end, end, columns);
    subtract_product(beside, block(lu, first, end, 0, first), block(lu, 0, first, end, columns));
    substitute(block(lu, first, end, first, end), beside, true);
  }
  return call.finish<LuResult>();
}

QrResult qr(const Tensor& a, const QrOptions& options) {
  Call call(qr_op, {a}, options);
  call.check_least_rank("a", a.shape(), 2);
  const std::int64_t height = a.size(-2), kept = options.complete ? height : std::min(height, a.size(-1));
  const Tensor q =
      stacked(call.output(options.out.q, with_plane(a.shape(), height, kept), a.dtype(), Writes::contiguous));
  const Tensor& result = call.output(options.out.r, with_plane(a.shape(), kept, a.size(-1)), a.dtype());
  const Tensor r = stacked(copy_of(call.input(a))), v = filled(r.shape(), 0, a.dtype(), call.device());
  const auto reflect = [&](const Tensor& target, const Panel& panel, const Tensor& t) {
    const Tensor vectors = block(v, panel.first, to_end, panel.first, panel.end);
    if (target.numel() > 0) subtract_product(target, vectors, matmul(t, matmul(adjoint(vectors), target)));
  };
  const std::vector<Panel> panels = panels_of(r);
  std::vector<Tensor> triangles;
  for (const Panel& panel : panels) {
    const Tensor t = filled({r.size(0), panel_width, panel_width}, 0, a.dtype(), call.device());
    qr_kernel.get(call.device(), a.dtype(), {threads_for(r, 256)}, {panel_width})
        .launch(Groups{r.size(0)}, r, v, t, panel);
    triangles.push_back(block(t, 0, panel.end - panel.first, 0, panel.end - panel.first));
    reflect(block(r, panel.first, to_end, panel.end, to_end), panel, adjoint(triangles.back()));
  }
  result.copy_from(r.reshape(a.shape()).slice(-2, 0, kept));

  q.copy_from(filled({}, 0, a.dtype(), call.device()));
  if (q.numel() > 0)
    as_strided(q, {q.size(0), kept}, {height * kept, kept + 1})
        .copy_from(filled({}, 1, a.dtype(), call.device()));
  for (std::size_t i = panels.size(); i-- > 0;)
    reflect(block(q, panels[i].first, to_end, panels[i].first, to_end), panels[i], triangles[i]);
  return call.finish<QrResult>();
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options) {
  Call call(solve_triangular_op, {a, b}, options);
  check_square(call, a);
  const std::int64_t size = a.size(-1);
  const auto batch = b.rank() < 2 ? std::nullopt : broadcast_shapes(with_plane(a.shape(), 1, 1), b.shape());
  call.check(batch && b.size(-2) == size,
             "a has shape {} and b has {}, and they must be [..., N, N] and [..., N, K]", a.shape(),
             b.shape());
  const Shape shape = batch.value_or(Shape());
  const Tensor& y = call.output(options.out, shape, a.dtype(), Writes::contiguous);
  y.copy_from(b);
  const Tensor triangle = stacked(call.input(a).expand(with_plane(shape, size, size))), x = stacked(y);
  // Read backwards, an upper triangle is a lower one.
  const auto turned = [&](const Tensor& each, int dim) {
    return options.upper ? each.slice(dim, -1, -to_end, -1) : each;
  };
  for (std::int64_t done = 0; done < size && y.numel() > 0; done += panel_width) {
    const std::int64_t count = std::min<std::int64_t>(panel_width, size - done),
                       first = options.upper ? size - done - count : done;
    const std::int64_t end = first + count, solved = options.upper ? end : 0;
    subtract_product(x.slice(1, first, end), block(triangle, first, end, solved, solved + done),
                     x.slice(1, solved, solved + done));
    substitute(turned(turned(block(triangle, first, end, first, end), 1), 2),
               turned(x.slice(1, first, end), 1), options.unitriangular);
  }
  return call.finish();
}

}  // namespace kernelry
