// What stands around the kernel's body: its arguments, its ids, and its memory.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "compiler/jit/generator.hpp"

namespace kernelry::jit {
namespace {

constexpr std::size_t largest_frames = std::size_t{1} << 30;
/// In threads, or in groups if those are fewer.
constexpr std::size_t grain_with_loops = 512;
constexpr std::size_t groups_with_loops = 16;
constexpr std::size_t instructions_in_grain = 1 << 23;

}  // namespace

Generator::Generator(Code& code, const Processor& processor, unsigned width, Findings& findings)
    : code_(code), findings_(findings), gang_(code, processor, width, findings.offsets) {}

std::vector<Generator::Place> Generator::read_arguments(const dialect::Linkage& linkage) {
  Ir block = code_.load(code_.pointer(), host_.field(offsetof(Context, block)));
  Ir bounds = code_.load(code_.pointer(), host_.field(offsetof(Context, buffers)));
  IrType wide = code_.integer(64);
  for (std::int32_t i = 0; i < std::ssize(linkage.buffers); ++i) {
    const auto [buffer, offset] = linkage.buffers[i];
    const std::size_t unit = item_size(*buffer->element->dtype);
    Ir base = code_.load(code_.pointer(), code_.offset(block, offset));
    const auto index_of = [&](std::size_t field) {
      Ir address = code_.load(wide, code_.offset(bounds, i * sizeof(dialect::Bounds) + field));
      return code_.binary(LLVMAShr, code_.binary(LLVMSub, address, code_.cast(LLVMPtrToInt, base, wide)),
                          std::countr_zero(unit));
    };
    areas_[buffer] = {
        .base = base,
        .unit = static_cast<std::int64_t>(unit),
        .buffer = i,
        .begin = buffer->strided ? index_of(offsetof(dialect::Bounds, begin)) : code_.number(wide, 0),
        .end = index_of(offsetof(dialect::Bounds, end))};
    if (buffer->access != Access::out || i >= 64) continue;
    Ir mark = code_.binary(LLVMAnd, code_.load(wide, host_.field(offsetof(Context, streamed))), Bits{1} << i);
    areas_[buffer].unstreamed_bits =
        code_.select(code_.compare(LLVMIntNE, mark, Bits{0}), code_.number(wide, cache_line - 1),
                     code_.number(wide, ~Bits{0}));
  }
  std::vector<Place> arguments;
  for (const auto& [variable, offsets] : linkage.values) {
    Value value;
    for (const Type* scalar : scalars_of(variable->type)) {
      const ScalarType stored = scalar->is(ScalarType::boolean) ? ScalarType::u32 : scalar->scalar;
      Ir number = code_.load(code_.type_of(stored), code_.offset(block, offsets[value.size()]));
      value.push_back(gang_.convert(scalar->scalar, gang_.make(stored, number)));
    }
    // One that is assigned is declared anew for each gang.
    arguments.push_back(variable->is_assigned ? in_slots(variable->type, value) : declare(variable, value));
  }
  return arguments;
}

std::size_t Generator::place_shared_arrays(const dialect::Linkage& linkage, Ir shared) {
  std::size_t size = 0;
  for (const Memory* array : linkage.shared) {
    const Type* element = array->element;
    const Area& area = areas_[array] = {code_.offset(shared, size),
                                        element->is_narrow() ? element->size() : cell_size(element),
                                        array->count() * element->scalars};
    size += round_up<std::size_t>(area.unit * area.length, cache_line);
  }
  return size;
}

void Generator::run_gang(const Function& entry, std::vector<Place> arguments, std::int64_t threads) {
  group_[0] = gang_.operate(Op::add, group_[0], gang_.make(ScalarType::u32, schedule_->group));
  thread_ = gang_.operate(Op::add, schedule_->first_thread, gang_.lane_numbers(ScalarType::u32));
  flow_.slots[0] = gang_.operate(Op::less, thread_, threads);
  poll_slot_ = flow_.slots.size();
  flow_.slots.push_back(gang_.constant(ScalarType::u32, HostRequests::passes_per_poll));

  // The launch values follow the parameters.
  arguments.resize(entry.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (entry.parameters[i]->is_assigned) arguments[i] = declare(entry.parameters[i], read(arguments[i]));
  }
  call(entry, arguments);
}

std::optional<Plan> Generator::generate(const dialect::Program& program, const dialect::Linkage& linkage,
                                        int subgroup_size) {
  subgroup_size_ = subgroup_size;
  IrType word = code_.integer(32);
  const std::vector<Ir> parameters =
      code_.define("run", {code_.pointer(), word, code_.pointer(), code_.pointer()});
  for (const unsigned pointer : {1, 3, 4}) code_.add_attribute(code_.function(), pointer, "noalias");
  host_.context = parameters[0];
  for (std::size_t axis = 0; axis < group_.size(); ++axis) {
    Ir place = host_.field(offsetof(Context, group) + axis * sizeof(std::uint32_t));
    group_[axis] = gang_.make(ScalarType::u32, code_.load(word, place));
  }
  // An argument's array is the same for every gang, so it lies among the shared ones.
  room_ = {parameters[2], place_shared_arrays(linkage, parameters[2])};
  const std::vector<Place> arguments = read_arguments(linkage);
  const std::size_t shared_size = room_.used;

  const std::int64_t threads = linkage.signature.workgroup_size.x;
  Schedule schedule(gang_, host_, threads, parameters[1], parameters[3]);
  schedule_ = &schedule;
  room_ = {schedule.frame};
  run_gang(*program.entry, arguments, threads);
  if (flow_.has_new_facts) return {};
  const auto frames = static_cast<std::uint32_t>(linkage.has_barrier ? ceil_div(threads, gang_.width) : 1);
  const std::size_t frame_size = round_up(schedule.finish(room_.used), cache_line);
  if (frames * frame_size > largest_frames) throw TooLarge();
  const std::size_t grain = costs.in_loops > 0
                                ? std::min<std::size_t>(grain_with_loops, groups_with_loops * threads)
                                : std::max(instructions_in_grain / code_.size(), grain_with_loops);
  return Plan{gang_.width, frames, grain, frame_size, shared_size};
}

}  // namespace kernelry::jit
