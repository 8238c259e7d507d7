#include "batch.hpp"

#include <c10/util/ScopeExit.h>

#include <cfloat>

#include "memory.hpp"

namespace kernelry::pytorch {
namespace {

/// Beside a larger tensor's own time, a launch is nothing, and the engine's wide accesses gain more.
constexpr std::int64_t most_elements = 1 << 20;
constexpr int threads = 128;
constexpr int depth = 8;

thread_local Batch* open_batch = nullptr;

std::size_t slots_for(std::size_t operands) { return std::min<std::size_t>(64 / operands, 16); }

/// A group finds its item, and a thread reads all its elements before it writes one.
std::string source_of(const Generated& function, const std::vector<std::pair<DType, bool>>& kinds) {
  const std::vector<OperandName> inputs = parse_operands(function.part("inputs"));
  const std::vector<OperandName> outputs = parse_operands(function.part("outputs"));
  std::string fields, parameters, runs, reads, values, writes, buffers, calls;
  for (const OperandName& it : parse_operands(function.part("numbers"))) {
    fields += message("{} {};", {it.value_type, it.name});
    values += message("const auto {} = item.{};", {it.name, it.name});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    parameters += message("in auto from_{}[], ", {i});
    runs += message("typeof(from_{}[0]) run_{}[DEPTH];", {i, i});
    reads += message("run_{}[turn] = from_{}[{}];", {i, i, kinds[i].second ? "0" : "place"});
    values += message("const auto {} = run_{}[turn];", {inputs[i].name, i});
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    parameters += message("out auto to_{}[], ", {i});
    values += message("typeof(to_{}[0]) {};", {i, outputs[i].name});
    writes += message("to_{}[place] = {};", {i, outputs[i].name});
  }
  const std::size_t slots = slots_for(kinds.size());
  for (std::size_t slot = 0; slot < slots; ++slot) {
    std::string arguments;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      buffers += message("{} {} x_{}_{}[], ", {i < inputs.size() ? "in" : "out", kinds[i].first, slot, i});
      arguments += message("x_{}_{}, ", {slot, i});
    }
    calls += c10::str("if (group_id(0) < items[", slot, "].end) return visit(", arguments, "items[", slot,
                      "]);\n");
  }
  return c10::str(function.part("source"), "\nconst i32 DEPTH = ", depth, R"(;
    struct Item { index_t first; index_t end; index_t size; )",
                  fields, R"( };
    void each_place(Item item, auto work) {
      #pragma unroll
      for (i32 turn = 0; turn < DEPTH; ++turn) {
        const index_t place = ((group_id(0) - item.first) * DEPTH + turn) * GROUP_SIZE + local_id(0);
        if (place < item.size) work(turn, place);
      }
    }
    void visit()",
                  parameters, "Item item) {", runs, "each_place(item, [&](i32 turn, index_t place) {", reads,
                  "});\n"
                  "each_place(item, [&](i32 turn, index_t place) {",
                  values, function.part("body"), ";", writes,
                  "}); }\n"
                  "kernel foreach_",
                  function.part("name"), "(", buffers, "Item items[", slots, "]) {\n", calls, "}");
}

const Kernel& kernel_for(const Generated& function, const std::vector<std::pair<DType, bool>>& kinds,
                         Device device) {
  static std::mutex mutex;
  static auto& made =
      *new std::map<std::tuple<const Generated*, std::vector<std::pair<DType, bool>>, c10::DeviceIndex>,
                    Kernel>;
  const std::lock_guard lock(mutex);
  const auto key = std::tuple(&function, kinds, to_torch(device).index());
  if (const auto found = made.find(key); found != made.end()) return found->second;
  const KernelSource source{.source = source_of(function, kinds), .workgroup_size = {threads}};
  return made.try_emplace(key, source, device, function.dtype()).first->second;
}

/// The engine makes such a number infinite, where a launch refuses it.
bool overflows(const Scalar& number) {
  const double* value = std::get_if<double>(&number.value);
  return value != nullptr && std::fabs(*value) > FLT_MAX;
}

}  // namespace

void Batch::gather(const std::function<void()>& work) {
  launch_waiting();
  Batch batch;
  const auto closing =
      c10::make_scope_exit([outer = std::exchange(open_batch, &batch)] { open_batch = outer; });
  work();
  batch.launch();
}

