#include <cstddef>
#include <stdexcept>

#include <kernelry/registry.hpp>

#include "capi/support.hpp"

namespace kernelry {
namespace {

constexpr const char* saxpy_text = R"(
  kernel saxpy(in T x[], inout T y[], real a, index_t n) {
    index_t i = global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
  })";

class CKernels : public CTest {
protected:
  CKernel create(const kr_kernel_source& source) const {
    CKernel kernel;
    EXPECT_OK(kr_kernel_create(&source, c_device, KR_F32, kernel.out()));
    return kernel;
  }

  kr_status run(const kr_kernel* kernel, const std::vector<kr_value>& arguments) const {
    return kr_kernel_launch(queue, kernel, &launch, arguments.data(), arguments.size());
  }

  kr_kernel_source saxpy{sizeof saxpy, saxpy_text};
  kr_launch launch{.size = sizeof launch, .rank = 1, .counts = {1}};
};

TEST_P(CKernels, AreRegisteredAndLaunched) {
  const kr_kernel_id id{sizeof id, "c_test", "saxpy", KR_F32, "plain"};
  ASSERT_OK(kr_register_kernel(&id, &saxpy));
  EXPECT_TRUE(has_kernel({"c_test", "saxpy", DType::f32, "plain"}));
  std::int32_t found = 0;
  ASSERT_OK(kr_has_kernel(&id, c_device, &found));
  EXPECT_EQ(found, 1);

  CKernel kernel;
  ASSERT_OK(kr_get_kernel(&id, c_device, kernel.out()));
  kr_kernel_retain(kernel);
  kr_kernel_release(kernel);
  const CTensor x = upload({1, 2, 3}, {3}), y = upload({10, 20, 30}, {3});
  launch.counts[0] = 3;
  ASSERT_OK(run(kernel, {tensor_value(x), tensor_value(y), number_value(2), integer_value(3)}));
  EXPECT_EQ(download(y), Floats({12, 24, 36}));

  saxpy.workgroup_size[0] = 64;
  EXPECT_INVALID("c_test_saxpy_f32__plain", kr_register_kernel(&id, &saxpy));
}

TEST_P(CKernels, TakeEveryKindOfArgumentWithDefinesAndHeaders) {
  const std::string text = R"(
    #include "line.kr"
    kernel mixed(out f32 y[], Line line, i32 steps[2], bool negate) {
      index_t i = global_id(1) * 2 + global_id(0);
      f32 value = line.slope * f32(global_id(0) * steps[0] + global_id(1) * steps[1] + line.start) + BIAS;
      y[i] = negate ? -value : value;
    })";
  const std::string unterminated = text + "is not part of it";
  const char* defines[] = {"BIAS", "0.25f", nullptr};
  const char* headers[] = {"line.kr", "struct Line { f32 slope; index_t start; };", nullptr};
  const CKernel kernel = create({.size = sizeof(kr_kernel_source),
                                 .source = unterminated.data(),
                                 .source_size = text.size(),
                                 .workgroup_size = {2},
                                 .defines = defines,
                                 .headers = headers});
  const struct {
    float slope;
    std::int64_t start;
  } line{2, 100};
  const CTensor y = upload(Floats(4), {4});
  launch = {.size = sizeof launch, .rank = 2, .counts_groups = 1, .counts = {1, 2}};
  ASSERT_OK(run(kernel, {tensor_value(y),
                         {KR_TAG_BYTES, sizeof line, {.bytes = &line}},
                         integers_value({1, 10}),
                         tagged(KR_TAG_BOOLEAN, 5)}));
  EXPECT_EQ(download(y), Floats({-200.25, -202.25, -220.25, -222.25}));
}

TEST_P(CKernels, RunANativeSourceOnItsOwnBackEnd) {
  const kr_kernel_id id{sizeof id, "c_test", "native", KR_F32};
  const char* options[] = {"-DVALUE=3", nullptr};
  const kr_kernel_source source{.size = sizeof source,
                                .source = "kernel void put(global float* y) { y[0] = VALUE; }",
                                .language = KR_LANGUAGE_OPENCL,
                                .entry_point = "put",
                                .workgroup_size = {1},
                                .parameters = "out f32 y[]",
                                .options = options};
  ASSERT_OK(kr_register_kernel(&id, &source));
  std::int32_t anywhere = 0, here = -1;
  ASSERT_OK(kr_has_kernel(&id, nullptr, &anywhere));
  ASSERT_OK(kr_has_kernel(&id, c_device, &here));
  EXPECT_EQ(anywhere, 1);
  ASSERT_EQ(here, device().backend() == Backend::opencl);
  CKernel kernel;
  ASSERT_EQ(kr_get_kernel(&id, c_device, kernel.out()), here ? KR_OK : KR_BACKEND_NOT_SUPPORTED);
  if (!here) return;
  const CTensor y = upload({0}, {1});
  ASSERT_OK(run(kernel, {tensor_value(y)}));
  EXPECT_EQ(download(y), Floats({3}));
}

