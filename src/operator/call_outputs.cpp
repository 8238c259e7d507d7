// Where a call's kernels read and write, and how its results reach the caller's tensors.
#include <numeric>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/views.hpp>

#include "operator/call_scope.hpp"
#include "operator/declaration.hpp"
#include "runtime/device/queue_state.hpp"
#include "runtime/tuning/choices.hpp"

namespace kernelry {
namespace {

std::size_t bytes_of(const Tensor& tensor) { return tensor.numel() * item_size(tensor.dtype()); }

void raise_at_once(Device cpu) {
  detail::QueueState& queue = detail::DeviceState::of(cpu).queue();
  queue.recording() ? queue.recording()->raise_after_replays() : queue.raise_own_errors();
}

/// Whether it is broadcast along some dim, which then has no place in its order.
bool repeats(const Tensor& tensor) {
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.strides()[d] == 0 && tensor.shape()[d] > 1) return true;
  }
  return false;
}

/// The slowest first. Dims of size 1 keep their places, since their strides mean nothing. Those of a
/// channels-last image follow that layout, which a result then keeps even where they grow.
Shape dim_order(const Tensor& model) {
  Shape order = model.shape();
  std::iota(order.begin(), order.end(), 0);
  if (is_channels_last(model)) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
  }
  Shape moved;
  for (const std::int64_t d : order) {
    if (model.shape()[d] != 1) moved.push_back(d);
  }
  std::ranges::stable_sort(moved, {}, [&](std::int64_t d) { return -std::abs(model.strides()[d]); });
  for (int place = 0, next = 0; place < order.size(); ++place) {
    if (model.shape()[place] != 1) order[place] = moved[next++];
  }
  return order;
}

Shape strides_in_order_of(const Tensor& model, const Shape& shape) {
  const Shape order = dim_order(model);
  Shape strides = shape;
  std::int64_t step = 1;
  for (int place = order.size() - 1; place >= 0; --place) {
    strides[order[place]] = step;
    step *= std::max<std::int64_t>(shape[order[place]], 1);
  }
  return strides;
}

}  // namespace

const Tensor& Call::keep(Tensor tensor) { return kept_.emplace_front(std::move(tensor)); }

const Tensor& Call::contiguous(const Tensor& tensor) {
  const Tensor& here = input(tensor);
  return !here || here.is_contiguous() ? here : keep(here.contiguous());
}

const Tensor& Call::contiguous_for(const Tensor& result, const Tensor& tensor) {
  if (tensor.is_contiguous() || tensor.dtype() != result.dtype()) return contiguous(tensor);
  result.copy_from(tensor);
  return result;
}

bool Call::can_write_to(const Tensor& target, std::string_view name, Writes writes) const {
  check(!is_read_only(target), "{} is read-only", name);
  check(!overlaps_itself(target), "{} has strides {} for shape {}, so some of its elements share memory",
        name, target.strides(), target.shape());
  for (std::size_t i = 0; i < result_count_; ++i) {
    const Tensor* earlier = results_[i].target;
    check(!earlier || target.numel() == 0 || !same_view(*earlier, target),
          "{} is the same memory as another result", name);
    // Results that may only interleave are copied one after the other.
    if (earlier && may_overlap(*earlier, target)) return false;
  }
  const bool must_be_contiguous = writes == Writes::contiguous || writes == Writes::contiguous_in_place;
  const bool may_be_input = writes == Writes::elementwise || writes == Writes::contiguous_in_place;
  if (device_ != home_ || (must_be_contiguous && !target.is_contiguous())) return false;
  return std::none_of(inputs_.begin(), inputs_.end(), [&](const Tensor* input) {
    if (!*input || !may_overlap(*input, target)) return false;
    return !may_be_input || !same_view(*input, target);
  });
}

