#include "runtime/device/self_check.hpp"

#include <numeric>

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

}  // namespace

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
