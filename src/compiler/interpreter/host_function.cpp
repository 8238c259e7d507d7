#include <algorithm>
#include <map>

#include <kernelry/extend/cpu/streaming.hpp>

#include "compiler/frontend/frontend.hpp"
#include "compiler/interpreter/interpreter.hpp"
#include "compiler/interpreter/machine.hpp"

namespace kernelry::dialect {
namespace {

/// Enough to hide the cost of each step, and few enough for a function's registers to stay in cache.
constexpr std::int64_t function_lanes = 256;

/// Moves elements between an operand and a port of a machine, or makes them the port's lanes where they are.
class Channel {
public:
  /// `output_count` is 0 for an operand that should not be streamed.
  Channel(const Bytecode& code, const Port& port, const HostFunction::Operand& operand,
          std::int64_t output_count)
      : port_(port),
        operand_(operand),
        transfer_(vector_ops().transfer(operand.dtype)),
        element_size_(transfer_.item_size * transfer_.parts),
        stream_(operand.stride == 1 ? output_count * element_size_ : 0) {
    if (transfer_.type != port.type) {
      widen_ = vector_ops().conversion(port.type, transfer_.type);
      narrow_ = vector_ops().conversion(transfer_.type, port.type);
    }
    is_lanes_ = !widen_ && operand.stride == 1 && port.registers.size() == 1 &&
                element_size_ == std::int64_t(size_of(port.type)) && transfer_.parts == 1 &&
                (port.access == Access::in || port.registers[0] == code.last_output);
  }

  /// Before a pass over `count` elements from `first`.
  void open(Machine& machine, std::int64_t first, std::size_t count) {
    // A repeated input stays as the first pass left it.
    if (first > 0 && operand_.stride == 0 && port_.access == Access::in) return;
    elements_ = static_cast<std::byte*>(operand_.data) + first * operand_.stride * element_size_;
    if (port_.access == Access::out) elements_ = stream_.stage(elements_, count * element_size_);
    is_in_place_ = is_lanes_ && count % lane_multiple == 0;
    machine.place(port_.registers[0], is_in_place_ ? elements_ : nullptr);
    if (port_.access != Access::out && !is_in_place_) read(machine, count);
  }

  void close(Machine& machine, std::size_t count) const {
    if (port_.access != Access::in && !is_in_place_) write(machine, count);
  }

private:
  void read(Machine& machine, std::size_t count) const {
    for (std::int64_t part = 0; part < std::ssize(port_.registers); ++part) {
      void* lanes = machine.lanes(port_.registers[part]);
      if (part >= transfer_.parts) {
        std::memset(lanes, 0, count * size_of(port_.type));
        continue;
      }
      transfer_.read(widen_ ? machine.spare() : lanes, first_of(part), stride(), count);
      if (widen_) widen_(lanes, machine.spare(), lanes, lanes, machine.lane_count());
    }
  }

  void write(Machine& machine, std::size_t count) const {
    for (std::int64_t part = 0; part < transfer_.parts; ++part) {
      void* lanes = machine.spare();
      if (part >= std::ssize(port_.registers)) {
        std::memset(lanes, 0, count * size_of(transfer_.type));
      } else if (narrow_) {
        narrow_(lanes, machine.lanes(port_.registers[part]), lanes, lanes, machine.lane_count());
      } else {
        lanes = machine.lanes(port_.registers[part]);
      }
      transfer_.write(first_of(part), stride(), lanes, count);
    }
  }

  std::int64_t stride() const { return operand_.stride * transfer_.parts; }
  std::byte* first_of(std::int64_t part) const { return elements_ + part * transfer_.item_size; }

  const Port& port_;
  const HostFunction::Operand& operand_;
  Transfer transfer_;
  std::int64_t element_size_;
  StreamWriter stream_;
  VectorOp widen_ = nullptr;
  VectorOp narrow_ = nullptr;
  /// Whether the elements are laid out as the port's lanes are.
  bool is_lanes_;
  bool is_in_place_ = false;
  std::byte* elements_ = nullptr;
};

}  // namespace

/// The helper's bytecode and, if it is a formula, that straightened for each set of repeated inputs.
class HostFunction::Forms {
public:
  explicit Forms(std::unique_ptr<Bytecode> code) : code_(std::move(code)), is_formula_(is_formula(*code_)) {}

  const Bytecode& best_for(std::span<const Operand> operands) {
    const auto& ports = code_->ports;
    if (operands.size() != ports.size()) {
      fail(ErrorCode::invalid_argument, "the function takes {} operands, not {}", ports.size(),
           operands.size());
    }
    if (!is_formula_) return *code_;
    PortSet repeated;
    for (std::size_t i = 0; i < ports.size(); ++i)
      repeated[i] = ports[i].access == Access::in && operands[i].stride == 0;
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Bytecode>& form = straightened_[repeated.to_ullong()];
    if (!form) form = straighten(*code_, repeated);
    return *form;
  }

private:
  std::unique_ptr<Bytecode> code_;
  bool is_formula_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Bytecode>> straightened_;
};

HostFunction::HostFunction(const KernelSource& source, DType dtype) {
  const Specialization specialization{.dtype = dtype, .wide_index = true, .is_interpreted = true};
  const auto program = check(source, specialization, Entry::helper);
  forms_ = std::make_shared<Forms>(
      lower_helper(*program, link(*program, source, specialization.target), function_lanes));
}

void HostFunction::operator()(std::span<const Operand> operands, std::int64_t count, const NextRun& next,
                              std::int64_t total) const {
  const Bytecode& code = forms_->best_for(operands);
  std::vector<Channel> channels;
  channels.reserve(operands.size());
  for (const Operand& operand : operands) {
    // An output that is an input is in the cache already.
    const auto shares_data = [&](const Operand& other) { return other.data == operand.data; };
    const bool is_alone = std::count_if(operands.begin(), operands.end(), shares_data) == 1;
    channels.emplace_back(code, code.ports[channels.size()], operand, is_alone ? total : 0);
  }

  const auto machine = Machine::acquire(code);
  for (; count > 0; count = next ? next() : 0) {
    for (std::int64_t first = 0; first < count; first += function_lanes) {
      const auto lanes = static_cast<std::size_t>(std::min(function_lanes, count - first));
      machine->set_thread_count(lanes);
      for (Channel& channel : channels) channel.open(*machine, first, lanes);
      machine->run(first == 0 ? 0 : code.fixed_steps);
      for (const Channel& channel : channels) channel.close(*machine, lanes);
    }
  }
}

}  // namespace kernelry::dialect
