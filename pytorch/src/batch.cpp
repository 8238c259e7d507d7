#include "batch.hpp"

#include <c10/util/ScopeExit.h>

#include "memory.hpp"

namespace kernelry::pytorch {
namespace {

/// Beside a larger tensor's own time, a launch is nothing, and the engine's wide accesses gain more.
constexpr std::int64_t most_elements = 1 << 20;

thread_local Batch* open_batch = nullptr;

}  // namespace

void Batch::gather(const std::function<void()>& work) {
  launch_waiting();
  Batch batch;
  const auto closing =
      c10::make_scope_exit([outer = std::exchange(open_batch, &batch)] { open_batch = outer; });
  work();
  batch.launch();
}

void Batch::launch_waiting() {
  if (open_batch != nullptr) open_batch->launch();
}

bool Batch::takes(const Generated& function, Operands inputs, Operands outputs, List<Scalar> numbers) {
  if (open_batch == nullptr) return false;
  const at::Tensor& like = *outputs[0];
  const auto is_alike = [&](const at::Tensor* it) {
    return lie_alike(*it, like) && !it->is_conj() && !it->is_neg();
  };
  const auto suits = [&](const at::Tensor* it) {
    return is_alike(it) ||
           (it->dim() == 0 && it->is_floating_point() && it->device() == like.device() && !it->is_neg());
  };
  const Device device = device_at(like.get_device());
  if (device.is_cpu() || !device.supports(function.dtype()) || like.numel() == 0 ||
      like.numel() > most_elements || !std::ranges::all_of(inputs, suits) ||
      !std::ranges::all_of(outputs, is_alike))
    return false;

  // Its own look at the memory must launch nothing.
  Batch& batch = *std::exchange(open_batch, nullptr);
  const auto reopening = c10::make_scope_exit([&] { open_batch = &batch; });
  for (const at::Tensor* output : outputs) output->mutable_data_ptr();
  ElementwiseBatch::Item item{.numbers = {numbers.begin(), numbers.end()}};
  Extents extents;
  for (const Operands operands : {inputs, outputs}) {
    for (const at::Tensor* it : operands) {
      const auto* start = static_cast<const char*>(it->const_data_ptr());
      extents.emplace_back(start, start + it->nbytes());
      item.tensors.push_back(flat_view(*it));
    }
  }
  const auto are_alike = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.device() == b.device();
  };
  if (!batch.items_.empty() &&
      (batch.function_ != &function || batch.items_.size() == function.batch().capacity() ||
       !std::ranges::equal(batch.items_[0].tensors, item.tensors, are_alike) ||
       batch.touches_waiting(extents)))
    batch.launch();
  batch.function_ = &function, batch.input_count_ = inputs.size();
  batch.items_.push_back(std::move(item));
  batch.extents_.push_back(std::move(extents));
  return true;
}

bool Batch::touches_waiting(const Extents& extents) const {
  const auto writes_to = [&](const Extents& writer, const Extents& other) {
    return std::any_of(writer.begin() + input_count_, writer.end(), [&](auto written) {
      return std::ranges::any_of(
          other, [&](auto used) { return used.first < written.second && written.first < used.second; });
    });
  };
  return std::ranges::any_of(extents_, [&](const Extents& waiting) {
    return writes_to(waiting, extents) || writes_to(extents, waiting);
  });
}

void Batch::launch() {
  const std::vector<ElementwiseBatch::Item> items = std::exchange(items_, {});
  extents_.clear();
  if (!items.empty()) function_->run_each(items);
}

}  // namespace kernelry::pytorch
