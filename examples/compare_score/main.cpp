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
using record_linkage::Record;

namespace {

Record parse_record(const std::string& line) {
  Record fields;
  std::istringstream stream(line + ',');
  for (std::string field; std::getline(stream, field, ',');) fields.push_back(field);
  return fields;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> lines(argv + 1, argv + argc);
  if (lines.empty()) lines = {"MARTHA,DIXON", "MARHTA,DICKSONX", "DWAYNE,JONES", "DUANE,JOHNSON"};
  if (lines.size() % 2 != 0) throw kr::Error(kr::ErrorCode::invalid_argument, "records come in pairs");

  std::vector<Record> records(lines.size());
  std::transform(lines.begin(), lines.end(), records.begin(), parse_record);
  std::vector<record_linkage::RecordPair> pairs;
  for (std::size_t i = 0; i < records.size(); i += 2) pairs.push_back({records[i], records[i + 1]});

  const std::array weights{0.4F, 0.6F};
  const kr::Device device = kr::Device::best();
  const auto [similarities, scores] = device.run<record_linkage::CompareScore>({pairs, weights});

  std::cout << std::fixed << std::setprecision(4);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    std::cout << lines[2 * i] << " and " << lines[2 * i + 1] << ':';
    for (const float similarity : std::span(similarities).subspan(i * weights.size(), weights.size()))
      std::cout << ' ' << similarity;
    std::cout << ", score " << scores[i] << '\n';
  }
  std::cout << "On " << to_string(device) << ", with " << kr::stats().cpu_fallbacks << " fallbacks.\n";
} catch (const kr::Error& error) {
  std::cerr << "compare_score: " << to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "compare_score: " << error.what() << '\n';
  return 1;
}
