#include <kernelry/extend/declare.hpp>
#include <kernelry/registry.hpp>

namespace {

const kernelry::Registration taken{{"mylib", "saxpy"}, {.source = "kernel other() {}"}};
const kernelry::Operator& other_softmax = kernelry::declare(
    kernelry::OperatorInfo{.name = "softmax", .results = {"y"}}, kernelry::Implementation());
const kernelry::Registration fresh{{"takes_names", "one"},
                                   {.source = "kernel one(out f32 y[]) { y[0] = 1; }"}};

}  // namespace
