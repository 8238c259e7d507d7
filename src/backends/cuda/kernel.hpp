#pragma once

#include "backends/cuda/context.hpp"

namespace kernelry::cuda {

class CudaKernel final : public backend::Kernel {
public:
  /// The code is what Compiled holds.
  CudaKernel(const Context& context, Signature signature, bool portable, std::string code);

  std::string binary() const override { return code_; }
  /// The context is current.
  void launch(StreamHandle stream, const backend::Launch& launch) const;

private:
  int attribute(FunctionAttribute which) const;
  void check_parameters() const;

  const Context& context_;
  std::string code_;
  Owned<ModuleHandle, &Api::module_unload> module_;
  FunctionHandle function_ = nullptr;
  /// What the source requires beyond its static arrays, for an `extern __shared__` one.
  std::size_t undeclared_shared_memory_ = 0;
  bool overlaps_ = false;
};

}  // namespace kernelry::cuda
