#include "table.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>

namespace kernelry::cli {

void print_table(const Table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += "  " + row[i];
      if (i + 1 < row.size()) line.append(widths[i] - row[i].size(), ' ');
    }
    std::cout << line << '\n';
  }
}

std::string with_decimals(double value, int decimals) {
  return text_of(std::fixed, std::setprecision(decimals), value);
}

}  // namespace kernelry::cli
