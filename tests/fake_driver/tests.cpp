// The CUDA and HIP back ends' own side of each call, and faults that a real driver does not give on request.
#include <set>

#include "fake_driver/driver.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::StartsWith;

class FakeDriver : public testing::TestWithParam<std::string> {
protected:
  Device device(int index = 0) const { return Device::open(GetParam() + ":" + std::to_string(index)); }
  bool is_hip() const { return GetParam() == "hip"; }

  void SetUp() override {
    driver_.launches.clear();
    for (const BackendStatus& status : backend_statuses()) {
      if (status.backend == device().backend() && !status.problem.empty()) GTEST_SKIP() << status.problem;
    }
  }
  void TearDown() override { EXPECT_THAT(driver_.devices, ElementsAre(0)); }

  fake::State& driver_ = fake::state();
};

TEST_P(FakeDriver, GetsCodeForEachDeviceAndLaunchesItThere) {
  for (const int index : {0, 1}) {
    const Tensor x = filled(100, 7, device(index));
    add_to(x, 1);
    EXPECT_EQ(x.to_vector<float>(), std::vector<float>(100, 7));
    EXPECT_THAT(driver_.launches.back(), FieldsAre(index, "add_to_kernel", 2, 64));
    EXPECT_THAT(driver_.modules.back(), StartsWith("\177ELF"));
    EXPECT_THAT(driver_.modules.back(), HasSubstr(is_hip() ? fake::architectures.at(index) : "sm_80"));
  }
  EXPECT_EQ(device().properties().driver,
            is_hip() ? "HIP 7.0.12345, gfx90a:sramecc+:xnack-" : "CUDA 13.0, sm_80");
  EXPECT_EQ(device().properties().subgroup_size, is_hip() ? 64 : 32);
}

TEST_P(FakeDriver, GetsANativeKernelWithItsHeadersAndDefines) {
  const KernelSource source{
      .source = "#include \"a.h\"\ntemplate <int n> __global__ void k(int* y) { *y = n + A + B; }",
      .language = parse_language(GetParam()),
      .entry_point = "k<3>",
      .parameters = "out i32 y[]",
      .defines = {{"B", "(1 + 2)"}},
      .headers = {{"a.h", "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n#define A 1"}},
      .file_name = "mine.src"};
  Kernel(source, device()).launch(Groups{5}, Tensor::empty({1}, DType::i32, device()));
  EXPECT_THAT(driver_.launches, ElementsAre(FieldsAre(0, "_Z1kILi3EEvPi", 5, 256)));
  KernelSource broken = source;
  broken.defines = {{"C", "1"}};
  EXPECT_ERROR(compile_failed, is_hip() ? "mine.src:2:" : "mine.src(2)", Kernel(broken, device()));
}

TEST_P(FakeDriver, GetsNoGridThatItCannotCount) {
  const std::int64_t groups = std::int64_t{1} << 23;
  Kernel({.source = "kernel wide(out i32 y[]) { y[0] = group_id(0); }", .workgroup_size = {1024}}, device())
      .launch(Groups{groups}, Tensor::empty({1}, DType::i32, device()));
  std::int64_t launched = 0;
  for (const fake::Launch& launch : driver_.launches) {
    launched += launch.groups;
    EXPECT_TRUE(!is_hip() || std::int64_t{launch.groups} * launch.threads <= UINT32_MAX);
  }
  EXPECT_EQ(launched, groups);
}

TEST_P(FakeDriver, GetsSharedArraysThatFillTheDevice) {
  const std::size_t bytes = device().properties().shared_memory;
  const KernelSource source{.source = R"(
    kernel fill(inout i32 y[]) {
      shared i32 one, rest[BYTES / 4 - 4];
      rest[y[0]] = y[1], one = y[2];
      barrier();
      y[3] = atomic_add(rest[y[4]], one);
    })",
                            .defines = {{"BYTES", std::to_string(bytes)}}};
  Kernel(source, device()).launch(Groups{1}, Tensor::empty({5}, DType::i32, device()));
  EXPECT_EQ(driver_.dynamic_shared_memory, bytes);
}

