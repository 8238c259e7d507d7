#include "backends/vulkan/pipeline.hpp"

#include <algorithm>
#include <cstring>

#include <glslang/SPIRV/spirv.hpp>

#include <kernelry/extend/arithmetic.hpp>

#include "backends/vulkan/allocator.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

bool uses(const ShaderInterface& shader, spv::Capability capability) {
  return std::count(shader.capabilities.begin(), shader.capabilities.end(), capability) > 0;
}

}  // namespace

Pipeline::Pipeline(const Context& context, Signature kernel_signature, bool is_portable, Spirv code,
                   std::string_view cached)
    : vk_(context), code_(std::move(code)) {
  signature = std::move(kernel_signature);
  portable = is_portable;
  const ShaderInterface shader = read_interface(code_, portable ? "" : signature.entry_point);
  if (!portable) {
    check_bindings(shader, signature);
    signature.entry_point = shader.entry_point;
    signature.workgroup_size = shader.workgroup_size;
  }
  check_support(shader);
  make_layout();
  // A driver passes over data that is not its own.
  cache_ = vk_.create(vk_.vkCreatePipelineCache, vk_.vkDestroyPipelineCache,
                      {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                       .initialDataSize = cached.size(),
                       .pInitialData = cached.data()},
                      "making a pipeline cache");
  make_pipeline(shader);
}

std::unique_ptr<Pipeline> Pipeline::load(const Context& context, const Signature& signature, bool portable,
                                         std::string_view binary) {
  std::uint64_t code_size = 0;
  if (binary.size() >= sizeof code_size) std::memcpy(&code_size, binary.data(), sizeof code_size);
  binary.remove_prefix(std::min(sizeof code_size, binary.size()));
  if (code_size > binary.size()) fail(ErrorCode::compile_failed, "the stored pipeline is cut short");
  // Copied, since a driver may read it as words.
  const std::string cached(binary.substr(code_size));
  return std::make_unique<Pipeline>(context, signature, portable,
                                    spirv_from_bytes(binary.substr(0, code_size)), cached);
}

std::string Pipeline::binary() const {
  std::size_t size = 0;
  vk_.check(vk_.vkGetPipelineCacheData(vk_.device, cache_.get(), &size, nullptr),
            "reading the pipeline cache");
  std::string cached(size, '\0');
  vk_.check(vk_.vkGetPipelineCacheData(vk_.device, cache_.get(), &size, cached.data()),
            "reading the pipeline cache");
  cached.resize(size);
  return stored_pipeline(code_, cached);
}

std::string stored_pipeline(const Spirv& code, const std::string& cached) {
  const std::uint64_t code_size = code.size() * 4;
  return std::string(reinterpret_cast<const char*>(&code_size), sizeof code_size) + spirv_to_bytes(code) +
         cached;
}

void Pipeline::check_support(const ShaderInterface& shader) const {
  const auto require = [&](spv::Capability capability, VkBool32 is_present, const char* what,
                           ErrorCode code) {
    if (!is_present && uses(shader, capability)) {
      fail(code, "the kernel uses {}, which {} lacks", what, vk_.owner.properties.name);
    }
  };
  const Features& has = vk_.adapter.features;
  using enum ErrorCode;
  require(spv::CapabilityFloat64, has.core.features.shaderFloat64, "f64", unsupported_dtype);
  require(spv::CapabilityFloat16, has.v12.shaderFloat16, "f16 arithmetic", unsupported_dtype);
  require(spv::CapabilityInt16, has.core.features.shaderInt16, "16-bit integers", unsupported_dtype);
  require(spv::CapabilityInt8, has.v12.shaderInt8, "8-bit integers", unsupported_dtype);
  require(spv::CapabilityStorageBuffer16BitAccess, has.v11.storageBuffer16BitAccess, "16-bit buffers",
          unsupported_dtype);
  require(spv::CapabilityStorageBuffer8BitAccess, has.v12.storageBuffer8BitAccess, "8-bit buffers",
          unsupported_dtype);
  require(spv::CapabilityInt64Atomics, !shader.has_64_bit_buffer_atomics || has.v12.shaderBufferInt64Atomics,
          "64-bit atomics on a buffer", backend_not_supported);
  require(spv::CapabilityInt64Atomics, !shader.has_64_bit_shared_atomics || has.v12.shaderSharedInt64Atomics,
          "64-bit atomics on shared memory", backend_not_supported);
  require(spv::CapabilityAtomicFloat32AddEXT, has.atomic_float.shaderBufferFloat32AtomicAdd, "f32 atomics",
          backend_not_supported);
  require(spv::CapabilityVulkanMemoryModel, has.v12.vulkanMemoryModel, "Vulkan's memory model",
          backend_not_supported);
  require(spv::CapabilityCooperativeMatrixNV, has.nvidia_matrices.cooperativeMatrix, "cooperative matrices",
          backend_not_supported);

  const VkPhysicalDeviceLimits& limits = vk_.adapter.limits();
  const Dim3 size = shader.workgroup_size;
  if (size.x > limits.maxComputeWorkGroupSize[0] || size.y > limits.maxComputeWorkGroupSize[1] ||
      size.z > limits.maxComputeWorkGroupSize[2] || size.product() > limits.maxComputeWorkGroupInvocations) {
    fail(backend_not_supported, "a workgroup of {} x {} x {} is too large for {}", size.x, size.y, size.z,
         vk_.owner.properties.name);
  }
}

