#include "compiler/jit/schedule.hpp"

#include <kernelry/extend/arithmetic.hpp>

namespace kernelry::jit {

Schedule::Schedule(Gang& gang, HostRequests& host, std::int64_t threads, Ir groups, Ir frames)
    : gang_(gang),
      host_(host),
      threads_(threads),
      gangs_(ceil_div<Bits>(threads, gang.width)),
      groups_(groups),
      entry_(code_.block()),
      head_(code_.new_block()),
      start_(code_.new_block()) {
  Ir stride = code_.load(code_.integer(64), host.field(offsetof(Context, frame_stride)));
  code_.jump(head_);
  code_.resume(head_);
  group = carried(), gang_number_ = carried(), passed_ = carried(), reached_ = carried(),
  arrived_ = carried();
  Lanes number = gang.make(ScalarType::u32, gang_number_);
  number.range.high = gangs_ - 1.0;
  first_thread = gang.operate(Op::multiply, number, gang.width);
  frame = code_.offset(frames, code_.integer(8),
                       code_.binary(LLVMMul, code_.resize(gang_number_, 64, false), stride));
  code_.resume(start_);
}

Ir Schedule::carried() {
  Ir phi = code_.phi(code_.integer(32));
  Code::add_way(phi, word(0), entry_);
  return phi;
}

void Schedule::barrier(const Lanes& mask, Fault fault) {
  // A gang that is the whole group has nothing to wait for.
  if (threads_ == gang_.width && mask.is_uniform()) return;
  Ir count = mask.is_uniform() ? word(gang_.width)
                               : code_.intrinsic("ctpop", {code_.integer(32)}, {gang_.bits(mask)});
  // The store shows that the mask is needed this far.
  if (!mask.is_uniform()) code_.store(count, host_.field(offsetof(Context, indices)));
  barriers_.emplace_back(count, std::move(fault));
  pauses_.push_back({code_.block(), code_.new_block()});
  code_.jump(pauses_.back().after);
  code_.resume(pauses_.back().after);
}

void Schedule::raise_skipped(Ir barrier, Ir arrived) {
  std::vector<IrBlock> ways(barriers_.size());
  for (IrBlock& way : ways) way = code_.new_block();
  code_.choose(code_.binary(LLVMSub, barrier, 1), ways, ways[0]);
  for (std::size_t i = 0; i < ways.size(); ++i) {
    code_.resume(ways[i]);
    const Lanes shown = gang_.make(ScalarType::u32, arrived);
    host_.raise(shown, shown, barriers_[i].second);
  }
}

std::size_t Schedule::finish(std::size_t used) {
  IrBlock end = code_.block();
  IrBlock next_gang = code_.new_block();
  code_.jump(next_gang);
  used = keep_across_pauses(code_, start_, pauses_, frame, used);

  code_.resume(head_);
  std::vector<IrBlock> resumptions;
  for (const Pause& pause : pauses_) resumptions.push_back(pause.after);
  code_.choose(code_.binary(LLVMSub, passed_, 1), resumptions, start_);

  code_.resume(next_gang);
  Ir stop = code_.phi(code_.integer(32));
  Ir count = code_.phi(code_.integer(32));
  for (std::size_t i = 0; i <= pauses_.size(); ++i) {
    IrBlock from = i == 0 ? end : pauses_[i - 1].before;
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(from), 0, next_gang);
    Code::add_way(stop, word(i), from);
    Code::add_way(count, i == 0 ? word(0) : barriers_[i - 1].first, from);
  }
  Ir reached = pauses_.empty() ? word(0) : code_.intrinsic("umax", {code_.integer(32)}, {stop, reached_});
  const auto if_there = [&](Ir barrier, Ir threads) {
    return code_.select(code_.compare(LLVMIntEQ, barrier, reached), threads, word(0));
  };
  Ir earlier = if_there(reached_, arrived_);
  Ir arrived = code_.binary(LLVMAdd, earlier, if_there(stop, count));
  const auto repeat = [&](std::array<Ir, 5> values) {
    const std::array phis{group, gang_number_, passed_, reached_, arrived_};
    for (std::size_t i = 0; i < phis.size(); ++i) Code::add_way(phis[i], values[i], code_.block());
    code_.jump(head_);
  };
  Ir gang = code_.binary(LLVMAdd, gang_number_, 1);
  IrBlock all_stopped = code_.fork(code_.compare(LLVMIntNE, gang, gangs_));
  repeat({group, gang, passed_, reached, arrived});

  code_.resume(all_stopped);
  if (!pauses_.empty()) {
    IrBlock ended = code_.fork(code_.compare(LLVMIntNE, reached, Bits{0}));
    IrBlock skipped = code_.fork(code_.compare(LLVMIntEQ, arrived, threads_), Code::Odds::likely);
    repeat({group, word(0), reached, word(0), word(0)});
    code_.resume(skipped);
    raise_skipped(reached, arrived);
    code_.resume(ended);
  }
  Ir next_group = code_.binary(LLVMAdd, group, 1);
  IrBlock done = code_.fork(code_.compare(LLVMIntNE, next_group, groups_));
  repeat({next_group, word(0), word(0), word(0), word(0)});
  code_.resume(done);
  code_.finish();
  return used;
}

}  // namespace kernelry::jit
