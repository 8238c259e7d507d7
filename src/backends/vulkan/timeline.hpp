#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "backends/vulkan/context.hpp"

namespace kernelry::vulkan {

/// A queue's progress: a semaphore that counts its finished batches, and the queries that time them.
class Timeline {
public:
  struct Stamp {
    VkQueryPool pool;
    std::uint32_t index;
  };

  explicit Timeline(const Context& context);

  VkSemaphore semaphore() const { return semaphore_.get(); }
  std::uint64_t reached() const;
  void wait_for(std::uint64_t value) const;

  /// Records a command that writes the time, once the earlier ones have finished.
  Stamp write_stamp(VkCommandBuffer commands);
  void release(Stamp stamp);
  /// The device's ticks, from a stamp that has been written.
  std::uint64_t read(Stamp stamp) const;
  double milliseconds(std::uint64_t from, std::uint64_t to) const;

private:
  const Context& vk_;
  Owned<VkSemaphore> semaphore_;
  std::mutex mutex_;
  std::vector<Owned<VkQueryPool>> pools_;
  std::vector<Stamp> unused_;
};

/// Its batch has been submitted.
class TimelineEvent final : public backend::Event {
public:
  TimelineEvent(std::shared_ptr<Timeline> timeline, std::uint64_t value, std::optional<Timeline::Stamp> stamp)
      : timeline(std::move(timeline)), value(value), stamp_(stamp) {}
  ~TimelineEvent() override {
    if (stamp_) timeline->release(*stamp_);
  }

  bool done() const override { return timeline->reached() >= value; }
  void synchronize() const override { timeline->wait_for(value); }
  double milliseconds_since(const backend::Event& start) const override;

  const std::shared_ptr<Timeline> timeline;
  const std::uint64_t value;

private:
  std::optional<Timeline::Stamp> stamp_;
};

}  // namespace kernelry::vulkan
