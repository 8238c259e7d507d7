// The passes that batch_norm and group_norm share.
#pragma once

#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/reduction.hpp>

namespace kernelry {

/// From x and eps to the mean, the variance and the gain that batch_norm.kr takes.
extern const Reduction channel_moments;
/// From x, w, b, the mean and the gain to y. w and b may be absent.
extern const Elementwise normalize_channels;
/// From g, x, the mean, the variance and eps to dw and db, and to those over the number of their terms.
extern const Reduction affine_gradients;

}  // namespace kernelry
