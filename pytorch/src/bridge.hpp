// PyTorch's devices, dtypes and tensors as Kernelry's. In this namespace, a plain `Tensor` is Kernelry's.
#pragma once

#include <ATen/ATen.h>

#include <kernelry/extend.hpp>
#include <kernelry/kernelry.hpp>

namespace kernelry::pytorch {

inline constexpr c10::DeviceType device_type = c10::DeviceType::PrivateUse1;

/// In the order of PyTorch's indices.
const std::vector<Device>& devices();
/// An index of -1 is the current device's.
c10::DeviceIndex resolved(c10::DeviceIndex index);
inline Device device_at(c10::DeviceIndex index) { return devices()[resolved(index)]; }
c10::Device to_torch(Device device);

/// The current stream's later work follows what the device's other streams have now.
void follow_other_streams(c10::DeviceIndex index);

/// Throws unsupported_dtype.
DType to_dtype(at::ScalarType type);
bool has_dtype(at::ScalarType type);
at::ScalarType to_torch(DType dtype);

inline Shape to_shape(at::IntArrayRef sizes) { return Shape(std::span(sizes.data(), sizes.size())); }
inline Integers to_integers(at::IntArrayRef list) { return Integers(std::span(list.data(), list.size())); }

/// The same memory, whatever the tensor's lazy conjugation or negation says.
Tensor stored(const at::Tensor& tensor, DType dtype);
/// To write to.
Tensor target(const at::Tensor& tensor);
/// To read from. An undefined tensor is absent.
Tensor view(const at::Tensor& tensor);
/// Whether both are dense, and have their elements in the same places.
bool have_one_layout(const at::Tensor& a, const at::Tensor& b);
/// The same, on one device.
bool lie_alike(const at::Tensor& a, const at::Tensor& b);
/// A dense tensor's elements, in memory's order.
Tensor flat_view(const at::Tensor& tensor);
/// Takes over a new tensor's memory. An absent one is undefined.
at::Tensor adopt(const Tensor& tensor);

/// Throws it as the exception that PyTorch has for its cause.
[[noreturn]] void raise_in_torch(const Error& error);

auto translating_errors(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    raise_in_torch(error);
  }
}

}  // namespace kernelry::pytorch
