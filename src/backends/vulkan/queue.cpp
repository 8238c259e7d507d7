// Submitting costs the host more than a small kernel costs the GPU, and the GPU some microseconds too. So
// commands gather in a batch, which goes when the GPU is about to run dry, when it holds twice the work that
// the GPU has ahead of it, or when someone waits.
#include "backends/vulkan/queue.hpp"

#include <deque>

#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/timeline.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::uint32_t commands_per_batch = 32;
// Some tens of microseconds of a large GPU's memory traffic.
constexpr std::size_t bytes_per_batch = std::size_t{32} << 20;
// One running, and one ready to follow it.
constexpr std::size_t batches_to_stay_busy = 2;
constexpr std::size_t most_batches_in_flight = 64;

struct Batch {
  Commands commands;
  /// Another queue's, which must reach a value before the batch starts.
  std::shared_ptr<Timeline> awaited;
  std::uint64_t awaited_value = 0;
  std::uint32_t command_count = 0;
  std::size_t bytes = 0;
};

struct Replayable final : backend::Graph {
  Replayable(const Context& context, std::size_t capacity)
      : pool(make_command_pool(context)),
        commands(context, pool.get(), capacity, VK_COMMAND_BUFFER_LEVEL_SECONDARY) {}

  Owned<VkCommandPool> pool;
  Commands commands;
};

class BatchingQueue final : public backend::Queue {
public:
  BatchingQueue(const Context& context, HardwareQueue& hardware)
      : vk_(context),
        hardware_(hardware),
        timeline_(std::make_shared<Timeline>(context)),
        pool_(make_command_pool(context)) {}

  void copy(backend::Region to, backend::Region from) override {
    const std::lock_guard lock(mutex_);
    open().commands.copy(to, from);
    end_command(2 * to.size);
  }

  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override {
    const std::lock_guard lock(mutex_);
    open().commands.launch(kernel, launch);
    end_command(launch.bytes());
  }

  std::unique_ptr<backend::Graph> prepare(std::span<const backend::Command> list) override {
    auto graph = std::make_unique<Replayable>(vk_, list.size());
    Commands& commands = graph->commands;
    commands.begin();
    for (const backend::Command& each : list)
      each.kernel ? commands.launch(*each.kernel, each.launch) : commands.copy(each.to, each.from);
    vk_.check(vk_.vkEndCommandBuffer(commands.handle()), "ending a graph");
    return graph;
  }

  void replay(const backend::Graph& graph) override {
    const std::lock_guard lock(mutex_);
    open().commands.execute(static_cast<const Replayable&>(graph).commands);
    end_command(bytes_per_batch);
  }

  std::unique_ptr<backend::Event> record(bool timed) override {
    const std::lock_guard lock(mutex_);
    std::optional<Timeline::Stamp> stamp;
    if (timed && vk_.adapter.timestamp_bits > 0) stamp = timeline_->write_stamp(open().commands.handle());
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
    if (idle_.empty())
      idle_.push_back({Commands(vk_, pool_.get(), commands_per_batch, VK_COMMAND_BUFFER_LEVEL_PRIMARY)});
    idle_.back().commands.begin();
    open_ = Batch{std::move(idle_.back().commands)};
    idle_.pop_back();
    return *open_;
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
    VkCommandBuffer commands = batch.commands.handle();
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
                            .pCommandBuffers = &commands,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &signalled};
    VkResult result = vk_.vkEndCommandBuffer(commands);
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
  /// One for all batches, since a pool takes a quarter of a megabyte on NVIDIA's driver.
  Owned<VkCommandPool> pool_;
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
