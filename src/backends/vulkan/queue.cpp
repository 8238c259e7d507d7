// Submitting costs the host more than a small kernel costs the GPU, and the GPU some microseconds too. So
// commands gather in a batch, which goes when the GPU is about to run dry, when it holds twice the work that
// the GPU has ahead of it, or when someone waits.
#include "backends/vulkan/queue.hpp"

#include <deque>

#include "backends/vulkan/allocator.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/timeline.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::uint32_t commands_per_batch = 32;
// Some tens of microseconds of a large GPU's memory traffic.
constexpr std::size_t bytes_per_batch = std::size_t{32} << 20;
// One running, and one ready to follow it.
constexpr std::size_t batches_to_stay_busy = 2;
constexpr std::size_t most_batches_in_flight = 64;

constexpr VkPipelineStageFlags work_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags work_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags work_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

struct Batch {
  Owned<VkCommandPool> pool;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  /// Made for its first native shader.
  Owned<VkDescriptorPool> descriptors;
  /// Another queue's, which must reach a value before the batch starts.
  std::shared_ptr<Timeline> awaited;
  std::uint64_t awaited_value = 0;
  std::uint32_t command_count = 0;
  std::size_t bytes = 0;
};

class BatchingQueue final : public backend::Queue {
public:
  BatchingQueue(const Context& context, HardwareQueue& hardware)
      : vk_(context), hardware_(hardware), timeline_(std::make_shared<Timeline>(context)) {}

  void copy(backend::Region to, backend::Region from) override {
    const VkDescriptorBufferInfo target = locate(to);
    const VkDescriptorBufferInfo source = locate(from);
    const VkBufferCopy region{source.offset, target.offset, to.size};
    const std::lock_guard lock(mutex_);
    vk_.vkCmdCopyBuffer(begin_command(), source.buffer, target.buffer, 1, &region);
    if (to.memory->host) barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    end_command(2 * to.size);
  }

  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override {
    const auto& pipeline = static_cast<const Pipeline&>(kernel);
    std::size_t bytes = 0;
    for (const backend::Region& buffer : launch.buffers) bytes += buffer.size;
    const std::lock_guard lock(mutex_);
    VkCommandBuffer commands = begin_command();
    pipeline.record(commands, pipeline.uses_descriptors() ? descriptors() : VK_NULL_HANDLE, launch);
    end_command(bytes);
  }

  std::unique_ptr<backend::Event> record(bool timed) override {
    const std::lock_guard lock(mutex_);
    std::optional<Timeline::Stamp> stamp;
    if (timed && vk_.adapter.timestamp_bits > 0) stamp = timeline_->write_stamp(open().commands);
    submit();
    return std::make_unique<TimelineEvent>(timeline_, submitted_, stamp);
  }

  void wait(const backend::Event& event) override {
    const auto& point = static_cast<const TimelineEvent&>(event);
    if (point.timeline == timeline_ || point.done()) return;
    const std::lock_guard lock(mutex_);
    submit();
    open().awaited = point.timeline;
    open().awaited_value = point.value;
  }

  void synchronize() override {
    std::unique_lock lock(mutex_);
    submit();
    const std::uint64_t last = submitted_;
    lock.unlock();
    timeline_->wait_for(last);
  }

  void* native_handle() const override { return hardware_.handle; }

private:
  Batch& open() {
    if (open_) return *open_;
    if (in_flight_.size() >= most_batches_in_flight) timeline_->wait_for(submitted_ - in_flight_.size() + 1);
    if (idle_.empty()) collect_finished();
    if (idle_.empty()) idle_.push_back(make_batch());
    Batch& batch = idle_.back();
    vk_.check(vk_.vkResetCommandPool(vk_.device, batch.pool.get(), 0), "starting a batch");
    if (batch.descriptors) {
      vk_.check(vk_.vkResetDescriptorPool(vk_.device, batch.descriptors.get(), 0), "starting a batch");
    }
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vk_.check(vk_.vkBeginCommandBuffer(batch.commands, &info), "starting a batch");
    open_ = Batch{std::move(batch.pool), batch.commands, std::move(batch.descriptors)};
    idle_.pop_back();
    return *open_;
  }

