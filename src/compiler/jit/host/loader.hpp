#pragma once

#include <memory>
#include <string_view>

namespace kernelry::jit {

/// An object file, placed in executable memory for as long as this lives.
class LoadedObject {
public:
  explicit LoadedObject(std::string_view object);
  ~LoadedObject();

  /// The object must have the function.
  void* find(std::string_view name) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelry::jit
