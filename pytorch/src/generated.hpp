// Source that the package's Python writes, as a function on one of the engines.
#pragma once

#include <mutex>

#include "bridge.hpp"

namespace kernelry::pytorch {

/// The engines need an operator's call, whose name errors and the profiler show.
const Operator& engine_operator(std::string_view name);
Call engine_call(const Operator& op, DType dtype, Device device);

class Generated {
public:
  /// The engine is "elementwise", "reduction", "rows" or "matmul". The parts have the names that its
  /// description has. The dtype is the kernel's T.
  Generated(const std::string& engine, at::ScalarType dtype, const std::map<std::string, std::string>& parts);
  Generated(const Generated&) = delete;
  Generated& operator=(const Generated&) = delete;

  /// The tensors come in the order of the engine's lists. `dims` are those that it reduces.
  void run(List<TensorRef> inputs, List<TensorRef> outputs, List<Scalar> numbers, DimSet dims = 0) const;
  /// These are of an elementwise function.
  const ElementwiseBatch& batch() const;
  void run_each(std::span<const ElementwiseBatch::Item> items) const;

  DType dtype() const { return dtype_; }

private:
  /// Empty if it was not given.
  std::string_view part(const std::string& name) const;
  Elementwise::Description elementwise() const;

  std::map<std::string, std::string> parts_;
  const Operator& op_;
  DType dtype_;
  std::variant<std::monostate, Elementwise, Reduction, RowFunction, Gemm> engine_;
  mutable std::once_flag makes_batch_;
  mutable std::unique_ptr<ElementwiseBatch> batch_;
  std::size_t input_count_;
  std::size_t weight_count_;
  std::size_t output_count_;
};

}  // namespace kernelry::pytorch
