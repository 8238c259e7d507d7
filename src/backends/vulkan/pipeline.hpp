#pragma once

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/spirv.hpp"

namespace kernelry::vulkan {

/// The most buffers that a native shader may bind.
inline constexpr std::uint32_t max_bindings = 32;

class Pipeline final : public backend::Kernel {
public:
  /// `cached` is what the driver kept of this pipeline before, or is empty.
  Pipeline(const Context& context, Signature signature, bool portable, Spirv code, std::string_view cached);

  /// From what binary() gave.
  static std::unique_ptr<Pipeline> load(const Context& context, const Signature& signature, bool portable,
                                        std::string_view binary);

  /// The SPIR-V, and the pipeline's own VkPipelineCache: with it, the driver compiles nothing.
  std::string binary() const override;

  bool uses_descriptors() const { return set_layout_ != nullptr; }
  void record(VkCommandBuffer commands, VkDescriptorPool descriptors, const backend::Launch& launch) const;

private:
  void check_support(const ShaderInterface& shader) const;
  void make_layout();
  void make_pipeline(const ShaderInterface& shader);
  void bind_buffers(VkCommandBuffer commands, VkDescriptorPool descriptors,
                    const backend::Launch& launch) const;
  void push(VkCommandBuffer commands, std::uint32_t offset, std::span<const std::byte> bytes) const;

  const Context& vk_;
  Spirv code_;
  /// Where a native shader's values go among its push constants, in the order of the parameters.
  std::vector<std::uint32_t> push_offsets_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace kernelry::vulkan
