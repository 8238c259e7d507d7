#include "compiler/jit/accesses.hpp"

#include <algorithm>
#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

namespace kernelry::jit {
namespace {

using Request = Site::Request;

/// Past this many, lanes are quicker to move one by one than vectors are to load and shuffle.
constexpr std::int64_t most_vectors_for_one = 4;
/// A longer pack is left to the host, where its lanes lie apart.
constexpr std::int64_t longest_scattered_pack = 4;
constexpr std::size_t prefetch_distance = 256;

/// The least and the greatest index that a test in the index's own type can let through.
std::pair<std::int64_t, std::int64_t> reach_of(ScalarType index) {
  if (size_of(index) == 8) return {INT64_MIN, INT64_MAX};
  return {is_signed(index) ? INT32_MIN : 0, INT32_MAX};
}

/// For each scalar of a run, its lane plus `width` for each scalar of that lane before it. Empty unless the
/// lanes fill the run exactly.
Offsets sources_of(const Offsets& places, std::int64_t count, std::int64_t scalars) {
  const auto width = std::ssize(places);
  if (scalars != width * count) return {};
  Offsets sources(scalars, -1);
  for (std::int64_t i = 0; i < scalars; ++i) sources[places[i % width] + i / width] = i;
  return std::ranges::count(sources, -1) == 0 ? sources : Offsets();
}

/// There is a power of two of them.
Ir concatenated(Code& code, std::span<const Ir> vectors) {
  if (vectors.size() == 1) return vectors[0];
  Ir first = concatenated(code, vectors.first(vectors.size() / 2));
  Offsets all(2 * length_of(first));
  std::iota(all.begin(), all.end(), 0);
  return code.shuffle(first, all, concatenated(code, vectors.last(vectors.size() / 2)));
}

/// As LLVM numbers their locality.
enum class Cache : std::uint8_t { second = 2, first = 3 };

void prefetch_lines(Code& code, Ir first, std::int64_t bytes, Cache cache) {
  const auto word = [&](Bits value) { return code.number(code.integer(32), value); };
  for (std::int64_t done = 0; done < bytes; done += cache_line)
    code.intrinsic("prefetch", {code.pointer()},
                   {code.offset(first, done), word(0), word(static_cast<Bits>(cache)), word(1)});
}

/// A 32-bit index as a sum, whose second term is a constant.
std::pair<Ir, std::int32_t> split_constant(Code& code, Ir index, int depth = 8) {
  if (const std::optional<Bits> bits = known_bits(index)) return {code.number_like(index, 0), *bits};
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(index);
  const std::optional<Bits> factor = opcode == LLVMMul ? known_bits(LLVMGetOperand(index, 1)) : std::nullopt;
  if (depth == 0 || (opcode != LLVMAdd && !factor)) return {index, 0};
  const auto [a, first] = split_constant(code, LLVMGetOperand(index, 0), depth - 1);
  const auto [b, second] = factor ? std::pair(LLVMGetOperand(index, 1), 0)
                                  : split_constant(code, LLVMGetOperand(index, 1), depth - 1);
  const auto constant = static_cast<std::int32_t>(factor ? first * *factor : Bits{0} + first + second);
  if (constant == 0 || std::abs(std::int64_t{constant}) >= std::int64_t{1} << offset_bits) return {index, 0};
  return {known_bits(b) == 0 && !factor ? a : code.binary(opcode, a, b), constant};
}

}  // namespace

Accesses::Vectors Accesses::either(Ir test, const Way& usual, const Way& other, Code::Odds odds) {
  if (const std::optional<Bits> holds = known_bits(test)) return *holds == 1 ? usual() : other();
  IrBlock fails = code_.fork(test, odds);
  const Vectors first = usual();
  IrBlock after_first = code_.block();
  IrBlock meeting = code_.new_block();
  code_.jump(meeting);
  code_.resume(fails);
  const Vectors second = other();
  IrBlock after_second = code_.block();
  code_.jump(meeting);
  code_.resume(meeting);
  Vectors merged;
  for (std::size_t i = 0; i < first.size(); ++i) {
    merged.push_back(code_.phi(LLVMTypeOf(first[i])));
    Code::add_way(merged[i], first[i], after_first);
    Code::add_way(merged[i], second[i], after_second);
  }
  return merged;
}

/// A computed index is tested for the one pattern that it is likely to have.
Accesses::Run Accesses::run_of(const Transfer& access) {
  const Lanes& index = access.index;
  Run run{.holds = gang_.constant(ScalarType::boolean, 1).ir};
  if (index.has_base()) {
    run.places = *index.offsets;
    const std::int64_t least = std::ranges::min(run.places);
    for (std::int64_t& place : run.places) place -= least;
    run.lowest = least == 0 ? index.ir : code_.binary(LLVMAdd, index.ir, least);
  } else {
    for (std::int64_t lane = 0; lane < gang_.width; ++lane) run.places.push_back(lane * access.steps());
    run.lowest = code_.lane(index.ir, std::int64_t{0});
    Ir expected = code_.binary(LLVMAdd, code_.splat(run.lowest, gang_.width),
                               code_.numbers(LLVMTypeOf(run.lowest), run.places));
    run.holds = gang_.all(gang_.make(ScalarType::boolean, code_.compare(LLVMIntEQ, index.ir, expected)));
  }
  for (std::int64_t& place : run.places) place *= access.scalars_in_step();
  run.scalars = std::ranges::max(run.places) + access.count;
  run.lowest = code_.resize(run.lowest, 64, is_signed(index.type));
  return run;
}

/// Whether the steps from the lowest index on are all in the area. Of a vector, the lanes cannot have
/// wrapped.
Ir Accesses::is_inside(const Transfer& access, Ir lowest, std::int64_t steps) {
  const Area& area = access.area;
  if (!area.is_buffer()) {
    if (Range{0, area.length - 1.0}.contains(access.index.range))
      return gang_.constant(ScalarType::boolean, 1).ir;
    return code_.compare(LLVMIntULT, lowest, std::max<std::int64_t>(area.length - steps + 1, 0));
  }
  Ir end = access.index.is_uniform() ? area.end
                                     : code_.bounded("smin", area.end, reach_of(access.index.type).second);
  Ir starts =
      code_.bounded("smax", code_.binary(LLVMSub, code_.binary(LLVMSub, end, area.begin), steps - 1), 0);
  return code_.compare(LLVMIntULT, code_.binary(LLVMSub, lowest, area.begin), starts);
}

Ir Accesses::is_inside(const Transfer& access, const Run& run, std::int64_t scalars) {
  Ir fits = is_inside(access, run.lowest, ceil_div(scalars, access.scalars_in_step()));
  return known_bits(run.holds) == 1 ? fits : code_.binary(LLVMAnd, run.holds, fits);
}

/// Whether every lane is in the area.
Ir Accesses::are_inside(const Transfer& access, const Lanes& indices) {
  const Area& area = access.area;
  if (!area.is_buffer()) return gang_.constant(ScalarType::boolean, 1).ir;
  const ScalarType type = size_of(indices.type) == 8 ? ScalarType::i64 : ScalarType::i32;
  const auto [least, most] = reach_of(indices.type);
  const auto clipped = [&](const char* which, Ir value, std::int64_t limit) {
    return gang_.convert(type, gang_.make(ScalarType::i64, code_.bounded(which, value, limit)));
  };
  const Lanes index = gang_.convert(type, indices);
  const Lanes below = gang_.operate(Op::less, index, clipped("smax", area.begin, least));
  const Lanes above = gang_.operate(Op::greater, index,
                                    clipped("smin", code_.binary(LLVMSub, area.end, access.steps()), most));
  return code_.binary(LLVMXor, gang_.any(gang_.operate(Op::bit_or, below, above)), 1);
}

/// Each lane's address. Its index goes through memory, which is quicker to read than a vector's lane.
std::function<Ir(std::int64_t)> Accesses::addresses(const Transfer& access, const Lanes& index) {
  Ir indices = host_.field(offsetof(Context, indices));
  code_.store(gang_.vector(index), indices);
  return [=, this, &access](std::int64_t lane) {
    return address(access,
                   code_.load(code_.type_of(index.type), code_.offset(indices, lane * size_of(index.type))));
  };
}

/// An array's index is small, so its constant term can be a displacement, and neighbours share the rest.
Ir Accesses::address(const Transfer& access, Ir index, std::int64_t scalar) {
  const Area& area = access.area;
  std::int32_t steps = 0;
  if (!area.is_buffer() && LLVMGetInstructionOpcode(index) == LLVMSExt)
    std::tie(index, steps) = split_constant(code_, LLVMGetOperand(index, 0));
  return code_.offset(code_.offset(area.base, code_.integer(8 * area.unit), index),
                      steps * area.unit + scalar * access.size());
}

Ir Accesses::uniform_address(const Transfer& access) {
  Ir index = gang_.convert(ScalarType::i64, access.index).ir;
  if (access.area.is_buffer()) {
    IrBlock outside = code_.fork(is_inside(access, index, access.steps()), Code::Odds::likely);
    IrBlock inside = code_.block();
    code_.resume(outside);
    host_.raise(access.index, flow_.mask(), access.fault);
    code_.resume(inside);
  }
  return address(access, index);
}

/// Later gangs will want what follows. A processor does not foresee that, as the gangs between go elsewhere.
void Accesses::prefetch_after(const Transfer& access, Ir first, std::int64_t scalars) {
  if (access.area.is_buffer() && access.index.has_base())
    prefetch_lines(code_, code_.offset(first, prefetch_distance), scalars * access.size(), Cache::first);
}

void Accesses::prefetch(const Area& buffer, const Lanes& index) {
  Ir first = index.has_base() ? index.ir : code_.lane(index.ir, std::int64_t{0});
  prefetch_lines(code_, code_.offset(buffer.base, code_.integer(8 * buffer.unit), first),
                 gang_.width * buffer.unit, Cache::second);
}

Accesses::Vectors Accesses::ask(Site site, const Transfer& access, const Vectors& vectors) {
  site.unit = access.area.unit;
  site.size = access.size();
  site.count = access.count;
  site.buffer = access.area.buffer;
  return host_.ask(site, access.fault, access.area.base, access.index, vectors);
}

Accesses::Vectors Accesses::gather(const Transfer& access, const Lanes& index) {
  if (!gang_.processor.gathers || access.size() < 4) return load_lanes(access, addresses(access, index));
  IrType type = LLVMVectorType(code_.integer(8 * access.size()), gang_.width);
  Ir alignment = code_.number(code_.integer(32), access.size());
  Ir all = code_.number(LLVMVectorType(code_.integer(1), gang_.width), 1);
  Vectors vectors;
  for (std::int64_t i = 0; i < access.count; ++i) {
    Ir places = address(access, gang_.vector(index), i);
    vectors.push_back(code_.intrinsic("masked.gather", {type, LLVMTypeOf(places)},
                                      {places, alignment, all, LLVMGetPoison(type)}));
  }
  return vectors;
}

Accesses::Vectors Accesses::load_lanes(const Transfer& access,
                                       const std::function<Ir(std::int64_t)>& address_of) {
  IrType item = code_.integer(8 * access.size());
  Vectors vectors(access.count, LLVMGetPoison(LLVMVectorType(item, gang_.width)));
  for (std::int64_t lane = 0; lane < gang_.width; ++lane) {
    Ir place = address_of(lane);
    for (std::int64_t i = 0; i < access.count; ++i)
      vectors[i] =
          code_.with_lane(vectors[i], lane, code_.load(item, code_.offset(place, i * access.size())));
  }
  return vectors;
}

Accesses::Vectors Accesses::load_scattered(const Transfer& access) {
  const auto by_host = [&] { return ask({Request::load}, access); };
  if (access.count > longest_scattered_pack) return by_host();
  // A lane that is off reads the first element, which is cheaper than a branch.
  const Lanes& mask = flow_.mask();
  const Lanes index = mask.is_uniform()
                          ? access.index
                          : gang_.select(mask, access.index, gang_.constant(access.index.type, 0));
  return either(
      are_inside(access, index), [&] { return gather(access, index); }, by_host);
}

/// It reads for the lanes that are off too, and a little past the last, since that does no harm.
Accesses::Vectors Accesses::load_run(const Transfer& access) {
  const Run run = run_of(access);
  const std::int64_t width = gang_.width;
  const auto by_host = [&] { return ask({Request::load}, access); };
  if (run.scalars > std::max(most_vectors_for_one, access.count) * width) {
    if (access.count > longest_scattered_pack) return by_host();
    const auto lane_by_lane = [&] {
      Ir first = address(access, run.lowest);
      return load_lanes(
          access, [&](std::int64_t lane) { return code_.offset(first, run.places[lane] * access.size()); });
    };
    return either(is_inside(access, run, run.scalars), lane_by_lane, by_host);
  }
  const std::int64_t length =
      run.scalars < width ? std::bit_ceil<Bits>(run.scalars) : round_up(run.scalars, width);
  const auto whole = [&] {
    Ir first = address(access, run.lowest);
    Ir all = code_.load(LLVMVectorType(code_.integer(8 * access.size()), length), first);
    prefetch_after(access, first, length);
    Vectors vectors;
    for (Offsets places = run.places; std::ssize(vectors) < access.count;) {
      vectors.push_back(code_.shuffle(all, places));
      for (std::int64_t& place : places) ++place;
    }
    return vectors;
  };
  Ir fits = is_inside(access, run, access.area.is_buffer() ? length : run.scalars);
  if (access.index.has_base()) return either(fits, whole, by_host);
  return either(
      fits, whole, [&] { return load_scattered(access); }, Code::Odds::even);
}

Value Accesses::load(const Transfer& access) {
  Vectors stored;
  if (access.index.is_uniform()) {
    Ir first = uniform_address(access);
    for (std::int64_t i = 0; i < access.count; ++i)
      stored.push_back(code_.load(code_.integer(8 * access.size()), code_.offset(first, i * access.size())));
  } else {
    const std::size_t before = code_.size();
    stored = access.index.spread == Spread::scattered ? load_scattered(access) : load_run(access);
    if (access.index.spread == Spread::scattered) scattered_size += code_.size() - before;
  }
  Value value;
  for (Ir each : stored)
    value.push_back(
        gang_.decode(access.dtype, each, access.area.is_buffer() ? Spread::scattered : Spread::computed));
  return value;
}

void Accesses::store_vector(const Transfer& access, Ir vector, Ir first) {
  const auto through_cache = [&] {
    code_.store(vector, first);
    prefetch_after(access, first, length_of(vector));
    return Vectors();
  };
  Ir bits = access.area.unstreamed_bits;
  if (bits == nullptr || length_of(vector) * access.size() % cache_line != 0) return void(through_cache());
  Ir obstacles = code_.binary(LLVMAnd, code_.cast(LLVMPtrToInt, first, LLVMTypeOf(bits)), bits);
  either(
      code_.compare(LLVMIntNE, obstacles, Bits{0}), through_cache,
      [&] { return code_.stream(vector, first), Vectors(); }, Code::Odds::even);
}

void Accesses::store_run(const Transfer& access, Vectors vectors) {
  const auto by_host = [&] { return ask({Request::store}, access, vectors); };
  const Run run = run_of(access);
  const Offsets sources = sources_of(run.places, access.count, run.scalars);
  if (sources.empty() && (!access.index.has_base() || access.count > longest_scattered_pack))
    return void(by_host());

  const Lanes& mask = flow_.mask();
  // No other thread can be using the places of the lanes that are off, so they may be written back.
  const bool blends = !access.area.is_buffer() && !sources.empty() && !mask.is_uniform();
  const auto whole = [&] {
    Ir first = address(access, run.lowest);
    Ir all = concatenated(code_, vectors);
    if (blends)
      all =
          code_.select(gang_.test(mask), all, code_.shuffle(code_.load(LLVMTypeOf(all), first), run.places));
    store_vector(access, code_.shuffle(all, sources), first);
    return Vectors();
  };
  const auto lane_by_lane = [&] {
    Ir first = address(access, run.lowest);
    for (std::int64_t i = 0; i < gang_.width * access.count; ++i) {
      const std::int64_t lane = i / access.count;
      code_.store(code_.lane(vectors[i % access.count], lane),
                  code_.offset(first, (run.places[lane] + i % access.count) * access.size()));
    }
    return Vectors();
  };
  Ir is_in_bounds = is_inside(access, run, run.scalars);
  Ir fits = blends || mask.is_uniform() ? is_in_bounds : code_.binary(LLVMAnd, is_in_bounds, gang_.all(mask));
  const auto some_lanes = [&] {
    Ir all = code_.shuffle(concatenated(code_, vectors), sources);
    Offsets lanes = sources;
    for (std::int64_t& lane : lanes) lane %= gang_.width;
    code_.intrinsic("masked.store", {LLVMTypeOf(all), code_.pointer()},
                    {all, address(access, run.lowest), code_.number(code_.integer(32), 1),
                     code_.shuffle(gang_.test(mask), lanes)});
    return Vectors();
  };
  const bool can_mask =
      fits != is_in_bounds && !sources.empty() && access.size() >= gang_.processor.least_masked_size;
  either(fits, sources.empty() ? Way(lane_by_lane) : Way(whole),
         [&] { return can_mask ? either(is_in_bounds, some_lanes, by_host) : by_host(); });
}

void Accesses::store(const Transfer& access, std::span<const Lanes> value) {
  Vectors stored;
  for (const Lanes& scalar : value) stored.push_back(gang_.encode(access.dtype, scalar));
  if (access.index.is_uniform()) {
    Ir first = uniform_address(access);
    for (std::int64_t i = 0; i < access.count; ++i) {
      if (length_of(stored[i]) > 0) {
        Ir above = code_.intrinsic("ctlz", {code_.integer(32)},
                                   {gang_.bits(flow_.mask()), code_.number(code_.integer(1), 0)});
        stored[i] = code_.lane(stored[i], code_.binary(LLVMXor, above, 31));
      }
      code_.store(stored[i], code_.offset(first, i * access.size()));
    }
    return;
  }
  for (Ir& each : stored) each = length_of(each) > 0 ? each : code_.splat(each, gang_.width);
  if (access.index.spread != Spread::scattered) return store_run(access, std::move(stored));
  ask({Request::store}, access, stored);
}

/// For all lanes. A group runs on one processor, so its shared memory needs no lock.
Accesses::Vectors Accesses::add_to_shared(const Transfer& access, const Lanes& value) {
  const auto address_of = addresses(access, access.index);
  Ir terms = gang_.vector(value);
  Ir before = LLVMGetPoison(LLVMTypeOf(terms));
  for (std::int64_t lane = 0; lane < gang_.width; ++lane) {
    Ir place = address_of(lane);
    Ir old = code_.load(code_.type_of(value.type), place);
    code_.store(code_.binary(is_floating(value.type) ? LLVMFAdd : LLVMAdd, old, code_.lane(terms, lane)),
                place);
    before = code_.with_lane(before, lane, old);
  }
  return {code_.cast(LLVMBitCast, before, code_.integer(8 * access.size()))};
}

Lanes Accesses::atomic(const Transfer& access, dialect::AtomicOp op, const Value& operands) {
  const auto by_host = [&] {
    Vectors sent;
    for (const Lanes& operand : operands) sent.push_back(gang_.vector(operand));
    return ask({.request = Request::atomic, .atomic = op, .atomic_type = operands[0].type}, access, sent);
  };
  const bool adds_to_shared = op == dialect::AtomicOp::add && !access.area.is_buffer();
  const Vectors old = adds_to_shared ? either(
                                           gang_.all(flow_.mask()),
                                           [&] { return add_to_shared(access, operands[0]); }, by_host)
                                     : by_host();
  return gang_.decode(access.dtype, old[0], Spread::scattered);
}

}  // namespace kernelry::jit
