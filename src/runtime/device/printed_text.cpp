#include "runtime/device/printed_text.hpp"

#include <kernelry/extend/arithmetic.hpp>

#include "compiler/ir/operations.hpp"
#include "core/format.hpp"

namespace kernelry::detail {
namespace {

std::string number_text(ScalarType type, std::span<const std::uint32_t> words) {
  const dialect::Bits bits = words[0] | (words.size() == 2 ? dialect::Bits{words[1]} << 32 : 0);
  if (type == ScalarType::boolean) return bits != 0 ? "true" : "false";
  return dialect::visit_scalar(type,
                               [&]<class T>(T) { return formatted("{}", dialect::from_bits<T>(bits)); });
}

std::string line_of(std::span<const std::uint32_t> items) {
  std::string line;
  while (!items.empty()) {
    const bool is_text = items[0] >= printed_text;
    const auto type = static_cast<ScalarType>(items[0]);
    const std::size_t bytes = is_text ? items[0] - printed_text : size_of(type);
    const std::size_t words = ceil_div(bytes, sizeof items[0]);
    if (words >= items.size()) break;
    line += is_text ? std::string(reinterpret_cast<const char*>(items.data() + 1), bytes)
                    : number_text(type, items.subspan(1, words));
    items = items.subspan(1 + words);
  }
  return line + '\n';
}

}  // namespace

std::string printed_lines(std::span<const std::uint32_t> records) {
  std::string lines;
  for (; !records.empty() && records[0] > 0 && records[0] <= records.size();
       records = records.subspan(records[0]))
    lines += line_of(records.subspan(1, records[0] - 1));
  return lines;
}

}  // namespace kernelry::detail
