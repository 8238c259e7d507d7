// A network is a list of layers. Each remembers what its backward pass needs from its last forward pass.
#pragma once

#include <cmath>
#include <memory>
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
  /// The input's gradient, from the output's.
  virtual kr::Tensor backward(const kr::Tensor& g) = 0;
  virtual void find_parameter_gradients(const kr::Tensor& /*g*/) {}

  std::vector<Parameter> parameters;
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
  Parameter& weight() { return parameters[0]; }
  Parameter& bias() { return parameters[1]; }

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

class Network {
public:
  template <class Kind, class... Arguments>
  void add(const Arguments&... arguments) {
    layers_.push_back(std::make_unique<Kind>(arguments...));
  }

  kr::Tensor forward(kr::Tensor x) {
    for (const auto& layer : layers_) x = layer->forward(x);
    return x;
  }

  /// One step of AdamW, from the gradient of the last forward pass's output.
  void learn(kr::Tensor g, const kr::AdamwOptions& options) {
    for (std::size_t i = layers_.size(); i-- > 0;) {
      Layer& layer = *layers_[i];
      layer.find_parameter_gradients(g);
      if (i > 0) g = layer.backward(g);
      for (const Parameter& p : layer.parameters) kr::adamw_step(p.value, p.gradient, p.m, p.v, options);
    }
  }

private:
  std::vector<std::unique_ptr<Layer>> layers_;
};
