#include "backends/opencl/api.hpp"

#include "core/format.hpp"
#include "platform/driver_files.hpp"
#include "platform/shared_library.hpp"

namespace kernelry::opencl {
namespace {

std::string describe(cl_int status) {
#define KERNELRY_NAME(name) \
  if (status == (name)) return #name;
  KERNELRY_NAME(CL_DEVICE_NOT_AVAILABLE)
  KERNELRY_NAME(CL_COMPILER_NOT_AVAILABLE)
  KERNELRY_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
  KERNELRY_NAME(CL_OUT_OF_RESOURCES)
  KERNELRY_NAME(CL_OUT_OF_HOST_MEMORY)
  KERNELRY_NAME(CL_BUILD_PROGRAM_FAILURE)
  KERNELRY_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
  KERNELRY_NAME(CL_INVALID_VALUE)
  KERNELRY_NAME(CL_INVALID_COMMAND_QUEUE)
  KERNELRY_NAME(CL_INVALID_MEM_OBJECT)
  KERNELRY_NAME(CL_INVALID_BINARY)
  KERNELRY_NAME(CL_INVALID_BUILD_OPTIONS)
  KERNELRY_NAME(CL_INVALID_ARG_VALUE)
  KERNELRY_NAME(CL_INVALID_ARG_SIZE)
  KERNELRY_NAME(CL_INVALID_KERNEL_ARGS)
  KERNELRY_NAME(CL_INVALID_WORK_GROUP_SIZE)
  KERNELRY_NAME(CL_INVALID_WORK_ITEM_SIZE)
  KERNELRY_NAME(CL_INVALID_BUFFER_SIZE)
  KERNELRY_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
#undef KERNELRY_NAME
  return formatted("OpenCL error {}", status);
}

}  // namespace

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(platform::driver_files().opencl);
    Api table;
#define KERNELRY_BIND(name) library.bind(table.name, #name);
    KERNELRY_OPENCL_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
    return table;
  }();
  return loaded;
}

void check(cl_int status, const char* action, ErrorCode code) {
  if (status == CL_SUCCESS) return;
  const bool is_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
                         status == CL_INVALID_BUFFER_SIZE;
  fail(is_memory ? ErrorCode::out_of_memory : code, "{} gave {}", action, describe(status));
}

}  // namespace kernelry::opencl
