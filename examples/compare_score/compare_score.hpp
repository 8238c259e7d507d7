// A module outside the library, with its own kernel and typed operation: it scores how well records match.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace record_linkage {

/// One text for each field. Texts are compared byte by byte.
using Record = std::vector<std::string>;

struct RecordPair {
  const Record& a;
  const Record& b;
};

/// Run it as `device.run<CompareScore>({pairs, weights})`.
struct CompareScore {
  /// Borrowed for the call.
  struct Input {
    std::span<const RecordPair> pairs;
    /// One for each field.
    std::span<const float> weights;
  };

  struct Output {
    /// [pairs, fields]: Jaro-Winkler similarities, from 0 to 1.
    std::vector<float> similarities;
    /// For each pair, the sum of the weights times the similarities.
    std::vector<float> scores;
  };

  static Output run(kernelry::Cpu& cpu, const Input& input);
  /// Leaves the work to the CPU form if a text is longer than 64 bytes.
  static Output run(kernelry::Gpu& gpu, const Input& input);
};

}  // namespace record_linkage
