#include "dialect/executor/executor.hpp"

#include <algorithm>

#include "dialect/executor/machine.hpp"
#include "dialect/frontend/frontend.hpp"

namespace kernelry::dialect {
namespace {

/// Enough to hide the cost of each step, and few enough for a function's registers to stay in cache.
constexpr std::int64_t function_lanes = 256;

/// Moves elements between an operand and a port of a machine.
class Channel {
public:
  Channel(const Port& port, const HostFunction::Operand& operand)
      : port_(&port), operand_(&operand), transfer_(vector_ops().transfer(operand.dtype)) {
    if (transfer_.type == port.type) return;
    widen_ = vector_ops().conversion(port.type, transfer_.type);
    narrow_ = vector_ops().conversion(transfer_.type, port.type);
  }

  void read(Machine& machine, std::int64_t first, std::size_t count) const {
    for (std::int64_t part = 0; part < std::ssize(port_->registers); ++part) {
      void* lanes = machine.lanes(port_->registers[part]);
      if (part >= transfer_.parts) {
        std::memset(lanes, 0, count * size_of(port_->type));
        continue;
      }
      transfer_.read(widen_ ? machine.spare() : lanes, element(first, part), stride(), count);
      if (widen_) widen_(lanes, machine.spare(), lanes, lanes, machine.lane_count());
    }
  }

  void write(Machine& machine, std::int64_t first, std::size_t count) const {
    for (std::int64_t part = 0; part < transfer_.parts; ++part) {
      void* lanes = machine.spare();
      if (part >= std::ssize(port_->registers)) {
        std::memset(lanes, 0, count * size_of(transfer_.type));
      } else if (narrow_) {
        narrow_(lanes, machine.lanes(port_->registers[part]), lanes, lanes, machine.lane_count());
      } else {
        lanes = machine.lanes(port_->registers[part]);
      }
      transfer_.write(element(first, part), stride(), lanes, count);
    }
  }

private:
  std::int64_t stride() const { return operand_->stride * transfer_.parts; }
  std::byte* element(std::int64_t index, std::int64_t part) const {
    return static_cast<std::byte*>(operand_->data) + (index * stride() + part) * transfer_.item_size;
  }

  const Port* port_;
  const HostFunction::Operand* operand_;
  Transfer transfer_;
  VectorOp widen_ = nullptr;
  VectorOp narrow_ = nullptr;
};

}  // namespace

HostKernel::HostKernel(const KernelSource& source, const Specialization& specialization) {
  const auto program = check(source, specialization, Entry::kernel);
  const Linkage linkage = link(*program, source, specialization.target);
  signature_ = linkage.signature;
  code_ = lower_kernel(*program, linkage, subgroup_size(source, specialization.target));
}

void HostKernel::run(std::span<const std::byte> block, std::span<const Bounds> buffers, Dim3 groups,
                     std::int64_t first, std::int64_t last) const {
  const auto machine = Machine::acquire(*code_);
  machine->set_arguments(block, buffers);
  for (std::int64_t group = first; group < last; ++group) {
    machine->set_group({group % groups.x, group / groups.x % groups.y, group / groups.x / groups.y});
    machine->run();
  }
}

HostFunction::HostFunction(const KernelSource& source, DType dtype) {
  const Specialization specialization{.dtype = dtype, .wide_index = true};
  const auto program = check(source, specialization, Entry::helper);
  code_ = lower_helper(*program, link(*program, source, specialization.target), function_lanes);
}

void HostFunction::operator()(std::span<const Operand> operands, std::int64_t count) const {
  const auto& ports = code_->ports;
  if (operands.size() != ports.size()) {
    fail(ErrorCode::invalid_argument, "the function takes {} operands, not {}", ports.size(),
         operands.size());
  }
  thread_local std::vector<Channel> channels;
  channels.clear();
  for (std::size_t i = 0; i < ports.size(); ++i) channels.emplace_back(ports[i], operands[i]);

  const auto machine = Machine::acquire(*code_);
  for (std::int64_t first = 0; first < count; first += function_lanes) {
    const auto lanes = static_cast<std::size_t>(std::min(function_lanes, count - first));
    machine->set_thread_count(lanes);
    for (std::size_t i = 0; i < ports.size(); ++i) {
      // A broadcast input stays as the first pass left it.
      const bool is_in_place = first > 0 && operands[i].stride == 0;
      if (ports[i].access != Access::out && !is_in_place) channels[i].read(*machine, first, lanes);
    }
    machine->run();
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].access != Access::in) channels[i].write(*machine, first, lanes);
    }
  }
}

}  // namespace kernelry::dialect
