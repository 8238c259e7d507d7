#include "ops/reduction/topk_cpu.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>

namespace kernelry {
namespace {

/// A task finds the k first entries of one part of a line. A line has several parts only if there are few
/// lines.
template <class Value>
class HostTopk {
public:
  HostTopk(const AroundDim& lines, std::int64_t k, const Tensor& x, const TopkResult& results)
      : lines_(lines), k_(k), x_(x), results_(results) {}

  void run() const {
    const std::int64_t count = lines_.outer * lines_.inner;
    const std::int64_t span =
        std::max({ceil_div(lines_.length, ceil_div(cpu::thread_count(), count)), elements_per_task, 8 * k_});
    const std::int64_t parts = ceil_div(lines_.length, span);
    std::vector<Entries> found(parts > 1 ? count * parts : 0);
    const auto body = [&](std::int64_t begin, std::int64_t end) {
      Entries own;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t first = task % parts * span;
        search(task / parts, first, std::min(first + span, lines_.length), parts > 1 ? found[task] : own);
        if (parts == 1) write(task, own);
      }
    };
    cpu::parallel_for(count * parts, ceil_div(elements_per_task, lines_.length), std::cref(body));

    for (std::int64_t line = 0; line < count && parts > 1; ++line) {
      Entries all;
      for (const Entries& part : std::span(found).subspan(line * parts, parts))
        all.insert(all.end(), part.begin(), part.end());
      write(line, all);
    }
  }

private:
  struct Entry {
    Value value;
    std::uint32_t place;

    /// Whether it comes first.
    bool operator<(const Entry& other) const {
      if (value > other.value || value < other.value) return value > other.value;
      return std::isnan(value) == std::isnan(other.value) ? place < other.place : std::isnan(value);
    }
  };
  using Entries = std::vector<Entry>;

  /// Leaves the kth last.
  void keep_first(Entries& entries) const {
    if (std::ssize(entries) <= k_) return;
    std::nth_element(entries.begin(), entries.begin() + k_ - 1, entries.end());
    entries.resize(k_);
  }

  void search(std::int64_t line, std::int64_t first, std::int64_t end, Entries& entries) const {
    const Shape& strides = x_.strides();
    const std::int64_t start = line / lines_.inner * strides[0] + line % lines_.inner * strides[2];
    entries.clear();
    std::array<Value, 1024> values;
    // Every value passes a NaN bar.
    Value bar = NAN;
    for (; first < end; first += values.size()) {
      const auto count = std::min<std::int64_t>(values.size(), end - first);
      read_block({x_, start + first * strides[1], 1, count, 0, strides[1]}, values.data(), 0);
      for (std::int64_t i = 0; i < count; ++i) {
        if (values[i] <= bar) continue;
        entries.push_back({values[i], static_cast<std::uint32_t>(first + i)});
        if (std::ssize(entries) < 2 * k_ + 8) continue;
        keep_first(entries);
        bar = entries.back().value;
      }
    }
    keep_first(entries);
  }

  void write(std::int64_t line, Entries& entries) const {
    keep_first(entries);
    std::sort(entries.begin(), entries.end());
    auto* places = static_cast<std::int64_t*>(results_.indices.host_data());
    std::int64_t at = line / lines_.inner * k_ * lines_.inner + line % lines_.inner;
    for (const Entry& entry : entries) {
      write_number(results_.values, at, entry.value);
      places[at] = entry.place;
      at += lines_.inner;
    }
  }

  const AroundDim& lines_;
  std::int64_t k_;
  const Tensor& x_;
  const TopkResult& results_;
};

}  // namespace

void topk_on_cpu(const AroundDim& lines, std::int64_t k, const Tensor& x, const TopkResult& results) {
  if (x.dtype() == DType::f64) return HostTopk<double>(lines, k, x, results).run();
  HostTopk<float>(lines, k, x, results).run();
}

}  // namespace kernelry
