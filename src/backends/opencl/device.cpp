#include <algorithm>
#include <vector>

#include "backends/lowering.hpp"
#include "backends/opencl/flatten.hpp"
#include "backends/opencl/kernel.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/opencl/queue.hpp"
#include "core/format.hpp"

namespace kernelry::opencl {
namespace {

constexpr cl_uint nvidia_vendor = 0x10de;
/// CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, and MINOR_NV.
constexpr cl_device_info nvidia_major = 0x4000;
constexpr cl_device_info nvidia_minor = 0x4001;
/// The driver reports 48 KiB, and takes this much.
constexpr std::uint32_t hopper_local_memory = 200 << 10;
constexpr cl_int no_platform = -1001;

/// Drivers pin a buffer that they allocate on the host, and so copy to and from its mapping directly.
struct MappedBuffer final : Buffer {
  MappedBuffer(Owned<cl_mem> buffer, std::size_t bytes, cl_command_queue queue)
      : Buffer(std::move(buffer), bytes), queue(queue) {
    cl_int status = CL_SUCCESS;
    host = static_cast<std::byte*>(api().clEnqueueMapBuffer(
        queue, owned.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &status));
    check(status, "mapping pinned memory");
  }
  ~MappedBuffer() override {
    api().clEnqueueUnmapMemObject(queue, owned.get(), host, 0, nullptr, nullptr);
    api().clFinish(queue);
  }

