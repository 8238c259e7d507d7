// Operators that are written as an outsider writes them.
#include <kernelry/extend.hpp>

#include "support/device_test.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

using Powers = std::array<Tensor, 5>;

struct PowersOptions {
  double scale = 1;
  Powers out;
};

Powers powers(const Tensor& x, const Tensor& shift, const PowersOptions& options);

const Operator& powers_op = declare(powers,
                                    {.name = "outsider.powers",
                                     .family = "outsider",
                                     .inputs = "x, any shift",
                                     .results = "a, b, c, d, e",
                                     .help = "Five powers."},
                                    {{"scale", &PowersOptions::scale}});

const Elementwise five_powers(
    {.name = "powers",
     .inputs = "x, auto shift",
     .numbers = "scale",
     .outputs = "a, b, c, d, auto e",
     .body = "a = moved(x, shift, scale), b = a * a, c = b * a, d = b * b, e = d * a",
     .source = "real moved(real x, auto shift, real scale) { return (x + shift) * scale; }"});

Powers powers(const Tensor& x, const Tensor& shift, const PowersOptions& options) {
  Call call(powers_op, {x, shift}, options);
  Powers y;
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = call.output(options.out[i], call.broadcast_shape(), i < 4 ? x.dtype() : DType::f32,
                       Writes::elementwise);
  five_powers.run(call, {x, shift}, {y[0], y[1], y[2], y[3], y[4]}, {options.scale});
  return call.finish<Powers>();
}

const RowFunction centre_rows({.name = "centre",
                               .file = "centre.kr",
                               .source = R"(void centre(inout Row row) {
  row.mean = row_sum(row, [](Element e) { return e.x; }) / row.length;
  store(row, [&](inout Element e) { e.y = (e.x - row.mean) * row.gain + e.position; });
})",
                               .row_outputs = "mean",
                               .numbers = "gain"});

const Operator& centre_op = declare(
    OperatorInfo{.name = "outsider.centre",
                 .family = "outsider",
                 .help = "Each row less its mean, times the gain.",
                 .inputs = {{.name = "x"}},
                 .attributes = {{.name = "gain", .type = AttributeType::number, .default_value = 2.0}},
                 .results = {"y", "mean"},
                 .dtypes = floats.list()},
    [](const Operator& op, std::span<const Tensor> inputs, std::span<const Attribute> attributes,
       std::span<Tensor> results) {
      const Tensor& x = inputs[0];
      Call call(op, {x}, attributes);
      const Tensor& y = call.output(results[0], x.shape(), x.dtype(), Writes::elementwise);
      const Tensor& mean = call.output(results[1], {x.size(0)}, x.dtype());
      centre_rows.run(call, 1,
                      {.inputs = {x},
                       .outputs = {y},
                       .row_outputs = {mean},
                       .numbers = {FieldTraits<Scalar>::make(attributes[0])}});
      std::ranges::move(call.finish<std::vector<Tensor>>(), results.begin());
    });

class Outsider : public DeviceTest {
protected:
  Tensor of(const std::vector<float>& values) const { return Tensor::from(values, device()); }
};

TEST_P(Outsider, AnOperatorHasAnyNumberOfResultsAndDtypes) {
  const Tensor x = cast(of({1, 2}), {.dtype = DType::f16});
  const Tensor shift = cast(of({0.5}), {.dtype = DType::bf16});
  const Tensor last = of({0, 0, 0, 0});
  const std::vector<Tensor> y =
      find_operator("outsider.powers")({x, shift}, {{"scale", 2}}, {x, {}, {}, {}, last.slice(0, 0, 4, 2)});
  EXPECT_THAT(cast(x, {.dtype = DType::f32}).to_vector<float>(), ElementsAre(3, 5));
  EXPECT_THAT(cast(y.at(3), {.dtype = DType::f32}).to_vector<float>(), ElementsAre(81, 625));
  EXPECT_THAT(last.to_vector<float>(), ElementsAre(243, 0, 3125, 0));
  EXPECT_ERROR(unsupported_dtype, "outsider.powers: shift is i32",
               powers(x, cast(shift, {.dtype = DType::i32}), {}));
}

