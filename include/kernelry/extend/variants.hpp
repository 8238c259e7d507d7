// Several implementations of one piece of work, each with a name and a condition:
//
//   const Variants<const Tensor&, const Tensor&> copies("mylib.copy", {
//       {"cpu", VariantKind::cpu, copy_on_cpu},
//       {"wide", VariantKind::native, copy_wide, is_aligned},
//       {"portable", VariantKind::portable, copy_anywhere}});
//   copies.run({x.device(), x.dtype(), {x.numel()}}, x, y);
//
// The first whose condition says yes runs, unless the tuner or a Choose has named another that fits.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <tuple>

#include <kernelry/tuner.hpp>

namespace kernelry {

/// A list is in this order, and then in the order that its variants were added.
enum class VariantKind {
  /// It calls another library. If it throws backend_not_supported, the next variant runs.
  vendor,
  /// C++, which is considered only on `cpu`. It alone may use a tensor's memory while a graph is recorded: it
  /// does not run then, and each replay calls its operator again.
  cpu,
  /// A kernel that is planned for the CPU, and is considered only there.
  cpu_kernel,
  /// A kernel in a device's own language.
  native,
  portable,
};

enum class Fit {
  no,
  /// It gives right results, but only the tuner or a Choose takes it.
  on_request,
  yes,
};

constexpr Fit fit_if(bool can, bool should = true) {
  return !can ? Fit::no : should ? Fit::yes : Fit::on_request;
}

/// What the tuner stores a winner for. Tunable::pick tells which sizes are alike.
struct Workload {
  Device device;
  DType dtype = DType::f32;
  Shape sizes = {};
};

namespace detail {

/// Variants with their arguments' types erased.
class KERNELRY_API VariantList {
public:
  struct Entry {
    std::string name;
    VariantKind kind;
    std::function<void(const void* arguments)> run;
    std::function<Fit(const void* arguments)> fit;
  };

  explicit VariantList(const std::string& name);

  void add(Entry entry) const;
  void run(const Workload& work, const void* arguments) const;

private:
  struct State;
  /// Kept until the process ends.
  State* state_;
};

}  // namespace detail

template <class... Arguments>
class Variants {
public:
  struct Variant {
    std::string name;
    VariantKind kind;
    std::function<void(Arguments...)> run;
    /// With none, it always fits.
    std::function<Fit(Arguments...)> fit;
  };

  /// The name must be its own among the Variants and Tunables.
  explicit Variants(const std::string& name, std::initializer_list<Variant> variants = {}) : list_(name) {
    for (const Variant& variant : variants) add(variant);
  }

  /// Any module may add to a list, at any time. A name that the list has is invalid_argument.
  void add(const Variant& variant) const {
    list_.add({variant.name, variant.kind, erased(variant.run), erased(variant.fit)});
  }

  /// Throws backend_not_supported if none fits.
  void run(const Workload& work, Arguments... arguments) const {
    const Held held(arguments...);
    list_.run(work, &held);
  }

private:
  using Held = std::tuple<Arguments&...>;

  template <class Result>
  static std::function<Result(const void*)> erased(const std::function<Result(Arguments...)>& function) {
    if (!function) return {};
    return [function](const void* held) { return std::apply(function, *static_cast<const Held*>(held)); };
  }

  detail::VariantList list_;
};

/// The usual pair, named "cpu" and "portable".
template <class... Arguments>
Variants<Arguments...> cpu_and_portable(const std::string& name, void (*on_cpu)(Arguments...),
                                        void (*portable)(Arguments...)) {
  return Variants<Arguments...>(
      name, {{"cpu", VariantKind::cpu, on_cpu}, {"portable", VariantKind::portable, portable}});
}

/// The same, where the first launches kernels that are planned for the CPU.
template <class... Arguments>
Variants<Arguments...> cpu_kernel_and_portable(const std::string& name, void (*on_cpu)(Arguments...),
                                               void (*portable)(Arguments...)) {
  return Variants<Arguments...>(
      name, {{"cpu", VariantKind::cpu_kernel, on_cpu}, {"portable", VariantKind::portable, portable}});
}

}  // namespace kernelry
