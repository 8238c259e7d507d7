#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include <kernelry/tensor.hpp>

#include "runtime/device/queue_state.hpp"

namespace kernelry::detail {

/// The memory behind a tensor and its views, and the runtime's way to a tensor's private parts.
class Storage {
public:
  /// Takes the memory for the queue.
  Storage(QueueState& queue, std::size_t size);
  /// The same, or for a graph's queue what the graph keeps.
  static std::shared_ptr<Storage> make(QueueState& queue, std::size_t size);
  /// On a caller's memory.
  Storage(DeviceState& device, std::unique_ptr<backend::Memory> memory, bool read_only,
          std::function<void()> release);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// An absent tensor is invalid_argument.
  static Storage& of(const Tensor& tensor) {
    if (!tensor.storage_) fail_absent();
    return *tensor.storage_;
  }
  /// Of the first element.
  static std::int64_t byte_offset(const Tensor& tensor) { return tensor.byte_offset_; }
  static bool is_sole_view(const Tensor& tensor) {
    return tensor.storage_.use_count() == 1 && !of(tensor).is_shared();
  }
  /// A view of the memory, or of base's, which nothing checks.
  static Tensor view(std::shared_ptr<Storage> storage, DType dtype, const Shape& shape, const Shape& strides,
                     std::int64_t byte_offset);
  static Tensor view(const Tensor& base, DType dtype, const Shape& shape, const Shape& strides,
                     std::int64_t byte_offset);
  /// From the view's lowest byte to its highest.
  static backend::Region region(const Tensor& tensor);
  /// The same, for work that is about to go to the queue.
  static backend::Region region(const Tensor& tensor, const QueueState& queue) {
    if (queue.recording()) {
      keep_in_graph(tensor, queue);
    } else {
      of(tensor).use_on(queue);
    }
    return region(tensor);
  }

  DeviceState& device() const { return device_; }
  const backend::Memory& memory() const { return *block_.memory; }
  /// As asked for; the memory may be larger.
  std::size_t size() const { return size_; }
  bool read_only() const { return read_only_; }
  void use_on(const QueueState& queue) {
    if (queue.lane() != block_.home && !device_.is_cpu()) device_.pool().share(block_, queue.lane());
  }
  void lend() {
    is_shared_ = true;
    device_.pool().lend(block_);
  }
  /// Whether another library may use it.
  bool is_shared() const { return is_shared_; }

  /// Of the kernels that its values come from.
  Verdicts& verdicts() { return verdicts_; }
  /// Work that writes it has been queued, which depends on these verdicts.
  void note_write(std::span<const std::shared_ptr<Verdict>> causes = {}) {
    oldest_written = std::min(oldest_written, attempt_);
    if (!causes.empty() || !verdicts_.empty()) verdicts_.add(causes);
  }
  /// Waits for the kernels that its values come from, if they can fail, and raises their first error.
  void raise_errors();

  /// For typed dispatch. A storage belongs to the attempt that its thread was making, whose numbers rise; 0
  /// is none. The second is the least number among the storages that this thread has written.
  static inline constinit thread_local std::uint64_t current_attempt = 0;
  static inline constinit thread_local std::uint64_t oldest_written = 0;

private:
  [[noreturn]] static void fail_absent();
  static void keep_in_graph(const Tensor& tensor, const QueueState& queue);

  DeviceState& device_;
  Pool::Block block_;
  std::size_t size_;
  bool read_only_ = false;
  std::atomic<bool> is_shared_ = false;
  std::uint64_t attempt_ = 0;
  std::function<void()> release_;
  Verdicts verdicts_;
};

}  // namespace kernelry::detail
