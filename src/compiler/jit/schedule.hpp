// The loop around a kernel's body. It takes the groups in turn, and each of a group's gangs as far as the
// next barrier, which must be the same one for all.
#pragma once

#include "compiler/jit/host_requests.hpp"
#include "compiler/jit/pauses.hpp"

namespace kernelry::jit {

class Schedule {
public:
  /// Opens the loop, over `groups` groups. The body's code follows.
  Schedule(Gang& gang, HostRequests& host, std::int64_t threads, Ir groups, Ir frames);

  /// The running group's number among those, its running gang's first thread, and that gang's frame.
  Ir group;
  Lanes first_thread;
  Ir frame;

  void barrier(const Lanes& mask, Fault fault);
  /// Closes the loop and the function. Gives the frame's size, of which the body has taken `used` bytes.
  std::size_t finish(std::size_t used);

private:
  Ir word(Bits value) const { return code_.number(code_.integer(32), value); }
  Ir carried();
  void raise_skipped(Ir barrier, Ir arrived);

  Gang& gang_;
  HostRequests& host_;
  Code& code_ = gang_.code;
  std::int64_t threads_;
  Bits gangs_;
  Ir groups_;
  IrBlock entry_;
  IrBlock head_;
  IrBlock start_;

  Ir gang_number_;
  /// Barriers are numbered from 1, and 0 is the kernel's start or end. The group has passed the first of
  /// these; the second is the greatest that its gangs have reached since, with the count of threads there.
  Ir passed_;
  Ir reached_;
  Ir arrived_;

  std::vector<Pause> pauses_;
  /// For each barrier, the count of the gang's threads that reach it, and what it is if some do not.
  std::vector<std::pair<Ir, Fault>> barriers_;
};

}  // namespace kernelry::jit
