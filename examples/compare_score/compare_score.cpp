#include "compare_score.hpp"

#include <algorithm>

#include <kernelry/extend.hpp>

namespace kr = kernelry;

namespace record_linkage {
namespace {

using Text = std::span<const std::int32_t>;

float jaro(Text a, Text b) {
  const std::size_t reach = std::max<std::size_t>(std::max(a.size(), b.size()) / 2, 1) - 1;
  std::vector<std::int32_t> matched;
  std::vector<bool> is_taken(b.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = i - std::min(i, reach); j < std::min(i + reach + 1, b.size()); ++j) {
      if (is_taken[j] || a[i] != b[j]) continue;
      is_taken[j] = true;
      matched.push_back(a[i]);
      break;
    }
  }
  if (matched.empty()) return a.empty() && b.empty() ? 1 : 0;

  int out_of_order = 0;
  for (std::size_t i = 0, j = 0; j < b.size(); ++j) {
    if (is_taken[j]) out_of_order += matched[i++] != b[j];
  }
  const int transpositions = out_of_order / 2;
  const float matches = matched.size();
  return (matches / a.size() + matches / b.size() + (matches - transpositions) / matches) / 3;
}

float jaro_winkler(Text a, Text b, float prefix_scale) {
  const Text head = a.first(std::min<std::size_t>(a.size(), 4));
  const auto prefix = std::mismatch(head.begin(), head.end(), b.begin(), b.end()).first - head.begin();
  const float similarity = jaro(a, b);
  return similarity + prefix_scale * prefix * (1 - similarity);
}

/// Its tensors are contiguous, and the texts are i32.
struct Comparison {
  const kr::Tensor& a;
  const kr::Tensor& b;
  const kr::Tensor& similarities;
  float prefix_scale;
};

Text text_at(const kr::Tensor& texts, std::int64_t i) {
  const std::int32_t* start = texts.data<std::int32_t>() + i * texts.size(2);
  return {start, std::find(start, start + texts.size(2), 0)};
}

void compare_on_cpu(const Comparison& work) {
  auto* similarities = work.similarities.data<float>();
  for (std::int64_t i = 0; i < work.similarities.numel(); ++i)
    similarities[i] = jaro_winkler(text_at(work.a, i), text_at(work.b, i), work.prefix_scale);
}

void compare_portably(const Comparison& work) {
  static const kr::Tunable threads("record_linkage threads", {64, 32, 128});
  const kr::Device device = work.a.device();
  const std::int64_t count = work.similarities.numel();
  const std::int64_t words = std::max(work.a.size(2), work.b.size(2)) / 32 + 1;
  const kr::KernelOptions options{.defines = {{"WORDS", std::to_string(words)}},
                                  .workgroup_size = kr::Dim3{threads.pick(device, kr::DType::f32, {count})}};
  kr::get_kernel({"record_linkage", "jaro_winkler"}, device, options)
      .launch(kr::Items{count}, work.a, work.a.size(2), work.b, work.b.size(2), work.prefix_scale,
              work.similarities, count);
}

const auto compare = kr::cpu_and_portable("record_linkage.compare", compare_on_cpu, compare_portably);

const kr::Reduction weighted_sum({.name = "weighted_sum",
                                  .source = R"(
  Total identity() { return Total(0); }
  Total lift(real x, real weight, index_t position) { return Total(x * weight); }
  Total combine(Total a, Total b) { return Total(a.sum + b.sum); }
  void finish(out real y, Total total, index_t count) { y = total.sum; })",
                                  .inputs = "x, weight",
                                  .state = "sum"});

const kr::Operator& compare_score_op = kr::declare(
    compare_score,
    {.name = "record_linkage.compare_score",
     .family = "record_linkage",
     .inputs = "index a, index b, weights",
     .results = "score, similarities",
     .dtypes = {kr::DType::f32},
     .help = "The weighted Jaro-Winkler similarity of the texts in a and b[pairs, fields, length]."},
    {{"prefix_scale", &CompareScoreOptions::prefix_scale}});

kr::Tensor code_points(const kr::Tensor& texts) {
  return (texts.dtype() == kr::DType::i32 ? texts : kr::cast(texts, {.dtype = kr::DType::i32})).contiguous();
}

}  // namespace

Scores compare_score(const kr::Tensor& a, const kr::Tensor& b, const kr::Tensor& weights,
                     const CompareScoreOptions& options) {
  kr::Call call(compare_score_op, {a, b, weights}, options);
  call.check(a.rank() == 3 && b.rank() == 3,
             "a and b have shapes {} and {}, and must be [pairs, fields, length]", a.shape(), b.shape());
  const kr::Shape fields{a.size(0), a.size(1)};
  call.check_shape(b, {a.size(0), a.size(1), b.size(2)});
  call.check_shape(weights, {a.size(1)});

  const kr::Tensor& score = call.output(options.out.score, {a.size(0)}, call.dtype());
  const kr::Tensor& similarities =
      call.output(options.out.similarities, fields, call.dtype(), kr::Writes::contiguous);
  compare.run({call.device(), call.dtype(), fields},
              {code_points(a), code_points(b), similarities, static_cast<float>(options.prefix_scale)});
  weighted_sum.run(call, 1U << 1, {similarities, weights}, {score});
  return call.finish<Scores>();
}

}  // namespace record_linkage
