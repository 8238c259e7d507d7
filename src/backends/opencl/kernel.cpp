#include "backends/opencl/kernel.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace kernelry::opencl {

ClKernel::ClKernel(const Context& context, Owned<cl_program> program, const std::string& options,
                   Signature kernel_signature, bool is_portable)
    : program_(std::move(program)) {
  signature = std::move(kernel_signature);
  portable = is_portable;
  cl_int status = api().clBuildProgram(program_.get(), 1, &context.id, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log =
        query<std::string>(api().clGetProgramBuildInfo, program_.get(), context.id, CL_PROGRAM_BUILD_LOG);
    if (!log.empty()) throw Error(ErrorCode::compile_failed, log);
  }
  check(status, "building the kernel", ErrorCode::compile_failed);

  kernel_.reset(api().clCreateKernel(program_.get(), signature.entry_point.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) {
    fail(ErrorCode::compile_failed, "the source has no kernel named '{}'", signature.entry_point);
  }
  check(status, "making the kernel", ErrorCode::compile_failed);
  argument_count_ = query<cl_uint>(api().clGetKernelInfo, kernel_.get(), CL_KERNEL_NUM_ARGS);

  // NVIDIA's driver answers 256 for any kernel, and launches more.
  if (context.device.target.is_nvidia) return;
  const auto most_threads = static_cast<std::int64_t>(query<std::size_t>(
      api().clGetKernelWorkGroupInfo, kernel_.get(), context.id, CL_KERNEL_WORK_GROUP_SIZE));
  if (signature.workgroup_size.product() > most_threads) {
    fail(ErrorCode::backend_not_supported,
         "the kernel has {} threads in a workgroup, and its driver allows it {}",
         signature.workgroup_size.product(), most_threads);
  }
}

std::string ClKernel::binary() const {
  std::string bytes(query<std::size_t>(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES),
                    '\0');
  if (bytes.empty()) return bytes;
  char* destination = bytes.data();
  check(
      api().clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof destination, &destination, nullptr),
      "reading the binary");
  return bytes;
}

void ClKernel::check_parameters() const {
  constexpr cl_kernel_arg_address_qualifier unknown = 0;
  std::vector<cl_kernel_arg_address_qualifier> spaces(argument_count_, unknown);
  for (cl_uint i = 0; i < argument_count_; ++i) {
    const cl_int status = api().clGetKernelArgInfo(kernel_.get(), i, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                                   sizeof spaces[i], &spaces[i], nullptr);
    // A driver that took the program from a cache of its own may not know.
    if (status != CL_KERNEL_ARG_INFO_NOT_AVAILABLE) check(status, "a query");
  }
  const bool ends_with_local = argument_count_ == signature.parameters.size() + 1 &&
                               (spaces.back() == CL_KERNEL_ARG_ADDRESS_LOCAL || spaces.back() == unknown);
  const cl_uint count = argument_count_ - (ends_with_local ? 1 : 0);
  if (count != signature.parameters.size()) {
    fail(ErrorCode::compile_failed, "the kernel has {} parameters, and its `parameters` name {}", count,
         signature.parameters.size());
  }
  for (cl_uint i = 0; i < count; ++i) {
    const Parameter& parameter = signature.parameters[i];
    const cl_kernel_arg_address_qualifier space = spaces[i];
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
      fail(ErrorCode::compile_failed, "'{}' is local memory, which only a last parameter may be",
           parameter.name);
    }
    if (space != unknown && parameter.is_buffer() == (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)) {
      fail(ErrorCode::compile_failed, "'{}' is a {} in its `parameters`, and not in the kernel",
           parameter.name, parameter.is_buffer() ? "buffer" : "value");
    }
  }
}

void ClKernel::set_buffer(cl_uint position, const void* handle) const {
  check(api().clSetKernelArg(kernel_.get(), position, sizeof handle, &handle), "passing a buffer");
}

void ClKernel::set_portable_arguments(const backend::Launch& launch) const {
  cl_uint position = 0;
  serials_.resize(launch.buffers.size());
  for (const backend::Region& region : launch.buffers) {
    const auto& buffer = static_cast<const Buffer&>(*region.memory);
    if (serials_[position] != buffer.serial) set_buffer(position, buffer.handle);
    serials_[position++] = buffer.serial;
  }
  if (launch.spill) {
    set_buffer(position, launch.spill->handle);
  } else if (position < argument_count_) {
    check(api().clSetKernelArg(kernel_.get(), position, launch.block.size(), launch.block.data()),
          "passing the values");
  }
}

std::vector<Owned<cl_mem>> ClKernel::set_native_arguments(const backend::Launch& launch) const {
  std::vector<Owned<cl_mem>> views;
  const backend::Region* buffer = launch.buffers.data();
  cl_uint position = 0;
  for (const Parameter& parameter : signature.parameters) {
    if (!parameter.is_buffer()) {
      const std::byte* value = launch.block.data() + parameter.offset;
      if (api().clSetKernelArg(kernel_.get(), position++, parameter.size, value) != CL_SUCCESS) {
        fail(ErrorCode::invalid_argument,
             "the kernel does not take the {} bytes that its `parameters` give '{}'", parameter.size,
             parameter.name);
      }
      continue;
    }
    auto* handle = static_cast<cl_mem>(buffer->memory->handle);
    if (buffer->offset != 0) {
      const cl_buffer_region region{buffer->offset, buffer->size};
      views.push_back(create("viewing a buffer", api().clCreateSubBuffer, handle, cl_mem_flags{0},
                             CL_BUFFER_CREATE_TYPE_REGION, &region));
      handle = views.back().get();
    }
    set_buffer(position++, handle);
    ++buffer;
  }
  if (position < argument_count_) {
    const std::size_t size = std::max<std::size_t>(signature.shared_memory + launch.dynamic_shared_memory, 4);
    check(api().clSetKernelArg(kernel_.get(), position, size, nullptr), "passing local memory");
  } else if (launch.dynamic_shared_memory > 0) {
    fail(ErrorCode::invalid_argument, "dynamic shared memory needs a last `local` parameter in the kernel");
  }
  return views;
}

void ClKernel::launch(cl_command_queue queue, const backend::Launch& launch) const {
  std::array<std::size_t, 3> local{};
  std::array<std::size_t, 3> global{};
  for (int axis = 0; axis < 3; ++axis) {
    local[axis] = signature.workgroup_size[axis];
    global[axis] = local[axis] * launch.groups[axis];
  }
  const std::lock_guard lock(arguments_);
  std::vector<Owned<cl_mem>> views;
  if (portable) {
    set_portable_arguments(launch);
  } else {
    views = set_native_arguments(launch);
  }
  check(api().clEnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, global.data(), local.data(), 0,
                                     nullptr, nullptr),
        "the launch");
}

}  // namespace kernelry::opencl
