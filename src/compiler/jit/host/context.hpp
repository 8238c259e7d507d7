// What machine code and the host share. The code does what is common itself, and asks the host for the rest.
#pragma once

#include "compiler/ir/atomics.hpp"
#include "compiler/ir/faults.hpp"

namespace kernelry::jit {

inline constexpr unsigned max_width = 32;
/// The most scalars of each lane that one request moves.
inline constexpr unsigned max_request_scalars = 16;
/// A vector load may read this far past an array that is not a buffer.
inline constexpr std::size_t array_slack = max_width * sizeof(std::uint64_t);

/// A place in the code that asks something of the host. A Fault's `where` and `message` follow it, as C
/// strings.
struct Site {
  enum class Request : std::uint8_t { load, store, atomic, raise, poll };

  Request request = Request::raise;
  ScalarType index_type = ScalarType::i64;
  dialect::AtomicOp atomic = dialect::AtomicOp::add;
  ScalarType atomic_type = ScalarType::u32;
  /// The bytes of one step of the index, the bytes of a scalar, and how many scalars each lane moves.
  std::uint32_t unit = 0;
  std::uint32_t size = 0;
  std::uint32_t count = 0;
  /// Negative for memory whose indices are already checked.
  std::int32_t buffer = -1;
  std::int32_t code = 0;
};

struct Context {
  const std::byte* block;
  const dialect::Bounds* buffers;
  /// `lanes` has a bit for each that takes part. It does not return from a fault.
  void (*serve)(Context* context, const Site* site, std::byte* base, std::uint32_t lanes);
  /// The first group to run. The others follow it along x.
  std::uint32_t group[3];
  std::uint32_t width;
  /// From one gang's frame to the next's.
  std::uint64_t frame_stride;
  /// A bit for each of the first buffers, if it is best written past the caches.
  std::uint64_t streamed;

  /// A request's index, or number to show, for each lane; and a vector for each scalar that it moves.
  alignas(64) std::byte indices[max_width * sizeof(std::uint64_t)];
  alignas(64) std::byte scalars[max_request_scalars * max_width * sizeof(std::uint64_t)];
};

/// The code's one function. A gang's frame holds its arrays, and what it keeps across a barrier.
using Run = void(Context* context, std::uint32_t groups, std::byte* shared, std::byte* frames);

/// What it needs. With no barrier, the gangs take turns with one frame.
struct Plan {
  std::uint32_t width;
  std::uint32_t frames;
  /// How many threads are worth handing to another processor.
  std::uint64_t grain;
  std::uint64_t frame_size;
  std::uint64_t shared_size;
};

}  // namespace kernelry::jit