TEST_P(CKernels, TakeAnOlderCallersStructs) {
  saxpy.size = offsetof(kr_kernel_source, language);
  saxpy.language = 99;
  launch.size = offsetof(kr_launch, dynamic_shared_memory);
  launch.dynamic_shared_memory = 99;
  const CTensor y = upload({1}, {1});
  ASSERT_OK(run(create(saxpy), {tensor_value(y), tensor_value(y), integer_value(2), integer_value(1)}));
  EXPECT_EQ(download(y), Floats({3}));
}

TEST_P(CKernels, RefuseBadSourcesAndIds) {
  CKernel kernel;
  const auto make = [&](kr_kernel_source source) {
    source.size = sizeof source;
    return kr_kernel_create(&source, c_device, KR_F32, kernel.out());
  };
  const char* unpaired[] = {"A", nullptr};
  EXPECT_INVALID("source->source is null", make({}));
  EXPECT_INVALID("language is 8", make({.source = saxpy_text, .language = 8}));
  EXPECT_INVALID("'A', which has no text", make({.source = saxpy_text, .defines = unpaired}));
  EXPECT_INVALID("-1 x 1 x 1", make({.source = saxpy_text, .workgroup_size = {-1}}));
  EXPECT_STATUS(KR_COMPILE_FAILED, "mine.kr:1:", make({.source = "kernel (", .file_name = "mine.kr"}));
  EXPECT_INVALID("dtype is 17", kr_kernel_create(&saxpy, c_device, 17, kernel.out()));
  EXPECT_INVALID("source is null", kr_kernel_create(nullptr, c_device, KR_F32, kernel.out()));

  kr_kernel_id id{sizeof id, "c_test", "absent", KR_F32};
  EXPECT_STATUS(KR_KERNEL_NOT_FOUND, "c_test_absent_f32", kr_get_kernel(&id, c_device, kernel.out()));
  EXPECT_INVALID("device is null", kr_get_kernel(&id, nullptr, kernel.out()));
  EXPECT_INVALID("id is null", kr_register_kernel(nullptr, &saxpy));
  id.module = nullptr;
  EXPECT_INVALID("id->module is null", kr_register_kernel(&id, &saxpy));
  id.size = offsetof(kr_kernel_id, dtype);
  EXPECT_INVALID("id->size", kr_register_kernel(&id, &saxpy));
  EXPECT_FALSE(kernel);
}

TEST_P(CKernels, RefuseBadLaunches) {
  const CKernel kernel = create(saxpy);
  EXPECT_INVALID("takes 4 arguments", run(kernel, {}));
  EXPECT_INVALID(
      "'x' takes a tensor, and was given an absent one",
      run(kernel, {tensor_value(nullptr), tensor_value(nullptr), integer_value(1), integer_value(1)}));
  EXPECT_INVALID("argument 1: a kernel takes no value of tag 4",
                 run(kernel, {integer_value(1), string_value("")}));
  EXPECT_INVALID("tag 99", run(kernel, {tagged(99, 0)}));
  EXPECT_INVALID("bytes is null", run(kernel, {{KR_TAG_BYTES, 4}}));
  EXPECT_INVALID("kernel is null", run(nullptr, {}));
  EXPECT_INVALID("arguments is null", kr_kernel_launch(queue, kernel, &launch, nullptr, 4));
  EXPECT_INVALID("launch is null", kr_kernel_launch(queue, kernel, nullptr, nullptr, 0));
  if (!device().is_cpu()) {
    EXPECT_INVALID("the queue is on cpu", kr_kernel_launch(cpu_queue, kernel, &launch, nullptr, 0));
  }
  launch.cluster_size[0] = 2;
  EXPECT_INVALID("only a native kernel", run(kernel, {}));
  launch.rank = 4;
  EXPECT_INVALID("launch->rank is 4", run(kernel, {}));
  launch.size = offsetof(kr_launch, counts);
  EXPECT_INVALID("launch->size", run(kernel, {}));
}

TEST_P(CKernels, LetNoExceptionOfACpuFormOut) {
  static const Registration throws{{"c_test", "throws"}, [](const HostCall& call) {
                                     if (call.number<int>(0) == 0) throw std::runtime_error("the form's own");
                                     if (call.number<int>(0) == 1) throw std::bad_alloc();
                                     throw 42;
                                   }};
  const kr_kernel_id id{sizeof id, "c_test", "throws", KR_F32};
  CKernel kernel;
  ASSERT_OK(kr_get_kernel(&id, cpu, kernel.out()));
  const auto run_on_cpu = [&](kr_value kind) {
    return kr_kernel_launch(cpu_queue, kernel, &launch, &kind, 1);
  };
  EXPECT_STATUS(KR_LAUNCH_FAILED, "the form's own", run_on_cpu(integer_value(0)));
  EXPECT_STATUS(KR_OUT_OF_MEMORY, "out of memory", run_on_cpu(integer_value(1)));
  EXPECT_STATUS(KR_LAUNCH_FAILED, "unknown type", run_on_cpu(integer_value(2)));
}

KERNELRY_TEST_ON_EVERY_DEVICE(CKernels);

}  // namespace
}  // namespace kernelry
