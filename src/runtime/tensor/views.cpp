#include <kernelry/extend/views.hpp>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/format.hpp"
#include "core/overflow.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {

using detail::Storage;

namespace {

// Far past any memory, and small enough that sums of a few byte counts cannot overflow.
constexpr std::int64_t max_bytes = std::int64_t{1} << 59;

bool fits_memory(const Tensor& base, std::int64_t item, const Shape& shape, const Shape& strides,
                 std::int64_t offset) {
  const auto size = static_cast<std::int64_t>(Storage::of(base).size());
  if (offset < -size || offset > size) return false;
  std::int64_t lowest = offset;
  std::int64_t highest = offset;
  for (int dim = 0; dim < shape.size(); ++dim) {
    std::int64_t reach = 0;
    if (multiply_overflows(shape[dim] - 1, strides[dim], reach) || reach < -size || reach > size) {
      return false;
    }
    (reach < 0 ? lowest : highest) += reach;
  }
  const std::int64_t start = Storage::byte_offset(base);
  return start + lowest * item >= 0 && start + (highest + 1) * item <= size;
}

std::uint64_t address_of(const Tensor& tensor) {
  return Storage::of(tensor).memory().address + Storage::byte_offset(tensor);
}

/// A caller may wrap the same memory twice, so it is the addresses that tell.
bool in_one_address_space(const Tensor& a, const Tensor& b) {
  return a && b && &Storage::of(a).device() == &Storage::of(b).device() &&
         Storage::of(a).memory().handle == Storage::of(b).memory().handle;
}

}  // namespace

std::int64_t checked_numel(const Shape& shape, DType dtype) {
  if (static_cast<std::size_t>(dtype) >= all_dtypes.size()) {
    fail(ErrorCode::unsupported_dtype, "{} is not the number of a dtype", static_cast<int>(dtype));
  }
  // Sizes of 0 count as 1 here, since an empty tensor's strides must fit too.
  auto bytes = static_cast<std::int64_t>(item_size(dtype));
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail(ErrorCode::invalid_argument, "the shape {} has a negative size", shape);
    if (multiply_overflows(bytes, std::max<std::int64_t>(size, 1), bytes) || bytes > max_bytes) {
      fail(ErrorCode::invalid_argument, "the shape {} is too large: its size in bytes overflows", shape);
    }
    count *= size;
  }
  return count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  std::int64_t stride = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

int normalize_dim(std::string_view operation, std::int64_t dim, int rank) {
  if (dim < -rank || dim >= rank) {
    fail(ErrorCode::invalid_argument, "{}: dim {} is out of range for a tensor of rank {}", operation, dim,
         rank);
  }
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

void collapse_dims(Shape& shape, std::span<Shape> strides) {
  int kept = 0;
  for (int dim = 0; dim < shape.size(); ++dim) {
    const std::int64_t size = shape[dim];
    if (size == 1) continue;
    const bool merges = kept > 0 && std::all_of(strides.begin(), strides.end(), [&](const Shape& operand) {
                          return operand[kept - 1] == operand[dim] * size;
                        });
    if (merges) {
      shape[kept - 1] *= size;
    } else {
      shape[kept++] = size;
    }
    for (Shape& operand : strides) operand[kept - 1] = operand[dim];
  }
  const auto truncate = [&](Shape& values) {
    values = kept == 0 ? Shape{1} : Shape(std::span<const std::int64_t>(values.begin(), kept));
  };
  truncate(shape);
  for (Shape& operand : strides) truncate(operand);
}

std::size_t address_alignment(const Tensor& tensor) {
  const std::uint64_t bits = address_of(tensor) | memory_alignment;
  return bits & -bits;
}

bool holds_packs(const Tensor& tensor, int dim, std::int64_t count) {
  const auto item = static_cast<std::int64_t>(item_size(tensor.dtype()));
  if (count == 0) count = 16 / item;
  for (int d = 0; d < tensor.rank(); ++d) {
    const std::int64_t stride = tensor.strides()[d];
    if (tensor.size(d) != 1 && (d == dim ? stride != 1 : stride % count != 0)) return false;
  }
  return tensor.size(dim) % count == 0 && std::cmp_greater_equal(address_alignment(tensor), count * item);
}

Tensor channels_moved_last(const Tensor& tensor) {
  Shape dims{0};
  for (int d = 2; d < tensor.rank(); ++d) dims.push_back(d);
  dims.push_back(1);
  return tensor.permute(dims);
}

Tensor as_strided(const Tensor& base, const Shape& shape, const Shape& strides, std::int64_t offset) {
  return reinterpret(base, base.dtype(), shape, strides, offset);
}

Tensor reinterpret(const Tensor& base, DType dtype, const Shape& shape, const Shape& strides,
                   std::int64_t offset) {
  if (shape.size() != strides.size()) {
    fail(ErrorCode::invalid_argument, "a view of shape {} cannot have the strides {}", shape, strides);
  }
  if (checked_numel(shape, dtype) == 0) return Storage::view(base, dtype, shape, strides, 0);
  const auto item = static_cast<std::int64_t>(item_size(dtype));
  if (dtype != base.dtype() && address_alignment(base) < item_size(dtype)) {
    fail(ErrorCode::invalid_argument, "a view aligned to {} bytes cannot be read as {}",
         address_alignment(base), dtype);
  }
  if (!fits_memory(base, item, shape, strides, offset)) {
    fail(ErrorCode::invalid_argument, "a {} view of shape {}, strides {} and offset {} leaves its {} bytes",
         dtype, shape, strides, offset, Storage::of(base).size());
  }
  return Storage::view(base, dtype, shape, strides, Storage::byte_offset(base) + offset * item);
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (!in_one_address_space(a, b)) return false;
  const backend::Region x = Storage::region(a);
  const backend::Region y = Storage::region(b);
  const std::uint64_t x_start = x.memory->address + x.offset;
  const std::uint64_t y_start = y.memory->address + y.offset;
  return std::max(x_start, y_start) < std::min(x_start + x.size, y_start + y.size);
}

bool same_view(const Tensor& a, const Tensor& b) {
  if (!in_one_address_space(a, b) || address_of(a) != address_of(b) ||
      item_size(a.dtype()) != item_size(b.dtype()) || a.shape() != b.shape()) {
    return false;
  }
  for (int dim = 0; dim < a.rank(); ++dim) {
    if (a.shape()[dim] > 1 && a.strides()[dim] != b.strides()[dim]) return false;
  }
  return true;
}

void note_result(const Tensor& result, std::span<const Tensor* const> sources) {
  Storage& written = Storage::of(result);
  written.note_write();
  for (const Tensor* source : sources) {
    if (*source) written.verdicts().add(Storage::of(*source).verdicts());
  }
}

bool is_sole_view(const Tensor& tensor) { return Storage::is_sole_view(tensor); }

bool is_read_only(const Tensor& tensor) { return Storage::of(tensor).read_only(); }

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  // No element repeats if each dim steps over all that the dims of smaller strides reach.
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.shape()[dim] == 1) continue;
    const std::int64_t step = std::abs(tensor.strides()[dim]);
    std::int64_t reach = 0;
    for (int other = 0; other < tensor.rank(); ++other) {
      const std::int64_t other_step = std::abs(tensor.strides()[other]);
      if (other != dim && other_step <= step) reach += (tensor.shape()[other] - 1) * other_step;
    }
    if (step <= reach) return true;
  }
  return false;
}

}  // namespace kernelry
