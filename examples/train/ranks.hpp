#pragma once

#include <string>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

/// The processes that mpirun started together, or else this one alone. A process makes one.
class Ranks {
public:
  Ranks();
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  int count() const { return count_; }
  int own() const { return own_; }

  /// A machine's ranks take its devices of that kind in turn, unless the name has a number. No name is the
  /// best kind.
  kr::Device own_device(const std::string& name) const;

  /// Makes an f32 tensor the sum of every rank's. All of them must call it.
  void sum(const kr::Tensor& tensor) const;

private:
  int count_ = 1;
  int own_ = 0;
  int own_on_machine_ = 0;
};
