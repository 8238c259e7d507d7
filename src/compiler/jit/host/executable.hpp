#pragma once

#include <span>

#include "compiler/jit/host/context.hpp"
#include "compiler/jit/host/loader.hpp"

namespace kernelry::jit {

/// A compiled kernel, ready to run. Any number of threads may run it at once.
class Executable {
public:
  /// Takes Compiled's two parts.
  Executable(const Signature& signature, std::string_view code);

  /// How many groups are worth handing to another processor.
  std::int64_t groups_in_grain() const { return groups_in_grain_; }

  /// As InterpretedKernel::run.
  void run(std::span<const std::byte> block, std::span<const dialect::Bounds> buffers, Dim3 groups,
           std::int64_t first, std::int64_t last) const;

private:
  Plan plan_;
  LoadedObject object_;
  Run* run_;
  std::int64_t groups_in_grain_;
};

}  // namespace kernelry::jit
