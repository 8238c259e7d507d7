// Scores pairs of records on the best device. KERNELRY_DEVICE names another.
//
//   compare_score [FIRST,LAST FIRST,LAST]...
#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "compare_score.hpp"

namespace kr = kernelry;

namespace {

constexpr std::array weights{0.4F, 0.6F};
constexpr std::int64_t fields = weights.size();

/// Every second line from `first`, as [records, fields, length].
kr::Tensor encode(const std::vector<std::string>& lines, std::size_t first, kr::Device device) {
  const auto length = std::ssize(std::ranges::max(lines, {}, &std::string::size));
  std::vector<std::int32_t> codes;
  for (std::size_t i = first; i < lines.size(); i += 2) {
    if (std::ranges::count(lines[i], ',') + 1 != fields)
      throw kr::Error(kr::ErrorCode::invalid_argument, "a record must have one field for each weight");
    std::istringstream stream(lines[i] + ',');
    for (std::string text; std::getline(stream, text, ',');) {
      text.resize(length);
      codes.insert(codes.end(), text.begin(), text.end());
    }
  }
  return kr::Tensor::from(codes, {-1, fields, length}, device);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> lines(argv + 1, argv + argc);
  if (lines.empty()) lines = {"MARTHA,DIXON", "MARHTA,DICKSONX", "DWAYNE,JONES", "DUANE,JOHNSON"};
  if (lines.size() % 2 != 0) throw kr::Error(kr::ErrorCode::invalid_argument, "records come in pairs");

  const kr::Device device = kr::Device::best();
  const auto [score, similarities] = record_linkage::compare_score(
      encode(lines, 0, device), encode(lines, 1, device), kr::Tensor::from(weights, device));

  std::cout << std::fixed << std::setprecision(4);
  for (std::int64_t i = 0; i < score.numel(); ++i) {
    std::cout << lines[2 * i] << " and " << lines[2 * i + 1] << ':';
    for (const float similarity : similarities.select(0, i).to_vector<float>())
      std::cout << ' ' << similarity;
    std::cout << ", score " << score.select(0, i).item<float>() << '\n';
  }
  std::cout << "On " << to_string(device) << ", with " << kr::stats().cpu_fallbacks << " fallbacks.\n";
} catch (const kr::Error& error) {
  std::cerr << "compare_score: " << to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "compare_score: " << error.what() << '\n';
  return 1;
}