Call::Result& Call::next_result() {
  // An operator that works in place may change each of its inputs.
  const std::size_t most = info_.in_place ? inputs_.size() : info_.results.size();
  if (result_count_ == 0 && most > few_results_.size()) {
    many_results_.resize(most);
    results_ = many_results_;
  }
  check(result_count_ < most, "it declares {} results, and makes more", most);
  return results_[result_count_];
}

const Tensor& Call::output(const Tensor& out, const Shape& shape, DType dtype, Writes writes) {
  if (writes != Writes::elementwise) return add_result(nullptr, out, shape, dtype, writes);
  const auto model = std::ranges::find_if(
      inputs_, [&](const Tensor* it) { return *it && it->shape() == shape && !repeats(*it); });
  return add_result(model == inputs_.end() ? nullptr : *model, out, shape, dtype, writes);
}

const Tensor& Call::output_like(const Tensor& model, const Tensor& out, const Shape& shape, DType dtype,
                                Writes writes) {
  return add_result(repeats(model) ? nullptr : &model, out, shape, dtype, writes);
}

const Tensor& Call::add_result(const Tensor* model, const Tensor& out, const Shape& shape, DType dtype,
                               Writes writes) {
  Result& result = next_result();
  if (out) {
    const std::string_view name = info_.results.size() == 1 ? "out" : info_.results[result_count_].c_str();
    check(out.shape() == shape, "{} has shape {}, and the result has {}", name, out.shape(), shape);
    check(out.dtype() == dtype, "{} is {}, and the result is {}", name, out.dtype(), dtype);
    check(out.device() == home_, "{} is on {}, and the result is on {}", name, out.device(), home_);
    result.target = &out;
    result.needs_copy = !can_write_to(out, name, writes);
  } else {
    check_size(shape, dtype);
  }
  if (++result_count_ >= info_.results.size()) scope_->step.note_results();
  if (out && !result.needs_copy) return result.written = out;
  result.written = Tensor::empty(shape, dtype, device_);
  if (model != nullptr && !model->is_contiguous())
    result.written = as_strided(result.written, shape, strides_in_order_of(*model, shape));
  return result.written;
}

const Tensor& Call::updated(const Tensor& input) {
  Result& result = next_result();
  result.target = &input;
  result.needs_copy = !can_write_to(input, name_of(input), Writes::elementwise);
  if (++result_count_ >= info_.results.size()) scope_->step.note_results();
  if (!result.needs_copy) return result.written = input;
  result.written = Tensor::empty(input.shape(), input.dtype(), device_);
  result.written.copy_from(input);
  return result.written;
}

void Call::deliver() {
  check(result_count_ >= info_.results.size(), "it declares {} results, and makes {}", info_.results.size(),
        result_count_);
  for (Result& result : results_.first(result_count_)) {
    if (result.needs_copy) {
      result.target->copy_from(result.written);
      result.written = *result.target;
    } else if (device_ != home_) {
      result.written = result.written.to(home_);
    }
    note_result(result.written, inputs_);
    if (scope_->span) scope_->span.add_bytes(bytes_of(result.written));
  }
  for (std::size_t i = 0; scope_->span && i < inputs_.size(); ++i)
    scope_->span.add_bytes(bytes_of(*inputs_[i]));
  if (scope_->blame.may_have_failed() && device_.is_cpu()) raise_at_once(device_);
  if (scope_->step.needs_repeating()) record();
}

void Call::record() const {
  std::vector<Tensor> inputs;
  for (const Tensor* input : inputs_) inputs.push_back(*input);
  std::vector<Tensor> outputs(info_.results.size());
  for (std::size_t i = 0; i < outputs.size() && !info_.in_place; ++i) outputs[i] = results_[i].written;
  const auto& declaration = static_cast<const Declaration&>(op_);
  scope_->step.repeat_by([&declaration, inputs, outputs, choices = detail::forced_choices(),
                          attributes = declaration.attributes_of(options_.fields, *options_.type)] {
    const Choose as_recorded(choices);
    std::vector<Tensor> results = outputs;
    declaration.call(inputs, attributes, results);
  });
}

}  // namespace kernelry