void Batch::launch_waiting() {
  if (open_batch != nullptr) open_batch->launch();
}

bool Batch::takes(const Generated& function, Operands inputs, Operands outputs, List<Scalar> numbers) {
  if (open_batch == nullptr) return false;
  const at::Tensor& like = *outputs[0];
  const auto is_alike = [&](const at::Tensor* it) {
    return lie_alike(*it, like) && !it->is_conj() && !it->is_neg();
  };
  const auto suits = [&](const at::Tensor* it) {
    return is_alike(it) ||
           (it->dim() == 0 && it->is_floating_point() && it->device() == like.device() && !it->is_neg());
  };
  const Device device = device_at(like.get_device());
  if (device.is_cpu() || !device.supports(function.dtype()) || like.numel() == 0 ||
      like.numel() > most_elements || !std::ranges::all_of(inputs, suits) ||
      !std::ranges::all_of(outputs, is_alike) || std::ranges::any_of(numbers, overflows))
    return false;

  // Its own look at the memory must launch nothing.
  Batch& batch = *std::exchange(open_batch, nullptr);
  const auto reopening = c10::make_scope_exit([&] { open_batch = &batch; });
  for (const at::Tensor* output : outputs) output->mutable_data_ptr();
  Item item{.numbers = {numbers.begin(), numbers.end()}};
  std::vector<std::pair<DType, bool>> kinds;
  for (const Operands operands : {inputs, outputs}) {
    for (const at::Tensor* it : operands) {
      const auto* start = static_cast<const char*>(it->const_data_ptr());
      item.extents.emplace_back(start, start + it->nbytes());
      kinds.emplace_back(item.operands.emplace_back(flat_view(*it)).dtype(), !is_alike(it));
    }
  }
  if (batch.items_.size() == slots_for(kinds.size()) || batch.function_ != &function ||
      batch.kinds_ != kinds || (!batch.items_.empty() && batch.items_[0].operands[0].device() != device) ||
      batch.touches_waiting(item))
    batch.launch();
  batch.function_ = &function, batch.input_count_ = inputs.size(), batch.kinds_ = std::move(kinds);
  batch.items_.push_back(std::move(item));
  return true;
}

bool Batch::touches_waiting(const Item& item) const {
  const auto writes_to = [&](const Item& writer, const Item& other) {
    return std::any_of(writer.extents.begin() + input_count_, writer.extents.end(), [&](auto written) {
      return std::ranges::any_of(other.extents, [&](auto used) {
        return used.first < written.second && written.first < used.second;
      });
    });
  };
  return std::ranges::any_of(
      items_, [&](const Item& waiting) { return writes_to(waiting, item) || writes_to(item, waiting); });
}

void Batch::launch() {
  const std::vector<Item> items = std::exchange(items_, {});
  if (items.empty()) return;
  if (items.size() == 1) {
    const std::vector<TensorRef> all(items[0].operands.begin(), items[0].operands.end());
    return function_->run({all.data(), input_count_}, {&all[input_count_], all.size() - input_count_},
                          {items[0].numbers.data(), items[0].numbers.size()});
  }
  std::vector<KernelArgument> arguments;
  std::vector<Scalar> fields;
  std::int64_t groups = 0;
  // The slots that are left over repeat the last item, and get no group.
  for (std::size_t slot = 0; slot < slots_for(kinds_.size()); ++slot) {
    const Item& item = items[std::min(slot, items.size() - 1)];
    const std::int64_t first = groups, size = item.operands.back().numel();
    if (slot < items.size()) groups += ceil_div(size, threads * depth);
    arguments.insert(arguments.end(), item.operands.begin(), item.operands.end());
    fields.insert(fields.end(), {first, groups, size});
    fields.insert(fields.end(), item.numbers.begin(), item.numbers.end());
  }
  arguments.emplace_back(std::span<const Scalar>(fields));
  kernel_for(*function_, kinds_, items[0].operands[0].device())
      .launch(LaunchConfig{Groups{groups}}, std::span<const KernelArgument>(arguments));
}

}  // namespace kernelry::pytorch
