#pragma once

#include <optional>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

/// A convolution, with the batch norm that follows it folded into its weights.
struct FoldedConv {
  kr::Tensor operator()(const kr::Tensor& x) const {
    return kr::conv2d(x, w, b, {.stride = stride, .padding = w.size(-1) / 2});
  }

  kr::Tensor w;
  kr::Tensor b;
  int stride;
};

struct ResidualBlock {
  FoldedConv first;
  FoldedConv second;
  /// Where the block changes the shape.
  std::optional<FoldedConv> shortcut;
};

class ResNet18 {
public:
  /// The tensors have the names that timm and torchvision give them. Throws bad_file if one is missing.
  ResNet18(const kr::NamedTensors& weights, kr::Device device);

  /// The logits [N, classes] of images [N, 3, H, W].
  kr::Tensor operator()(const kr::Tensor& images) const;

private:
  FoldedConv stem_;
  std::vector<ResidualBlock> blocks_;
  kr::Tensor head_w_;
  kr::Tensor head_b_;
};
