#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <vector>

#include <kernelry/device.hpp>
#include <kernelry/dtype.hpp>
#include <kernelry/shape.hpp>

namespace kernelry {

namespace detail {
class Storage;
}

/// A strided view of device memory. Copies share the memory, and `const` does not protect it.
class KERNELRY_API Tensor {
public:
  /// An absent tensor, for optional arguments. Reading it or asking for its device throws.
  Tensor() = default;

  /// Contiguous and uninitialized.
  static Tensor empty(const Shape& shape, DType dtype, Device device);
  /// Copies contiguous row-major values, which the caller may reuse at once.
  static Tensor from_host(const void* values, const Shape& shape, DType dtype, Device device);

  /// Copies a contiguous range, such as a vector or a span.
  template <class Range>
  static Tensor from(const Range& values, const Shape& shape, Device device) {
    return from(values, device).reshape(shape);
  }
  template <class Range>
  static Tensor from(const Range& values, Device device) {
    constexpr DType dtype = dtype_of<std::remove_cvref_t<decltype(*std::data(values))>>();
    return from_host(std::data(values), {static_cast<std::int64_t>(std::size(values))}, dtype, device);
  }

  explicit operator bool() const { return storage_ != nullptr; }
  const Shape& shape() const { return shape_; }
  /// In elements. They may be zero or negative.
  const Shape& strides() const { return strides_; }
  int rank() const { return shape_.size(); }
  /// A negative dim counts from the end, here and below.
  std::int64_t size(int dim) const;
  std::int64_t numel() const;
  DType dtype() const { return dtype_; }
  Device device() const;
  bool is_contiguous() const;

  /// One size may be -1. Copies only where no view exists.
  Tensor reshape(const Shape& shape) const;
  Tensor permute(const Shape& dims) const;
  /// As Python's start:stop:step along dim.
  Tensor slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;
  /// Drops dim, at the index.
  Tensor select(int dim, std::int64_t index) const;
  /// Broadcasts, with strides of zero.
  Tensor expand(const Shape& shape) const;

  /// This tensor if it is contiguous, else a contiguous copy.
  Tensor contiguous() const;
  /// This tensor if it is on the device, else a contiguous copy there.
  Tensor to(Device device) const;
  /// Queues a copy of a source of this dtype, on any device, that broadcasts to this shape.
  void copy_from(const Tensor& source) const;

  /// Waits for the queue, and writes the values contiguous in row-major order.
  void to_host(void* values) const;
  template <Element T>
  std::vector<T> to_vector() const;
  /// The value of a one-element tensor.
  template <Element T>
  T item() const {
    require(dtype_of<T>(), 1);
    T value;
    to_host(&value);
    return value;
  }

  /// The first element of a CPU tensor.
  void* host_data() const;
  template <Element T>
  T* data() const {
    require(dtype_of<T>(), numel());
    return static_cast<T*>(host_data());
  }

private:
  friend detail::Storage;
  void require(DType dtype, std::int64_t count) const;

  std::shared_ptr<detail::Storage> storage_;
  std::int64_t byte_offset_ = 0;
  Shape shape_;
  Shape strides_;
  DType dtype_ = DType::f32;
};

template <Element T>
std::vector<T> Tensor::to_vector() const {
  require(dtype_of<T>(), numel());
  // vector<bool> packs its bits, so bools arrive as bytes.
  std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(numel());
  to_host(values.data());
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

}  // namespace kernelry