TEST_P(FakeDriver, GetsPtxWithoutItsByteOrderMark) {
  if (is_hip()) GTEST_SKIP() << "HIP has no PTX";
  const Kernel kernel({.source = "\xEF\xBB\xBF.version 7.0", .language = Language::ptx, .entry_point = "k"},
                      device());
  EXPECT_EQ(driver_.modules.back(), ".version 7.0");
}

TEST_P(FakeDriver, GetsThePoolBackBeforeMemoryIsSaidToRunOut) {
  const Tensor kept = filled(4, 3, device());
  const auto megabytes = [&](std::int64_t count) {
    return Tensor::empty({count << 20}, DType::u8, device());
  };
  const std::size_t others = driver_.free_bytes - (100 << 20);
  driver_.free_bytes -= others;
  megabytes(64);
  EXPECT_EQ(megabytes(80).numel(), 80 << 20);
  EXPECT_ERROR(out_of_memory, "FAKE_2", megabytes(200));
  EXPECT_GE(driver_.free_bytes, 100U << 20);
  EXPECT_TRUE(!is_hip() || driver_.last_error == 0);
  driver_.free_bytes += others;
  add_to(kept, 1);
  EXPECT_EQ(kept.to_vector<float>(), std::vector<float>(4, 3));
}

TEST_P(FakeDriver, GetsStreamsThatAreOrderedWithTheDefaultOne) {
  driver_.stream_flags = 1;
  const Queue queue(device());
  EXPECT_EQ(driver_.stream_flags, 0U);
}

TEST_P(FakeDriver, IsWaitedForBeforeALentTensorIsReusedAndNotWhenItIsDropped) {
  device().trim_memory();
  const auto lend_and_drop = [&] { return lend(Tensor::empty({40 << 20}, DType::u8, device()), {}).handle; };
  const int waits = driver_.waits_for_all_work;
  const std::set first{lend_and_drop(), lend_and_drop()};
  EXPECT_EQ(first.size(), 2U);
  EXPECT_EQ(driver_.waits_for_all_work, waits);
  EXPECT_TRUE(first.contains(lend_and_drop()));
  EXPECT_EQ(driver_.waits_for_all_work, waits + 1);

  bool is_released = false;
  float value = 0;
  lend(wrap({&value}, {1}, DType::f32, device(), {.release = [&] { is_released = true; }}), {});
  EXPECT_FALSE(is_released);
  device().synchronize();
  EXPECT_TRUE(is_released);
  device().trim_memory();
}

TEST_P(FakeDriver, LosesOneDeviceWithItsFirstCause) {
  const Device doomed = device(2);
  const Tensor x = filled(4, 1, doomed);
  driver_.result = 700;
  EXPECT_ERROR(device_lost, "FAKE_700", doomed.synchronize());
  driver_.result = 719;
  EXPECT_ERROR(device_lost, "FAKE_700", x.to_vector<float>());
  driver_.result = 0;
  EXPECT_ERROR(device_lost, "FAKE_700", add_to(x, 1));
  EXPECT_ERROR(device_lost, "FAKE_700", Queue{doomed});
  EXPECT_ERROR(device_lost, "FAKE_700", device(2));
  EXPECT_EQ(filled(1, 2, device()).item<float>(), 2);
}

TEST_P(FakeDriver, GetsPrecompiledPtxAndThenTheSourceIfItRefusesThat) {
  if (is_hip()) GTEST_SKIP() << "HIP has no PTX";
  KernelSource source = add_to_source();
  source.precompiled = precompile(source, {.targets = {Language::ptx}});
  Kernel(source, device()).launch(Items{1}, filled(1, 0, device()), 1, 1);
  EXPECT_THAT(driver_.modules.back(), HasSubstr(".target sm_80"));
  EXPECT_THAT(driver_.modules.back(), HasSubstr(".entry " + driver_.launches.back().kernel + "("));
  driver_.refuses_ptx = true;
  const Kernel from_source(source, device(1));
  driver_.refuses_ptx = false;
  EXPECT_THAT(driver_.modules.back(), StartsWith("\177ELF"));
}

INSTANTIATE_TEST_SUITE_P(, FakeDriver, testing::Values("cuda", "hip"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kernelry