  Batch make_batch() const {
    Batch batch{vk_.create(vk_.vkCreateCommandPool, vk_.vkDestroyCommandPool,
                           {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                            .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                            .queueFamilyIndex = vk_.adapter.queue_family},
                           "making a batch")};
    const VkCommandBufferAllocateInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = batch.pool.get(),
                                              .commandBufferCount = 1};
    vk_.check(vk_.vkAllocateCommandBuffers(vk_.device, &request, &batch.commands), "making a batch");
    return batch;
  }

  VkDescriptorPool descriptors() {
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, commands_per_batch * max_bindings};
    if (!open_->descriptors) {
      open_->descriptors = vk_.create(vk_.vkCreateDescriptorPool, vk_.vkDestroyDescriptorPool,
                                      {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = commands_per_batch,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size},
                                      "binding buffers");
    }
    return open_->descriptors.get();
  }

  /// After all earlier work, in this batch or another.
  void barrier(VkPipelineStageFlags stages, VkAccessFlags access) {
    const VkMemoryBarrier memory{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = work_writes, .dstAccessMask = access};
    vk_.vkCmdPipelineBarrier(open().commands, work_stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  VkCommandBuffer begin_command() {
    barrier(work_stages, work_reads | work_writes);
    return open_->commands;
  }

  void end_command(std::size_t bytes) {
    open_->bytes += bytes;
    if (++open_->command_count == commands_per_batch) return submit();
    if (in_flight_.size() >= batches_to_stay_busy) collect_finished();
    const bool is_large = open_->bytes >= std::max(bytes_per_batch, 2 * bytes_in_flight_);
    if (is_large || in_flight_.size() < batches_to_stay_busy) submit();
  }

  void collect_finished() {
    if (in_flight_.empty()) return;
    const std::uint64_t unfinished = submitted_ - std::min(submitted_, timeline_->reached());
    while (in_flight_.size() > unfinished) {
      bytes_in_flight_ -= in_flight_.front().bytes;
      idle_.push_back(std::move(in_flight_.front()));
      in_flight_.pop_front();
    }
  }

  void submit() {
    if (!open_) return;
    Batch batch = std::move(*open_);
    open_.reset();
    const std::uint64_t value = submitted_ + 1;
    const std::uint32_t wait_count = batch.awaited ? 1 : 0;
    VkSemaphore awaited = batch.awaited ? batch.awaited->semaphore() : VK_NULL_HANDLE;
    VkSemaphore signalled = timeline_->semaphore();
    const VkPipelineStageFlags held_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               .waitSemaphoreValueCount = wait_count,
                                               .pWaitSemaphoreValues = &batch.awaited_value,
                                               .signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &value};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .waitSemaphoreCount = wait_count,
                            .pWaitSemaphores = &awaited,
                            .pWaitDstStageMask = &held_stages,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &batch.commands,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &signalled};
    VkResult result = vk_.vkEndCommandBuffer(batch.commands);
    if (result == VK_SUCCESS) {
      const std::lock_guard lock(hardware_.mutex);
      result = vk_.vkQueueSubmit(hardware_.handle, 1, &info, VK_NULL_HANDLE);
    }
    // The batch held work that callers were told is queued, so no later result could be trusted.
    if (result != VK_SUCCESS) vk_.owner.lose("submitting work gave Vulkan error " + std::to_string(result));
    submitted_ = value;
    bytes_in_flight_ += batch.bytes;
    in_flight_.push_back(std::move(batch));
  }

  const Context& vk_;
  HardwareQueue& hardware_;
  std::shared_ptr<Timeline> timeline_;
  std::mutex mutex_;
  std::optional<Batch> open_;
  /// The last of these signals submitted_.
  std::deque<Batch> in_flight_;
  std::size_t bytes_in_flight_ = 0;
  std::vector<Batch> idle_;
  std::uint64_t submitted_ = 0;
};

}  // namespace

std::unique_ptr<backend::Queue> make_queue(const Context& context, HardwareQueue& hardware) {
  return std::make_unique<BatchingQueue>(context, hardware);
}

}  // namespace kernelry::vulkan
