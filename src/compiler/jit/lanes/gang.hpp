// A gang is a run of a workgroup's threads that share vector instructions, one in each lane. This is its
// arithmetic, which keeps a number scalar for as long as it can.
#pragma once

#include <set>

#include "compiler/jit/lanes/code.hpp"
#include "compiler/jit/lanes/shape.hpp"
#include "compiler/jit/processor.hpp"

namespace kernelry::jit {

/// A number in each lane. `ir` is the base if the shape has one, and else the vector.
struct Lanes : Shape {
  Ir ir = nullptr;

  /// The bits of an integer or a bool that is one constant in every lane.
  std::optional<Bits> known() const { return is_uniform() ? known_bits(ir) : std::nullopt; }
  bool is(Bits bits) const { return known() == bits; }
};

/// The dialect's math functions count on no product and sum being fused, and overflow no conversion.
enum class Author : std::uint8_t { library, user };

class Gang {
public:
  /// Patterns point into `offsets`, which may outlive the gang.
  Gang(Code& code, const Processor& processor, unsigned width, std::set<Offsets>& offsets)
      : code(code), processor(processor), width(width), offsets_(offsets) {}

  // gang.cpp
  Lanes constant(ScalarType type, Bits bits) const;
  /// Takes a scalar or a vector, of which no more is known than the spread of what it was made from.
  Lanes make(ScalarType type, Ir value, Spread spread = Spread::computed);
  /// A vector of bools is held as the processor's masks are: as bits, or as words of all ones.
  Ir vector(const Lanes& value);
  /// What holds the value among those of this spread, which is its own or a wider one.
  Ir as(Spread spread, const Lanes& value);
  /// A bool as an i1, or a vector of them.
  Ir test(const Lanes& flag);
  /// A bit for each lane, in an i32.
  Ir bits(const Lanes& flag);
  Ir any(const Lanes& flag);
  Ir all(const Lanes& flag);

  /// A unary operator ignores b. An integer divisor may be 0.
  Lanes operate(Op op, const Lanes& a, const Lanes& b, Author author = Author::library);
  Lanes operate(Op op, const Lanes& a, Bits b) { return operate(op, a, constant(a.type, b)); }
  Lanes select(const Lanes& flag, const Lanes& a, const Lanes& b);

  // conversions.cpp
  Lanes convert(ScalarType to, const Lanes& value, Author author = Author::library);
  Lanes bit_cast(ScalarType to, const Lanes& value);
  /// The integer, or vector of them, that memory holds for a scalar of the dtype, and the reverse.
  Ir encode(DType dtype, const Lanes& value);
  Lanes decode(DType dtype, Ir stored, Spread spread);

  // primitives.cpp
  Lanes primitive(std::string_view name, ScalarType type, const std::vector<Lanes>& operands, Author author);

  // patterns.cpp
  /// 0, 1, 2 and so on.
  Lanes lane_numbers(ScalarType type);

  Code& code;
  const Processor& processor;
  const unsigned width;

private:
  /// The operand of an instruction that is scalar if the spread is uniform.
  Ir operand(const Lanes& value, Spread spread) {
    return spread == Spread::uniform ? value.ir : vector(value);
  }
  Ir instruction(Op op, ScalarType type, Ir a, Ir b);
  Ir divide(Op op, ScalarType type, Ir a, Ir b);
  std::optional<Lanes> simplified(Op op, const Lanes& a, const Lanes& b);

  std::optional<Lanes> pattern(Lanes base, Offsets offsets);
  std::optional<Lanes> lanes_below(Op op, const Lanes& a, const Lanes& b);
  Lanes combine_bits(Op op, const Lanes& a, const Lanes& b);
  Bits all_lanes() const { return (Bits{1} << width) - 1; }
  std::optional<Lanes> keep_pattern(Op op, const Lanes& a, const Lanes& b);

  std::set<Offsets>& offsets_;
};

/// Whether a pattern's offsets only fill low bits that are 0 in its base, so that no sum carries.
bool is_carry_free(const Shape& pattern, int zeros);

}  // namespace kernelry::jit
