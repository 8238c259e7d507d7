#include "compiler/jit/host/services.hpp"

#include "core/interrupt.hpp"
#include "platform/jump.hpp"

namespace kernelry::jit {
namespace {

using Request = Site::Request;

template <class T>
T item(const std::byte* items, std::size_t i) {
  T value;
  std::memcpy(&value, items + i * sizeof(T), sizeof(T));
  return value;
}

[[noreturn]] void raise(const Site& site, std::int64_t shown) {
  const std::string where = reinterpret_cast<const char*>(&site + 1);
  const std::string message = reinterpret_cast<const char*>(&site + 1) + where.size() + 1;
  dialect::Fault{static_cast<ErrorCode>(site.code), message, where}.raise(shown);
}

/// One request, whose indices are of this type.
template <class Index>
struct Task {
  Context& context;
  const Site& site;
  std::byte* base;
  std::uint32_t on;

  void for_each_place(const auto& action) const {
    const int shift = std::countr_zero(site.unit);
    const std::int64_t steps = std::max<std::int64_t>(site.count * site.size >> shift, 1);
    const std::int64_t begin =
        site.buffer < 0 ? INT64_MIN : (context.buffers[site.buffer].begin - base) >> shift;
    const std::int64_t end = site.buffer < 0 ? INT64_MAX : (context.buffers[site.buffer].end - base) >> shift;
    std::byte* first = base;
    for (std::uint32_t left = on; left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      const auto index = static_cast<std::int64_t>(item<Index>(context.indices, lane));
      if (index < begin || index > end - steps) raise(site, index < begin ? index : std::max(index, end));
      action(lane, first + (index << shift));
    }
  }

  template <std::size_t size>
  void move() const {
    const auto each_scalar = [&](auto copy) {
      std::byte* vectors = context.scalars;
      if (site.count == 1)
        return for_each_place([=](int lane, std::byte* place) { copy(vectors + lane * size, place); });
      for_each_place([=, count = site.count, width = context.width](int lane, std::byte* place) {
        for (std::size_t i = 0; i < count; ++i) copy(vectors + (i * width + lane) * size, place + i * size);
      });
    };
    if (site.request == Request::load)
      return each_scalar([](std::byte* mine, std::byte* place) { std::memcpy(mine, place, size); });
    each_scalar([](std::byte* mine, std::byte* place) { std::memcpy(place, mine, size); });
  }

  template <class T>
  void update() const {
    const auto each_lane = [&](auto change) {
      for_each_place([=, vectors = context.scalars, width = context.width](int lane, std::byte* place) {
        const T old =
            change(*reinterpret_cast<T*>(place), item<T>(vectors, lane), item<T>(vectors, width + lane));
        std::memcpy(vectors + lane * sizeof(T), &old, sizeof(T));
      });
    };
    const dialect::AtomicOp op = site.atomic;
    if (site.buffer >= 0)
      return each_lane(
          [=](T& cell, T first, T second) { return update_atomically(cell, op, first, second); });
    // A group runs on one processor, so its shared memory needs no lock.
    each_lane(
        [=](T& cell, T first, T second) { return std::exchange(cell, updated(cell, op, first, second)); });
  }

  void serve() const {
    if (site.request == Request::raise) raise(site, item<Index>(context.indices, std::countr_zero(on)));
    if (site.request == Request::atomic)
      return dialect::visit_scalar(site.atomic_type, [&]<class T>(T) { update<T>(); });
    site.size == 4 ? move<4>() : site.size == 8 ? move<8>() : site.size == 2 ? move<2>() : move<1>();
  }
};

}  // namespace

void serve(Context* context, const Site* site, std::byte* base, std::uint32_t lanes) {
  auto& session = static_cast<Session&>(*context);
  try {
    if (site->request == Request::poll) return poll_interrupt();
    if (site->index_type == ScalarType::i32) return Task<std::int32_t>{*context, *site, base, lanes}.serve();
    if (site->index_type == ScalarType::u32) return Task<std::uint32_t>{*context, *site, base, lanes}.serve();
    return Task<std::int64_t>{*context, *site, base, lanes}.serve();
  } catch (...) {
    session.error = std::current_exception();
  }
  platform::jump_without_unwinding(session.escape);
}

}  // namespace kernelry::jit
