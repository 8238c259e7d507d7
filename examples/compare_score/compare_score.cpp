#include "compare_score.hpp"

#include <algorithm>
#include <string_view>

namespace kr = kernelry;

namespace record_linkage {
namespace {

constexpr std::size_t longest_on_gpu = 64;

void check(const CompareScore::Input& input) {
  for (const RecordPair& pair : input.pairs) {
    if (pair.a.size() == input.weights.size() && pair.b.size() == input.weights.size()) continue;
    throw kr::Error(kr::ErrorCode::invalid_argument, "a record must have one field for each weight");
  }
}

float jaro(std::string_view a, std::string_view b) {
  const std::size_t reach = std::max<std::size_t>(std::max(a.size(), b.size()) / 2, 1) - 1;
  std::string matched;
  std::vector<bool> is_taken(b.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = i - std::min(i, reach); j < std::min(i + reach + 1, b.size()); ++j) {
      if (is_taken[j] || a[i] != b[j]) continue;
      is_taken[j] = true;
      matched += a[i];
      break;
    }
  }
  if (matched.empty()) return a == b ? 1 : 0;

  int out_of_order = 0;
  for (std::size_t i = 0, j = 0; j < b.size(); ++j) {
    if (is_taken[j]) out_of_order += matched[i++] != b[j];
  }
  const int transpositions = out_of_order / 2;
  const float matches = matched.size();
  return (matches / a.size() + matches / b.size() + (matches - transpositions) / matches) / 3;
}

float jaro_winkler(std::string_view a, std::string_view b) {
  const std::string_view head = a.substr(0, 4);
  const auto prefix = std::mismatch(head.begin(), head.end(), b.begin(), b.end()).first - head.begin();
  const float similarity = jaro(a, b);
  return similarity + 0.1F * prefix * (1 - similarity);
}

}  // namespace

CompareScore::Output CompareScore::run(kr::Cpu&, const Input& input) {
  check(input);
  Output output;
  for (const RecordPair& pair : input.pairs) {
    float& score = output.scores.emplace_back();
    for (std::size_t field = 0; field < input.weights.size(); ++field) {
      score +=
          input.weights[field] * output.similarities.emplace_back(jaro_winkler(pair.a[field], pair.b[field]));
    }
  }
  return output;
}

CompareScore::Output CompareScore::run(kr::Gpu& gpu, const Input& input) {
  check(input);
  std::vector<std::uint8_t> bytes;
  std::vector<std::int64_t> starts{0};
  for (const RecordPair& pair : input.pairs) {
    for (std::size_t field = 0; field < input.weights.size(); ++field) {
      for (const std::string* text : {&pair.a[field], &pair.b[field]}) {
        if (text->size() > longest_on_gpu)
          throw kr::Error(kr::ErrorCode::backend_not_supported, "a text is longer than 64 bytes");
        bytes.insert(bytes.end(), text->begin(), text->end());
        starts.push_back(std::ssize(bytes));
      }
    }
  }

  const kr::Tensor similarities =
      kr::Tensor::empty({std::ssize(input.pairs), std::ssize(input.weights)}, kr::DType::f32, gpu);
  kr::get_kernel({"record_linkage", "compare_score"}, gpu)
      .launch(kr::Items{similarities.numel()}, kr::Tensor::from(bytes, gpu), kr::Tensor::from(starts, gpu),
              similarities, similarities.numel());
  const kr::Tensor scores = kr::mv(similarities, kr::Tensor::from(input.weights, gpu));
  return {similarities.to_vector<float>(), scores.to_vector<float>()};
}

}  // namespace record_linkage
