#include <algorithm>
#include <cfloat>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/rows.hpp>
#include <kernelry/ops/softmax.hpp>

namespace kernelry {
namespace {

/// One operator of the family: its declaration and its kernel.
class Member {
public:
  template <class Function>
  Member(Function function, const RowFunction::Description& rows, std::string_view help,
         std::initializer_list<OptionField> fields = {{"dim", &SoftmaxOptions::dim}})
      : op_(declare(function,
                    {.name = rows.name,
                     .family = "softmax",
                     .inputs = rows.inputs,
                     .results = rows.outputs,
                     .help = help},
                    fields)),
        rows_(in_family(rows)) {}

  const Operator& op() const { return op_; }

  /// The inputs and the results all have one shape.
  template <class Results = Tensor>
  Results run(Call& call, List<TensorRef> inputs, List<TensorRef> outs, std::int64_t dim,
              List<Scalar> numbers = {}, List<std::int64_t> constants = {}) const {
    const Shape& shape = inputs.back()->shape();
    call.check_shape(*inputs.front(), shape);
    const int along = call.dim(dim, shape.size());
    const Tensor& first = call.output(*outs[0], shape, call.dtype(), Writes::elementwise);
    const std::array<TensorRef, 2> outputs{
        first, outs.size() > 1 ? call.output(*outs[1], shape, call.dtype(), Writes::elementwise) : first};
    rows_.run(call, along,
              {.inputs = inputs,
               .outputs = {outputs.data(), outs.size()},
               .numbers = numbers,
               .constants = constants});
    return call.finish<Results>();
  }

  Tensor operator()(List<TensorRef> inputs, const SoftmaxOptions& options) const {
    Call call(op_, inputs, options);
    return run(call, inputs, {options.out}, options.dim);
  }

private:
  static RowFunction::Description in_family(RowFunction::Description rows) {
    rows.module = "softmax";
    return rows;
  }

