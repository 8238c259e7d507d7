// Declarations, calls by name, and the argument handling that operators share.
#include <set>

#include "ops/values.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

Tensor on_cpu(const Shape& shape, DType dtype = DType::f32) { return sample(shape, Device::cpu(), dtype); }

TEST(Declarations, DescribeTheFunctions) {
  EXPECT_EQ(to_string(find_operator("layer_norm").info()), "layer_norm(x, w, b?, eps=1e-05) -> y, mean, var");
  EXPECT_EQ(to_string(find_operator("full").info()), "full(shape=, value=, dtype=f32, device=none) -> y");
  EXPECT_THAT(find_operator("gelu").info().attributes[0].choices, ElementsAre("none", "tanh"));
  const OperatorInfo& adamw = find_operator("adamw_step").info();
  EXPECT_TRUE(adamw.in_place && adamw.inputs[2].in_place && !adamw.inputs[1].in_place);
  EXPECT_EQ(adamw.inputs[2].kind, InputInfo::Kind::statistic);
  EXPECT_EQ(std::get<double>(adamw.attributes[1].default_value), 1e-3);
}

TEST(Declarations, AreCompleteAndHaveNamesOfTheirOwn) {
  std::set<std::string> names;
  for (const Operator* op : list_operators()) {
    const OperatorInfo& info = op->info();
    EXPECT_TRUE(names.insert(info.name).second) << info.name;
    for (const std::string& alias : info.aliases) EXPECT_TRUE(names.insert(alias).second) << alias;
    EXPECT_FALSE(info.family.empty() || info.help.empty() || info.results.empty()) << info.name;
  }
}

TEST(CallByName, TakesAttributesAndOutputs) {
  const Tensor x = tensor_of({1, 2, 3, 4, 5, 6}, {2, 3}, Device::cpu());
  EXPECT_TRUE(is_close(find_operator("sum")({x}, {{"dim", 0}})[0], {5, 7, 9}));
  EXPECT_EQ(find_operator("sum")({x}, {{"dim", Integers{0, 1}}, {"keepdim", true}})[0].shape(),
            (Shape{1, 1}));
  const Tensor made =
      find_operator("full")({}, {{"shape", 2}, {"value", 7}, {"dtype", "i32"}, {"device", "cpu"}})[0];
  EXPECT_THAT(made.to_vector<int>(), ElementsAre(7, 7));

  const Tensor mean = on_cpu({2});
  std::array results{Tensor(), mean, Tensor()};
  find_operator("layer_norm").call(std::array{x, on_cpu({3})}, std::array{Attribute(1)}, results);
  EXPECT_TRUE(is_close(mean, {2, 5}));
  EXPECT_TRUE(is_close(results[2], {2.0 / 3, 2.0 / 3}));
}

TEST(CallByName, RefusesWhatTheDeclarationLacks) {
  const Tensor x = on_cpu({2, 3});
  const Operator& op = find_operator("softmax");
  EXPECT_ERROR(kernel_not_found, "'softmin'", find_operator("softmin"));
  EXPECT_ERROR(invalid_argument, "softmax: x is missing", op({}));
  EXPECT_ERROR(invalid_argument, "add: b is missing", find_operator("add")({x}));
  EXPECT_ERROR(invalid_argument, "softmax: 2 inputs", op({x, x}));
  EXPECT_ERROR(invalid_argument, "softmax: 2 outputs", op({x}, {}, {x, x}));
  EXPECT_ERROR(invalid_argument, "no attribute 'axis'", op({x}, {{"axis", 0}}));
  EXPECT_ERROR(invalid_argument, "softmax: dim: '0.5' is not of type integer", op({x}, {{"dim", 0.5}}));
  EXPECT_ERROR(invalid_argument, "cast: dtype is required", find_operator("cast")({x}));
  EXPECT_ERROR(unsupported_dtype, "cast: dtype: 'f8'", find_operator("cast")({x}, {{"dtype", "f8"}}));
  EXPECT_ERROR(invalid_argument, "in place", find_operator("adamw_step")({x, x, x, x}, {{"step", 1}}, {x}));
}

