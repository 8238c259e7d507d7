#include "compiler/jit/host_requests.hpp"

namespace kernelry::jit {

// A request goes through a function that saves every register, so that one which is seldom made costs the
// code around it nothing.
HostRequests::HostRequests(Gang& gang, Flow& flow) : gang_(gang), flow_(flow) {
  IrType pointer = code_.pointer();
  const std::vector<Ir> arguments = code_.define("ask", {pointer, pointer, pointer, code_.integer(32)});
  function_ = code_.function();
  LLVMSetLinkage(function_, LLVMInternalLinkage);
  LLVMSetFunctionCallConv(function_, LLVMPreserveAllCallConv);
  if (gang.processor.has_upper_halves) {
    // They would slow the host's code. LLVM itself would clear them too late, once they are restored.
    code_.intrinsic("x86.avx.vzeroupper", {}, {});
    LLVMAddTargetDependentFunctionAttr(function_, "target-features",
                                       formatted("{},-vzeroupper", gang.processor.features).c_str());
  }
  code_.call(code_.load(pointer, code_.offset(arguments[0], offsetof(Context, serve))), code_.none(),
             arguments);
  code_.finish();
}

void HostRequests::call(Ir site, Ir base, Ir lanes) {
  LLVMSetInstructionCallConv(code_.call(function_, code_.none(), {context, site, base, lanes}),
                             LLVMPreserveAllCallConv);
}

Ir HostRequests::describe(Site site, const Fault& fault) {
  static_assert(std::has_unique_object_representations_v<Site>);
  site.code = static_cast<std::int32_t>(fault.code);
  std::string bytes(reinterpret_cast<const char*>(&site), sizeof(site));
  for (const std::string& text : {fault.where, fault.message}) bytes.append(text.c_str()).push_back('\0');
  return code_.data(bytes);
}

std::vector<Ir> HostRequests::ask(Site site, const Fault& fault, Ir base, const Lanes& index,
                                  const std::vector<Ir>& vectors) {
  const auto place = [&](std::size_t i) {
    return field(offsetof(Context, scalars) + i * gang_.width * site.size);
  };
  site.index_type = index.type;
  code_.store(gang_.vector(index), field(offsetof(Context, indices)));
  for (std::size_t i = 0; i < vectors.size(); ++i) code_.store(vectors[i], place(i));
  call(describe(site, fault), base, gang_.bits(flow_.mask()));
  std::vector<Ir> results;
  for (std::size_t i = 0; i < site.count && site.request != Site::Request::store; ++i)
    results.push_back(code_.load(LLVMVectorType(code_.integer(8 * site.size), gang_.width), place(i)));
  return results;
}

void HostRequests::raise(const Lanes& shown, const Lanes& flag, const Fault& fault) {
  code_.store(shown.is_uniform() ? shown.ir : gang_.vector(shown), field(offsetof(Context, indices)));
  call(describe({.index_type = shown.type}, fault), context,
       shown.is_uniform() ? code_.number(code_.integer(32), 1) : gang_.bits(flag));
  code_.unreachable();
}

void HostRequests::require(const Lanes& flag, const Lanes& shown, const Fault& fault) {
  if (flag.is(1)) return;
  const Lanes fails = gang_.operate(Op::logical_not, flag, flag);
  const Lanes failing = flag.is_uniform() ? flow_.mask() : gang_.operate(Op::bit_and, fails, flow_.mask());
  IrBlock raising = code_.fork(flag.is_uniform() ? flag.ir : code_.binary(LLVMXor, gang_.any(failing), 1),
                               Code::Odds::likely);
  IrBlock passing = code_.block();
  code_.resume(raising);
  raise(shown, failing, fault);
  code_.resume(passing);
}

void HostRequests::poll(std::size_t slot) {
  Ir left = code_.binary(LLVMSub, flow_.slots[slot].ir, 1);
  IrBlock counting = code_.block();
  IrBlock polling = code_.fork(code_.compare(LLVMIntNE, left, Bits{0}), Code::Odds::likely);
  IrBlock after = code_.block();
  Ir next = code_.phi(LLVMTypeOf(left));
  Code::add_way(next, left, counting);
  Code::add_way(next, code_.number_like(left, passes_per_poll), polling);
  code_.resume(polling);
  call(describe({.request = Site::Request::poll}, {}), context, left);
  code_.jump(after);
  code_.resume(after);
  flow_.slots[slot] = gang_.make(ScalarType::u32, next);
}

}  // namespace kernelry::jit