  const Operator& op_;
  RowFunction rows_;
};

constexpr std::string_view softmax_file = "ops/softmax/softmax.kr";
constexpr std::string_view sparsemax_file = "ops/softmax/sparsemax.kr";
constexpr std::string_view spherical_file = "ops/softmax/spherical.kr";
constexpr std::string_view taylor_file = "ops/softmax/taylor.kr";

const Member plain(softmax, {.name = "softmax", .file = softmax_file}, "exp(x) over its sum along dim.");
const Member plain_backward(
    softmax_backward, {.name = "softmax_backward", .file = softmax_file, .inputs = "g, y", .outputs = "dx"},
    "The gradient of softmax, from its result.");

const Member logarithmic(log_softmax, {.name = "log_softmax", .file = softmax_file},
                         "The logarithm of softmax.");
const Member logarithmic_backward(
    log_softmax_backward,
    {.name = "log_softmax_backward", .file = softmax_file, .inputs = "g, y", .outputs = "dx"},
    "The gradient of log_softmax, from its result.");

const Member sparse(sparsemax, {.name = "sparsemax", .file = sparsemax_file},
                    "max(x - t, 0), with the t that makes the sum along dim 1.");
const Member sparse_backward(
    sparsemax_backward,
    {.name = "sparsemax_backward", .file = sparsemax_file, .inputs = "g, y", .outputs = "dx"},
    "Where y > 0, g less its mean over those places; elsewhere 0.");

const Member spherical(spherical_softmax, {.name = "spherical_softmax", .file = spherical_file},
                       "The softmax of x / max(its Euclidean norm along dim, 1e-10).");
const Member spherical_backward(
    spherical_softmax_backward,
    {.name = "spherical_softmax_backward", .file = spherical_file, .inputs = "g, x", .outputs = "dx"},
    "The gradient of spherical_softmax.");

const std::vector<KernelTemplate::Constant> taylor_constants{{"ORDER", 2}, {"SUBTRACT_MAX", 1}};
const std::initializer_list<OptionField> taylor_fields{{"dim", &TaylorSoftmaxOptions::dim},
                                                       {"order", &TaylorSoftmaxOptions::order},
                                                       {"subtract_max", &TaylorSoftmaxOptions::subtract_max}};
const Member taylor(
    taylor_softmax, {.name = "taylor_softmax", .file = taylor_file, .constants = taylor_constants},
    "t over its sum along dim, where t is exp's Taylor polynomial at x or x - max(x), and 1e-10 at least.",
    taylor_fields);
const Member taylor_backward(taylor_softmax_backward,
                             {.name = "taylor_softmax_backward",
                              .file = taylor_file,
                              .inputs = "g, x",
                              .outputs = "dx",
                              .constants = taylor_constants},
                             "The gradient of taylor_softmax. Equal maxima share that of max(x).",
                             taylor_fields);

const Member gumbel(
    gumbel_softmax,
    {.name = "gumbel_softmax",
     .file = softmax_file,
     .inputs = "x, noise",
     .outputs = "y, soft",
     .numbers = "sharpness",
     .constants = {{"HARD", 1}}},
    "soft is softmax((x + noise) / tau). y is the same or, if hard, one-hot at its first maximum.",
    {{"dim", &GumbelSoftmaxOptions::dim},
     {"tau", &GumbelSoftmaxOptions::tau},
     {"hard", &GumbelSoftmaxOptions::hard}});
const Member gumbel_backward(gumbel_softmax_backward,
                             {.name = "gumbel_softmax_backward",
                              .file = softmax_file,
                              .inputs = "g, soft",
                              .outputs = "dx",
                              .numbers = "sharpness"},
                             "The gradient of gumbel_softmax's soft result, whether or not it is hard.",
                             {{"dim", &GumbelSoftmaxBackwardOptions::dim},
                              {"tau", &GumbelSoftmaxBackwardOptions::tau},
                              {"hard", &GumbelSoftmaxBackwardOptions::hard}});

Tensor run_taylor(const Member& member, List<TensorRef> inputs, const TaylorSoftmaxOptions& options) {
  Call call(member.op(), inputs, options);
  call.check(options.order >= 0 && options.order <= 32, "order is {}, and must be from 0 to 32",
             options.order);
  return member.run(call, inputs, {options.out}, options.dim, {}, {options.order, options.subtract_max});
}

double sharpness(const Call& call, double tau) {
  call.check(tau > 0, "tau is {}, and must be more than 0", tau);
  // An infinite one would make the peak's term NaN.
  return std::min<double>(1 / tau, call.dtype() == DType::f64 ? DBL_MAX : FLT_MAX);
}

}  // namespace

Tensor softmax(const Tensor& x, const SoftmaxOptions& options) { return plain({x}, options); }
Tensor log_softmax(const Tensor& x, const SoftmaxOptions& options) { return logarithmic({x}, options); }
Tensor sparsemax(const Tensor& x, const SoftmaxOptions& options) { return sparse({x}, options); }
Tensor spherical_softmax(const Tensor& x, const SoftmaxOptions& options) { return spherical({x}, options); }

Tensor softmax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options) {
  return plain_backward({g, y}, options);
}

Tensor log_softmax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options) {
  return logarithmic_backward({g, y}, options);
}

Tensor sparsemax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options) {
  return sparse_backward({g, y}, options);
}

Tensor spherical_softmax_backward(const Tensor& g, const Tensor& x, const SoftmaxOptions& options) {
  return spherical_backward({g, x}, options);
}

Tensor taylor_softmax(const Tensor& x, const TaylorSoftmaxOptions& options) {
  return run_taylor(taylor, {x}, options);
}

Tensor taylor_softmax_backward(const Tensor& g, const Tensor& x, const TaylorSoftmaxOptions& options) {
  return run_taylor(taylor_backward, {g, x}, options);
}

GumbelSample gumbel_softmax(const Tensor& x, const Tensor& noise, const GumbelSoftmaxOptions& options) {
  Call call(gumbel.op(), {x, noise}, options);
  call.check_shape(noise, x.shape());
  return gumbel.run<GumbelSample>(call, {x, noise}, {options.out.y, options.out.soft}, options.dim,
                                  {sharpness(call, options.tau)}, {options.hard});
}

Tensor gumbel_softmax_backward(const Tensor& g, const Tensor& soft,
                               const GumbelSoftmaxBackwardOptions& options) {
  Call call(gumbel_backward.op(), {g, soft}, options);
  return gumbel_backward.run(call, {g, soft}, {options.out}, options.dim, {sharpness(call, options.tau)});
}

}  // namespace kernelry
