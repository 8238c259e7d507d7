// Buffers that a launch specializes a kernel for: the optional ones, and those of any dtype.
#include <kernelry/kernelry.hpp>

#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

class OpenBuffers : public DeviceTest {
protected:
  template <class T>
  Tensor tensor(const std::vector<T>& values) const {
    return Tensor::from(values, device());
  }
};

TEST_P(OpenBuffers, AnOptionalOneMayBeAbsent) {
  const Kernel kernel({.source = R"(
    void note(out auto counts[]) { if (!is_present(counts)) return; counts[0] = 7; }
    kernel k(in optional T bias[], out optional i32 counts[], inout T y[], f32 scale) {
      y[0] = scale * y[0] + (is_present(bias) ? bias[0] : 0);
      note(counts);
    })",
                       .workgroup_size = {1}},
                      device());
  const Tensor y = tensor<float>({1});
  const Tensor counts = tensor<int>({0});
  kernel.launch(Groups{1}, Tensor(), Tensor(), y, 2);
  kernel.launch(Groups{1}, tensor<float>({10}), Tensor(), y, 2);
  kernel.launch(Groups{1}, Tensor(), counts, y, 2);
  EXPECT_EQ(y.item<float>(), 28);
  EXPECT_EQ(counts.item<int>(), 7);
  EXPECT_ERROR(invalid_argument, "'y' takes a tensor", kernel.launch(Groups{1}, y, counts, Tensor(), 2));
  EXPECT_ERROR(invalid_argument, "'bias' takes a tensor", kernel.launch(Groups{1}, 1, counts, y, 2));
  EXPECT_ERROR(unsupported_dtype, "'bias' takes f32", kernel.launch(Groups{1}, counts, counts, y, 2));
  EXPECT_ERROR(invalid_argument, "it takes 4 arguments", kernel.launch(Groups{1}, y));
}

TEST_P(OpenBuffers, AnAbsentOneCannotBeUsed) {
  const Kernel kernel({.source = "kernel k(out optional f32 y[]) {\n y[0] = 1; }", .file_name = "k.kr"},
                      device());
  EXPECT_ERROR(compile_failed, "k.kr:2:2: error: 'y' is absent", kernel.launch(Groups{1}, Tensor()));
}

TEST_P(OpenBuffers, AnAutoOneTakesAnyDtype) {
  // It does not compile with indices of T.
  const Kernel kernel({.source = R"(
    kernel k(in auto x[], in auto indices[], out auto y[]) { y[0] = x[indices[0]] + sizeof(indices); })",
                       .workgroup_size = {1}},
                      device());
  const Tensor floats = tensor<float>({0.5F, 1.5F});
  const Tensor y = tensor<float>({0});
  const Tensor whole = tensor<std::int64_t>({0});
  const Tensor byte = tensor<std::uint8_t>({1});
  kernel.launch(Groups{1}, floats, byte, y);
  kernel.launch(Groups{1}, tensor<int>({20, 30}), whole, whole);
  EXPECT_EQ(y.item<float>(), 2.5F);
  EXPECT_EQ(whole.item<std::int64_t>(), 28);

  const Stats before = stats();
  kernel.launch(Groups{1}, floats, byte, y);
  EXPECT_EQ(stats().compilations + stats().disk_hits, before.compilations + before.disk_hits);
  EXPECT_ERROR(compile_failed, "an index must be an integer", kernel.launch(Groups{1}, floats, floats, y));
}

KERNELRY_TEST_ON_EVERY_DEVICE(OpenBuffers);

TEST(OpenBufferSources, SayWhichBufferGivesTheDtype) {
  EXPECT_EQ(
      dtype_parameter({.source = "kernel k(vec<i32, 2> v, in optional T b[], f32 a[1 << 1], in T x[]) {}"}),
      3U);
  EXPECT_EQ(dtype_parameter({.source = "kernel k(in auto a[], in optional T b[]) {}"}), 1U);
}

TEST(OpenBufferSources, AreSpecializedByDefines) {
  KernelSource source{.source = "kernel k(in auto x[]) {}", .defines = {{"KR_DTYPE_x", "bf16"}}};
  EXPECT_EQ(dialect::translate(source, {}).signature.parameters[0].dtype, DType::bf16);
  source.defines["KR_DTYPE_x"] = "sqrt";
  EXPECT_ERROR(compile_failed, "KR_DTYPE_x must name a dtype", dialect::translate(source, {}));
  EXPECT_ERROR(
      compile_failed, "only a portable kernel's buffer",
      dialect::native_signature({.language = Language::cuda, .parameters = "in optional f32 x[]"}, {}));
}

}  // namespace
}  // namespace kernelry
