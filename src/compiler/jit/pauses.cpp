#include "compiler/jit/pauses.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

namespace kernelry::jit {
namespace {

using Blocks = std::unordered_set<IrBlock>;

std::size_t size_in_memory(IrType type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMVectorTypeKind: return LLVMGetVectorSize(type) * size_in_memory(LLVMGetElementType(type));
    case LLVMIntegerTypeKind: return ceil_div(LLVMGetIntTypeWidth(type), 8);
    case LLVMFloatTypeKind: return 4;
    default: return 8;
  }
}

bool has_effect(Ir step) { return LLVMGetTypeKind(LLVMTypeOf(step)) == LLVMVoidTypeKind; }

/// An operand of an instruction. A phi reads its operand at the end of the block that it comes from.
struct Use {
  Ir user;
  int operand;

  bool is_phi() const { return LLVMIsAPHINode(user) != nullptr; }
  IrBlock block() const {
    return is_phi() ? LLVMGetIncomingBlock(user, operand) : LLVMGetInstructionParent(user);
  }
};

class Keeper {
public:
  Keeper(Code& code, IrBlock first, std::span<const Pause> pauses) : code_(code), pauses_(pauses) {
    for (IrBlock block = first; block != nullptr; block = LLVMGetNextBasicBlock(block)) {
      for (Ir step = LLVMGetFirstInstruction(block); step != nullptr; step = LLVMGetNextInstruction(step))
        steps_.push_back(step);
      Ir last = LLVMGetBasicBlockTerminator(block);
      for (unsigned i = 0; last != nullptr && i < LLVMGetNumSuccessors(last); ++i)
        sources_[LLVMGetSuccessor(last, i)].push_back(block);
    }
    find_uses();
    Blocks resumptions;
    for (const Pause& pause : pauses) resumptions.insert(pause.after);
    for (const Pause& pause : pauses) leading_to_.push_back(earlier({pause.before}, resumptions));
  }

  std::size_t keep_all(Ir frame, std::size_t used) {
    for (Ir value : steps_) {
      IrBlock home = LLVMGetInstructionParent(value);
      std::vector<IrBlock> users;
      for (const Use& use : uses_[value]) users.push_back(use.block());
      Blocks live = earlier(std::move(users), {home});
      live.erase(home);
      if (std::ranges::none_of(pauses_, [&](const Pause& pause) { return live.contains(pause.after); }))
        continue;
      const std::size_t size = size_in_memory(LLVMTypeOf(value));
      used = round_up(used, std::min(std::bit_ceil(size), cache_line));
      keep(value, live, frame, used);
      used += size;
    }
    return used;
  }

private:
  /// It drops what leads to no effect, so that no dead value is saved.
  void find_uses() {
    std::vector<Ir> needed;
    std::ranges::copy_if(steps_, std::back_inserter(needed), has_effect);
    while (!needed.empty()) {
      Ir user = needed.back();
      needed.pop_back();
      for (int i = 0; i < LLVMGetNumOperands(user); ++i) {
        Ir operand = LLVMGetOperand(user, i);
        if (LLVMIsAInstruction(operand) == nullptr) continue;
        if (uses_[operand].empty()) needed.push_back(operand);
        uses_[operand].push_back({user, i});
      }
    }
    std::erase_if(steps_, [&](Ir step) {
      if (has_effect(step) || uses_.contains(step)) return false;
      LLVMReplaceAllUsesWith(step, LLVMGetPoison(LLVMTypeOf(step)));
      LLVMInstructionEraseFromParent(step);
      return true;
    });
  }

  /// These blocks and those that lead to them, as far back as any of the limits.
  Blocks earlier(std::vector<IrBlock> unseen, const Blocks& limits) {
    Blocks found;
    while (!unseen.empty()) {
      IrBlock block = unseen.back();
      unseen.pop_back();
      if (found.insert(block).second && !limits.contains(block))
        unseen.insert(unseen.end(), sources_[block].begin(), sources_[block].end());
    }
    return found;
  }

  /// The value goes through a variable, which LLVM turns back into phis.
  void keep(Ir value, const Blocks& live, Ir frame, std::size_t offset) {
    IrType type = LLVMTypeOf(value);
    IrBlock home = LLVMGetInstructionParent(value);
    Ir variable = code_.variable(type);
    for (const Use& use : uses_[value]) {
      if (use.block() == home) continue;
      code_.resume_before(use.is_phi() ? LLVMGetBasicBlockTerminator(use.block()) : use.user);
      LLVMSetOperand(use.user, use.operand, code_.load(type, variable));
    }
    for (std::size_t i = 0; i < pauses_.size(); ++i) {
      if (!live.contains(pauses_[i].after)) continue;
      code_.resume_before(LLVMGetFirstInstruction(pauses_[i].after));
      code_.store(code_.load(type, code_.offset(frame, offset)), variable);
      // Otherwise an earlier pause has saved it.
      if (!leading_to_[i].contains(home)) continue;
      code_.resume_before(LLVMGetBasicBlockTerminator(pauses_[i].before));
      Ir saved = code_.load(type, variable);
      code_.store(saved, code_.offset(frame, offset));
    }
    Ir next = LLVMGetNextInstruction(value);
    while (LLVMIsAPHINode(next) != nullptr) next = LLVMGetNextInstruction(next);
    code_.resume_before(next);
    code_.store(value, variable);
  }

  Code& code_;
  std::span<const Pause> pauses_;
  std::vector<Ir> steps_;
  std::unordered_map<IrBlock, std::vector<IrBlock>> sources_;
  std::unordered_map<Ir, std::vector<Use>> uses_;
  /// For each pause, the blocks that reach it with no other between.
  std::vector<Blocks> leading_to_;
};

}  // namespace

std::size_t keep_across_pauses(Code& code, IrBlock first, std::span<const Pause> pauses, Ir frame,
                               std::size_t used) {
  return pauses.empty() ? used : Keeper(code, first, pauses).keep_all(frame, used);
}

}  // namespace kernelry::jit
