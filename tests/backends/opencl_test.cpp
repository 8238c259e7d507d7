#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using OpenClSource = DeviceTest;

KernelSource opencl(const char* text, const char* parameters) {
  return {.source = text,
          .language = Language::opencl,
          .entry_point = "k",
          .workgroup_size = {1},
          .parameters = parameters};
}

TEST_P(OpenClSource, IncludesGuardedHeadersOnce) {
  KernelSource source =
      opencl("#include \"a.h\"\n # include <a.h>\nkernel void k(global float* y) { y[0] = a() + b(); }",
             "out f32 y[]");
  source.headers = {{"a.h", "#pragma once\r\n#include \"b.h\"\r\nfloat a() { return 1; }"},
                    {"b.h", "#ifndef B\n#define B\n#include \"a.h\"\nfloat b() { return 2; }\n#endif"}};
  const Tensor y = filled(1, 0, device());
  Kernel(source, device()).launch(Items{1}, y);
  EXPECT_EQ(y.item<float>(), 3);
}

TEST_P(OpenClSource, MustMatchItsParameters) {
  const char* text = "kernel void k(global float* y, int n) { y[0] = n; }";
  EXPECT_ERROR(compile_failed, "'y' is a value", Kernel(opencl(text, "i64 y, i32 n"), device()));
  EXPECT_ERROR(compile_failed, "no kernel named 'k'",
               Kernel(opencl("kernel void other(global int* y) { *y = 0; }", ""), device()));
  const Tensor y = filled(2, 0, device());
  EXPECT_ERROR(invalid_argument, "'n'",
               Kernel(opencl(text, "out f32 y[], i64 n"), device()).launch(Items{1}, y, 1));
  EXPECT_ERROR(invalid_argument, "negative stride",
               Kernel(opencl(text, "out strided f32 y[], i32 n"), device())
                   .launch(Items{1}, y.slice(0, 1, -3, -1), 1));
}

KERNELRY_TEST_ON(OpenClSource, test_devices(Backend::opencl));

}  // namespace
}  // namespace kernelry
