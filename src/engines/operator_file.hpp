#pragma once

#include <map>

#include "core/format.hpp"

namespace kernelry {

/// How an engine's kernel includes an operator's part: as a header of its own, or as a file of the library's.
struct OperatorFile {
  OperatorFile(std::string_view operation, std::string_view file, std::string_view source) {
    const std::string name = file.empty() ? formatted("{}.kr", operation) : std::string(file);
    // A name in quotes would first be sought beside the engine's own file.
    quoted_name = source.empty() ? formatted("\"{}\"", name) : formatted("<{}>", name);
    if (!source.empty()) headers[name] = source;
  }

  std::string quoted_name;
  std::map<std::string, std::string> headers;
};

}  // namespace kernelry
