#include "backends/vulkan/timeline.hpp"

#include <chrono>

#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::uint32_t stamps_per_pool = 64;
/// Waking from a sleep takes 50 to 300 us on NVIDIA's driver, so a wait for a GPU polls first.
constexpr std::chrono::milliseconds polling_time{1};

}  // namespace

Timeline::Timeline(const Context& context) : vk_(context) {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  semaphore_ =
      vk_.create(vk_.vkCreateSemaphore, vk_.vkDestroySemaphore,
                 {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type}, "making a queue");
}

std::uint64_t Timeline::reached() const {
  std::uint64_t value = 0;
  vk_.check(vk_.vkGetSemaphoreCounterValue(vk_.device, semaphore(), &value), "the queue's work");
  return value;
}

void Timeline::wait_for(std::uint64_t value) const {
  const auto end = std::chrono::steady_clock::now() + polling_time;
  while (vk_.owner.properties.is_gpu && std::chrono::steady_clock::now() < end) {
    if (reached() >= value) return;
  }
  VkSemaphore handle = semaphore();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &handle,
                                 .pValues = &value};
  VkResult result = VK_TIMEOUT;
  while (result == VK_TIMEOUT) result = vk_.vkWaitSemaphores(vk_.device, &info, UINT64_MAX);
  vk_.check(result, "the queue's work");
}

Timeline::Stamp Timeline::write_stamp(VkCommandBuffer commands) {
  const std::lock_guard lock(mutex_);
  if (unused_.empty()) {
    pools_.push_back(vk_.create(vk_.vkCreateQueryPool, vk_.vkDestroyQueryPool,
                                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = stamps_per_pool},
                                "making an event"));
    for (std::uint32_t index = 0; index < stamps_per_pool; ++index)
      unused_.push_back({pools_.back().get(), index});
  }
  const Stamp stamp = unused_.back();
  unused_.pop_back();
  // In queue order, so an earlier use of the stamp need not have finished.
  vk_.vkCmdResetQueryPool(commands, stamp.pool, stamp.index, 1);
  vk_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamp.pool, stamp.index);
  return stamp;
}

void Timeline::release(Stamp stamp) {
  const std::lock_guard lock(mutex_);
  unused_.push_back(stamp);
}

std::uint64_t Timeline::read(Stamp stamp) const {
  std::uint64_t ticks = 0;
  vk_.check(vk_.vkGetQueryPoolResults(vk_.device, stamp.pool, stamp.index, 1, sizeof ticks, &ticks,
                                      sizeof ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "timing events");
  return ticks;
}

double Timeline::milliseconds(std::uint64_t from, std::uint64_t to) const {
  // The counter wraps at its own width.
  const std::uint32_t unused_bits = 64 - vk_.adapter.timestamp_bits;
  const std::int64_t ticks = static_cast<std::int64_t>((to - from) << unused_bits) >> unused_bits;
  return static_cast<double>(ticks) * vk_.adapter.limits().timestampPeriod * 1e-6;
}

double TimelineEvent::milliseconds_since(const backend::Event& start) const {
  const auto& first = static_cast<const TimelineEvent&>(start);
  if (!stamp_ || !first.stamp_)
    fail(ErrorCode::backend_not_supported, "the device has no clock to time events");
  return timeline->milliseconds(first.timeline->read(*first.stamp_), timeline->read(*stamp_));
}

}  // namespace kernelry::vulkan
