#include <kernelry/operator.hpp>

#include "capi/support.hpp"

namespace kernelry {
namespace {

using testing::FloatNear;
using testing::Pointwise;

std::vector<std::string> strings(const char* const* list) {
  std::vector<std::string> texts;
  while (*list) texts.emplace_back(*list++);
  return texts;
}

Attribute attribute_of(const kr_value& value) {
  switch (value.tag) {
    case KR_TAG_BOOLEAN: return value.as.integer == 1;
    case KR_TAG_INTEGER: return value.as.integer;
    case KR_TAG_NUMBER: return value.as.number;
    case KR_TAG_STRING: return value.as.string;
    case KR_TAG_INTEGERS: return Integers(std::span(value.as.integers, value.count));
    case KR_TAG_DTYPE: return static_cast<DType>(value.as.integer);
    default: return {};
  }
}

OperatorInfo read_declaration(std::size_t op) {
  kr_operator_info info{sizeof info};
  EXPECT_OK(kr_operator_get_info(op, &info));
  OperatorInfo read{.name = info.name,
                    .aliases = strings(info.aliases),
                    .family = info.family,
                    .help = info.help,
                    .results = strings(info.results),
                    .in_place = info.in_place == 1};
  EXPECT_EQ(info.result_count, read.results.size());
  for (const DType dtype : all_dtypes) {
    if (info.dtypes >> static_cast<int>(dtype) & 1) read.dtypes.push_back(dtype);
  }
  for (std::size_t i = 0; i < info.input_count; ++i) {
    kr_input_info input{sizeof input};
    EXPECT_OK(kr_operator_get_input(op, i, &input));
    read.inputs.push_back({input.name, static_cast<InputInfo::Kind>(input.kind), input.optional == 1,
                           input.list == 1, input.in_place == 1});
  }
  for (std::size_t i = 0; i < info.attribute_count; ++i) {
    kr_attribute_info attribute{sizeof attribute};
    EXPECT_OK(kr_operator_get_attribute(op, i, &attribute));
    read.attributes.push_back({attribute.name, static_cast<AttributeType>(attribute.type - KR_TAG_BOOLEAN),
                               attribute.required == 1, attribute_of(attribute.default_value),
                               strings(attribute.choices)});
  }
  return read;
}

TEST(CDeclarations, ListEveryOperator) {
  std::size_t count = 0;
  ASSERT_OK(kr_operator_count(&count));
  ASSERT_EQ(count, list_operators().size());
  for (const Operator* declared : list_operators()) {
    const OperatorInfo& expected = declared->info();
    std::size_t op = count;
    ASSERT_OK(kr_operator_find(expected.name.c_str(), &op));
    const OperatorInfo read = read_declaration(op);
    ASSERT_EQ(to_string(read), to_string(expected));
    EXPECT_EQ(std::tie(read.aliases, read.family, read.help, read.dtypes, read.in_place),
              std::tie(expected.aliases, expected.family, expected.help, expected.dtypes, expected.in_place));
    for (std::size_t i = 0; i < read.inputs.size(); ++i) {
      EXPECT_EQ(read.inputs[i].kind, expected.inputs[i].kind);
      EXPECT_EQ(read.inputs[i].in_place, expected.inputs[i].in_place);
    }
    for (std::size_t i = 0; i < read.attributes.size(); ++i) {
      EXPECT_EQ(read.attributes[i].type, expected.attributes[i].type);
      EXPECT_EQ(read.attributes[i].choices, expected.attributes[i].choices);
    }
  }
}

TEST(CDeclarations, RefuseWhatIsNotThere) {
  std::size_t count = 0, relu = 0;
  ASSERT_OK(kr_operator_count(&count));
  ASSERT_OK(kr_operator_find("relu", &relu));
  kr_operator_info info{sizeof info};
  kr_input_info input{sizeof input};
  kr_attribute_info attribute{sizeof attribute};
  EXPECT_INVALID("op is", kr_operator_get_info(count, &info));
  EXPECT_INVALID("input is 1, and there are 1", kr_operator_get_input(relu, 1, &input));
  EXPECT_INVALID("attribute is 0, and there are 0", kr_operator_get_attribute(relu, 0, &attribute));
  EXPECT_INVALID("null", kr_operator_count(nullptr));
  EXPECT_INVALID("name is null", kr_operator_find(nullptr, &relu));
  EXPECT_STATUS(KR_KERNEL_NOT_FOUND, "'rule'", kr_operator_find("rule", &relu));
}

class CCalls : public CTest {
protected:
  using Inputs = std::vector<const kr_tensor*>;
  using Attributes = std::vector<kr_attribute>;

