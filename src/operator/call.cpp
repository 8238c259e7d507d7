// The checks of a call's inputs and attributes.
#include <kernelry/extend/call.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>

#include "core/format.hpp"
#include "core/overflow.hpp"
#include "operator/call_scope.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/queue_state.hpp"
#include "runtime/launch/fallback.hpp"

namespace kernelry {
namespace {

using Kind = InputInfo::Kind;

Device first_device(const OperatorInfo& info, List<TensorRef> inputs) {
  if (inputs.empty() || !*inputs[0]) {
    fail(ErrorCode::invalid_argument, "{}: {} is missing", info.name, info.inputs[0].name);
  }
  return inputs[0]->device();
}

Device chosen_device(const std::optional<Device>& device, const Tensor& out) {
  if (device) return *device;
  return out ? out.device() : Device::best();
}

}  // namespace

Call::Scope::Scope(const std::string& name, Device device) {
  static_assert(sizeof(Parts) <= sizeof parts_);
  new (parts_.data()) Parts{Blame(name), detail::HostStep(device), detail::Span(name, device)};
}

Call::Scope::~Scope() { (*this)->~Parts(); }

Call::Call(const Operator& op, List<TensorRef> inputs, OptionsRef options, std::span<const std::string> names)
    : op_(op),
      info_(op.info()),
      options_(options),
      names_(names),
      home_(first_device(info_, inputs)),
      device_(home_) {
  if (inputs.size() > few_inputs_.size()) many_inputs_.resize(inputs.size());
  inputs_ = {many_inputs_.empty() ? few_inputs_.data() : many_inputs_.data(), inputs.size()};
  std::transform(inputs.begin(), inputs.end(), inputs_.begin(), [](TensorRef input) { return input.tensor; });
  check_inputs();
  also_needs(dtype_);
}

Call::Call(const Operator& op, DType dtype, const std::optional<Device>& device, const Tensor& out,
           OptionsRef options)
    : op_(op),
      info_(op.info()),
      options_(options),
      dtype_(dtype),
      home_(chosen_device(device, out)),
      device_(home_) {
  if (!takes(dtype_)) refuse_dtype("dtype", dtype_);
  also_needs(dtype_);
}

const InputInfo& Call::declared(std::size_t position) const {
  return info_.inputs[std::min(position, info_.inputs.size() - 1)];
}

std::string Call::name_at(std::size_t position) const {
  if (position < names_.size()) return names_[position];
  const InputInfo& info = declared(position);
  return info.list ? formatted("{}[{}]", info.name, position + 1 - info_.inputs.size()) : info.name;
}

std::string Call::name_of(const Tensor& input) const {
  // One tensor may be passed twice, and a later input is the one that is checked against an earlier.
  return name_at(inputs_.rend() - std::find(inputs_.rbegin(), inputs_.rend(), &input) - 1);
}

bool Call::takes(DType dtype) const {
  return std::find(info_.dtypes.begin(), info_.dtypes.end(), dtype) != info_.dtypes.end();
}

void Call::refuse_dtype(std::string_view what, DType dtype) const {
  raise(ErrorCode::unsupported_dtype,
        formatted("{} is {}, and must be one of {}", what, dtype, joined(info_.dtypes)));
}

void Call::promote() {
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!*inputs_[i] || declared(i).kind != Kind::promoted) continue;
    const DType dtype = inputs_[i]->dtype();
    const std::optional<DType> both = first && dtype != dtype_ ? promoted(dtype_, dtype) : dtype;
    if (!both)
      fail("{} is {} where {} is {}, and no dtype holds both: convert one with `cast`", name_at(i), dtype,
           name_at(first.value_or(0)), dtype_);
    dtype_ = *both;
    first = first.value_or(i);
  }
  if (!first || takes(dtype_)) return;
  // A function of floats takes whole numbers too.
  if (is_floating(dtype_) || is_complex(dtype_) || takes(DType::i64) || !takes(DType::f32))
    refuse_dtype(name_at(*first), dtype_);
  dtype_ = DType::f32;
}

void Call::check_inputs() {
  // The call's dtype is its first data input's, wherever that stands.
  std::optional<std::size_t> leader;
  for (const Kind kind : {Kind::data, Kind::statistic, Kind::any}) {
    for (std::size_t i = 0; !leader && i < inputs_.size(); ++i) {
      if (*inputs_[i] && declared(i).kind == kind) leader = i;
    }
  }
  if (leader) {
    dtype_ = inputs_[*leader]->dtype();
  } else {
    promote();
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const InputInfo& info = declared(i);
    if (!*inputs_[i]) {
      if (!info.optional) fail("{} is missing", name_at(i));
      continue;
    }
    if (const Device device = inputs_[i]->device(); device != home_)
      fail("{} is on {} and {} is on {}: move one with `to`", name_at(0), home_, name_at(i), device);

    const DType dtype = inputs_[i]->dtype();
    if (info.kind == Kind::index) {
      check(dtype == DType::i64 || dtype == DType::i32, "{} is {}, and must be i64 or i32", info.name, dtype);
    } else if (info.kind == Kind::condition) {
      check(dtype == DType::boolean, "{} is {}, and must be bool", info.name, dtype);
    } else if (info.kind == Kind::bytes) {
      check(dtype == DType::u8, "{} is {}, and must be u8", info.name, dtype);
    } else if (info.kind == Kind::mask) {
      check(dtype == DType::boolean || takes(dtype), "{} is {}, and must be bool or one of {}", info.name,
            dtype, joined(info_.dtypes));
    } else if (info.kind == Kind::promoted) {
      continue;
    } else if (info.kind == Kind::any) {
      if (!takes(dtype)) refuse_dtype(name_at(i), dtype);
      also_needs(dtype);
    } else if (i == leader) {
      if (!takes(dtype)) refuse_dtype(name_at(i), dtype);
    } else if (const DType expected = info.kind == Kind::statistic ? widened(dtype_) : dtype_;
               dtype != expected) {
      fail("{} is {} where {} is {}: convert it to {} with `cast`", name_at(i), dtype, name_at(*leader),
           dtype_, expected);
    }
  }
}

