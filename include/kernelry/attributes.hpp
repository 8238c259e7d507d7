// The types that operators' options structs are made of. Every such struct only ever grows at its end.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include <kernelry/kernel.hpp>
#include <kernelry/tensor.hpp>

namespace kernelry {

/// One integer or a list: `1`, `{0, 2}` or a Shape. `{}` leaves the attribute unset.
class KERNELRY_API Integers {
public:
  static constexpr int capacity = 2 * max_rank;

  Integers() = default;
  Integers(std::integral auto value) : values_{static_cast<std::int64_t>(value)}, size_(1) {}
  Integers(std::initializer_list<std::int64_t> values) : Integers(std::span(values.begin(), values.size())) {}
  Integers(const Shape& values) : Integers(std::span(values.begin(), values.end())) {}
  explicit Integers(std::span<const std::int64_t> values);

  bool is_set() const { return size_ >= 0; }
  int size() const { return std::max(size_, 0); }
  std::int64_t operator[](int i) const { return values_[i]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size(); }

  friend bool operator==(const Integers&, const Integers&) = default;

private:
  std::array<std::int64_t, capacity> values_{};
  int size_ = -1;
};

/// As "[2, 3]".
KERNELRY_API std::string to_string(const Integers& values);

/// An attribute with no default. Leaving it out of the braces does not compile.
template <class T>
class Required {
public:
  explicit Required() = default;
  Required(const std::convertible_to<T> auto& value) : value_(value) {}
  Required(std::initializer_list<std::int64_t> values) : value_(values) {}

  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

private:
  T value_{};
};

/// An attribute that changes from one training step to the next. It may be a one-element tensor on the call's
/// device, which a graph reads anew at each replay.
template <class T>
class Varying {
public:
  Varying(T value = {}) : value_(value) {}
  Varying(Tensor tensor) : tensor_(std::move(tensor)) {}

  T value() const { return value_; }
  /// Absent if it is a number.
  const Tensor& tensor() const { return tensor_; }

private:
  T value_{};
  Tensor tensor_;
};

/// The options of an operator that has no attributes.
struct OutputOptions {
  /// Where the result goes; if absent, to a new contiguous tensor. It has the result's shape, dtype and
  /// device, and any strides. If it overlaps an input, the result is as if that input had been copied first.
  Tensor out;
};

}  // namespace kernelry
