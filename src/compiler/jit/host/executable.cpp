#include "compiler/jit/host/executable.hpp"

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "compiler/jit/host/services.hpp"
#include "core/interrupt.hpp"
#include "platform/per_thread.hpp"

namespace kernelry::jit {
namespace {

constexpr std::size_t largest_spare_room = 1 << 20;

struct alignas(cache_line) Line {
  std::byte bytes[cache_line];
};

Plan plan_of(std::string_view code) {
  Plan plan{};
  if (code.size() >= sizeof(plan)) std::memcpy(&plan, code.data(), sizeof(plan));
  if (plan.width == 0) fail(ErrorCode::compile_failed, "machine code cannot be loaded: it is cut short");
  return plan;
}

/// The large ones. One that is written in place is in the cache already.
std::uint64_t worth_streaming(std::span<const dialect::Bounds> buffers) {
  std::uint64_t marks = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(buffers.size(), 64); ++i) {
    const dialect::Bounds& it = buffers[i];
    const auto overlaps = [&](const dialect::Bounds& other) {
      return other.begin < it.end && it.begin < other.end;
    };
    if (is_worth_streaming(it.end - it.begin) && std::ranges::count_if(buffers, overlaps) == 1)
      marks |= std::uint64_t{1} << i;
  }
  return marks;
}

/// The memory of a thread's last kernel, for its next. A destructor may launch one after this has ended.
struct Spare {
  ~Spare() { has_ended = true; }

  static inline constinit thread_local bool has_ended = false;
  std::vector<Line> lines;
};

/// A function of its own, so that no variable is in doubt after the jump.
[[gnu::noinline]] void run_guarded(Session& session, const auto& body) {
  if (setjmp(session.escape) != 0) std::rethrow_exception(session.error);
  body();
}

}  // namespace

Executable::Executable(const Signature& signature, std::string_view code)
    : plan_(plan_of(code)),
      object_(code.substr(sizeof(Plan))),
      run_(reinterpret_cast<Run*>(object_.find("run"))),
      groups_in_grain_(ceil_div<std::int64_t>(plan_.grain, signature.workgroup_size.x)) {}

void Executable::run(std::span<const std::byte> block, std::span<const dialect::Bounds> buffers, Dim3 groups,
                     std::int64_t first, std::int64_t last) const {
  const std::size_t size = plan_.shared_size + plan_.frames * plan_.frame_size;
  // Taken, since an interrupt's handler may run a kernel too.
  Spare& spare = platform::per_thread<Spare>();
  std::vector<Line> room = Spare::has_ended ? std::vector<Line>() : std::move(spare.lines);
  room.resize(std::max(room.size(), (size + array_slack) / cache_line));
  auto* shared = reinterpret_cast<std::byte*>(room.data());

  Session session;
  session.block = block.data();
  session.buffers = buffers.data();
  session.frame_stride = plan_.frames > 1 ? plan_.frame_size : 0;
  session.streamed = worth_streaming(buffers);
  session.serve = serve;
  session.width = plan_.width;
  run_guarded(session, [&] {
    // A gang with a long loop polls too.
    std::int64_t until_poll = groups_in_grain_;
    for (std::int64_t group = first; group < last;) {
      if (until_poll == 0) poll_interrupt(), until_poll = groups_in_grain_;
      const std::int64_t x = group % groups.x;
      const std::int64_t count = std::min({last - group, groups.x - x, until_poll});
      session.group[0] = x;
      session.group[1] = group / groups.x % groups.y;
      session.group[2] = group / groups.x / groups.y;
      run_(&session, count, shared, shared + plan_.shared_size);
      group += count;
      until_poll -= count;
    }
  });
  if (size <= largest_spare_room && !Spare::has_ended) spare.lines = std::move(room);
}

}  // namespace kernelry::jit
