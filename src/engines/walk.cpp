#include <kernelry/extend/walk.hpp>

#include <algorithm>
#include <cstdlib>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {

Shape reduced_shape(const Shape& shape, DimSet dims, bool keepdim) {
  Shape result;
  for (int d = 0; d < shape.size(); ++d) {
    if (keepdim || !contains(dims, d)) result.push_back(contains(dims, d) ? 1 : shape[d]);
  }
  return result;
}

void Operands::add_reduced(List<TensorRef> tensors, DimSet dims) {
  call_.check(count_ + tensors.size() <= capacity, "a kernel takes at most {} tensors", capacity);
  for (const TensorRef tensor : tensors) {
    const DimSet lacking = tensor->rank() == shape_.size() ? 0 : dims;
    const Tensor& here = call_.input(*tensor);
    int own = here.rank();
    for (int d = shape_.size() - 1; d >= 0; --d) {
      const bool has_dim = !contains(lacking, d) && --own >= 0;
      strides_[count_][d] = has_dim && here.shape()[own] != 1 ? here.strides()[own] : 0;
    }
    tensors_[count_++] = &here;
  }
}

std::int64_t Operands::least_step(int operand, DimSet dims) const {
  std::int64_t least = INT64_MAX;
  for (int d = 0; d < shape_.size(); ++d) {
    if (contains(dims, d) && stride(operand, d) != 0) least = std::min(least, std::abs(stride(operand, d)));
  }
  return least;
}

Loop Walk::nest(const Operands& operands, DimSet dims, int order_by) {
  const auto step = [&](int d) {
    return order_by == keep_order ? 0 : operands.least_step(order_by, 1U << d);
  };
  std::array<int, max_rank> order{};
  int count = 0;
  for (int d = 0; d < operands.shape().size(); ++d) {
    if (!contains(dims, d) || operands.shape()[d] == 1) continue;
    int at = count++;
    for (; at > 0 && step(order[at - 1]) < step(d); --at) order[at] = order[at - 1];
    order[at] = d;
  }

  Loop loop{rank_, rank_, 1};
  std::int64_t* last = nullptr;
  for (const int d : std::span(order).first(count)) {
    const std::int64_t size = operands.shape()[d];
    // It joins the dim before if every operand steps through the two as one.
    bool joins = last != nullptr;
    for (int k = 0; joins && k < operands.count(); ++k) joins = last[1 + k] == operands.stride(k, d) * size;
    if (!joins) last = &numbers_[rank_++ * pitch_];
    last[0] = joins ? last[0] * size : size;
    for (int k = 0; k < operands.count(); ++k) last[1 + k] = operands.stride(k, d);
    loop.count *= size;
  }
  if (count == 0) {
    last = &numbers_[rank_++ * pitch_];
    std::fill_n(last, pitch_, 0);
    last[0] = 1;
  }
  loop.last = rank_;
  return loop;
}

void Walk::swap(int first_dim, int second_dim) {
  std::int64_t* first = &numbers_[first_dim * pitch_];
  std::swap_ranges(first, first + pitch_, &numbers_[second_dim * pitch_]);
}

Place Walk::advanced(Place place, const Loop& loop, std::int64_t index) const {
  for (int d = loop.last - 1; d >= loop.first; --d) {
    const std::int64_t coordinate = d == loop.first ? index : index % size(d);
    if (d != loop.first) index /= size(d);
    for (int k = 0; k + 1 < pitch_; ++k) place[k] += coordinate * stride(k, d);
  }
  return place;
}

namespace {

/// A run of one element counts as packed, so that it needs no kernel of its own.
std::int64_t step_along_run(const Walk& walk, int operand) {
  return walk.run_length() == 1 ? 1 : walk.run_stride(operand);
}

}  // namespace

int Packing::widest(const Operands& operands, const Walk& walk, int count, unsigned ignored) {
  std::size_t item = 1;
  for (int k = 0; k < count; ++k) {
    if (operands[k] && !contains(ignored, k) && (k == 0 || step_along_run(walk, k) != 0)) {
      item = std::max(item, item_size(operands[k].dtype()));
    }
  }
  return static_cast<int>(16 / item);
}

unsigned Packing::still(const Walk& walk, int count) {
  unsigned found = 0;
  for (int k = 1; k < count && walk.rank() > 1; ++k) {
    bool is_still = walk.run_stride(k) != 0;
    for (int d = 0; d + 1 < walk.rank(); ++d) is_still &= walk.stride(k, d) == 0;
    found |= static_cast<unsigned>(is_still) << k;
  }
  return found;
}

Packing::Packing(const Operands& operands, const Walk& walk, int count, int pack, Starts starts)
    : pack(pack) {
  const auto can_pack = [&](int k) {
    return pack > 1 && operands[k] && step_along_run(walk, k) == 1 &&
           address_alignment(operands[k]) >= pack * item_size(operands[k].dtype());
  };
  // Whether each of the operand's runs starts as far into a pack as the lead's does.
  const auto follows_lead = [&](int k) {
    for (int d = 0; d + 1 < walk.rank(); ++d) {
      if ((walk.stride(k, d) - (lead < 0 ? 0 : walk.stride(lead, d))) % pack != 0) return false;
    }
    return true;
  };
  for (int k = 0; k < count && lead < 0 && starts == Starts::anywhere && walk.rank() > 1; ++k) {
    if (can_pack(k) && !follows_lead(k)) lead = k;
  }
  for (int k = 0; k < count; ++k) {
    const std::int64_t step = step_along_run(walk, k);
    Access chosen = pack > 1 && step == 0 ? repeated : strided;
    if (step == 1) chosen = can_pack(k) && follows_lead(k) ? packed : adjacent;
    set_access(k, operands[k] ? chosen : absent);
  }
  slots = ceil_div(walk.run_length() + (lead < 0 ? 0 : pack - 1), pack);
}

}  // namespace kernelry