  kr_status try_call(const char* name, const Inputs& inputs, const Attributes& attributes,
                     kr_tensor** results, std::size_t count = 1) const {
    return kr_call(queue, name, inputs.data(), inputs.size(), attributes.data(), attributes.size(), results,
                   count);
  }

  CTensor call(const char* name, const Inputs& inputs, const Attributes& attributes = {}) const {
    CTensor result;
    EXPECT_OK(try_call(name, inputs, attributes, result.out()));
    return result;
  }
};

TEST_P(CCalls, TakeEachTag) {
  const CTensor x = upload({1, 2, 3, 4}, {2, 2});
  const CTensor rows = call("sum", {x}, {{"dim", integer_value(1)}, {"keepdim", tagged(KR_TAG_BOOLEAN, 1)}});
  EXPECT_EQ(shape_of(rows), Sizes({2, 1}));
  EXPECT_EQ(download(rows), Floats({3, 7}));
  EXPECT_EQ(download(call("sum", {x}, {{"dim", {KR_TAG_NONE}}})), Floats({10}));
  EXPECT_EQ(download(call("mul_scalar", {x}, {{"value", number_value(0.5)}})), Floats({0.5, 1, 1.5, 2}));
  // The exact form gives 0.841345.
  EXPECT_NEAR(download(call("gelu", {x}, {{"approximate", string_value("tanh")}}))[0], 0.841192, 1e-5);

  const CTensor sevens = call("full", {},
                              {{"shape", integers_value({1, 2})},
                               {"value", integer_value(7)},
                               {"dtype", tagged(KR_TAG_DTYPE, KR_I32)},
                               {"device", {KR_TAG_DEVICE, 0, {.device = c_device}}}});
  EXPECT_EQ(info_of(sevens).dtype, KR_I32);
  EXPECT_EQ(download<std::int32_t>(sevens), std::vector({7, 7}));
}

TEST_P(CCalls, TakeAnIntegerPastI64Exactly) {
  const CTensor y = call("full", {},
                         {{"shape", integer_value(1)},
                          {"value", tagged(KR_TAG_UNSIGNED, -2)},
                          {"dtype", tagged(KR_TAG_DTYPE, KR_U64)}});
  std::uint64_t value = 0;
  ASSERT_OK(kr_tensor_to_host(queue, y, &value, sizeof value));
  EXPECT_EQ(value, UINT64_MAX - 1);
}

TEST_P(CCalls, WithNoInputsRunOnTheQueuesDevice) {
  Attributes attributes{{"shape", integer_value(2)}, {"value", integer_value(1)}};
  EXPECT_EQ(info_of(call("full", {}, attributes)).device, c_device);
  if (device().is_cpu()) return;
  attributes.push_back({"device", string_value("cpu")});
  EXPECT_INVALID("the result is on cpu", try_call("full", {}, attributes, CTensor().out()));
}

TEST_P(CCalls, SkipAnOptionalInputAndFillTheOutputsGiven) {
  const CTensor mean = upload({0}, {1});
  kr_tensor* results[] = {nullptr, mean, nullptr};
  ASSERT_OK(try_call("layer_norm", {upload({1, 5}, {1, 2}), upload({1, 1}, {2}), nullptr}, {}, results, 3));
  EXPECT_THAT(download(results[0]), Pointwise(FloatNear(1e-5), Floats({-1, 1})));
  EXPECT_EQ(results[1], mean);
  EXPECT_EQ(download(mean), Floats({3}));
  EXPECT_EQ(download(results[2]), Floats({4}));
  kr_tensor_release(results[0]);
  kr_tensor_release(results[2]);
}

TEST_P(CCalls, WorkInPlace) {
  const CTensor p = upload({1}, {1});
  call("adamw_step", {p, upload({2}, {1}), upload({0}, {1}), upload({0}, {1})},
       {{"step", integer_value(1)}, {"lr", number_value(0.25)}, {"weight_decay", number_value(0)}});
  EXPECT_NEAR(download(p)[0], 0.75, 1e-5);
}

TEST_P(CCalls, LeaveAKernelsErrorOnTheirOwnQueue) {
  CTensor index;
  CQueue other;
  ASSERT_OK(kr_tensor_from_host(queue, Sizes{5}.data(), KR_I64, 1, Sizes{1}.data(), index.out()));
  ASSERT_OK(kr_queue_default(c_device, other.out()));
  const kr_status status = try_call("index_select", {upload({1, 2}, {2}), index}, {}, CTensor().out());
  if (device().is_cpu()) {
    EXPECT_STATUS(KR_INDEX_OUT_OF_RANGE, "index_select", status);
    return;
  }
  ASSERT_OK(status);
  EXPECT_OK(kr_queue_synchronize(other));
  EXPECT_STATUS(KR_INDEX_OUT_OF_RANGE, "index_select", kr_queue_synchronize(queue));
  EXPECT_OK(kr_queue_synchronize(queue));
}

TEST_P(CCalls, RefuseBadInputAndLeaveTheResults) {
  const CTensor x = upload({1, 2}, {2});
  kr_tensor* results[2] = {};
  const auto sum_with = [&](const Attributes& attributes) {
    return try_call("sum", {x}, attributes, results);
  };
  EXPECT_INVALID("no attribute 'axis'", sum_with({{"axis", integer_value(0)}}));
  EXPECT_INVALID("name is null", sum_with({{nullptr, integer_value(0)}}));
  EXPECT_INVALID("given twice", sum_with({{"dim", integer_value(0)}, {"dim", integer_value(0)}}));
  EXPECT_INVALID("sum: attribute 'dim': an attribute takes no value of tag 99",
                 sum_with({{"dim", tagged(99, 0)}}));
  EXPECT_INVALID("not of type integers", sum_with({{"dim", number_value(0.5)}}));
  EXPECT_INVALID("the string is null", sum_with({{"dim", string_value(nullptr)}}));
  EXPECT_INVALID("integers is null", sum_with({{"dim", {KR_TAG_INTEGERS, 2}}}));
  EXPECT_INVALID("too long", sum_with({{"dim", integers_value(Sizes(17))}}));
  EXPECT_INVALID("dtype is 17", sum_with({{"dim", tagged(KR_TAG_DTYPE, 17)}}));
  EXPECT_INVALID("the device is null", sum_with({{"dim", {KR_TAG_DEVICE}}}));

  EXPECT_STATUS(KR_KERNEL_NOT_FOUND, "'mus'", try_call("mus", {x}, {}, results));
  EXPECT_INVALID("name is null", try_call(nullptr, {x}, {}, results));
  EXPECT_INVALID("x is missing", try_call("sum", {nullptr}, {}, results));
  EXPECT_INVALID("b is missing", try_call("add", {x}, {}, results));
  EXPECT_INVALID("2 inputs", try_call("sum", {x, x}, {}, results));
  EXPECT_INVALID("2 outputs", try_call("sum", {x}, {}, results, 2));
  EXPECT_INVALID("results is null", try_call("sum", {x}, {}, nullptr));
  EXPECT_INVALID("inputs is null", kr_call(queue, "sum", nullptr, 1, nullptr, 0, results, 1));
  const kr_tensor* input = x;
  EXPECT_INVALID("attributes is null", kr_call(queue, "sum", &input, 1, nullptr, 1, results, 1));
  EXPECT_INVALID("queue is null", kr_call(nullptr, "sum", &input, 1, nullptr, 0, results, 1));
  if (!device().is_cpu()) {
    EXPECT_INVALID("the queue is on cpu", kr_call(cpu_queue, "sum", &input, 1, nullptr, 0, results, 1));
  }
  EXPECT_THAT(results, testing::Each(nullptr));
}

TEST_P(CCalls, GoIntoAGraph) {
  const CTensor x = upload({1, 2}, {2});
  Owned<kr_graph, kr_graph_release> graph;
  CQueue recording;
  ASSERT_OK(kr_graph_create(c_device, graph.out()));
  ASSERT_OK(kr_graph_queue(graph, recording.out()));
  const kr_tensor* inputs[] = {x, x};
  kr_tensor* sum = x;
  ASSERT_OK(kr_call(recording, "add", inputs, 2, nullptr, 0, &sum, 1));
  EXPECT_INVALID("cannot be recorded", kr_queue_synchronize(recording));
  EXPECT_INVALID("still being recorded", kr_graph_replay(queue, graph));
  ASSERT_OK(kr_graph_finish(graph));
  for (int i = 0; i < 3; ++i) ASSERT_OK(kr_graph_replay(queue, graph));
  EXPECT_EQ(download(x), (Floats{8, 16}));
}

KERNELRY_TEST_ON_EVERY_DEVICE(CCalls);

}  // namespace
}  // namespace kernelry
