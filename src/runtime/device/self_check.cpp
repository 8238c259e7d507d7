#include "runtime/device/self_check.hpp"

#include <numeric>

#include <kernelry/extend/hardware.hpp>
#include <kernelry/kernel.hpp>
#include <kernelry/queue.hpp>

#include "core/format.hpp"

namespace kernelry {
namespace {

constexpr int threads = 128;
constexpr int groups = 2;
constexpr int count = groups * threads;

constexpr const char* text = R"(
kernel self_check(in f32 x[], inout f16 halves[], out f32 y[], inout f32 total[]) {
  shared f32 tile[GROUP_SIZE];
  index_t i = global_id(0);
  halves[i] = sqrt(x[i] * x[i]);
  tile[local_index()] = halves[i];
  barrier();
  y[i] = rint(tile[GROUP_SIZE - 1 - local_index()] + group_sum(x[i]));
  atomic_add(total[0], x[i]);
})";

constexpr int side = 16;

// The second operand turns the first one's columns by one place.
constexpr const char* fragment_text = R"(
kernel check_fragments(out f32 y[][]) {
  shared tile<T, 16, 16> turn;
  load(turn, [](i32 row, i32 column) { return f32(row == (column + 1) % 16); });
  tile<f32, 16, 16> sums;
  mma(sums, map(sums, [](f32 zero, i32 row, i32 column) { return f32(16 * row + column); }), turn);
  store(y, 0, 0, sums);
})";

}  // namespace

void check_fragment_layout(Device device) {
  const QueueScope scope((Queue(device)));
  std::vector<float> expected(std::size_t{side} * side);
  for (int i = 0; i < side * side; ++i) expected[i] = static_cast<float>(i - i % side + (i + 1) % side);
  for (const DType dtype : {DType::f16, DType::bf16}) {
    if (!multiplies_registers(device, dtype)) continue;
    const Tensor y = Tensor::empty({side, side}, DType::f32, device);
    Kernel({.source = fragment_text, .workgroup_size = {32}}, device, dtype).launch(Groups{1}, y);
    if (y.to_vector<float>() != expected) {
      fail(ErrorCode::backend_not_supported,
           "{} lays out its {} matrices in an unknown way: set KERNELRY_VULKAN_WITHOUT=cooperativeMatrix",
           device, dtype);
    }
  }
}

void run_self_check(Device device) {
  const QueueScope scope((Queue(device)));
  std::vector<float> x(count);
  std::iota(x.begin(), x.end(), 0.0F);
  std::vector<float> expected;
  for (auto group = x.begin(); group != x.end(); group += threads) {
    const float sum = std::accumulate(group, group + threads, 0.0F);
    for (int i = threads - 1; i >= 0; --i) expected.push_back(group[i] + sum);
  }

  const Tensor y = Tensor::from(std::vector<float>(count), device);
  const Tensor total = Tensor::from(std::vector<float>(1), device);
  Kernel({.source = text, .workgroup_size = {threads}}, device)
      .launch(Groups{groups}, Tensor::from(x, device), Tensor::empty({count}, DType::f16, device), y, total);
  if (y.to_vector<float>() != expected || total.item<float>() != std::accumulate(x.begin(), x.end(), 0.0F))
    fail(ErrorCode::launch_failed, "a self-check gave wrong results");
}

}  // namespace kernelry
