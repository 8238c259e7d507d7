#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include <kernelry/export.hpp>

namespace kernelry {

inline constexpr int max_rank = 8;

/// Up to max_rank integers, held inline: sizes, strides or a list of dims. More is invalid_argument.
class KERNELRY_API Shape {
public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> values) : Shape(std::span(values.begin(), values.size())) {}
  explicit Shape(std::span<const std::int64_t> values);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void push_back(std::int64_t value);

  std::int64_t& operator[](int i) { return values_[i]; }
  std::int64_t operator[](int i) const { return values_[i]; }
  std::int64_t back() const { return values_[size_ - 1]; }

  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return begin() + size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size_; }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

private:
  std::array<std::int64_t, max_rank> values_{};
  int size_ = 0;
};

/// As "[2, 3]".
KERNELRY_API std::string to_string(const Shape& shape);

}  // namespace kernelry
