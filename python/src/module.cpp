#include "bindings.hpp"

namespace kernelry::python {
namespace {

void set_error(const Error& error) {
  // A message may quote a damaged file.
  const std::string_view text = error.what();
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
  const char* name = error.code() == ErrorCode::index_out_of_range ? "IndexingError" : "Error";
  const nb::object raised =
      call_method(nb::module_::import_("kernelry._error"), name, message, to_string(error.code()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

}  // namespace

void raise_in_python() {
  try {
    try {
      throw;
    } catch (const ErrorFromPython& error) {
      std::rethrow_exception(error.original);
    } catch (const Error& error) {
      set_error(error);
    } catch (const std::bad_alloc&) {
      set_error({ErrorCode::out_of_memory, "the host is out of memory"});
    }
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
}

}  // namespace kernelry::python

NB_MODULE(_core, module) {
  using namespace kernelry::python;
  // A tensor may outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const kernelry::Error&) {
      raise_in_python();
    }
  });
  module.attr("version") = KERNELRY_VERSION;
  watch_interpreter();
  bind_devices(module);
  bind_dtypes(module);
  bind_tensors(module);
  bind_dlpack(module);
  bind_files(module);
  bind_kernels(module);
  bind_operators(module);
  bind_declaring(module);
  bind_engines(module);
  bind_profiling(module);
  bind_settings(module);
}
