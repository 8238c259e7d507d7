// Settings, counters and the command.
#include <memory>

#include <nanobind/stl/filesystem.h>

#include "bindings.hpp"
#include "command.hpp"

namespace kernelry::python {
namespace {

/// A Python function that any thread may call, copy or drop.
class Log {
public:
  explicit Log(nb::handle function) : function_(function.inc_ref().ptr(), drop) {}

  nb::handle function() const { return function_.get(); }
  void operator()(std::string_view message) const {
    if (!nb::is_alive()) return;
    with_gil([&] {
      try {
        function()(nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace")));
      } catch (nb::python_error& error) {
        error.discard_as_unraisable(function());
      }
    });
  }

private:
  static void drop(PyObject* function) {
    if (nb::is_alive()) with_gil([&] { Py_DECREF(function); });
  }

  std::shared_ptr<PyObject> function_;
};

/// Calls the visitor with each plain setting's name and field.
void for_each_setting(Settings& settings, const auto& visit) {
  visit("strict", settings.strict);
  visit("cache_dir", settings.cache_dir);
  visit("cache_max_bytes", settings.cache_max_bytes);
  visit("pool_max_bytes", settings.pool_max_bytes);
  visit("threads", settings.threads);
  visit("library_dirs", settings.library_dirs);
  std::string vendors(to_string(settings.vendors));
  visit("vendors", vendors);
  settings.vendors = parse_vendor_use(vendors);
}

nb::dict current_settings() {
  Settings current = settings();
  nb::dict result;
  for_each_setting(current, [&](const char* name, const auto& field) { result[name] = field; });
  if (const Log* log = current.log.target<Log>(); log != nullptr || !current.log)
    result["log"] = log ? log->function() : nb::none();
  return result;
}

void configure(const nb::kwargs& changes) {
  Settings next = settings();
  for (const auto item : changes) {
    const auto wanted = nb::cast<std::string>(item.first);
    const nb::object value =
        nb::hasattr(item.second, "__fspath__") ? nb::str(item.second) : nb::borrow(item.second);
    bool is_known = wanted == "log";
    if (is_known && !value.is_none() && !PyCallable_Check(value.ptr()))
      wrong_type("log", "a function or None", value);
    if (is_known) next.log = value.is_none() ? decltype(next.log)() : Log(value);
    for_each_setting(next, [&](const char* name, auto& field) {
      if (wanted != name) return;
      if (!nb::try_cast(value, field))
        wrong_type(name, std::string("like ") + nb::repr(nb::cast(field)).c_str(), value);
      is_known = true;
    });
    if (!is_known) throw nb::type_error(("configure: there is no setting '" + wanted + "'").c_str());
  }
  without_gil([&] { set_settings(next); });
}

nb::dict current_stats() {
  const Stats now = stats();
  nb::dict result;
  result["compilations"] = now.compilations;
  result["memory_hits"] = now.memory_hits;
  result["disk_hits"] = now.disk_hits;
  result["launches"] = now.launches;
  result["cpu_fallbacks"] = now.cpu_fallbacks;
  result["allocations"] = now.allocations;
  result["pool_hits"] = now.pool_hits;
  result["bytes_in_use"] = now.bytes_in_use;
  result["peak_bytes_in_use"] = now.peak_bytes_in_use;
  result["bytes_pooled"] = now.bytes_pooled;
  result["vendor_calls"] = now.vendor_calls;
  return result;
}

}  // namespace

void bind_settings(nb::module_& module) {
  // A log that stayed would keep its module's objects from being finalized.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    Settings last = settings();
    if (last.log.target<Log>() != nullptr) last.log = nullptr;
    set_settings(last);
  }));
  module.def("settings", current_settings, "The settings, as a dict that `configure` takes.");
  module.def("configure", configure, "Changes the settings that are named.");
  module.def("stats", current_stats, "Counts since the process began, over all devices.");
  // As paths, since a file's name need not be UTF-8.
  const auto run_command = [](const std::vector<std::filesystem::path>& arguments) {
    return cli::run_command({arguments.begin(), arguments.end()});
  };
  module.def("run_command", run_command, WithoutGil());
}

}  // namespace kernelry::python
