#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <kernelry/kernelry.hpp>

#include "gil.hpp"

namespace kernelry::python {

namespace nb = nanobind;
using namespace nb::literals;

/// By InputInfo::Kind.
inline constexpr std::array input_kinds{"data", "statistic", "index", "condition",
                                        "any",  "bytes",     "mask",  "promoted"};

void bind_declaring(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_dtypes(nb::module_& module);
void bind_engines(nb::module_& module);
void bind_files(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_profiling(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_tensors(nb::module_& module);

/// A kr.Error on its way through C++, which sees its code. Python gets the original back, with its traceback.
struct ErrorFromPython : Error {
  ErrorFromPython(ErrorCode code, const std::string& message) : Error(code, message) {}

  std::exception_ptr original = std::current_exception();
};

/// Makes the exception that is being handled Python's current one.
void raise_in_python();

[[noreturn]] void wrong_type(std::string_view what, std::string_view expected, nb::handle found);

/// NumPy's scalar as Python's own number, and anything else as it is.
nb::object plain_number(nb::handle value);

/// Extension modules pass each other a Tensor in a capsule of this name, from `__kernelry_tensor__()`.
inline constexpr const char* tensor_capsule = "kernelry::Tensor";
/// Absent if the value holds none.
Tensor held_tensor(nb::handle value);

// Each of these raises TypeError, where `what` names the argument.

/// A Tensor, or any DLPack producer's array, which a write reaches or fails on.
Tensor to_tensor(nb::handle value, std::string_view what);
Device to_device(nb::handle value, std::string_view what = "device");
/// "f32", or NumPy's or PyTorch's dtype.
DType to_dtype(nb::handle value, std::string_view what = "dtype");
std::int64_t to_integer(nb::handle value, std::string_view what);
Scalar to_scalar(nb::handle value, std::string_view what);
/// One integer, or a sequence of them.
std::vector<std::int64_t> to_integers(nb::handle value, std::string_view what);
/// None is the default.
Attribute to_attribute(const AttributeInfo& info, nb::handle value);

/// As a signature shows a default.
nb::object to_python(const Attribute& value);
nb::tuple to_tuple(std::span<const std::int64_t> values);
/// Its kr.DType.
nb::object to_object(DType dtype);

/// A DLPack producer's array. One that must be copied becomes read-only.
Tensor import_operand(nb::handle producer);

}  // namespace kernelry::python
