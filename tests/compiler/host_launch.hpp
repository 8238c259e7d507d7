// Runs a kernel of one i32 buffer on the CPU, in a chosen way and with no device.
#pragma once

#include "compiler/interpreter/interpreter.hpp"
#include "compiler/jit/host/executable.hpp"
#include "compiler/jit/jit.hpp"
#include "compiler/kernels.hpp"

namespace kernelry {

/// The statements start at line 2 of k.kr. `i` is the thread's global id, and y holds its own indices.
struct HostLaunch {
  std::string body;
  int threads = 8;
  int groups = 1;
  int length = threads * groups;
  std::string helpers;

  KernelSource source() const {
    return {.source = helpers + "kernel k(inout i32 y[]) { const i32 i = global_id(0), t = local_id(0);\n" +
                      body + "\n}",
            .workgroup_size = {threads},
            .file_name = "k.kr"};
  }
  static dialect::Specialization specialization() { return {.target = {.subgroup_size = 8}}; }

  std::vector<int> with(const auto& run) const {
    std::vector<int> y = counting<int>(length);
    const auto bytes = std::as_bytes(std::span(y));
    // The buffer, and then the first group, which is 0.
    const std::array<const void*, 2> block{y.data()};
    run(std::as_bytes(std::span(block)),
        std::array{dialect::Bounds{bytes.data(), bytes.data() + bytes.size()}});
    return y;
  }

  std::vector<int> interpret() const {
    const dialect::InterpretedKernel kernel(source(), specialization());
    return with([&](auto block, const auto& buffers) { kernel.run(block, buffers, {groups}, 0, groups); });
  }

  std::vector<int> debug() const {
    const dialect::InterpretedKernel kernel(source(), specialization());
    return with([&](auto block, const auto& buffers) { kernel.debug(block, buffers, {groups}); });
  }

  std::vector<int> compile_and_run(
      const jit::Processor& processor = jit::Processor::of(vector_level())) const {
    const jit::Compiled compiled = jit::compile(source(), specialization(), processor);
    const jit::Executable kernel(compiled.signature, compiled.code);
    return with([&](auto block, const auto& buffers) { kernel.run(block, buffers, {groups}, 0, groups); });
  }

  /// As the CPU does outside the debugger.
  std::vector<int> run() const {
    if constexpr (jit::is_built) return compile_and_run();
    return interpret();
  }
};

}  // namespace kernelry
