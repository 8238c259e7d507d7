#pragma once

#include <memory>
#include <string>

#include "layers.hpp"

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

  kr::Tensor infer(kr::Tensor x) {
    for (const auto& layer : layers_) x = layer->infer(x);
    return x;
  }

  /// From the gradient of the last forward pass's output.
  void find_gradients(kr::Tensor g) {
    for (std::size_t i = layers_.size(); i-- > 0;) {
      Layer& layer = *layers_[i];
      layer.find_parameter_gradients(g);
      if (i > 0) g = layer.backward(g);
    }
  }

  std::vector<Parameter> parameters() const {
    std::vector<Parameter> all;
    for (const auto& layer : layers_)
      all.insert(all.end(), layer->parameters.begin(), layer->parameters.end());
    return all;
  }

  void save(const std::string& path) const { kr::save_safetensors(path, state()); }

  void load(const std::string& path) {
    const kr::NamedTensors saved = kr::load_safetensors(path);
    for (const auto& [name, tensor] : state()) {
      const auto found = saved.find(name);
      if (found == saved.end() || found->second.shape() != tensor.shape()) {
        const std::string wanted = name + " of shape " + to_string(tensor.shape());
        throw kr::Error(kr::ErrorCode::bad_file,
                        (path + ": is of another --model, for it lacks ").append(wanted));
      }
      tensor.copy_from(found->second);
    }
  }

private:
  /// Named as "0.weight", by the layer's place.
  kr::NamedTensors state() const {
    kr::NamedTensors tensors;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = *layers_[i];
      for (std::size_t p = 0; p < layer.parameters.size(); ++p) {
        tensors[std::to_string(i) + (p == 0 ? ".weight" : ".bias")] = layer.parameters[p].value;
      }
      for (std::size_t s = 0; s < layer.statistics.size(); ++s) {
        tensors[std::to_string(i) + (s == 0 ? ".mean" : ".var")] = layer.statistics[s];
      }
    }
    return tensors;
  }

  std::vector<std::unique_ptr<Layer>> layers_;
};
