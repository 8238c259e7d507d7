// Loads and stores. Where a gang's indices lie close together, one test of their ends stands for every
// lane's bounds check, and whole vectors move. Whatever fails that test is left to the host, lane by lane.
#pragma once

#include "compiler/jit/host_requests.hpp"

namespace kernelry::jit {

/// A number for each scalar of a type.
using Value = std::vector<Lanes>;

/// Memory that an index steps through.
struct Area {
  Ir base;
  /// The bytes of one step.
  std::int64_t unit;
  /// Of an array that only this gang is using now, and whose indices are checked before they come here.
  std::int64_t length = 0;
  /// A buffer's number and limits.
  std::int32_t buffer = -1;
  Ir begin = nullptr;
  Ir end = nullptr;
  /// Of an `out` buffer: a store is streamed if its address has none of these bits.
  Ir unstreamed_bits = nullptr;

  bool is_buffer() const { return buffer >= 0; }
};

/// `count` scalars that follow each other, from each lane's index on.
struct Transfer {
  const Area& area;
  Lanes index;
  /// Not a complex one.
  DType dtype;
  std::int64_t count = 1;
  Fault fault{};

  std::int64_t size() const { return static_cast<std::int64_t>(item_size(dtype)); }
  std::int64_t scalars_in_step() const { return area.unit / size(); }
  std::int64_t steps() const { return std::max<std::int64_t>(count / scalars_in_step(), 1); }
};

class Accesses {
public:
  Accesses(Gang& gang, Flow& flow, HostRequests& host) : gang_(gang), flow_(flow), host_(host) {}

  Value load(const Transfer& access);
  void store(const Transfer& access, std::span<const Lanes> value);
  /// Takes the lanes to follow the first.
  void prefetch(const Area& buffer, const Lanes& index);
  Lanes atomic(const Transfer& access, dialect::AtomicOp op, const Value& operands);

  /// The instructions so far that move a scattered index's lanes one by one.
  std::size_t scattered_size = 0;

private:
  /// As memory holds them: an integer vector for each scalar of an access.
  using Vectors = std::vector<Ir>;
  using Way = std::function<Vectors()>;

  /// Lanes that lie at known distances from the lowest, if `holds`.
  struct Run {
    Ir lowest;
    Ir holds;
    /// In scalars, of each lane's first.
    Offsets places;
    /// From the lowest lane's first scalar to past the highest's last.
    std::int64_t scalars;
  };

  Vectors either(Ir test, const Way& usual, const Way& other, Code::Odds odds = Code::Odds::likely);
  Run run_of(const Transfer& access);
  Ir is_inside(const Transfer& access, Ir lowest, std::int64_t steps);
  Ir is_inside(const Transfer& access, const Run& run, std::int64_t scalars);
  Ir are_inside(const Transfer& access, const Lanes& indices);
  std::function<Ir(std::int64_t)> addresses(const Transfer& access, const Lanes& index);
  Ir address(const Transfer& access, Ir index, std::int64_t scalar = 0);
  Ir uniform_address(const Transfer& access);
  void prefetch_after(const Transfer& access, Ir first, std::int64_t scalars);
  Vectors ask(Site site, const Transfer& access, const Vectors& vectors = {});

  Vectors load_run(const Transfer& access);
  Vectors load_scattered(const Transfer& access);
  Vectors gather(const Transfer& access, const Lanes& index);
  Vectors load_lanes(const Transfer& access, const std::function<Ir(std::int64_t)>& address_of);
  void store_vector(const Transfer& access, Ir vector, Ir first);
  void store_run(const Transfer& access, Vectors vectors);
  Vectors add_to_shared(const Transfer& access, const Lanes& value);

  Gang& gang_;
  Flow& flow_;
  HostRequests& host_;
  Code& code_ = gang_.code;
};

}  // namespace kernelry::jit
