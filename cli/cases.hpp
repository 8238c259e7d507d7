// The calls that `bench` times and `tune` tunes.
#pragma once

#include "subcommands.hpp"

namespace kernelry::cli {

struct Case {
  std::string name;
  std::string op;
  /// A letter for each: X and Y are matrices, R is a row, and S has a positive statistic for each row.
  std::string inputs;
  std::map<std::string, Attribute> attributes;
  /// Whether each row of the first result depends on that row of the inputs alone.
  bool by_rows = true;
};

/// With no names, the first five.
std::vector<Case> chosen_cases(const std::vector<std::string>& names);
Shape shape_for(const BenchRequest& request, Device device);
std::vector<Tensor> make_inputs(const Case& spec, const Shape& shape, DType dtype, Device device);

}  // namespace kernelry::cli
