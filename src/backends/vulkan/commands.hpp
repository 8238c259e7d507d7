#pragma once

#include "backends/vulkan/context.hpp"

namespace kernelry::vulkan {

/// One thread at a time may record in its buffers, which live as long as it does.
Owned<VkCommandPool> make_command_pool(const Context& context);

/// A command buffer, whose each command follows all earlier work. A primary one is submitted once after each
/// begin(), and a secondary one is run any number of times.
class Commands {
public:
  Commands(const Context& context, VkCommandPool pool, std::size_t capacity, VkCommandBufferLevel level);

  VkCommandBuffer handle() const { return handle_; }
  /// Drops what it held.
  void begin();
  void copy(backend::Region to, backend::Region from);
  void launch(const backend::Kernel& kernel, const backend::Launch& launch);
  void execute(const Commands& secondary);

private:
  VkDescriptorPool descriptors();
  void follow_earlier_work();
  void barrier(VkPipelineStageFlags stages, VkAccessFlags access);

  const Context* vk_;
  std::uint32_t capacity_;
  bool is_primary_;
  bool needs_barrier_ = true;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
  /// Made for its first native shader.
  Owned<VkDescriptorPool> descriptors_;
};

}  // namespace kernelry::vulkan
