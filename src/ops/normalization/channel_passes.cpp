#include "ops/normalization/channel_passes.hpp"

namespace kernelry {

const Reduction channel_moments({.module = "normalization",
                                 .name = "moments",
                                 .file = "ops/normalization/moments.kr",
                                 .numbers = "eps",
                                 .state = "real count, real half_mean, real squares, real shrunk",
                                 .outputs = "real mean, real var, real gain",
                                 .ignores_position = true});

const Elementwise normalize_channels({.module = "normalization",
                                      .name = "batch_norm",
                                      .inputs = "x, promoted w, promoted b, real mean, real gain",
                                      .body = "y = fma(normalized(x, mean, gain), or_one(w, 1), b)",
                                      .file = "ops/normalization/batch_norm.kr"});

const Reduction affine_gradients({.module = "normalization",
                                  .name = "affine_gradients",
                                  .file = "ops/normalization/affine_gradients.kr",
                                  .inputs = "g, x, real mean, real var",
                                  .numbers = "eps",
                                  .state = "real weighted, real plain",
                                  .outputs = "promoted dw, promoted db, real slope, real shift",
                                  .ignores_position = true});

}  // namespace kernelry
