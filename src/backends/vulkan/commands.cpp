#include "backends/vulkan/commands.hpp"

#include "backends/vulkan/allocator.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace kernelry::vulkan {
namespace {

constexpr VkPipelineStageFlags work_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags work_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags work_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Owned<VkCommandPool> make_command_pool(const Context& context) {
  return context.create(context.vkCreateCommandPool, context.vkDestroyCommandPool,
                        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                         .queueFamilyIndex = context.adapter.queue_family},
                        "making a command pool");
}

Commands::Commands(const Context& context, VkCommandPool pool, std::size_t capacity,
                   VkCommandBufferLevel level)
    : vk_(&context),
      capacity_(static_cast<std::uint32_t>(capacity)),
      is_primary_(level == VK_COMMAND_BUFFER_LEVEL_PRIMARY) {
  const VkCommandBufferAllocateInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = pool,
                                            .level = level,
                                            .commandBufferCount = 1};
  vk_->check(vk_->vkAllocateCommandBuffers(vk_->device, &request, &handle_), "making a command buffer");
}

void Commands::begin() {
  const char* action = "starting a command buffer";
  if (descriptors_) vk_->check(vk_->vkResetDescriptorPool(vk_->device, descriptors_.get(), 0), action);
  const VkCommandBufferInheritanceInfo inherited{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = is_primary_ ? VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
                                                           : VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                      .pInheritanceInfo = is_primary_ ? nullptr : &inherited};
  vk_->check(vk_->vkBeginCommandBuffer(handle_, &info), action);
  // A secondary buffer's first barrier is made by execute(), where older validation layers can see it.
  needs_barrier_ = is_primary_;
}

void Commands::copy(backend::Region to, backend::Region from) {
  const VkDescriptorBufferInfo target = locate(to);
  const VkDescriptorBufferInfo source = locate(from);
  const VkBufferCopy region{source.offset, target.offset, to.size};
  follow_earlier_work();
  vk_->vkCmdCopyBuffer(handle_, source.buffer, target.buffer, 1, &region);
  if (to.memory->host) barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

void Commands::launch(const backend::Kernel& kernel, const backend::Launch& launch) {
  const auto& pipeline = static_cast<const Pipeline&>(kernel);
  follow_earlier_work();
  pipeline.record(handle_, pipeline.uses_descriptors() ? descriptors() : VK_NULL_HANDLE, launch);
}

void Commands::execute(const Commands& secondary) {
  follow_earlier_work();
  vk_->vkCmdExecuteCommands(handle_, 1, &secondary.handle_);
}

VkDescriptorPool Commands::descriptors() {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity_ * max_bindings};
  if (!descriptors_) {
    descriptors_ = vk_->create(vk_->vkCreateDescriptorPool, vk_->vkDestroyDescriptorPool,
                               {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                .maxSets = capacity_,
                                .poolSizeCount = 1,
                                .pPoolSizes = &size},
                               "binding buffers");
  }
  return descriptors_.get();
}

void Commands::follow_earlier_work() {
  if (needs_barrier_) barrier(work_stages, work_reads | work_writes);
  needs_barrier_ = true;
}

void Commands::barrier(VkPipelineStageFlags stages, VkAccessFlags access) {
  const VkMemoryBarrier memory{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = work_writes, .dstAccessMask = access};
  vk_->vkCmdPipelineBarrier(handle_, work_stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace kernelry::vulkan
