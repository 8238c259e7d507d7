// Operators whose variants are Python functions. _declaring.py reads their signatures.
#include "declaring.hpp"

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry::python {
namespace {

constexpr std::array variant_kinds{"vendor", "cpu", "cpu_kernel", "native", "portable"};
constexpr std::array ways_to_write{"contiguous", "strided", "contiguous_in_place", "elementwise"};
constexpr std::array attribute_types{"bool", "integer", "number", "choice", "integers", "dtype", "device"};

/// The names are in the enum's order.
template <class Enum>
Enum enum_named(std::span<const char* const> names, std::string_view name, std::string_view what) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string all;
  for (const char* each : names) all.append(all.empty() ? "" : ", ").append(each);
  throw Error(ErrorCode::invalid_argument, message("{} is '{}', and must be one of {}", {what, name, all}));
}

ErrorCode error_code_named(std::string_view name) {
  for (int code = 1; code <= static_cast<int>(ErrorCode::bad_file); ++code) {
    if (to_string(static_cast<ErrorCode>(code)) == name) return static_cast<ErrorCode>(code);
  }
  return ErrorCode::invalid_argument;
}

nb::object to_argument(const AttributeInfo& info, const Attribute& value) {
  if (const auto* list = std::get_if<Integers>(&value)) return to_tuple(*list);
  if (const auto* dtype = std::get_if<DType>(&value)) return to_object(*dtype);
  if (info.type == AttributeType::number && !std::holds_alternative<std::monostate>(value))
    return nb::float_(FieldTraits<double>::make(value));
  return to_python(value);
}

template <class T>
std::optional<T> first_of_type(std::span<const Attribute> attributes) {
  for (const Attribute& attribute : attributes) {
    if (const T* value = std::get_if<T>(&attribute)) return *value;
  }
  return {};
}

class Invocation;
constinit thread_local Invocation* innermost = nullptr;

/// One call of such an operator. It is made and finished without the GIL.
class Invocation {
public:
  Invocation(const Operator& op, std::span<const Tensor> inputs, std::span<const Attribute> attributes,
             std::span<Tensor> results)
      : info_(op.info()), inputs_(inputs.begin(), inputs.end()), attributes_(attributes), results_(results) {
    inputs_.resize(std::max(inputs_.size(), info_.inputs.size()));
    if (inputs_.empty()) {
      home_ = first_of_type<Device>(attributes);
      if (!home_) home_ = results.front() ? results.front().device() : Device::best();
      call_.emplace(op, first_of_type<DType>(attributes).value_or(info_.dtypes.front()), home_, Tensor(),
                    attributes_);
    } else {
      const std::vector<TensorRef> references(inputs_.begin(), inputs_.end());
      call_.emplace(op, List<TensorRef>(references), attributes_);
      home_ = inputs_.front().device();
    }
    for (const Tensor& input : inputs_) local_inputs_.push_back(call_->input(input));
    for (std::size_t i = 0; i < attributes.size(); ++i) {
      const auto* text = std::get_if<std::string>(&attributes[i]);
      if (text && !info_.attributes[i].choices.empty()) call_->choice(info_.attributes[i].name, *text);
    }
    outer_ = std::exchange(innermost, this);
  }
  ~Invocation() { innermost = outer_; }
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  Call& call() { return *call_; }

  Workload workload() const {
    return {call_->device(), call_->dtype(), inputs_.empty() ? Shape() : inputs_.front().shape()};
  }

  bool ask(nb::handle condition) const {
    return with_gil([&] { return static_cast<bool>(nb::bool_(apply(condition))); });
  }

  void run(nb::handle function) {
    with_gil([&] {
      const nb::object value = apply(function);
      const std::string what = "the result of its function";
      if (results_.size() == 1) return returned_.push_back(to_tensor(value, what));
      if (!PyTuple_Check(value.ptr())) wrong_type(what, "a tuple of tensors", value);
      for (const nb::handle each : value) returned_.push_back(to_tensor(each, what));
    });
  }

  /// Where to write the next result.
  Tensor output(const Shape& shape, DType dtype, Writes writes) {
    call_->check(outputs_.size() < results_.size(), "it declares {} results, and calls kr.output more often",
                 results_.size());
    return outputs_.emplace_back(call_->output(results_[outputs_.size()], shape, dtype, writes));
  }

  void finish() {
    call_->check(returned_.size() == results_.size(), "it declares {} results, and returns {}",
                 results_.size(), returned_.size());
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Tensor& value = returned_[i];
      call_->check(value.device() == call_->device(), "it returns {} on {}, and the call is on {}",
                   info_.results[i], value.device(), call_->device());
      if (i < outputs_.size()) {
        call_->check(same_view(outputs_[i], value) || value.numel() + outputs_[i].numel() == 0,
                     "it must return as {} what call {} of kr.output gave", info_.results[i], i + 1);
        continue;
      }
      if (!results_[i] && can_be_given_away(value)) results_[i] = value;
      const Tensor place = output(value.shape(), value.dtype(), Writes::strided);
      if (!same_view(place, value)) place.copy_from(value);
    }
    std::ranges::move(call_->finish<std::vector<Tensor>>(), results_.begin());
  }

private:
  /// A new result shares no memory with an input, another result, or a tensor that the function keeps.
  bool can_be_given_away(const Tensor& value) const {
    return value.device() == home_ && is_sole_view(value) && !is_read_only(value) && !overlaps_itself(value);
  }

  nb::object apply(nb::handle function) const {
    nb::list inputs;
    nb::list listed;
    const bool takes_list = !info_.inputs.empty() && info_.inputs.back().list;
    for (std::size_t i = 0; i < local_inputs_.size(); ++i) {
      const Tensor& input = local_inputs_[i];
      (takes_list && i + 1 >= info_.inputs.size() ? listed : inputs)
          .append(input ? nb::cast(input) : nb::none());
    }
    if (takes_list) inputs.append(listed);
    nb::dict keywords;
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
      const AttributeInfo& info = info_.attributes[i];
      const bool is_own_device = inputs_.empty() && info.type == AttributeType::device;
      keywords[info.name.c_str()] = to_argument(info, is_own_device ? call_->device() : attributes_[i]);
    }
    try {
      return unless_exiting([&] { return function(*inputs, **keywords); });
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("kernelry._error").attr("Error"))) throw;
      throw ErrorFromPython(error_code_named(nb::str(error.value().attr("code")).c_str()),
                            nb::str(error.value()).c_str());
    }
  }

  const OperatorInfo& info_;
  std::vector<Tensor> inputs_;
  std::span<const Attribute> attributes_;
  std::span<Tensor> results_;
  std::optional<Call> call_;
  /// Where the results go, which is not the call's device in a fallback.
  std::optional<Device> home_;
  /// On the call's device.
  std::vector<Tensor> local_inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Tensor> returned_;
  Invocation* outer_ = nullptr;
};

