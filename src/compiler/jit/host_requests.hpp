// The code that asks the host for something.
#pragma once

#include "compiler/jit/flow.hpp"
#include "compiler/jit/host/context.hpp"

namespace kernelry::jit {

using dialect::Fault;

class HostRequests {
public:
  /// Defines the function that makes a request, so it comes before the kernel's.
  HostRequests(Gang& gang, Flow& flow);

  /// The kernel's first parameter.
  Ir context = nullptr;

  Ir field(std::size_t offset) { return code_.offset(context, offset); }
  Ir describe(Site site, const Fault& fault);

  /// For the lanes that are on. It sends the vectors, and gives the site's count of them back if it reads.
  std::vector<Ir> ask(Site site, const Fault& fault, Ir base, const Lanes& index,
                      const std::vector<Ir>& vectors);
  /// Ends the block. The message shows the first lane that has the flag.
  void raise(const Lanes& shown, const Lanes& flag, const Fault& fault);
  /// Raises the fault if a lane that is on fails the test.
  void require(const Lanes& flag, const Lanes& shown, const Fault& fault);
  /// Lets Ctrl-C stop a loop. It counts down in the slot.
  void poll(std::size_t slot);

  static constexpr Bits passes_per_poll = 1 << 14;

private:
  void call(Ir site, Ir base, Ir lanes);

  Gang& gang_;
  Flow& flow_;
  Code& code_ = gang_.code;
  Ir function_;
};

}  // namespace kernelry::jit