  cl_command_queue queue;
};

class ClDevice final : public backend::Device {
public:
  ClDevice(cl_platform_id platform, cl_device_id id) : context_{*this, id}, platform_(platform) {
    const auto name = info<std::string>(CL_DEVICE_NAME);
    const auto version = info<std::string>(CL_DEVICE_VERSION);
    if (version < "OpenCL 1.2")
      fail(ErrorCode::backend_not_available, "{} has {}, and needs 1.2", name, version);
    if (!info<cl_bool>(CL_DEVICE_AVAILABLE) || !info<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE)) {
      fail(ErrorCode::backend_not_available, "{} is switched off, or has no compiler", name);
    }
    // NVIDIA has no subgroup extension, and takes inline PTX instead.
    const bool is_nvidia =
        info<cl_uint>(CL_DEVICE_VENDOR_ID) == nvidia_vendor &&
        query<std::string>(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME).starts_with("NVIDIA");
    properties = {.name = name,
                  .vendor = info<std::string>(CL_DEVICE_VENDOR),
                  .driver = formatted("{}, {}", version, info<std::string>(CL_DRIVER_VERSION)),
                  .is_gpu = (info<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0,
                  .memory = info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE),
                  .max_allocation = info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                  .compute_units = static_cast<int>(info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)),
                  .max_workgroup_size = static_cast<int>(info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)),
                  .shared_memory = info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
                  .subgroup_size = is_nvidia ? 32 : 1,
                  .has_f64 = info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0};
    // The other half of the parameters' room is for the buffers.
    const std::size_t block_size =
        std::min<std::size_t>(info<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE), 4096) / 2;
    const int capability =
        is_nvidia ? static_cast<int>(10 * info<cl_uint>(nvidia_major) + info<cl_uint>(nvidia_minor)) : 0;
    target = {.language = Language::opencl,
              .subgroup_size = properties.subgroup_size,
              .max_block_size = static_cast<std::uint32_t>(block_size),
              .is_nvidia = is_nvidia,
              .is_ampere_or_later = capability >= 80,
              .shared_memory = capability == 90 ? hopper_local_memory
                                                : static_cast<std::uint32_t>(std::min<std::size_t>(
                                                      properties.shared_memory, 256 << 10)),
              .matrix_unit = nvidia_matrix_unit(capability)};
    properties.has_tensor_cores = target.is_ampere_or_later;
    is_integrated = properties.is_gpu && info<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY);
    // OpenCL states no limit on groups. NVIDIA's are the hardware's; AMD and others count threads in 32 bits.
    limits = {.max_groups = {INT32_MAX, 65535, 65535},
              .max_threads = is_nvidia ? INT64_MAX : UINT32_MAX,
              .binding_alignment = info<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
              .languages = {Language::opencl}};
    const bool rounds_well =
        (info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    portable_options_ =
        rounds_well ? "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2";
  }

  void start() override {
    const std::array<cl_context_properties, 3> platform{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform_), 0};
    cl_int status = CL_SUCCESS;
    context_.handle.reset(api().clCreateContext(platform.data(), 1, &context_.id, nullptr, nullptr, &status));
    check(status, "starting the device", ErrorCode::backend_not_available);
    mapping_queue_ = command_queue(0);
  }

  std::unique_ptr<backend::Memory> allocate(std::size_t size) override {
    return std::make_unique<Buffer>(buffer(CL_MEM_READ_WRITE, size), size);
  }

  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) override {
    return std::make_unique<MappedBuffer>(buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size), size,
                                          mapping_queue_.get());
  }

  std::unique_ptr<backend::Memory> borrow_memory(void* native, std::size_t size) override {
    auto* handle = static_cast<cl_mem>(native);
    if (query<cl_context>(api().clGetMemObjectInfo, handle, CL_MEM_CONTEXT) != context_.handle.get() ||
        query<std::size_t>(api().clGetMemObjectInfo, handle, CL_MEM_SIZE) < size) {
      fail(ErrorCode::invalid_argument, "the cl_mem must be of this device's context, and hold {} bytes",
           size);
    }
    check(api().clRetainMemObject(handle), "retaining the buffer");
    return std::make_unique<Buffer>(Owned<cl_mem>(handle), size);
  }

  std::unique_ptr<backend::Queue> make_queue() override {
    return opencl::make_queue(context_, command_queue(CL_QUEUE_PROFILING_ENABLE));
  }

  std::unique_ptr<backend::Queue> borrow_queue(void* native) override {
    auto* handle = static_cast<cl_command_queue>(native);
    if (!handle) fail(ErrorCode::invalid_argument, "the command queue is null");
    const auto flags =
        query<cl_command_queue_properties>(api().clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
    if (query<cl_context>(api().clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT) != context_.handle.get() ||
        (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      fail(ErrorCode::invalid_argument,
           "the command queue must be of this device's context, and run in order");
    }
    check(api().clRetainCommandQueue(handle), "retaining the queue");
    return opencl::make_queue(context_, Owned<cl_command_queue>(handle));
  }

  std::string identity() const override {
    return formatted("opencl {} {} {} {}",
                     query<std::string>(api().clGetPlatformInfo, platform_, CL_PLATFORM_VERSION),
                     properties.name, properties.driver, options(true));
  }

  std::unique_ptr<backend::Kernel> compile(const KernelSource& source, DType dtype, bool wide_index) override
      try {
    const backend::Lowered lowered = backend::lower(source, dtype, wide_index, *this);
    const std::string text = lowered.portable ? lowered.source.source : flatten(lowered.source);
    const char* characters = text.c_str();
    auto kernel = std::make_unique<ClKernel>(context_,
                                             create("making a program", api().clCreateProgramWithSource,
                                                    context_.handle.get(), 1, &characters, nullptr),
                                             options(lowered.portable) + " " + joined(source.options, " "),
                                             lowered.signature, lowered.portable);
    if (!lowered.portable) kernel->check_parameters();
    return kernel;
  } catch (const Error& error) {
    // NVIDIA's compiler leaves out the name that #line gives.
    if (source.file_name.empty() || !std::string_view(error.what()).starts_with("<kernel>")) throw;
    fail(error.code(), "in {}: {}", source.file_name, error.what());
  }

  std::unique_ptr<backend::Kernel> load(const Signature& signature, bool portable,
                                        std::string_view binary) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    Owned<cl_program> program = create("loading a binary", api().clCreateProgramWithBinary,
                                       context_.handle.get(), 1, &context_.id, &size, &bytes, nullptr);
    return std::make_unique<ClKernel>(context_, std::move(program), options(portable), signature, portable);
  }

private:
  template <class T>
  T info(cl_device_info which) const {
    return query<T>(api().clGetDeviceInfo, context_.id, which);
  }

  // Without -w, some drivers print a count of warnings to stderr.
  std::string options(bool portable) const {
    return "-w " + (portable ? portable_options_ : "-cl-kernel-arg-info");
  }

  Owned<cl_mem> buffer(cl_mem_flags flags, std::size_t size) const {
    return create("allocating", api().clCreateBuffer, context_.handle.get(), flags, size, nullptr);
  }

  Owned<cl_command_queue> command_queue(cl_command_queue_properties flags) const {
    return create("making a queue", api().clCreateCommandQueue, context_.handle.get(), context_.id, flags);
  }

  Context context_;
  cl_platform_id platform_;
  std::string portable_options_;
  Owned<cl_command_queue> mapping_queue_;
};

/// Calls clGetPlatformIDs or clGetDeviceIDs, which report an empty list as an error.
template <class Id, class Function, class... Arguments>
std::vector<Id> list(cl_int none, Function function, Arguments... arguments) {
  cl_uint count = 0;
  const cl_int status = function(arguments..., 0, nullptr, &count);
  if (status == none || (status == CL_SUCCESS && count == 0)) return {};
  check(status, "listing devices", ErrorCode::backend_not_available);
  std::vector<Id> ids(count);
  check(function(arguments..., count, ids.data(), nullptr), "listing devices",
        ErrorCode::backend_not_available);
  return ids;
}

}  // namespace

backend::Discovery discover() {
  const auto platforms = list<cl_platform_id>(no_platform, api().clGetPlatformIDs);
  if (platforms.empty()) fail(ErrorCode::backend_not_available, "the OpenCL loader finds no driver");
  backend::Discovery found;
  for (cl_platform_id platform : platforms) {
    found.attempt([&] {
      for (cl_device_id id :
           list<cl_device_id>(CL_DEVICE_NOT_FOUND, api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        found.attempt([&] { found.devices.push_back(std::make_unique<ClDevice>(platform, id)); });
      }
    });
  }
  return found;
}

}  // namespace kernelry::opencl
