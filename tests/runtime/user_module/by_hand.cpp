#include <kernelry/registry.hpp>

namespace {

const kernelry::Registration by_hand{
    {"user_module", "by_hand"}, kernelry::KernelSource{.source = "kernel one(out f32 y[]) { y[0] = 1; }"}};

}  // namespace
