#include <kernelry/registry.hpp>

namespace {

const kernelry::Registration taken{{"mylib", "saxpy"}, {.source = "kernel other() {}"}};
const kernelry::Registration fresh{{"takes_names", "one"},
                                   {.source = "kernel one(out f32 y[]) { y[0] = 1; }"}};

}  // namespace