TEST(Arguments, AreNamedInErrors) {
  const Tensor x = on_cpu({2, 3});
  EXPECT_ERROR(invalid_argument, "min_magnitude: b is f64 where a is f32: convert it to f32 with `cast`",
               min_magnitude(x, on_cpu({2, 3}, DType::f64)));
  EXPECT_ERROR(invalid_argument, "add: b has shape [2], which does not broadcast with [2, 3]",
               add(x, on_cpu({2})));
  EXPECT_ERROR(unsupported_dtype, "gelu: x is i32", gelu(on_cpu({2}, DType::i32)));
  EXPECT_ERROR(invalid_argument, "gelu: approximate is 'fast'", gelu(x, {.approximate = "fast"}));
  EXPECT_ERROR(invalid_argument, "softmax: ", softmax(x, {.dim = 2}));
  EXPECT_ERROR(invalid_argument, "relu: out has shape [3]", relu(x, {.out = on_cpu({3})}));
  EXPECT_ERROR(invalid_argument, "relu: out is f16", relu(x, {.out = on_cpu({2, 3}, DType::f16)}));
  EXPECT_ERROR(invalid_argument, "share memory", relu(x, {.out = on_cpu({3}).expand({2, 3})}));
  EXPECT_ERROR(invalid_argument, "full: shape [2, -1] has a negative size",
               full({.shape = {2, -1}, .value = 0, .device = Device::cpu()}));
  EXPECT_ERROR(invalid_argument, "value is 0.5, which i32 cannot hold",
               add_scalar(on_cpu({2}, DType::i32), {0.5}));
  EXPECT_ERROR(invalid_argument, "v is the same memory", adamw_step(on_cpu({2, 3}), x, x, x, {.step = 1}));
}

using Outputs = DeviceTest;

TEST_P(Outputs, MayOverlapInputs) {
  const Tensor x = tensor_of({1, 2, 3, 4}, device());
  add_scalar(x.slice(0, 0, 3), {.value = 10, .out = x.slice(0, 1, 4)});
  EXPECT_TRUE(is_close(x, {1, 11, 12, 13}));
  add_scalar(x, {.value = 1, .out = x});
  EXPECT_TRUE(is_close(x, {2, 12, 13, 14}));
  const Tensor square = x.reshape({2, 2});
  matmul(square, square, {.out = square});
  EXPECT_TRUE(is_close(x, {160, 192, 208, 352}));
}

TEST_P(Outputs, AndInputsMustShareADevice) {
  if (device().is_cpu()) GTEST_SKIP() << "it takes two devices";
  const Tensor x = sample({2}, device());
  EXPECT_ERROR(invalid_argument, "and b is on cpu", add(x, on_cpu({2})));
  EXPECT_ERROR(invalid_argument, "out is on cpu", relu(x, {.out = on_cpu({2})}));
}

TEST_P(Outputs, ComeFromTheCpuWhereTheDeviceLacksTheDtype) {
  if (device().is_cpu()) GTEST_SKIP() << "the CPU has every dtype";
  const Tensor x = tensor_of({1, 2, 3, 4}, {2, 2}, device(), DType::f64);
  const Tensor out = column_major(x);
  const Tensor moments = tensor_of(Values(8, 0), {2, 2, 2}, device(), DType::f64);
  // The device stands in for one that has no f64, until the test ends.
  bool& has_f64 = const_cast<DeviceProperties&>(device().properties()).has_f64;
  const auto restore = [saved = has_f64](bool* flag) { *flag = saved; };
  const std::unique_ptr<bool, decltype(restore)> guard(&has_f64, restore);
  has_f64 = false;
  EXPECT_ERROR(unsupported_dtype, "the device has no f64", add(x, x));

  const SettingsGuard lenient([](Settings& settings) { settings.strict = false; });
  const std::int64_t before = stats().cpu_fallbacks;
  EXPECT_EQ(add(x, x).device(), device());
  EXPECT_TRUE(is_close(matmul(x, x, {.out = out}), {7, 10, 15, 22}));
  EXPECT_TRUE(is_close(out, {7, 10, 15, 22}));
  EXPECT_TRUE(is_close(layer_norm(x, x.select(0, 0)).mean, {1.5, 3.5}));
  EXPECT_TRUE(is_close(cast(tensor_of({5}, device()), {DType::f64}), {5}));
  adamw_step(out, x, moments.select(0, 0), moments.select(0, 1),
             {.step = 1, .lr = 1, .eps = 0, .weight_decay = 0});
  EXPECT_TRUE(is_close(out, {6, 9, 14, 21}));
  EXPECT_EQ(stats().cpu_fallbacks - before, 5);
}

TEST_P(Outputs, NeedFewKernelsForManyBatchSizes) {
  const Tensor x = sample({200, 400}, device());
  const Tensor w = sample({400, 16}, device());
  const std::vector<std::function<void(const Tensor&)>> calls{
      [&](const Tensor& batch) { add(batch, x.select(0, 0)); }, [](const Tensor& batch) { sum(batch); },
      [](const Tensor& batch) { sum(batch, {.dim = 0}); }, [](const Tensor& batch) { softmax(batch); },
      [&](const Tensor& batch) { matmul(batch, w); }};
  for (const auto& call : calls) {
    const Stats before = stats();
    for (int size = 1; size <= 200; ++size) call(x.slice(0, 0, size));
    EXPECT_LE(stats().compilations + stats().disk_hits - before.compilations - before.disk_hits, 4)
        << "call " << &call - calls.data();
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(Outputs);

}  // namespace
}  // namespace kernelry
