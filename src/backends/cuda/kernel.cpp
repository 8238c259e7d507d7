#include "backends/cuda/kernel.hpp"

#include "core/format.hpp"
#include "core/small_buffer.hpp"

namespace kernelry::cuda {
namespace {

std::array<unsigned, 3> narrowed(Dim3 size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y), static_cast<unsigned>(size.z)};
}

ModuleHandle load_module(const Context& context, const std::string& code) {
  std::array<char, 4096> log{};
  std::array options{JitOption::error_log, JitOption::error_log_size};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  ModuleHandle module = nullptr;
  const Result loaded =
      context.api.module_load(&module, code.c_str(), options.size(), options.data(), values.data());
  if (loaded != result::success) {
    const std::string details = log[0] == '\0' ? "" : formatted("{}\n", log.data());
    context.raise(loaded, details + "loading the kernel", ErrorCode::compile_failed);
  }
  return module;
}

}  // namespace

CudaKernel::CudaKernel(const Context& context, Signature kernel_signature, bool is_portable, std::string code)
    : context_(context), code_(std::move(code)), module_(nullptr, {&context}) {
  signature = std::move(kernel_signature);
  portable = is_portable;
  const OutsideCapture current(context);
  module_.reset(load_module(context, code_));
  const Result found = context.api.module_function(&function_, module_.get(), signature.entry_point.c_str());
  if (found == result::not_found) {
    fail(ErrorCode::compile_failed, "the source has no kernel named '{}'", signature.entry_point);
  }
  context.check(found, "loading the kernel", ErrorCode::compile_failed);
  if (!portable) check_parameters();
  // From sm_90, a portable kernel waits for the one ahead by itself. A graph can hold that from CUDA 12.3.
  overlaps_ = portable && context.api.launch_with && context.driver_version >= 12030 &&
              attribute(FunctionAttribute::ptx_version) >= 90;

  const int most_threads = attribute(FunctionAttribute::max_threads_per_block);
  if (signature.workgroup_size.product() > most_threads) {
    fail(ErrorCode::backend_not_supported,
         "the kernel's registers and bounds allow {} threads in a workgroup, not {}", most_threads,
         signature.workgroup_size.product());
  }
  const auto declared = static_cast<std::uint32_t>(attribute(FunctionAttribute::static_shared_memory));
  if (signature.shared_memory > declared) undeclared_shared_memory_ = signature.shared_memory - declared;
  if (!portable || undeclared_shared_memory_ > 0) {
    // A launch is held to 48 KiB unless the kernel has asked for more.
    const auto room = static_cast<int>(context.device.properties.shared_memory - declared);
    context.check(
        context.api.function_set_attribute(function_, FunctionAttribute::max_dynamic_shared_memory, room),
        "raising the kernel's shared memory");
  }
}

int CudaKernel::attribute(FunctionAttribute which) const {
  int value = 0;
  context_.check(context_.api.function_attribute(&value, which, function_), "asking about the kernel");
  return value;
}

// The driver reads as many arguments, of such sizes, as the code has: a wrong signature would crash it.
void CudaKernel::check_parameters() const {
  if (!context_.api.function_parameter) return;
  std::vector<std::size_t> sizes;
  for (std::size_t offset = 0, size = 0;
       context_.api.function_parameter(function_, sizes.size(), &offset, &size) == result::success;) {
    sizes.push_back(size);
  }
  if (sizes.size() != signature.parameters.size()) {
    fail(ErrorCode::compile_failed, "the kernel has {} parameters, and its `parameters` name {}",
         sizes.size(), signature.parameters.size());
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    const bool is_bool = parameter.fields.size() == 1 && parameter.fields[0].type == ScalarType::boolean;
    if (sizes[i] != parameter.size && !(is_bool && sizes[i] == 1)) {
      fail(ErrorCode::compile_failed, "'{}' has {} bytes in the kernel, and {} in its `parameters`",
           parameter.name, sizes[i], parameter.size);
    }
  }
}

void CudaKernel::launch(StreamHandle stream, const backend::Launch& launch) const {
  auto* block = const_cast<std::byte*>(launch.block.data());
  Address spill = launch.spill ? launch.spill->address : 0;
  SmallBuffer<void*, 32> arguments(portable ? 1 : signature.parameters.size());
  if (portable) {
    arguments[0] = launch.spill ? static_cast<void*>(&spill) : block;
  } else {
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = block + signature.parameters[i].offset;
  }

  const auto grid = narrowed(launch.groups);
  const auto threads = narrowed(signature.workgroup_size);
  const auto shared_memory = static_cast<unsigned>(undeclared_shared_memory_ + launch.dynamic_shared_memory);
  std::array<LaunchAttribute, 2> attributes;
  unsigned count = 0;
  if (overlaps_) attributes[count++] = {LaunchAttribute::overlaps, {1}};
  if (launch.cluster_size != Dim3{})
    attributes[count++] = {LaunchAttribute::cluster_size, narrowed(launch.cluster_size)};
  const LaunchParameters parameters{grid, threads, shared_memory, stream, attributes.data(), count};
  context_.check(count > 0
                     ? context_.api.launch_with(&parameters, function_, arguments.data(), nullptr)
                     : context_.api.launch(function_, grid[0], grid[1], grid[2], threads[0], threads[1],
                                           threads[2], shared_memory, stream, arguments.data(), nullptr),
                 "the launch");
}

}  // namespace kernelry::cuda
