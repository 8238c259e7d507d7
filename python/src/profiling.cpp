// The profiler and the tuner.
#include <list>

#include <nanobind/stl/filesystem.h>

#include "bindings.hpp"

namespace kernelry::python {
namespace {

nb::dict to_dict(const Trial& trial) {
  nb::dict result;
  result["tunable"] = trial.tunable;
  result["value"] = trial.value;
  result["label"] = trial.label;
  result["milliseconds"] = trial.milliseconds;
  result["problem"] = trial.problem;
  result["won"] = trial.won;
  return result;
}

std::vector<Tensor> results_of(nb::handle work) {
  nb::object results;
  try {
    results = work();
  } catch (const nb::python_error& error) {
    // The tuner rejects a candidate for a kr.Error, and passes anything else on.
    if (!error.matches(nb::module_::import_("kernelry._error").attr("Error"))) throw;
    throw Error(ErrorCode::launch_failed, nb::str(error.value()).c_str());
  }
  if (!PyTuple_Check(results.ptr()) && !PyList_Check(results.ptr())) results = nb::make_tuple(results);
  std::vector<Tensor> tensors;
  for (const nb::handle result : results) tensors.push_back(to_tensor(result, "the work's result"));
  return tensors;
}

nb::list tune_work(nb::handle device, const nb::callable& work, nb::handle progress) {
  const Device where = to_device(device);
  const auto run = [&] { return with_gil([&] { return results_of(work); }); };
  const auto tell = [&](const Trial& trial) {
    if (!progress.is_none()) with_gil([&] { progress(to_dict(trial)); });
  };
  nb::list trials;
  for (const Trial& trial : without_gil([&] { return tune(where, run, {tell}); }))
    trials.append(to_dict(trial));
  return trials;
}

/// Any thread may enter it, and more than once.
struct ChooseBlock {
  void enter() const { entered.emplace_back(this, choices); }

  void exit(const nb::args& /*exception*/) const {
    if (entered.empty() || entered.back().first != this) {
      throw Error(ErrorCode::invalid_argument,
                  "choose: a block must end on the thread that began it, and before any block around it");
    }
    entered.pop_back();
  }

  std::string choices;
  static inline thread_local std::list<std::pair<const ChooseBlock*, Choose>> entered;
};

nb::list choices_made(const nb::callable& work) {
  nb::list made;
  for (const Choice& choice : choices_of([&] { work(); })) {
    nb::dict entry;
    entry["name"] = choice.name;
    entry["chosen"] = choice.chosen;
    entry["candidates"] = choice.candidates;
    entry["is_among_variants"] = choice.is_among_variants;
    made.append(entry);
  }
  return made;
}

}  // namespace

void bind_profiling(nb::module_& module) {
  nb::class_<Profiler>(module, "Profiler",
                       "Times every thread's kernels, copies and compilations, until the end of its `with`.")
      .def(nb::init<>())
      .def("summary", &Profiler::summary, WithoutGil(), "A table of each kernel's calls, time and GB/s.")
      .def("save", &Profiler::save, "path"_a, WithoutGil(), "Writes a trace that Perfetto opens.")
      .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__exit__", [](const Profiler& self, const nb::args&) { without_gil([&] { self.stop(); }); });

  nb::class_<Tunable>(module, "Tunable",
                      "A choice among integers that changes only speed. The first is the default.")
      .def(nb::init<const std::string&, const std::vector<std::int64_t>&>(), "name"_a, "candidates"_a)
      .def(
          "pick",
          [](const Tunable& self, nb::handle device, nb::handle dtype, nb::handle sizes) {
            return self.pick(to_device(device), to_dtype(dtype), Shape(to_integers(sizes, "sizes")));
          },
          "device"_a, "dtype"_a, "sizes"_a, "The winner that `tune` stored for such work, else the default.");
  nb::class_<ChooseBlock>(module, "Choose",
                          "Sets this thread's choices in its `with`, as KERNELRY_CHOOSE does.")
      .def(nb::init<std::string>(), "choices"_a)
      .def("__enter__", &ChooseBlock::enter)
      .def("__exit__", &ChooseBlock::exit);
  module.def("choices_of", choices_made, "work"_a,
             "Runs work(), and lists the variants and Tunables that it chose.");
  module.def("tune", tune_work, "device"_a, "work"_a, "progress"_a = nb::none(),
             "Times work(), which returns its results, with each candidate of the Tunables that it picks "
             "from, and stores the winners.");
}

}  // namespace kernelry::python
