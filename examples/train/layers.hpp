// Each layer remembers what its backward pass needs from its last forward pass.
#pragma once

#include <cmath>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

struct Parameter {
  explicit Parameter(kr::Tensor initial) : value(std::move(initial)), m(zeros()), v(zeros()) {}

  kr::Tensor zeros() const {
    return kr::full({.shape = value.shape(), .value = 0, .device = value.device()});
  }

  kr::Tensor value;
  kr::Tensor gradient;
  /// AdamW's moments.
  kr::Tensor m;
  kr::Tensor v;
};

class Layer {
public:
  virtual ~Layer() = default;

  virtual kr::Tensor forward(const kr::Tensor& x) = 0;
  /// The forward pass outside training.
  virtual kr::Tensor infer(const kr::Tensor& x) { return forward(x); }
  virtual void find_parameter_gradients(const kr::Tensor& /*g*/) {}
  /// The input's gradient, from the output's. It comes after find_parameter_gradients.
  virtual kr::Tensor backward(const kr::Tensor& g) = 0;

  std::vector<Parameter> parameters;
  /// Saved with the parameters, but not learned from gradients.
  std::vector<kr::Tensor> statistics;

protected:
  Parameter& weight() { return parameters[0]; }
  Parameter& bias() { return parameters[1]; }
};

/// x w + b, over all of x's dims but the first.
class Linear : public Layer {
public:
  Linear(std::int64_t inputs, std::int64_t outputs, std::int64_t seed, kr::Device device) {
    const kr::Tensor noise = kr::normal({.shape = {inputs, outputs}, .seed = seed, .device = device});
    parameters.emplace_back(kr::div_scalar(noise, {.value = std::sqrt(inputs)}));
    parameters.emplace_back(kr::full({.shape = outputs, .value = 0, .device = device}));
  }

  kr::Tensor forward(const kr::Tensor& x) override {
    input_shape_ = x.shape();
    x_ = x.reshape({x.size(0), -1});
    return kr::matmul(x_, weight().value, bias().value);
  }

  kr::Tensor backward(const kr::Tensor& g) override {
    return kr::matmul(g, weight().value, {.transpose_b = true}).reshape(input_shape_);
  }

  void find_parameter_gradients(const kr::Tensor& g) override {
    weight().gradient = kr::matmul(x_, g, {.transpose_a = true});
    bias().gradient = kr::sum(g, {.dim = 0});
  }

private:
  kr::Shape input_shape_;
  kr::Tensor x_;
};

class Relu : public Layer {
public:
  kr::Tensor forward(const kr::Tensor& x) override { return kr::relu(x_ = x); }
  kr::Tensor backward(const kr::Tensor& g) override { return kr::relu_backward(g, x_); }

private:
  kr::Tensor x_;
};

/// 3x3, keeping the size. It has no bias, since a batch norm would remove it.
class Conv : public Layer {
public:
  Conv(std::int64_t inputs, std::int64_t outputs, std::int64_t seed, kr::Device device) {
    const kr::Tensor noise = kr::normal({.shape = {outputs, inputs, 3, 3}, .seed = seed, .device = device});
    parameters.emplace_back(kr::div_scalar(noise, {.value = std::sqrt(9 * inputs)}));
  }

  kr::Tensor forward(const kr::Tensor& x) override {
    return kr::conv2d(x_ = x, weight().value, {.padding = 1});
  }

  kr::Tensor backward(const kr::Tensor& g) override {
    return kr::conv2d_backward_input(g, weight().value, {.padding = 1, .input_shape = x_.shape()});
  }

  void find_parameter_gradients(const kr::Tensor& g) override {
    weight().gradient =
        kr::conv2d_backward_weight(g, x_, {.padding = 1, .weight_shape = weight().value.shape()});
  }

private:
  kr::Tensor x_;
};

/// Its statistics are running averages of each batch's mean and variance.
class BatchNorm : public Layer {
public:
  BatchNorm(std::int64_t channels, kr::Device device) {
    for (const int value : {1, 0}) {
      parameters.emplace_back(kr::full({.shape = channels, .value = value, .device = device}));
      statistics.push_back(kr::full({.shape = channels, .value = 1 - value, .device = device}));
    }
  }

  kr::Tensor forward(const kr::Tensor& x) override {
    batch_ = kr::batch_norm(x_ = x, weight().value, bias().value);
    follow(statistics[0], batch_.mean);
    follow(statistics[1], batch_.var);
    return batch_.y;
  }

  kr::Tensor infer(const kr::Tensor& x) override {
    return kr::batch_norm_inference(x, weight().value, bias().value, statistics[0], statistics[1]);
  }

  /// One operator gives all three gradients.
  void find_parameter_gradients(const kr::Tensor& g) override {
    const kr::NormGradients gradients =
        kr::batch_norm_backward(g, x_, weight().value, batch_.mean, batch_.var);
    dx_ = gradients.dx;
    weight().gradient = gradients.dw;
    bias().gradient = gradients.db;
  }

  kr::Tensor backward(const kr::Tensor& /*g*/) override { return dx_; }

private:
  static void follow(const kr::Tensor& average, const kr::Tensor& latest) {
    kr::add(average, kr::mul_scalar(kr::sub(latest, average), {.value = 0.1}), {.out = average});
  }

  kr::Tensor x_;
  kr::Tensor dx_;
  kr::Normalized batch_;
};

/// Halves the height and the width, rounding up.
class MaxPool : public Layer {
public:
  kr::Tensor forward(const kr::Tensor& x) override {
    const kr::Pooled pooled = kr::max_pool2d_with_indices(x, {.kernel_size = 2, .ceil_mode = true});
    input_shape_ = x.shape();
    indices_ = pooled.indices;
    return pooled.y;
  }

  kr::Tensor backward(const kr::Tensor& g) override {
    return kr::max_pool2d_backward(g, indices_,
                                   {.kernel_size = 2, .ceil_mode = true, .input_shape = input_shape_});
  }

private:
  kr::Shape input_shape_;
  kr::Tensor indices_;
};
