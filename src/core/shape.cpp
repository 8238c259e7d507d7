#include <kernelry/shape.hpp>

#include "core/format.hpp"

namespace kernelry {

Shape::Shape(std::span<const std::int64_t> values) {
  if (values.size() > max_rank) {
    fail(ErrorCode::invalid_argument, "[{}] has {} dims, and the most is {}", joined(values), values.size(),
         max_rank);
  }
  std::copy(values.begin(), values.end(), values_.begin());
  size_ = static_cast<int>(values.size());
}

void Shape::push_back(std::int64_t value) {
  if (size_ == max_rank) {
    fail(ErrorCode::invalid_argument, "{} cannot take another dim: the most is {}", *this, max_rank);
  }
  values_[size_++] = value;
}

std::string to_string(const Shape& shape) { return formatted("[{}]", joined(shape)); }

}  // namespace kernelry
