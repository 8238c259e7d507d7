// Where a call's kernels read and write, and how its results reach the caller's tensors.
#include "operator/call.hpp"
#include "operator/declaration.hpp"
#include "runtime/tensor/views.hpp"

namespace kernelry {
namespace {

std::size_t bytes_of(const Tensor& tensor) { return tensor.numel() * item_size(tensor.dtype()); }

}  // namespace

const Tensor& Call::keep(Tensor tensor) { return kept_.emplace_front(std::move(tensor)); }

const Tensor& Call::packed(const Tensor& tensor) {
  const Tensor& here = input(tensor);
  return !here || here.is_contiguous() ? here : keep(here.contiguous());
}

const Tensor& Call::packed_for(const Tensor& result, const Tensor& tensor) {
  if (tensor.is_contiguous() || tensor.dtype() != result.dtype()) return packed(tensor);
  result.copy_from(tensor);
  return result;
}

bool Call::can_write_to(const Tensor& target, std::string_view name, Writes writes) const {
  check(!is_read_only(target), "{} is read-only", name);
  check(!overlaps_itself(target), "{} has strides {} for shape {}, so some of its elements share memory",
        name, target.strides(), target.shape());
  for (int i = 0; i < result_count_; ++i) {
    const Tensor* earlier = results_[i].target;
    check(!earlier || target.numel() == 0 || !same_view(*earlier, target),
          "{} is the same memory as another result", name);
    // Results that may only interleave are copied one after the other.
    if (earlier && may_overlap(*earlier, target)) return false;
  }
  const bool must_be_packed = writes == Writes::packed || writes == Writes::packed_in_place;
  const bool may_be_input = writes == Writes::elementwise || writes == Writes::packed_in_place;
  if (device_ != home_ || (must_be_packed && !target.is_contiguous())) return false;
  return std::none_of(inputs_.begin(), inputs_.end(), [&](const Tensor* input) {
    if (!*input || !may_overlap(*input, target)) return false;
    return !may_be_input || !same_view(*input, target);
  });
}

const Tensor& Call::output(const Tensor& out, const Shape& shape, DType dtype, Writes writes) {
  Result& result = results_.at(result_count_);
  if (out) {
    const std::string_view name = info_.results.size() == 1 ? "out" : info_.results[result_count_].c_str();
    check(out.shape() == shape, "{} has shape {}, and the result has {}", name, out.shape(), shape);
    check(out.dtype() == dtype, "{} is {}, and the result is {}", name, out.dtype(), dtype);
    check(out.device() == home_, "{} is on {}, and the result is on {}", name, out.device(), home_);
    result.target = &out;
    result.needs_copy = !can_write_to(out, name, writes);
    if (step_) step_.will_write(out);
  } else {
    check_size(shape, dtype);
  }
  ++result_count_;
  result.written = out && !result.needs_copy ? out : Tensor::empty(shape, dtype, device_);
  return result.written;
}

const Tensor& Call::updated(const Tensor& input) {
  Result& result = results_.at(result_count_);
  result.target = &input;
  result.needs_copy = !can_write_to(input, name_of(input), Writes::elementwise);
  if (step_) step_.will_write(input);
  ++result_count_;
  if (!result.needs_copy) return result.written = input;
  result.written = Tensor::empty(input.shape(), input.dtype(), device_);
  result.written.copy_from(input);
  return result.written;
}

void Call::deliver() {
  for (Result& result : std::span(results_.data(), result_count_)) {
    if (result.needs_copy) {
      result.target->copy_from(result.written);
      result.written = *result.target;
    } else if (device_ != home_) {
      result.written = result.written.to(home_);
    }
    note_result(result.written, inputs_);
    if (span_) span_.add_bytes(bytes_of(result.written));
  }
  for (std::size_t i = 0; span_ && i < inputs_.size(); ++i) span_.add_bytes(bytes_of(*inputs_[i]));
  if (has_bad_index_) raise(ErrorCode::index_out_of_range, bad_index_);
  if (step_) record();
}

void Call::record() const {
  std::vector<Tensor> inputs;
  for (const Tensor* input : inputs_) inputs.push_back(*input);
  std::vector<Tensor> outputs(info_.results.size());
  for (std::size_t i = 0; i < outputs.size() && !info_.in_place; ++i) outputs[i] = results_[i].written;
  const auto& declaration = static_cast<const Declaration&>(op_);
  step_.record([&declaration, inputs, outputs,
                attributes = declaration.attributes_of(options_.fields, *options_.type)] {
    std::vector<Tensor> results = outputs;
    declaration.call(inputs, attributes, results);
  });
}

}  // namespace kernelry
