// Every operator. docs/operators.md has the conventions that they share.
#pragma once

#include <kernelry/ops/attention.hpp>
#include <kernelry/ops/convolution.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/expression.hpp>
#include <kernelry/ops/fft.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/linalg.hpp>
#include <kernelry/ops/loss.hpp>
#include <kernelry/ops/matrix.hpp>
#include <kernelry/ops/neural_fields.hpp>
#include <kernelry/ops/normalization.hpp>
#include <kernelry/ops/optimizer.hpp>
#include <kernelry/ops/pooling.hpp>
#include <kernelry/ops/quantized.hpp>
#include <kernelry/ops/random.hpp>
#include <kernelry/ops/reduction.hpp>
#include <kernelry/ops/resampling.hpp>
#include <kernelry/ops/softmax.hpp>
#include <kernelry/ops/sorting.hpp>
