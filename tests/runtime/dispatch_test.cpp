#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

struct AddOne {
  using Input = std::span<const float>;
  using Output = std::vector<float>;

  static Output run(Cpu&, const Input& input) {
    Output output(input.begin(), input.end());
    for (float& value : output) value += 1;
    return output;
  }
  static Output run(Gpu& gpu, const Input& input) {
    const Tensor x = Tensor::from(input, gpu);
    add_to(x, 1);
    return x.to_vector<float>();
  }
};

struct WhichForm {
  struct Input {};
  using Output = std::string;

  static Output run(Cpu&, const Input&) { return "cpu"; }
  static Output run(Gpu&, const Input&) { return "gpu"; }
  static Output run(Vulkan&, const Input&) { return "vulkan"; }
};

struct CpuOnly {
  using Input = int*;
  using Output = void;

  static void run(Cpu& cpu, const Input& calls) { *calls += cpu.is_cpu() ? 1 : 0; }
};

struct Failing {
  struct Input {
    ErrorCode code;
    std::function<void(Device)> first = [](Device) {};
  };
  using Output = std::string;

  static Output run(Cpu&, const Input&) { return "cpu"; }
  static Output run(Gpu& gpu, const Input& input) {
    input.first(gpu);
    throw Error(input.code, "the cause");
  }
};

struct GpuOnly {
  using Input = int;
  using Output = int;
  static Output run(Gpu&, const Input&);
};

static_assert(Dispatchable<AddOne> && Dispatchable<CpuOnly> && !Dispatchable<GpuOnly> && !Dispatchable<int>);

using Dispatch = DeviceTest;

TEST_P(Dispatch, RunsTheFormThatFitsBest) {
  EXPECT_THAT(device().run<AddOne>(std::vector<float>{1, 2}), ElementsAre(2, 3));
  const char* gpu_form = device().backend() == Backend::vulkan ? "vulkan" : "gpu";
  EXPECT_EQ(device().run<WhichForm>({}), device().is_cpu() ? "cpu" : gpu_form);
}

KERNELRY_TEST_ON_EVERY_DEVICE(Dispatch);

using Fallback = DeviceTest;

void be_lenient(Settings& settings) { settings.strict = false; }

TEST_P(Fallback, IsCountedAndLoggedOnce) {
  const SettingsGuard lenient(be_lenient);
  LogCapture log;
  const std::int64_t before = stats().cpu_fallbacks;
  int calls = 0;
  for (int i = 0; i < 3; ++i) device().run<CpuOnly>(&calls);
  Device::cpu().run<CpuOnly>(&calls);
  EXPECT_EQ(calls, 4);
  EXPECT_EQ(stats().cpu_fallbacks, before + 3);
  EXPECT_EQ(log.count("CpuOnly runs on the CPU"), 1);
}

TEST_P(Fallback, IsOnlyForWhatTheDeviceCannotDo) {
  const SettingsGuard lenient(be_lenient);
  using enum ErrorCode;
  for (const ErrorCode code : {kernel_not_found, backend_not_supported, unsupported_dtype}) {
    EXPECT_EQ(device().run<Failing>({code}), "cpu");
  }
  EXPECT_ERROR(compile_failed, "the cause", device().run<Failing>({compile_failed}));
  EXPECT_ERROR(out_of_memory, "the cause", device().run<Failing>({out_of_memory}));
}

TEST_P(Fallback, IsLostOnlyOnceTheCallersMemoryIsWritten) {
  const SettingsGuard lenient(be_lenient);
  const Tensor callers = filled(1, 0, device());
  const Tensor on_host = filled(1, 0, Device::cpu());
  const auto after = [&](const std::function<void(Device)>& work) {
    return device().run<Failing>({ErrorCode::kernel_not_found, work});
  };
  EXPECT_EQ(after([&](Device gpu) { add_to(add(callers, filled(1, 0, gpu)), 1); }), "cpu");
  EXPECT_EQ(after([&](Device) { after([](Device gpu) { add_to(filled(1, 0, gpu), 1); }); }), "cpu");
  EXPECT_ERROR(kernel_not_found, "the cause", after([&](Device) { add_to(callers, 1); }));
  EXPECT_ERROR(kernel_not_found, "the cause",
               after([&](Device gpu) { callers.copy_from(filled(1, 2, gpu)); }));
  EXPECT_ERROR(kernel_not_found, "the cause", after([&](Device) { on_host.copy_from(callers); }));
  EXPECT_ERROR(kernel_not_found, "the cause", after([&](Device) { relu(on_host, {.out = on_host}); }));
}

TEST_P(Fallback, IsAnErrorInStrictMode) {
  int calls = 0;
  EXPECT_ERROR(backend_not_supported, "strict mode", device().run<CpuOnly>(&calls));
  EXPECT_ERROR(unsupported_dtype, "the cause", device().run<Failing>({ErrorCode::unsupported_dtype}));
  EXPECT_EQ(calls, 0);
}

KERNELRY_TEST_ON_EVERY_GPU(Fallback);

}  // namespace
}  // namespace kernelry
