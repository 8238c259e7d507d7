#pragma once

#include "compiler/interpreter/debugger.hpp"
#include "compiler/interpreter/interpreter.hpp"

namespace kernelry::dialect {

/// The registers and shared memory of one workgroup, and the loop that runs bytecode on them.
class Machine {
public:
  /// Returns the machine to its bytecode.
  struct Release {
    void operator()(Machine* machine) const;
  };
  static std::unique_ptr<Machine, Release> acquire(const Bytecode& code);

  explicit Machine(const Bytecode& code);

  void set_arguments(std::span<const std::byte> block, std::span<const Bounds> buffers,
                     Debugger* debugger = nullptr);
  void set_group(Dim3 group);
  void run();

private:
  /// A buffer, in scalars from its first element.
  struct View {
    std::byte* first;
    std::int64_t begin;
    std::int64_t end;
  };

  template <class T = void>
  T* lanes(Register index) {
    return reinterpret_cast<T*>(first_register_ + index * stride_);
  }
  void fill(std::size_t preset, Bits bits);
  template <class Action>
  void for_active(const Instruction& step, Action action);
  [[noreturn]] void raise(const Instruction& step, std::int64_t shown) const;
  std::byte* locate(const Instruction& step, std::int64_t index) const;
  template <class Word>
  void move_scalars(const Instruction& step);
  void move_buffer(const Instruction& step);
  void move_watched(const Instruction& step);
  template <class T>
  void run_atomic(const Instruction& step);
  void note_split(const Instruction& step);
  void pass_barrier(const Instruction& step);

  const Bytecode& code_;
  const VectorOps& ops_ = vector_ops();
  std::ptrdiff_t stride_;
  std::vector<std::byte> storage_;
  std::byte* first_register_;
  std::vector<Bits> shared_;
  std::vector<View> views_;
  Debugger* debugger_ = nullptr;
  /// For each thread, the last test at which it parted from others.
  std::vector<std::int32_t> splits_;
  const std::size_t threads_ = code_.threads;
  const std::size_t lane_count_;
};

}  // namespace kernelry::dialect
