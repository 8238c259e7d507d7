#pragma once

#include <array>
#include <forward_list>
#include <initializer_list>
#include <span>
#include <typeinfo>
#include <utility>

#include <kernelry/error.hpp>
#include <kernelry/extend/dtypes.hpp>
#include <kernelry/extend/fields.hpp>
#include <kernelry/extend/message.hpp>
#include <kernelry/operator.hpp>

namespace kernelry {

/// A borrowed list that may be written in braces.
template <class T>
struct List : std::span<const T> {
  using std::span<const T>::span;
  List() = default;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

/// A borrowed tensor.
struct TensorRef {
  TensorRef(const Tensor& tensor) : tensor(&tensor) {}
  const Tensor& operator*() const { return *tensor; }
  const Tensor* operator->() const { return tensor; }

  const Tensor* tensor;
};

/// A borrowed options struct, or the std::span<const Attribute> that an Implementation is given. A graph on
/// the CPU reads the attributes from it.
struct OptionsRef {
  template <class Options>
  OptionsRef(const Options& options) : fields(&options), type(&typeid(Options)) {}

  const void* fields;
  const std::type_info* type;
};

/// Of a lone tensor, or of a struct or an array of nothing but tensors.
template <class Results>
inline constexpr std::size_t tensor_count = sizeof(Results) / sizeof(Tensor);  // NOLINT(bugprone-sizeof-*)

/// By NumPy's rule, if they broadcast.
KERNELRY_API std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// For work that is about to leave its device for the host. It is counted and logged, and throws in strict
/// mode.
KERNELRY_API void report_fallback(std::string_view operation, Device device, std::string_view reason);

/// What a kernel can write to. Any other `out` is filled by a copy.
enum class Writes {
  contiguous,
  strided,
  /// Contiguous, and exactly an input too.
  contiguous_in_place,
  /// Any strides, and exactly an input too: each element is read before it is written.
  elementwise,
};

/// One call of an operator: the argument handling that all of them share.
///
/// The work runs on device(), which is the CPU where the tensors' device lacks the dtype. So a kernel reads
/// what input() or contiguous() gives and writes what output() gives, and finish() delivers the results.
class KERNELRY_API Call {
public:
  /// Checks the inputs' presence, devices and dtypes against the declaration. They and the operator's options
  /// must outlive the call. So must `names`, which messages use in place of the declared ones.
  Call(const Operator& op, List<TensorRef> inputs, OptionsRef options,
       std::span<const std::string> names = {});
  /// For an operator with no inputs. With no device, it takes out's or the best one.
  template <class Options>
  Call(const Operator& op, const Options& options)
      : Call(op, options.dtype, options.device, options.out, options) {}
  Call(const Operator& op, DType dtype, const std::optional<Device>& device, const Tensor& out,
       OptionsRef options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  Device device() const { return device_; }
  DType dtype() const { return dtype_; }
  /// Names another dtype that the kernel computes on. Call it before output().
  void also_needs(DType dtype);

  /// Throws invalid_argument, with the operator's name in front.
  template <class... Arguments>
  [[noreturn, gnu::cold]] void fail(std::string_view pattern, const Arguments&... arguments) const {
    raise(ErrorCode::invalid_argument, message(pattern, {arguments...}));
  }
  template <class... Arguments>
  void check(bool condition, std::string_view pattern, const Arguments&... arguments) const {
    if (!condition) fail(pattern, arguments...);
  }
  [[noreturn]] void raise(ErrorCode code, std::string_view message) const;

  /// NaN fails too.
  void check_not_negative(std::string_view attribute, double value) const {
    check(value >= 0, "{} is {}, and must be 0 or more", attribute, value);
  }
  void check_least_rank(std::string_view name, const Shape& shape, int least) const {
    check(shape.size() >= least, "{} has shape {}, and must have {} dims or more", name, shape, least);
  }
  /// Throws index_out_of_range.
  void check_index(std::int64_t index, std::int64_t size) const;
  /// `input` is one of the call's, and passes if it is absent.
  void check_shape(const Tensor& input, const Shape& expected) const;
  /// That a tensor can have the shape.
  void check_size(const Shape& shape, DType dtype) const;
  /// The shape that all the inputs broadcast to.
  Shape broadcast_shape() const;
  /// In [0, rank). A scalar counts as having one dim.
  int dim(std::int64_t dim, int rank) const;
  /// An attribute that is a shape.
  Shape shape(std::string_view attribute, const Integers& sizes) const;
  /// The product, which must not overflow.
  std::int64_t scaled(std::int64_t size, std::int64_t factor) const;
  /// The value's place among the attribute's declared choices.
  int choice(std::string_view attribute, std::string_view value) const;
  /// The value as the dtype computes with it. An integer dtype must hold it exactly.
  Scalar number(std::string_view attribute, const Scalar& value) const;

  /// A graph would repeat a plain number, so while one is recorded the attribute must be a tensor.
  void check_advances(std::string_view attribute, const Tensor& tensor) const;
  /// The attribute as a tensor of the dtype with no dims, on device().
  template <class T>
  Tensor varying(std::string_view attribute, const Varying<T>& value, DType dtype) {
    return as_tensor(attribute, value.tensor(), value.value(), dtype);
  }

  /// The tensor on device(), with any strides.
  const Tensor& input(const Tensor& tensor) {
    return device_ == home_ || !tensor ? tensor : keep(tensor.to(device_));
  }
  /// The tensor on device(), contiguous.
  const Tensor& contiguous(const Tensor& tensor);
  /// The same, for work that may run in place: a view is copied to the result, which has its shape.
  const Tensor& contiguous_for(const Tensor& result, const Tensor& tensor);
  /// Where to write the next result. It checks `out`, which may be absent. A new result is contiguous, but
  /// one that is written elementwise takes the dim order of the first input of its shape.
  const Tensor& output(const Tensor& out, const Shape& shape, DType dtype, Writes writes = Writes::strided);
  /// The same, where a new result takes the dim order of a tensor of its rank.
  const Tensor& output_like(const Tensor& model, const Tensor& out, const Shape& shape, DType dtype,
                            Writes writes = Writes::strided);
  /// Where to read and write an input that the operator changes in place. It counts as the next result.
  const Tensor& updated(const Tensor& input);

  /// The first result; a struct or an array of the first few; or a std::vector of them all.
  template <class Results = Tensor>
  Results finish() {
    deliver();
    if constexpr (std::is_same_v<Results, std::vector<Tensor>>) {
      Results all;
      for (std::size_t i = 0; i < info_.results.size(); ++i) all.push_back(take(i));
      return all;
    } else {
      return take_first<Results>(std::make_index_sequence<tensor_count<Results>>());
    }
  }

private:
  struct Result {
    Tensor written;
    /// The caller's tensor, if there is one.
    const Tensor* target = nullptr;
    bool needs_copy = false;
  };

  /// What the profiler, a graph and a kernel's errors know of the call.
  class KERNELRY_API Scope {
  public:
    Scope(const std::string& name, Device device);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    struct Parts;
    const Parts* operator->() const { return reinterpret_cast<const Parts*>(parts_.data()); }

  private:
    alignas(void*) std::array<std::byte, 8 * sizeof(void*)> parts_;
  };

  const InputInfo& declared(std::size_t position) const;
  std::string name_at(std::size_t position) const;
  std::string name_of(const Tensor& input) const;
  void promote();
  void check_inputs();
  bool takes(DType dtype) const;
  [[noreturn]] void refuse_dtype(std::string_view what, DType dtype) const;
  bool can_write_to(const Tensor& target, std::string_view name, Writes writes) const;
  const Tensor& keep(Tensor tensor);
  Tensor as_tensor(std::string_view attribute, const Tensor& tensor, const Scalar& number, DType dtype);
  void deliver();
  void record() const;
  Result& next_result();
  const Tensor& add_result(const Tensor* model, const Tensor& out, const Shape& shape, DType dtype,
                           Writes writes);
  Tensor take(std::size_t position) { return std::move(results_[position].written); }
  template <class Results, std::size_t... positions>
  Results take_first(std::index_sequence<positions...>) {
    return {take(positions)...};
  }

  const Operator& op_;
  const OperatorInfo& info_;
  OptionsRef options_;
  std::span<const std::string> names_;
  /// Inline where they fit, since a list in braces dies with the constructor's call.
  std::array<const Tensor*, 8> few_inputs_;
  std::vector<const Tensor*> many_inputs_;
  std::span<const Tensor*> inputs_;
  DType dtype_ = DType::f32;
  Device home_;
  Device device_;
  Scope scope_{info_.name, home_};
  std::array<Result, 3> few_results_;
  std::vector<Result> many_results_;
  std::span<Result> results_ = few_results_;
  std::size_t result_count_ = 0;
  std::forward_list<Tensor> kept_;
};

}  // namespace kernelry
