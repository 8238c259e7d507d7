#include <algorithm>
#include <deque>
#include <optional>

#include <kernelry/extend/cpu/parallel.hpp>

#include "backends/lowering.hpp"
#include "backends/vulkan/allocator.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

// For a GPU that does not say. Launch plans need only the order of magnitude.
constexpr int assumed_compute_units = 64;

std::string vendor_name(std::uint32_t id) {
  switch (id) {
    case 0x1002: return "AMD";
    case 0x106b: return "Apple";
    case 0x10de: return "NVIDIA";
    case 0x13b5: return "Arm";
    case 0x5143: return "Qualcomm";
    case 0x8086: return "Intel";
    case VK_VENDOR_ID_MESA: return "Mesa";
    default: return formatted("vendor {:#x}", id);
  }
}

DeviceProperties properties_of(const Adapter& adapter) {
  const int type = std::max(adapter.memory_type(~0U, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0);
  const std::size_t memory = adapter.memory.memoryHeaps[adapter.memory.memoryTypes[type].heapIndex].size;
  const std::uint32_t version = adapter.core.apiVersion;
  const bool is_gpu = adapter.core.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  return {
      .name = adapter.core.deviceName,
      .vendor = vendor_name(adapter.core.vendorID),
      .driver = formatted("Vulkan {}.{}, {} {}", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                          adapter.v12.driverName, adapter.v12.driverInfo),
      .is_gpu = is_gpu,
      .memory = memory,
      .max_allocation = std::min<std::size_t>(memory, adapter.v11.maxMemoryAllocationSize),
      .compute_units = is_gpu ? adapter.multiprocessors.value_or(assumed_compute_units) : cpu::thread_count(),
      .max_workgroup_size = static_cast<int>(adapter.max_workgroup_size),
      .shared_memory = adapter.limits().maxComputeSharedMemorySize,
      .subgroup_size = static_cast<int>(adapter.subgroup_size),
      .has_f64 = adapter.features.core.features.shaderFloat64 != 0,
      .loop_limit = adapter.v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE ? lavapipe_loop_limit : 0};
}

class VulkanDevice final : public backend::Device {
public:
  explicit VulkanDevice(VkPhysicalDevice handle) : adapter_(handle) {
    properties = properties_of(adapter_);
    is_integrated = adapter_.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    const VkPhysicalDeviceLimits& most = adapter_.limits();
    target = {.language = Language::glsl,
              .subgroup_size = properties.subgroup_size,
              .max_block_size = std::min(most.maxPushConstantsSize, 256U),
              .loop_limit = properties.loop_limit,
              .is_nvidia = adapter_.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY,
              .has_f32_atomic_add = adapter_.features.atomic_float.shaderBufferFloat32AtomicAdd != 0,
              .preserves_special_f32 = adapter_.v12.shaderSignedZeroInfNanPreserveFloat32 != 0,
              .preserves_special_f64 = adapter_.v12.shaderSignedZeroInfNanPreserveFloat64 != 0,
              .has_8_bit_storage = adapter_.features.v12.storageBuffer8BitAccess != 0,
              .has_16_bit_storage = adapter_.features.v11.storageBuffer16BitAccess != 0,
              .shared_memory = most.maxComputeSharedMemorySize,
              .matrix_unit = adapter_.matrix_unit};
    properties.has_tensor_cores = target.is_nvidia && adapter_.features.nvidia_matrices.cooperativeMatrix &&
                                  adapter_.features.v12.vulkanMemoryModel && target.subgroup_size == 32;
    const auto groups = [&](int axis) {
      return std::min<std::int64_t>(most.maxComputeWorkGroupCount[axis], INT32_MAX);
    };
    limits = {.max_groups = {groups(0), groups(1), groups(2)},
              .binding_alignment = std::max<std::size_t>(most.minStorageBufferOffsetAlignment, 4),
              .languages = {Language::spirv, Language::glsl}};
  }

  void start() override {
    const Context& vk = context_.emplace(*this, adapter_);
    allocator_.emplace(vk);
    for (std::uint32_t index = 0; index < adapter_.queue_count; ++index) {
      vk.vkGetDeviceQueue(vk.device, adapter_.queue_family, index, &hardware_.emplace_back().handle);
    }
  }

  std::unique_ptr<backend::Memory> allocate(std::size_t size) override { return allocator_->allocate(size); }

  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) override {
    return allocator_->allocate_staging(size);
  }

  std::unique_ptr<backend::Queue> make_queue() override {
    return vulkan::make_queue(*context_, hardware_[queues_made_++ % hardware_.size()]);
  }

  std::string identity() const override {
    const VkPhysicalDeviceProperties& core = adapter_.core;
    return formatted("vulkan {} {} {} {} {} {} {}", properties.name, properties.driver, core.vendorID,
                     core.deviceID, core.driverVersion, joined(core.pipelineCacheUUID),
                     glsl_compiler_identity());
  }

  std::unique_ptr<backend::Kernel> compile(const KernelSource& source, DType dtype,
                                           bool wide_index) override {
    backend::Lowered lowered = backend::lower(source, dtype, wide_index, *this);
    // GLSL has only `main`.
    if (source.language == Language::glsl) lowered.signature.entry_point.clear();
    Spirv code =
        source.language == Language::spirv ? spirv_from_bytes(source.source) : compile_glsl(lowered.source);
    if (!lowered.portable) validate(code);
    return std::make_unique<Pipeline>(*context_, std::move(lowered.signature), lowered.portable,
                                      std::move(code), "");
  }

  std::unique_ptr<backend::Kernel> load(const Signature& signature, bool portable,
                                        std::string_view binary) override {
    return Pipeline::load(*context_, signature, portable, binary);
  }

private:
  Adapter adapter_;
  std::optional<Context> context_;
  std::optional<Allocator> allocator_;
  std::deque<HardwareQueue> hardware_;
  std::atomic<std::size_t> queues_made_ = 0;
};

}  // namespace

backend::Discovery discover() {
  backend::Discovery found;
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(instance().vkEnumeratePhysicalDevices, instance().handle)) {
    found.attempt([&] { found.devices.push_back(std::make_unique<VulkanDevice>(handle)); });
  }
  return found;
}

}  // namespace kernelry::vulkan
