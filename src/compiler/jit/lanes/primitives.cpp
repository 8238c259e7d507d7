// The `extern` functions of the dialect's library that work on each lane by itself.
#include <algorithm>

#include "compiler/jit/lanes/gang.hpp"

namespace kernelry::jit {

Lanes Gang::primitive(std::string_view name, ScalarType type, const std::vector<Lanes>& operands,
                      Author author) {
  Spread spread = Spread::uniform;
  for (const Lanes& each : operands) spread = std::max(spread, each.spread);
  std::vector<Ir> x;
  x.reserve(operands.size());
  for (const Lanes& each : operands) x.push_back(operand(each, spread));
  const auto intrinsic = [&](std::string_view which) {
    return make(type, code.intrinsic(std::string(which), {LLVMTypeOf(x[0])}, x), spread);
  };

  if (name == "fmin" || name == "fmax") {
    Ir wins = code.compare(name == "fmin" ? LLVMRealOLT : LLVMRealOGT, x[0], x[1]);
    Ir best = code.select(wins, x[0], x[1]);
    return make(type, code.select(code.compare(LLVMRealUNO, x[1], x[1]), x[0], best), spread);
  }
  if (name == "rsqrt")
    return operate(Op::divide, convert(type, constant(ScalarType::i32, 1)), intrinsic("sqrt"));
  // The library does not count on one rounding, which is a call where the processor has no instruction.
  if (name == "fma" && author == Author::library) return intrinsic("fmuladd");
  if (name == "kr_popcount") return intrinsic("ctpop");
  if (name != "kr_leading_zeros") return intrinsic(name);
  x.push_back(code.number(code.integer(1), 0));
  return intrinsic("ctlz");
}

}  // namespace kernelry::jit
