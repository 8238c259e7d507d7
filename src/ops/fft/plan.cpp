#include "ops/fft/plan.hpp"

#include <algorithm>
#include <complex>
#include <map>
#include <mutex>
#include <numbers>
#include <optional>

#include <kernelry/extend/hardware.hpp>
#include <kernelry/queue.hpp>

namespace kernelry {
namespace {

/// Factors of `length`, none over `largest`, that are as near each other as they can be; largest first.
std::optional<std::vector<int>> balanced_factors(int length, int count, int largest) {
  if (count == 1) return length <= largest ? std::optional(std::vector{length}) : std::nullopt;
  std::optional<std::vector<int>> best;
  for (int first = 2; first <= largest; ++first) {
    auto rest = length % first == 0 ? balanced_factors(length / first, count - 1, first) : std::nullopt;
    if (!rest || (best && rest->back() <= best->back())) continue;
    rest->insert(rest->begin(), first);
    best = rest;
  }
  return best;
}

/// A thread holds a butterfly in registers, and every stage but the last passes through shared memory.
std::optional<Shape> radices_for_gpu(Device device, DType dtype, int length, int largest) {
  // Half of each value at a time, and padding.
  const std::size_t shared_bytes = length * item_size(dtype) * 3 / 4;
  for (int count = 1;
       count <= 4 && shared_bytes <= std::min<std::size_t>(device.properties().shared_memory, 48 << 10);
       ++count) {
    // A line with one thread is read in scattered pieces.
    const auto factors = balanced_factors(length, count, count == 1 ? std::min(largest, 32) : largest);
    if (!factors) continue;
    if (length / factors->back() > std::min(workgroup_limit(device), 512)) break;
    Shape radices;
    for (const int factor : *factors) radices.push_back(factor);
    return radices;
  }
  return {};
}

Shape radices_for_cpu(int length) {
  Shape radices;
  for (const int radix : {8, 4, 2, 3, 5, 7, 11, 13}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return radices;
}

template <class Real>
Tensor make_twiddles(const Shape& radices, Device device) {
  std::vector<std::complex<Real>> values;
  std::int64_t span = 1;
  for (const std::int64_t radix : radices) {
    const double step = -2 * std::numbers::pi / static_cast<double>(span * radix);
    for (std::int64_t r = 0; r < radix; ++r) {
      for (std::int64_t k = 0; k < span; ++k)
        values.emplace_back(std::polar(1.0, step * static_cast<double>(r * k)));
    }
    span *= radix;
  }
  // On a queue of its own, whose end waits for the upload, so that any queue may use it.
  const QueueScope scope{Queue(device)};
  return Tensor::from(values, device);
}

std::optional<FftPlan> make_plan(Device device, DType dtype, int length, int largest_radix) {
  const auto radices = largest_radix == FftPlan::cpu_radices
                           ? radices_for_cpu(length)
                           : radices_for_gpu(device, dtype, length, largest_radix);
  if (!radices) return {};
  return FftPlan{length, *radices,
                 (dtype == DType::c32 ? make_twiddles<float> : make_twiddles<double>)(*radices, device)};
}

}  // namespace

bool has_small_factors(std::int64_t length) {
  for (int factor = 2; factor <= largest_prime_radix; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

const FftPlan* FftPlan::find(Device device, DType dtype, std::int64_t length, int largest_radix) {
  // Few such lengths exist, so their plans are kept until the process ends.
  if (length > 4096 || !has_small_factors(length)) return nullptr;
  static std::mutex& mutex = *new std::mutex;
  static auto& plans =
      *new std::map<std::tuple<Backend, int, DType, std::int64_t, int>, std::optional<FftPlan>>;
  const std::tuple key(device.backend(), device.index(), dtype, length, largest_radix);
  const std::lock_guard lock(mutex);
  auto found = plans.find(key);
  if (found == plans.end())
    found = plans.emplace(key, make_plan(device, dtype, static_cast<int>(length), largest_radix)).first;
  return found->second ? &*found->second : nullptr;
}

}  // namespace kernelry
