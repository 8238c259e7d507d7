#include <kernelry/extend/kernel_template.hpp>

#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::Contains;
using testing::ElementsAre;

const KernelSource set_value{.source = R"(
  #ifndef VALUE
  #define VALUE 1
  #endif
  kernel set_value(out f32 y[]) { if (local_id(0) == 0) y[0] = VALUE * GROUP_SIZE; })",
                             .workgroup_size = {1}};

/// Each writes 2, in its own language.
std::vector<KernelSource> native_sources(bool uses_tensor_cores = false, std::size_t shared_memory = 0) {
  std::vector<KernelSource> sources{
      {"__global__ void two(float* y) { y[0] = 2; }", Language::cuda, "two"},
      {"__global__ void two(float* y) { y[0] = 2; }", Language::hip, "two"},
      {"kernel void two(global float* y) { y[0] = 2; }", Language::opencl, "two"},
      {"#version 450\nlayout(binding = 0) buffer Y { float y[]; };\nvoid main() { y[0] = 2; }",
       Language::glsl}};
  for (KernelSource& source : sources) {
    source.workgroup_size = {1};
    source.parameters = "out f32 y[]";
    source.uses_tensor_cores = uses_tensor_cores;
    source.shared_memory = shared_memory;
  }
  return sources;
}

const Registration first{{"test", "twice"}, set_value};
const Registration conflicting{{"test", "twice"}, add_to_source()};

TEST(KernelIds, PrintAndAreLookedUpWhole) {
  const KernelId id{"fft", "two_d", DType::c64, "batched"};
  EXPECT_EQ(to_string(KernelId{"linalg", "gemm"}), "linalg_gemm_f32");
  EXPECT_EQ(to_string(id), "fft_two_d_c64__batched");
  register_kernel(id, set_value);
  EXPECT_EQ(find_kernel("fft_two_d_c64__batched"), id);
  EXPECT_THAT(list_kernels(), Contains(id));
  EXPECT_ERROR(kernel_not_found, "fft_two_d_c64", find_kernel("fft_two_d_c64"));
  EXPECT_ERROR(kernel_not_found, "there are fft_two_d_c64__batched",
               get_kernel({"fft", "two_d"}, Device::cpu()));
  EXPECT_FALSE(has_kernel({"fft", "two_d"}));
}

TEST(Registering, CompilesNothingAndRefusesConflicts) {
  const KernelId id{"test", "conflict"};
  const std::int64_t before = stats().compilations;
  register_kernel(id, set_value);
  register_kernel(id, set_value);
  EXPECT_EQ(stats().compilations, before);
  EXPECT_ERROR(invalid_argument, "test_conflict_f32 is already registered",
               register_kernel(id, add_to_source()));
  EXPECT_THAT(kernel_sources(id), ElementsAre(set_value));
  EXPECT_ERROR(invalid_argument, "already registered",
               register_kernel({"runtime", "copy", DType::u8}, set_value));
  EXPECT_ERROR(invalid_argument, "module", register_kernel({"", "nameless"}, set_value));
  EXPECT_ERROR(invalid_argument, "entry_point", register_kernel(id, {.language = Language::cuda}));
  EXPECT_ERROR(invalid_argument, "empty", register_kernel(id, HostForm()));
}

TEST(Registering, AtStartUpKeepsItsErrorForGetKernel) {
  EXPECT_ERROR(invalid_argument, "already registered", get_kernel({"test", "twice"}, Device::cpu()));
}

TEST(Registering, SurvivesInAStaticLibrary) {
  EXPECT_TRUE(has_kernel({"user_module", "scale", DType::f32}));
  EXPECT_TRUE(has_kernel({"user_module", "scale", DType::i32}));
  EXPECT_TRUE(has_kernel({"user_module", "by_hand"}));
}

TEST(HostForms, StandInForThePortableSource) {
  const KernelId id{"test", "host"};
  register_kernel(id, {.source = "kernel set(out f32 y[], f32 value) { y[0] = value; }"});
  register_kernel(id, [](const HostCall& call) {
    *call.tensor(0).data<float>() = call.number<float>(1) * static_cast<float>(call.items().y);
  });
  const Kernel kernel = get_kernel(id, Device::cpu());
  const Tensor y = filled(1, 0, Device::cpu());
  kernel.launch(Items{2, 3}, y, 5);
  EXPECT_EQ(y.item<float>(), 15);
  EXPECT_ERROR(invalid_argument, "test_host_f32: it takes 2 arguments", kernel.launch(Items{1}, y));
  EXPECT_ERROR(invalid_argument, "already registered", register_kernel(id, [](const HostCall&) {}));
}

const KernelTemplate builtin({.module = "test",
                              .operation = "builtin",
                              .file = "runtime/tensor/strided_copy.kr",
                              .entry_point = "copy",
                              .dtypes = {DType::u32},
                              .defines = {{"RANK", "1"}},
                              .constants = {{"PACK", 1}, {"PER_THREAD", 2}}});

TEST(KernelTemplates, AreRegisteredAndCachedForEachSpecialization) {
  const Device cpu = Device::cpu();
  EXPECT_EQ(kernel_sources(find_kernel("test_builtin_u32")).at(0).defines.at("PER_THREAD"), "2");
  const Kernel* usual = &builtin.get(cpu, DType::u32);
  EXPECT_EQ(&builtin.get(cpu, DType::u32, {256}, {1, 2}), usual);
  EXPECT_NE(&builtin.get(cpu, DType::u32, {256}, {2}), usual);
  EXPECT_EQ(builtin.get(cpu, DType::u32, {64}).workgroup_size(), Dim3{64});
  EXPECT_ERROR(unsupported_dtype, "only for u32", builtin.get(cpu, DType::f32));
}

