// The attribute `reduction`, which every loss has.
#pragma once

#include <kernelry/extend/declare.hpp>

namespace kernelry {

/// In the order of the attribute's choices.
enum class Reducing { none, mean, sum };

template <class Options>
OptionField reduction_field() {
  return {"reduction", &Options::reduction, "none, mean, sum"};
}

inline Reducing reducing_of(const Call& call, std::string_view reduction) {
  return static_cast<Reducing>(call.choice("reduction", reduction));
}

/// Of the loss, where the elements have that shape.
inline Shape loss_shape(Reducing reducing, const Shape& elements) {
  return reducing == Reducing::none ? elements : Shape();
}

}  // namespace kernelry
