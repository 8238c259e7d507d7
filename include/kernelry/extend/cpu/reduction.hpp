// A reduction's CPU implementation is a class template over the host dtype, that mirrors its kernel file:
//
//   template <class Value>
//   struct Sum {
//     using Total = double;                           // `Total{}` is the identity
//     static Total lift(InputValues<Value> inputs);
//     static Total combine(Total a, Total b);
//     static std::array<Scalar, 1> finish(Total total, std::int64_t count, const HostNumbers& numbers);
//   };
#pragma once

#include <algorithm>
#include <memory>

#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/walk.hpp>

namespace kernelry {

using HostNumbers = std::array<double, 4>;

struct ReductionPlan {
  /// The inputs, then the outputs.
  const Operands& operands;
  int input_count;
  List<Scalar> numbers;
  Walk walk;
  /// Whether the run is a kept dim.
  bool by_columns = false;
  Loop kept{};
  Loop reduced{};
};

/// A stretch of a run: each input's values, contiguous, in its host dtype.
struct HostStretch {
  std::array<const void*, Operands::capacity> inputs;
  std::int64_t length;
  /// The first element's place among the reduced ones.
  std::int64_t position;
  HostNumbers numbers;
};

template <class Value>
struct InputValues {
  Value operator[](int input) const { return static_cast<const Value*>(stretch.inputs[input])[index]; }
  Value number(int i) const { return static_cast<Value>(stretch.numbers[i]); }

  const HostStretch& stretch;
  std::int64_t index;
  std::int64_t position;
};

/// A CPU implementation with its types erased.
struct HostReducer {
  std::size_t total_size;
  void (*reset)(void* totals, std::int64_t count);
  /// Adds the whole stretch to one total.
  void (*fold_row)(void* total, const HostStretch& stretch);
  /// Adds each element to a total of its own.
  void (*fold_columns)(void* totals, const HostStretch& stretch);
  void (*merge)(void* totals, const void* others, std::int64_t count);
  void (*finish)(const void* total, std::int64_t count, const HostNumbers& numbers, Scalar* outputs);
};

KERNELRY_API void reduce_on_cpu(const ReductionPlan& plan, const HostReducer& reducer);

template <template <class> class Form, class Value>
HostReducer host_reducer() {
  using F = Form<Value>;
  using Total = typename F::Total;
  return {sizeof(Total),
          [](void* totals, std::int64_t count) {
            std::uninitialized_fill_n(static_cast<Total*>(totals), count, Total{});
          },
          [](void* total, const HostStretch& stretch) {
            // Independent totals, which the compiler keeps in vectors.
            constexpr int lanes = 16;
            const auto lift = [&](std::int64_t i) { return F::lift({stretch, i, stretch.position + i}); };
            Total sum = *static_cast<Total*>(total);
            std::int64_t i = 0;
            if (stretch.length >= 2 * lanes) {
              std::array<Total, lanes> partial{};
              for (; i + lanes <= stretch.length; i += lanes) {
                for (int j = 0; j < lanes; ++j) partial[j] = F::combine(partial[j], lift(i + j));
              }
              for (const Total& part : partial) sum = F::combine(sum, part);
            }
            for (; i < stretch.length; ++i) sum = F::combine(sum, lift(i));
            *static_cast<Total*>(total) = sum;
          },
          [](void* totals, const HostStretch& borrowed) {
            const HostStretch stretch = borrowed;  // which the totals surely do not alias
            auto* sums = static_cast<Total*>(totals);
            for (std::int64_t i = 0; i < stretch.length; ++i) {
              sums[i] = F::combine(sums[i], F::lift({stretch, i, stretch.position}));
            }
          },
          [](void* totals, const void* others, std::int64_t count) {
            auto* sums = static_cast<Total*>(totals);
            for (std::int64_t i = 0; i < count; ++i)
              sums[i] = F::combine(sums[i], static_cast<const Total*>(others)[i]);
          },
          [](const void* total, std::int64_t count, const HostNumbers& numbers, Scalar* outputs) {
            const auto results = F::finish(*static_cast<const Total*>(total), count, numbers);
            std::copy(results.begin(), results.end(), outputs);
          }};
}

/// For a fold_row of vector code.
template <class Form>
void add_total(void* total, const typename Form::Total& part) {
  auto* sum = static_cast<typename Form::Total*>(total);
  *sum = Form::combine(*sum, part);
}

/// Of a form for floats alone, with such a fold_row.
template <template <class> class Form>
HostReducer float_reducer_of(DType dtype, void (*fold_row)(void*, const HostStretch&)) {
  HostReducer reducer = dtype == DType::f64 ? host_reducer<Form, double>() : host_reducer<Form, float>();
  reducer.fold_row = fold_row;
  return reducer;
}

template <template <class> class Form>
HostReducer host_reducer_of(DType dtype) {
  if (dtype == DType::i64) return host_reducer<Form, std::int64_t>();
  if (dtype == DType::u64) return host_reducer<Form, std::uint64_t>();
  return dtype == DType::f64 ? host_reducer<Form, double>() : host_reducer<Form, float>();
}

}  // namespace kernelry