Invocation& current_invocation(std::string_view user) {
  if (innermost != nullptr) return *innermost;
  throw Error(ErrorCode::invalid_argument,
              message("{} works only inside the function of a @kr.operator", {user}));
}

using PythonVariants = Variants<Invocation&>;

void add_variant(const PythonVariants& variants, const std::string& name, std::string_view kind,
                 nb::handle function, nb::handle condition, bool on_request) {
  const auto run = [function](Invocation& invocation) { invocation.run(function); };
  const auto fit = [condition, on_request](Invocation& invocation) {
    return fit_if(condition.is_none() || invocation.ask(condition), !on_request);
  };
  variants.add({name, enum_named<VariantKind>(variant_kinds, kind, "kind"), run, fit});
  // The operator lasts as long as the process.
  function.inc_ref();
  condition.inc_ref();
}

/// The inverse of what kr.operators() gives.
OperatorInfo to_info(const nb::dict& declaration) {
  const auto text = [](nb::handle fields, const char* key) { return nb::cast<std::string>(fields[key]); };
  const auto flag = [](nb::handle fields, const char* key) { return nb::cast<bool>(fields[key]); };
  using Texts = std::vector<std::string>;
  OperatorInfo info{.name = text(declaration, "name"),
                    .family = text(declaration, "family"),
                    .help = text(declaration, "help"),
                    .results = nb::cast<Texts>(declaration["results"])};
  for (const nb::handle dtype : declaration["dtypes"]) info.dtypes.push_back(to_dtype(dtype));
  for (const nb::handle input : declaration["inputs"]) {
    info.inputs.push_back(
        {.name = text(input, "name"),
         .kind = enum_named<InputInfo::Kind>(input_kinds, text(input, "kind"), "an input's kind"),
         .optional = flag(input, "optional"),
         .list = flag(input, "list")});
  }
  for (const nb::handle given : declaration["attributes"]) {
    AttributeInfo attribute{.name = text(given, "name"),
                            .type = enum_named<AttributeType>(attribute_types, text(given, "type"), "a type"),
                            .required = flag(given, "required"),
                            .choices = nb::cast<Texts>(given["choices"])};
    attribute.default_value = to_attribute(attribute, given["default"]);
    if (const auto* natural = std::get_if<Unsigned>(&attribute.default_value);
        natural && natural->value <= INT64_MAX)
      attribute.default_value = static_cast<std::int64_t>(natural->value);
    info.attributes.push_back(std::move(attribute));
  }
  return info;
}

PythonVariants declare_function(const nb::dict& declaration, nb::handle function) {
  OperatorInfo info = to_info(declaration);
  const PythonVariants variants(info.name);
  declare(std::move(info), [variants](const auto&... arguments) {
    Invocation invocation(arguments...);
    variants.run(invocation.workload(), invocation);
    invocation.finish();
  });
  add_variant(variants, "portable", "portable", function, nb::none(), false);
  return variants;
}

Tensor output(nb::handle sizes, nb::handle dtype, std::string_view writes) {
  Invocation& invocation = current_invocation("kr.output");
  const Shape shape(to_integers(sizes, "shape"));
  const DType type = dtype.is_none() ? invocation.call().dtype() : to_dtype(dtype);
  const auto way = enum_named<Writes>(ways_to_write, writes, "kr.output: writes");
  return without_gil([&] { return invocation.output(shape, type, way); });
}

}  // namespace

Call& current_call(std::string_view user) { return current_invocation(user).call(); }

void bind_declaring(nb::module_& module) {
  nb::class_<PythonVariants>(module, "Variants")
      .def("add", add_variant, "name"_a, "kind"_a, "function"_a, "condition"_a.none(), "on_request"_a);
  module.def("declare", declare_function);
  module.def("output", output, "shape"_a, "dtype"_a = nb::none(), nb::kw_only(), "writes"_a = "contiguous",
             "In a @kr.operator, where to write its next result: the caller's `out` if that is safe.");
}

}  // namespace kernelry::python