TEST_P(Outsider, ARowFunctionNeedsOnlyItsSourceAndReplaysInAGraph) {
  const Tensor x = of({1, 2, 6, 0, 0, 3}).reshape({2, 3});
  std::vector<Tensor> results;
  const Graph graph = Graph::record(device(), [&] { results = centre_op({x}); });
  graph.replay();
  EXPECT_THAT(results[0].to_vector<float>(), ElementsAre(-4, -1, 8, -2, -1, 6));
  x.copy_from(of({3, 3, 3, 2, 4, 6}).reshape({2, 3}));
  graph.replay();
  EXPECT_THAT(results[0].to_vector<float>(), ElementsAre(0, 1, 2, -4, 1, 6));
  EXPECT_THAT(results[1].to_vector<float>(), ElementsAre(3, 4));
}

TEST_P(Outsider, AReductionNeedsOnlyItsSource) {
  const Reduction count_above({.name = "count_above",
                               .source = R"(
    Total identity() { return Total(0); }
    Total lift(real x, real limit, index_t position) { return Total(x > limit); }
    Total combine(Total a, Total b) { return Total(a.count + b.count); }
    void finish(out i64 y, real limit, Total total, index_t count) { y = total.count; })",
                               .numbers = "limit",
                               .state = "i64 count",
                               .outputs = "i64 y"});
  const Tensor x = arange({.stop = 3000, .dtype = DType::f32, .device = device()}).reshape({1000, 3});
  const Tensor y = Tensor::empty({3}, DType::i64, device());
  const std::span<const Attribute> none;
  Call call(centre_op, {x}, none);
  count_above.run(call, 1U << 0, {x}, {y}, {2995});
  EXPECT_THAT(y.to_vector<std::int64_t>(), ElementsAre(1, 1, 2));
}

TEST_P(Outsider, ABatchTakesManySetsOfTensorsInEachLaunch) {
  const ElementwiseBatch step(
      {.name = "step", .inputs = "p, auto g", .numbers = "rate", .body = "y = p - rate * g"});
  const auto count = [&](int stop, DType dtype) {
    return arange({.stop = stop, .dtype = dtype, .device = device()});
  };
  std::vector<ElementwiseBatch::Item> items;
  for (int i = 0; i < 20; ++i) {
    const Tensor p = count(97 * i, DType::f32);
    items.push_back(
        {{p, i % 2 == 0 ? count(97 * i, DType::f16) : count(3, DType::f16).select(0, 2), p}, {i}});
  }
  const std::span<const Attribute> none;
  const Tensor x = of({1, 2});
  const Call call(centre_op, {x}, none);
  step.run(call, items);
  for (int i = 0; i < 20; ++i) {
    std::vector<float> expected(97 * i);
    for (int p = 0; p < 97 * i; ++p) expected[p] = static_cast<float>(p - i * (i % 2 == 0 ? p : 2));
    EXPECT_EQ(items[i].tensors[0].to_vector<float>(), expected) << i;
  }
  items[1].numbers = {1e39};
  step.run(call, items);
  EXPECT_THAT(items[1].tensors[0].to_vector<float>(), testing::Each(-INFINITY));
  items[3].tensors[1] = count(5, DType::f16);
  EXPECT_ERROR(invalid_argument, "g has shape [5], and y has [291]", step.run(call, items));
}

TEST_P(Outsider, AnErrorNamesItsOwnFileAndLine) {
  const RowFunction broken(
      {.name = "broken",
       .file = "mine.kr",
       .source = "\nvoid broken(inout Row row) {\n  each(row, [](Element e) { e.z; });\n}"});
  const Tensor x = of({1, 2});
  const std::span<const Attribute> none;
  Call call(centre_op, {x}, none);
  EXPECT_ERROR(compile_failed, "mine.kr:3:", broken.run(call, 0, {.inputs = {x}, .outputs = {x}}));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Outsider);

TEST(OutsidersDeclaration, MustHaveANameOfItsOwnAndMakeItsResults) {
  EXPECT_ERROR(invalid_argument, "already an operator named 'softmax'", declare(powers, {.name = "softmax"}));
  const Tensor x = Tensor::from(std::vector{1.F}, Device::cpu());
  const std::span<const Attribute> none;
  Call call(centre_op, {x}, none);
  call.output({}, {1}, DType::f32);
  EXPECT_ERROR(invalid_argument, "it declares 2 results, and makes 1", call.finish());
}

}  // namespace
}  // namespace kernelry