class Registry : public DeviceTest {
protected:
  KernelId id(const char* operation) const { return {"test", operation, DType::f32, GetParam()}; }

  float run(const KernelId& kernel, const KernelOptions& options = {}) const {
    const Tensor y = filled(1, 0, device());
    get_kernel(kernel, device(), options).launch(Groups{1}, y);
    return y.item<float>();
  }
};

TEST_P(Registry, PrefersTheDevicesOwnLanguage) {
  register_kernel(id("both"), set_value);
  EXPECT_EQ(run(id("both")), 1);
  for (const KernelSource& source : native_sources()) register_kernel(id("both"), source);
  EXPECT_EQ(run(id("both")), device().is_cpu() ? 1 : 2);
}

TEST_P(Registry, PassesOverSourcesThatDoNotFit) {
  register_kernel(id("greedy"), set_value);
  for (const KernelSource& source : native_sources(false, 1 << 30)) register_kernel(id("greedy"), source);
  EXPECT_EQ(run(id("greedy")), 1);

  register_kernel(id("cores"), set_value);
  for (const KernelSource& source : native_sources(true)) register_kernel(id("cores"), source);
  EXPECT_EQ(run(id("cores")), device().properties().has_tensor_cores ? 2 : 1);

  register_kernel(id("refused"), set_value);
  for (const Language binary : {Language::ptx, Language::spirv}) {
    register_kernel(id("refused"), {.source = "damaged", .language = binary, .entry_point = "two"});
  }
  EXPECT_EQ(run(id("refused")), 1);
}

TEST_P(Registry, NeverHidesASourceThatDoesNotCompile) {
  register_kernel(id("broken"), KernelSource{.source = "kernel broken("});
  EXPECT_ERROR(compile_failed, to_string(id("broken")), run(id("broken")));
  if (device().is_cpu()) return;
  register_kernel(id("broken_native"), set_value);
  for (KernelSource source : native_sources()) {
    source.source += "}";
    register_kernel(id("broken_native"), source);
  }
  EXPECT_ERROR(compile_failed, "", run(id("broken_native")));
}

TEST_P(Registry, NamesTheLanguagesThatItHas) {
  register_kernel(id("metal"),
                  {.source = "kernel void k() {}", .language = Language::metal, .entry_point = "k"});
  EXPECT_TRUE(has_kernel(id("metal")));
  EXPECT_FALSE(has_kernel(id("metal"), device()));
  EXPECT_ERROR(backend_not_supported, "only metal", run(id("metal")));
}

TEST_P(Registry, SpecializesOnDefinesAndWorkgroupSize) {
  register_kernel(id("options"), set_value);
  const KernelOptions options{.defines = {{"VALUE", "3"}}, .workgroup_size = Dim3{4}};
  EXPECT_EQ(run(id("options"), options), 12);
  EXPECT_EQ(run(id("options")), 1);
  const std::int64_t hits = stats().memory_hits;
  EXPECT_EQ(run(id("options"), options), 12);
  EXPECT_EQ(stats().memory_hits, hits + 1);
}

TEST_P(Registry, RunsAKernelThatTheBuildEmbedded) {
  const Kernel kernel = get_kernel({"user_module", "scale"}, device());
  EXPECT_EQ(kernel.workgroup_size(), (Dim3{16, 2}));
  const Tensor x = ramp({3}, device());
  kernel.launch(Items{3}, x, 3);
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(0, 3, 6));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Registry);

TEST(HostFunction, IsCheckedAsTheSourceThatItStandsInFor) {
  const KernelId portable{"checked", "portable"};
  const KernelId native{"checked", "native"};
  register_kernel(portable, {.source = "kernel k(inout f32 x[], i32 n) {}"});
  register_kernel(native,
                  {.language = Language::cuda, .entry_point = "k", .parameters = "inout f32 x[], i32 n"});
  const Tensor x = filled(4, 1, Device::cpu());
  for (const KernelId& id : {portable, native}) {
    register_kernel(id, [](const HostCall& call) { call.tensor(0).data<float>()[0] += call.number<int>(1); });
    const Kernel kernel = get_kernel(id, Device::cpu());
    EXPECT_ERROR(invalid_argument, "2.5 is a floating-point number", kernel.launch(Items{1}, x, 2.5));
    EXPECT_ERROR(invalid_argument, "takes 2 arguments", kernel.launch(Items{1}, x, 2, 3));
    EXPECT_ERROR(unsupported_dtype, "takes f32", kernel.launch(Items{0}, cast(x, {DType::i32}), 2));
    kernel.launch(Items{1}, x.slice(0, 0, 4, 2), 2);
  }
  EXPECT_EQ(x.select(0, 0).item<float>(), 5);
}

TEST(HostFunction, WithNoSourceStillGetsItsIntegersWhole) {
  const KernelId id{"checked", "alone"};
  register_kernel(id, [](const HostCall& call) { EXPECT_EQ(call.number<int>(0), -3); });
  const Kernel kernel = get_kernel(id, Device::cpu());
  kernel.launch(Items{1}, -3);
  EXPECT_ERROR(invalid_argument, "argument 0 must be a number", kernel.launch(Items{1}));
  EXPECT_ERROR(invalid_argument, "must be an integer", kernel.launch(Items{1}, 2.5));
  EXPECT_ERROR(invalid_argument, "must be an integer", kernel.launch(Items{1}, std::int64_t{1} << 32));
}

}  // namespace
}  // namespace kernelry
