#include "runtime/memory/storage.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "runtime/device/process.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/lending.hpp"

namespace kernelry::detail {
namespace {

// The CPU's work is done when it is queued, so its queues can all share one lane.
const std::shared_ptr<Pool::Lane>& lane_for(const QueueState& queue) {
  return queue.device().is_cpu() ? queue.device().default_queue().lane() : queue.lane();
}

}  // namespace

Storage::Storage(QueueState& queue, std::size_t size)
    : device_(queue.device()),
      block_(device_.pool().take(size, lane_for(queue))),
      size_(size),
      attempt_(current_attempt) {}

Storage::Storage(DeviceState& device, std::unique_ptr<backend::Memory> memory, bool read_only,
                 std::function<void()> release)
    : device_(device),
      block_{std::move(memory)},
      size_(block_.memory->size),
      read_only_(read_only),
      is_shared_(true),
      release_(std::move(release)) {}

Storage::~Storage() {
  if (!device_.is_cpu() && !process::may_release()) {
    static_cast<void>(block_.memory.release());
  } else if (block_.home) {
    device_.pool().give_back(std::move(block_));
  } else {
    device_.pool().give_back_borrowed(std::move(block_), std::move(release_));
  }
}

std::shared_ptr<Storage> Storage::make(QueueState& queue, std::size_t size) {
  if (queue.device().pool().has_many_lent()) reclaim_lent(queue);
  return queue.recording() ? queue.recording()->allocate(size) : std::make_shared<Storage>(queue, size);
}

void Storage::raise_errors() {
  for (const auto& verdict : verdicts_.list()) {
    verdict->settle();
    verdict->raise();
  }
}

void Storage::keep_in_graph(const Tensor& tensor, const QueueState& queue) {
  if (!tensor) fail_absent();
  queue.recording()->keep(tensor.storage_);
}

void Storage::fail_absent() { fail(ErrorCode::invalid_argument, "the tensor is absent: it has no memory"); }

Tensor Storage::view(const Tensor& base, DType dtype, const Shape& shape, const Shape& strides,
                     std::int64_t byte_offset) {
  if (!base) fail_absent();
  return view(base.storage_, dtype, shape, strides, byte_offset);
}

Tensor Storage::view(std::shared_ptr<Storage> storage, DType dtype, const Shape& shape, const Shape& strides,
                     std::int64_t byte_offset) {
  Tensor result;
  result.storage_ = std::move(storage);
  result.shape_ = shape;
  result.strides_ = strides;
  result.dtype_ = dtype;
  // An empty view could start past the end, where no driver would bind it.
  const bool is_empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
  result.byte_offset_ = is_empty ? 0 : byte_offset;
  return result;
}

backend::Region Storage::region(const Tensor& tensor) {
  const backend::Memory* memory = &of(tensor).memory();
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.shape_[dim] == 0) return {memory, 0, 0};
    const std::int64_t reach = (tensor.shape_[dim] - 1) * tensor.strides_[dim];
    (reach < 0 ? lowest : highest) += reach;
  }
  const auto item = static_cast<std::int64_t>(item_size(tensor.dtype_));
  return {memory, static_cast<std::size_t>(tensor.byte_offset_ + lowest * item),
          static_cast<std::size_t>((highest - lowest + 1) * item)};
}

}  // namespace kernelry::detail
