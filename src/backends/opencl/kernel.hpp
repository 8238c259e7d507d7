#pragma once

#include <mutex>
#include <vector>

#include "backends/opencl/api.hpp"

namespace kernelry::opencl {

class ClKernel final : public backend::Kernel {
public:
  /// Builds the program, which was made from a source or a binary.
  ClKernel(const Context& context, Owned<cl_program> program, const std::string& options, Signature signature,
           bool portable);

  std::string binary() const override;
  /// Refuses a native signature that takes a buffer for a value, which would crash the driver.
  /// The program was built from a source, with -cl-kernel-arg-info.
  void check_parameters() const;
  void launch(cl_command_queue queue, const backend::Launch& launch) const;

private:
  void set_buffer(cl_uint position, const void* handle) const;
  void set_portable_arguments(const backend::Launch& launch) const;
  /// Gives the sub-buffers that it made.
  std::vector<Owned<cl_mem>> set_native_arguments(const backend::Launch& launch) const;

  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  cl_uint argument_count_ = 0;
  /// A cl_kernel holds one set of arguments, from the first that is set until it is enqueued.
  mutable std::mutex arguments_;
  /// Of the buffers that a portable kernel holds, which need not be set again.
  mutable std::vector<std::uint64_t> serials_;
};

}  // namespace kernelry::opencl
