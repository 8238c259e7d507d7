#include "network.hpp"

namespace {

kr::Tensor relu_in_place(const kr::Tensor& x) { return kr::relu(x, {.out = x}); }

}  // namespace

ResNet18::ResNet18(const kr::NamedTensors& weights, kr::Device device) {
  const auto get = [&](const std::string& name) {
    const auto found = weights.find(name);
    if (found == weights.end()) throw kr::Error(kr::ErrorCode::bad_file, "the weights have no " + name);
    return kr::cast(found->second, {.dtype = kr::DType::f32});
  };
  const auto fold = [&](const std::string& conv, const std::string& norm, int stride) {
    const kr::Tensor var = kr::add_scalar(get(norm + ".running_var"), {.value = 1e-5});
    const kr::Tensor scale = kr::mul(get(norm + ".weight"), kr::pow_scalar(var, {.value = -0.5}));
    const kr::Tensor w = kr::mul(get(conv + ".weight"), scale.reshape({-1, 1, 1, 1}));
    const kr::Tensor b = kr::sub(get(norm + ".bias"), kr::mul(get(norm + ".running_mean"), scale));
    return FoldedConv{w.to(device), b.to(device), stride};
  };

  stem_ = fold("conv1", "bn1", 2);
  for (int i = 0; i < 8; ++i) {
    const std::string name = "layer" + std::to_string(i / 2 + 1) + "." + std::to_string(i % 2) + ".";
    const int stride = i > 0 && i % 2 == 0 ? 2 : 1;
    blocks_.push_back({fold(name + "conv1", name + "bn1", stride), fold(name + "conv2", name + "bn2", 1)});
    if (stride > 1) blocks_.back().shortcut = fold(name + "downsample.0", name + "downsample.1", stride);
  }
  head_w_ = get("fc.weight").to(device);
  head_b_ = get("fc.bias").to(device);
}

kr::Tensor ResNet18::operator()(const kr::Tensor& images) const {
  // ReLU keeps the order of values, so it can wait until pooling has left fewer.
  kr::Tensor x = relu_in_place(kr::max_pool2d(stem_(images), {.kernel_size = 3, .stride = 2, .padding = 1}));
  for (const ResidualBlock& block : blocks_) {
    const kr::Tensor y = block.second(relu_in_place(block.first(x)));
    x = relu_in_place(kr::add(y, block.shortcut ? (*block.shortcut)(x) : x, {.out = y}));
  }
  x = kr::avg_pool2d(x, {.kernel_size = {x.size(2), x.size(3)}});
  return kr::matmul(x.reshape({x.size(0), -1}), head_w_, head_b_, {.transpose_b = true});
}