void Pipeline::make_layout() {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::uint32_t push_size = 0;
  for (std::size_t i = 0; !portable && i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.is_buffer()) {
      bindings.push_back({static_cast<std::uint32_t>(bindings.size()), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                          VK_SHADER_STAGE_COMPUTE_BIT});
    } else {
      push_offsets_.push_back(round_up(push_size, parameter.alignment));
      push_size = push_offsets_.back() + parameter.size;
    }
  }
  const VkPhysicalDeviceLimits& limits = vk_.adapter.limits();
  const std::uint32_t most_buffers = std::min(max_bindings, limits.maxPerStageDescriptorStorageBuffers);
  if (bindings.size() > most_buffers || push_size > limits.maxPushConstantsSize) {
    fail(ErrorCode::backend_not_supported,
         "the shader takes {} buffers and {} bytes of values, and {} allows {} and {}", bindings.size(),
         push_size, vk_.owner.properties.name, most_buffers, limits.maxPushConstantsSize);
  }
  if (!bindings.empty()) {
    set_layout_ = vk_.create(vk_.vkCreateDescriptorSetLayout, vk_.vkDestroyDescriptorSetLayout,
                             {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                              .bindingCount = static_cast<std::uint32_t>(bindings.size()),
                              .pBindings = bindings.data()},
                             "making a layout");
  }
  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  portable ? vk_.owner.target.max_block_size : limits.maxPushConstantsSize};
  layout_ = vk_.create(vk_.vkCreatePipelineLayout, vk_.vkDestroyPipelineLayout,
                       {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                        .setLayoutCount = set_layout ? 1U : 0U,
                        .pSetLayouts = &set_layout,
                        .pushConstantRangeCount = 1,
                        .pPushConstantRanges = &range},
                       "making a layout");
}

void Pipeline::make_pipeline(const ShaderInterface& shader) {
  const Owned<VkShaderModule> module = vk_.create(vk_.vkCreateShaderModule, vk_.vkDestroyShaderModule,
                                                  {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                   .codeSize = code_.size() * 4,
                                                   .pCode = code_.data()},
                                                  "loading the SPIR-V");
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = module.get(),
                                             .pName = shader.entry_point.c_str()},
                                   .layout = layout_.get()};
  const std::uint32_t subgroup_size = vk_.adapter.subgroup_size;
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT required{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = subgroup_size};
  const bool relies_on_subgroups = portable || uses(shader, spv::CapabilityCooperativeMatrixNV);
  if (relies_on_subgroups && vk_.adapter.requires_subgroup_size) info.stage.pNext = &required;
  if (relies_on_subgroups && subgroup_size > 1 && signature.workgroup_size.x % subgroup_size == 0) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  vk_.check(vk_.vkCreateComputePipelines(vk_.device, cache_.get(), 1, &info, nullptr, &pipeline),
            "compiling the pipeline", ErrorCode::compile_failed);
  pipeline_ = {pipeline, {vk_.device, vk_.vkDestroyPipeline}};
}

void Pipeline::bind_buffers(VkCommandBuffer commands, VkDescriptorPool descriptors,
                            const backend::Launch& launch) const {
  std::array<VkDescriptorBufferInfo, max_bindings> buffers{};
  for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
    buffers[i] = locate(launch.buffers[i]);
    // A range cannot be empty, and a shader may read bytes as words.
    buffers[i].range = round_up(std::max<VkDeviceSize>(buffers[i].range, 1), 4);
    if (buffers[i].range > vk_.adapter.limits().maxStorageBufferRange) {
      fail(ErrorCode::backend_not_supported,
           "buffer {} has {} bytes, and {} binds {} at most; a portable kernel has no limit", i,
           launch.buffers[i].size, vk_.owner.properties.name, vk_.adapter.limits().maxStorageBufferRange);
    }
  }
  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkDescriptorSetAllocateInfo request{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = descriptors,
                                            .descriptorSetCount = 1,
                                            .pSetLayouts = &set_layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  vk_.check(vk_.vkAllocateDescriptorSets(vk_.device, &request, &set), "binding buffers");
  for (std::uint32_t binding = 0; binding < launch.buffers.size(); ++binding) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &buffers[binding]};
    vk_.vkUpdateDescriptorSets(vk_.device, 1, &write, 0, nullptr);
  }
  vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0,
                              nullptr);
}

void Pipeline::push(VkCommandBuffer commands, std::uint32_t offset, std::span<const std::byte> bytes) const {
  if (bytes.empty()) return;
  vk_.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, offset, bytes.size(),
                         bytes.data());
}

void Pipeline::record(VkCommandBuffer commands, VkDescriptorPool descriptors,
                      const backend::Launch& launch) const {
  vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  if (portable) {
    push(commands, 0, launch.spill ? std::as_bytes(std::span(&launch.spill->address, 1)) : launch.block);
  } else {
    if (launch.dynamic_shared_memory > 0)
      fail(ErrorCode::backend_not_supported, "Vulkan has no dynamic shared memory");
    if (uses_descriptors()) bind_buffers(commands, descriptors, launch);
    auto offset = push_offsets_.begin();
    for (const Parameter& parameter : signature.parameters) {
      if (!parameter.is_buffer())
        push(commands, *offset++, launch.block.subspan(parameter.offset, parameter.size));
    }
  }
  vk_.vkCmdDispatch(commands, launch.groups.x, launch.groups.y, launch.groups.z);
}

}  // namespace kernelry::vulkan
