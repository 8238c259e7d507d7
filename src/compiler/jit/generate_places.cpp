// Reading and writing variables, shared arrays and buffers. A variable that is indexed at run time lies in
// memory, with each scalar's lanes side by side. A shared array of structs is an array for each scalar.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "compiler/jit/generator.hpp"

namespace kernelry::jit {
namespace {

using Kind = Expr::Kind;

constexpr ScalarType cell_index = ScalarType::i32;
constexpr std::int64_t most_scalars_in_slots = 256;

/// What an area holds for a scalar. A bool takes a word, as in a block.
DType dtype_of(ScalarType type) {
  constexpr std::array dtypes{DType::u32, DType::i32, DType::u32, DType::i64,
                              DType::u64, DType::f32, DType::f64};
  return dtypes[static_cast<std::size_t>(type)];
}

/// The bytes of a constant's cells. Empty if some scalar is no constant.
std::string table_of(Gang& gang, const Value& value, std::size_t cell) {
  std::string bytes;
  for (const Lanes& scalar : value) {
    if (!scalar.is_uniform() || LLVMIsConstant(scalar.ir) == 0) return {};
    const Bits bits =
        known_bits(LLVMConstBitCast(
                       scalar.ir,
                       gang.code.integer(scalar.type == ScalarType::boolean ? 1 : 8 * size_of(scalar.type))))
            .value_or(0);
    bytes.append(reinterpret_cast<const char*>(&bits), cell);
  }
  return bytes;
}

}  // namespace

std::int64_t cell_size(const Type* type) {
  if (!type->is_aggregate()) return size_of(type->scalar);
  if (type->is_array()) return cell_size(type->element);
  std::int64_t size = sizeof(std::uint32_t);
  for (const dialect::Member& member : type->members) size = std::max(size, cell_size(member.type));
  return size;
}

Generator::Place Generator::in_slots(const Type* type, const Value& value) {
  flow_.slots.insert(flow_.slots.end(), value.begin(), value.end());
  return {.type = type, .home = flow_.level(), .slot = flow_.slots.size() - value.size()};
}

Area Generator::private_area(std::int64_t unit, std::int64_t length) {
  const std::size_t offset =
      std::exchange(room_.used, round_up<std::size_t>(room_.used + unit * length, cache_line));
  return {code_.offset(room_.base, offset), unit, length};
}

Generator::Place Generator::room_for(const Type* type, const Value& value, bool is_assigned) {
  Place place{.type = type, .home = flow_.level(), .first = gang_.constant(cell_index, 0)};
  if (is_assigned || !std::ranges::all_of(value, &Lanes::is_uniform)) {
    place.first = gang_.lane_numbers(cell_index);
    place.pitch = gang_.width;
  }
  place.area = private_area(cell_size(type), type->scalars * place.pitch);
  return place;
}

Generator::Place Generator::in_memory(const Type* type, const Value& value, bool is_assigned) {
  const std::int64_t cell = cell_size(type);
  const std::string table = table_of(gang_, value, cell);
  if (!is_assigned && !table.empty()) {
    return {.type = type,
            .home = flow_.level(),
            .area = Area{code_.data(table + std::string(array_slack, '\0')), cell, type->scalars},
            .first = gang_.constant(cell_index, 0)};
  }
  Place place = room_for(type, value, is_assigned);
  const Area area = place.area.value();
  if (table.empty() || table.find_first_not_of('\0') != std::string::npos) {
    write(place, value);
  } else {
    IrType wide = code_.integer(64);
    code_.intrinsic("memset", {code_.pointer(), wide},
                    {area.base, code_.number(code_.integer(8), 0), code_.number(wide, cell * area.length),
                     code_.number(code_.integer(1), 0)});
  }
  return place;
}

Generator::Place Generator::declare(const Variable* variable, const Value& value) {
  const Type* type = variable->type;
  const bool needs_memory = in_memory_.contains(variable) || type->scalars > most_scalars_in_slots;
  Place place = needs_memory ? in_memory(type, value, variable->is_assigned) : in_slots(type, value);
  place.variable = variable;
  return variables_[variable] = place;
}

/// The index, in the type of an area's.
Lanes Generator::checked(const Lanes& index, std::int64_t length, const Fault& fault) {
  const Range allowed{0, length - 1.0};
  if (allowed.contains(index.range)) return gang_.convert(cell_index, index);
  const ScalarType positive = size_of(index.type) == 8 ? ScalarType::u64 : ScalarType::u32;
  host_.require(gang_.operate(Op::less, gang_.convert(positive, index), length), index, fault);
  Lanes result = gang_.convert(cell_index, index);
  if (!result.known() && (index.is_uniform() || flow_.mask().is_uniform())) result.range = allowed;
  // A constant that is outside has just raised the fault.
  return result.known() ? gang_.constant(cell_index, 0) : result;
}

Generator::Place Generator::part_of(Place place, const Type* type, const Lanes& scalars) {
  place.type = type;
  if (place.area) {
    place.first = gang_.operate(Op::add, place.first, gang_.operate(Op::multiply, scalars, place.pitch));
  } else {
    place.slot += scalars.known().value_or(0);
  }
  return place;
}

Generator::Place Generator::locate(const Expr* expr) {
  if (expr->kind == Kind::variable) return variables_.at(expr->variable);
  if (const Memory* shared = expr->memory;
      shared != nullptr && shared->is_shared && expr->kind == Kind::element) {
    const Lanes index =
        checked(scalar(expr->operands[0]), shared->count(), at(*expr, index_outside(*shared)));
    return {.type = shared->element, .area = areas_.at(shared), .first = index, .pitch = shared->count()};
  }
  if (expr->kind != Kind::part && expr->kind != Kind::item) return in_slots(expr->type, evaluate(expr));

  Place whole = locate(expr->operands[0]);
  if (expr->kind == Kind::part)
    return part_of(
        whole, expr->type,
        gang_.constant(cell_index, whole.type->scalars_before(static_cast<std::int64_t>(expr->bits))));
  const Lanes index =
      checked(scalar(expr->operands[1]), whole.type->length, at(*expr, index_outside(*whole.type)));
  if (!whole.area && !index.known()) {
    if (const Variable* variable = whole.variable) {
      // This code will be written again, so it need not hold the values.
      flow_.has_new_facts |= findings_.in_memory.insert(variable).second;
      whole = room_for(whole.type, read(whole), variable->is_assigned);
    } else {
      whole = in_memory(whole.type, read(whole), false);
    }
  }
  return part_of(whole, expr->type, gang_.operate(Op::multiply, index, expr->type->scalars));
}

Transfer Generator::access_to(const Place& place, const Type* scalar, std::int64_t number) {
  const Area& area = place.area.value();
  return {area, gang_.operate(Op::add, place.first, number * place.pitch),
          area.unit < size_of(scalar->scalar) ? *scalar->dtype : dtype_of(scalar->scalar)};
}

Value Generator::read(const Place& place) {
  if (!place.area) {
    const auto first = flow_.slots.begin() + place.slot;
    return {first, first + (place.type->is_void() ? 0 : place.type->scalars)};
  }
  Value value;
  for (const Type* scalar : scalars_of(place.type)) {
    count_visit();
    value.push_back(
        gang_.convert(scalar->scalar, accesses_.load(access_to(place, scalar, std::ssize(value)))[0]));
  }
  return value;
}

void Generator::write(const Place& place, const Value& value) {
  if (!place.area) {
    for (std::size_t i = 0; i < value.size(); ++i) {
      Lanes& slot = flow_.slots[place.slot + i];
      slot = place.home == flow_.level() ? value[i] : gang_.select(flow_.mask(), value[i], slot);
    }
    return;
  }
  const auto scalars = scalars_of(place.type);
  for (std::int64_t i = 0; i < std::ssize(value); ++i) {
    count_visit();
    const Lanes stored =
        value[i].type == ScalarType::boolean ? gang_.convert(ScalarType::u32, value[i]) : value[i];
    accesses_.store(access_to(place, scalars[i], i), {&stored, 1});
  }
}

/// Of a buffer's element or pack, with the number of the first scalar of each.
void Generator::for_each_access(const Expr& element,
                                const std::function<void(const Transfer&, std::size_t)>& visit) {
  const Lanes index = scalar(element.operands[0]);
  if (element.type->is_array()) {
    const std::int64_t length = element.type->length;
    host_.require(gang_.operate(Op::equal, gang_.operate(Op::bit_and, index, length - 1), Bits{0}), index,
                  at(element, dialect::misaligned_pack(length)));
  }
  const Type* stored = element.memory->element;
  const DType dtype = stored->is_complex() ? dtype_of(stored->part(0)->scalar) : *stored->dtype;
  const std::int64_t count = std::min<std::int64_t>(element.type->scalars, max_request_scalars);
  for (std::int64_t first = 0; first < element.type->scalars; first += count) {
    count_visit();
    visit({areas_.at(element.memory), gang_.operate(Op::add, index, first / stored->scalars), dtype, count,
           at(element, index_outside(*element.memory))},
          first);
  }
}

void Generator::assign(const Expr* target, const Expr* source) {
  const Value value = evaluate(source);
  if (!target->is_in_buffer()) {
    Place place = locate(target);
    // The lanes that are off keep nothing there, so a uniform value can stay so.
    if (target->kind == Kind::variable && target->variable->is_temporary) place.home = flow_.level();
    return write(place, value);
  }
  for_each_access(*target, [&](const Transfer& access, std::size_t first) {
    accesses_.store(access, std::span(value).subspan(first, access.count));
  });
}

Lanes Generator::atomic(const Expr& expr) {
  const Memory& memory = *expr.memory;
  const Fault fault = at(expr, index_outside(memory));
  Lanes index = scalar(expr.operands[0]);
  if (memory.is_shared) index = checked(index, memory.count(), fault);
  Value operands;
  for (const Expr* operand : std::span(expr.operands).subspan(1)) operands.push_back(scalar(operand));
  return accesses_.atomic({areas_.at(&memory), index, dtype_of(expr.type->scalar), 1, fault},
                          dialect::atomic_named(expr.name), operands);
}

}  // namespace kernelry::jit