void report_fallback(std::string_view operation, Device device, std::string_view reason) {
  note_fallback(operation, device, ErrorCode::backend_not_supported, reason);
}

void Call::also_needs(DType dtype) {
  if (device_.supports(dtype)) return;
  note_fallback(info_.name, device_, ErrorCode::unsupported_dtype, formatted("the device has no {}", dtype));
  device_ = Device::cpu();
}

void Call::raise(ErrorCode code, std::string_view message) const {
  kernelry::fail(code, "{}: {}", info_.name, message);
}

void Call::check_index(std::int64_t index, std::int64_t size) const {
  if (index < 0 || index >= size)
    raise(ErrorCode::index_out_of_range, formatted("index {} is out of range for a size of {}", index, size));
}

void Call::check_shape(const Tensor& input, const Shape& expected) const {
  if (!input || input.shape() == expected) return;
  fail("{} has shape {}, and must have {}", name_of(input), input.shape(), expected);
}

void Call::check_size(const Shape& shape, DType dtype) const try {
  checked_numel(shape, dtype);
} catch (const Error& error) {
  raise(error.code(), error.what());
}

Shape Call::broadcast_shape() const {
  Shape shape = inputs_[0]->shape();
  for (const Tensor* input : inputs_.subspan(1)) {
    if (input->shape() == shape) continue;
    const std::optional<Shape> both = broadcast_shapes(shape, input->shape());
    if (!both) {
      fail("{} has shape {}, which does not broadcast with {}", name_of(*input), input->shape(), shape);
    }
    shape = *both;
  }
  return shape;
}

int Call::dim(std::int64_t dim, int rank) const { return normalize_dim(info_.name, dim, std::max(rank, 1)); }

Shape Call::shape(std::string_view attribute, const Integers& sizes) const {
  check(sizes.size() <= max_rank, "{} {} has more than {} dims", attribute, sizes, max_rank);
  check(std::all_of(sizes.begin(), sizes.end(), [](std::int64_t size) { return size >= 0; }),
        "{} {} has a negative size", attribute, sizes);
  return Shape(std::span(sizes.begin(), sizes.end()));
}

std::int64_t Call::scaled(std::int64_t size, std::int64_t factor) const {
  std::int64_t product = 0;
  check(!multiply_overflows(size, factor, product), "a size of {} times {} is too large", size, factor);
  return product;
}

int Call::choice(std::string_view attribute, std::string_view value) const {
  const auto& choices = info_.attributes[op_.attribute_position(attribute)].choices;
  const auto found = std::find(choices.begin(), choices.end(), value);
  if (found == choices.end()) fail("{} is '{}', and must be one of {}", attribute, value, joined(choices));
  return static_cast<int>(found - choices.begin());
}

Scalar Call::number(std::string_view attribute, const Scalar& value) const {
  if (widened(dtype_) == DType::f32 || dtype_ == DType::c32) return value_as<float>(value);
  if (dtype_ == DType::boolean) return std::int64_t{value_as<bool>(value)};
  if (!is_integer(dtype_)) return value_as<double>(value);
  std::visit(
      [&](auto held) {
        if (!IntegerRange(dtype_).holds(held))
          fail("{} is {}, which {} cannot hold", attribute, held, dtype_);
      },
      value.value);
  return dtype_ == DType::u64 ? Scalar(value_as<std::uint64_t>(value)) : value_as<std::int64_t>(value);
}

void Call::check_advances(std::string_view attribute, const Tensor& tensor) const {
  if (tensor || !detail::DeviceState::of(home_).queue().recording()) return;
  fail(
      "{} is a plain number, which every replay of the graph would repeat: pass a one-element tensor, and "
      "advance it between replays or in the graph",
      attribute);
}

Tensor Call::as_tensor(std::string_view attribute, const Tensor& tensor, const Scalar& number, DType dtype) {
  if (!tensor) return full({.shape = Shape(), .value = number, .dtype = dtype, .device = device_});
  check(tensor.numel() == 1, "{} has shape {}, and must have one element", attribute, tensor.shape());
  check(tensor.device() == home_, "{} is on {}, and must be on {}", attribute, tensor.device(), home_);
  check((is_integer(dtype) ? integers : floats).contains(tensor.dtype()), "{} is {}, and must be {}",
        attribute, tensor.dtype(), is_integer(dtype) ? "an integer" : "a float");
  const Tensor one = input(tensor).reshape({});
  return one.dtype() == dtype ? one : cast(one, {.dtype = dtype});
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape shape = a;
  for (int d = 0; d < b.size(); ++d) {
    std::int64_t& size = shape[a.size() - b.size() + d];
    if (size == 1) size = b[d];
    if (size != b[d] && b[d] != 1) return std::nullopt;
  }
  return shape;
}

}  // namespace kernelry
