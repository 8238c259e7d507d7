#include "backends/vulkan/matrices.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <span>
#include <utility>

#include <glslang/SPIRV/spirv.hpp>

namespace kernelry::vulkan {
namespace {

struct MatrixProperties {
  VkStructureType sType = static_cast<VkStructureType>(1000506001);
  void* pNext = nullptr;
  std::uint32_t m, n, k;
  std::uint32_t a, b, c, result;
  VkBool32 saturates;
  std::uint32_t scope;
};

/// A dtype of a matrix, in Vulkan's terms and SPIR-V's.
struct Component {
  DType dtype;
  std::uint32_t number;
  spv::Op type;
  Spirv operands;
  Spirv capabilities;
};

const std::array<Component, 5> components{{{DType::f16, 0, spv::OpTypeFloat, {16}, {spv::CapabilityFloat16}},
                                           {DType::bf16, 1000141000, spv::OpTypeFloat, {16, 0}, {5116, 5118}},
                                           {DType::i8, 3, spv::OpTypeInt, {8, 1}, {spv::CapabilityInt8}},
                                           {DType::f32, 1, spv::OpTypeFloat, {32}, {}},
                                           {DType::i32, 5, spv::OpTypeInt, {32, 1}, {}}}};

const Component& component_of(DType dtype) {
  return *std::ranges::find(components, dtype, &Component::dtype);
}

constexpr std::uint32_t matrix_type = 4456;
constexpr std::size_t first_instruction = 5;

void append(Spirv& words, std::uint32_t operation, const Spirv& operands) {
  words.push_back((operands.size() + 1) << spv::WordCountShift | operation);
  words.insert(words.end(), operands.begin(), operands.end());
}

/// The declarations that go ahead of a module's other types.
class Declarations {
public:
  explicit Declarations(std::uint32_t& bound) : bound_(bound) {}

  /// An id of 0 asks for a new one.
  std::uint32_t scalar(std::uint32_t operation, Spirv operands, std::uint32_t id = 0) {
    const auto [known, is_new] = scalars_.try_emplace({operation, operands}, id);
    if (!is_new) return known->second;
    if (id == 0) known->second = bound_++;
    operands.insert(operands.begin(), known->second);
    append(types, operation, operands);
    return known->second;
  }

  std::uint32_t component(DType dtype) {
    const Component& it = component_of(dtype);
    for (const std::uint32_t capability : it.capabilities)
      append(capabilities, spv::OpCapability, {capability});
    has_bfloat16 |= dtype == DType::bf16;
    return scalar(it.type, it.operands);
  }

  std::uint32_t constant(std::uint32_t value) {
    const std::uint32_t type = scalar(spv::OpTypeInt, {32, 0});
    append(types, spv::OpConstant, {type, bound_, value});
    return bound_++;
  }

  Spirv capabilities;
  Spirv types;
  bool has_bfloat16 = false;

private:
  std::uint32_t& bound_;
  std::map<std::pair<std::uint32_t, Spirv>, std::uint32_t> scalars_;
};

}  // namespace

MatrixUnit query_matrix_unit(VkPhysicalDevice device, std::uint32_t subgroup_size) {
  const auto list = reinterpret_cast<VkResult (*)(VkPhysicalDevice, std::uint32_t*, MatrixProperties*)>(
      instance().vkGetInstanceProcAddr(instance().handle,
                                       "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  MatrixUnit unit{MatrixUnit::Kind::cooperative};
  for (const MatrixProperties& it :
       list ? enumerate<MatrixProperties>(list, device) : std::vector<MatrixProperties>()) {
    for (const DType dtype : {DType::f16, DType::bf16, DType::i8}) {
      const std::uint32_t operand = component_of(dtype).number;
      const std::uint32_t sum = component_of(widened(dtype)).number;
      // A tile's sizes are multiples of 16, and each fragment must start at a pack.
      const auto suits = [&](std::uint32_t side, std::uint32_t most) {
        return std::has_single_bit(side) && side <= most && side * item_size(dtype) >= 16;
      };
      const bool fits = it.scope == spv::ScopeSubgroup && !it.saturates && it.a == operand &&
                        it.b == operand && it.c == sum && it.result == sum && suits(it.m, 16) &&
                        suits(it.n, 16) && suits(it.k, 32) && it.m * it.n % subgroup_size == 0;
      MatrixShape& best = unit[dtype];
      const bool is_better = it.m * it.n != best.m * best.n ? it.m * it.n > best.m * best.n : it.k < best.k;
      if (fits && is_better)
        best = {static_cast<std::uint8_t>(it.m), static_cast<std::uint8_t>(it.n),
                static_cast<std::uint8_t>(it.k)};
    }
  }
  return unit;
}

Spirv declare_matrix_types(Spirv words) {
  std::vector<std::span<std::uint32_t>> instructions;
  for (std::size_t at = first_instruction; at < words.size(); at += instructions.back().size())
    instructions.push_back(std::span(words).subspan(at, words[at] >> spv::WordCountShift));
  const auto operation_of = [](std::span<const std::uint32_t> instruction) {
    return instruction[0] & spv::OpCodeMask;
  };
  const auto is_scalar = [&](std::span<const std::uint32_t> it) {
    return operation_of(it) == spv::OpTypeInt || operation_of(it) == spv::OpTypeFloat;
  };

  // A scalar type may be declared only once, so those that there are move ahead too.
  Declarations ahead(words[3]);
  for (const std::span it : instructions) {
    if (is_scalar(it)) ahead.scalar(operation_of(it), Spirv(it.begin() + 2, it.end()), it[1]);
  }
  for (const std::span it : instructions) {
    if (operation_of(it) != matrix_type) continue;
    it[2] = ahead.component(static_cast<DType>(it[2]));
    for (std::uint32_t& literal : it.subspan(3)) literal = ahead.constant(literal);
  }

  Spirv result(words.begin(), words.begin() + first_instruction);
  const auto add = [&](std::span<const std::uint32_t> more) {
    result.insert(result.end(), more.begin(), more.end());
  };
  add(ahead.capabilities);
  for (const std::span it : instructions) {
    if (operation_of(it) == spv::OpExtension && std::exchange(ahead.has_bfloat16, false)) {
      constexpr std::string_view extension = "SPV_KHR_bfloat16";
      Spirv name(extension.size() / 4 + 1);
      std::memcpy(name.data(), extension.data(), extension.size());
      append(result, spv::OpExtension, name);
    }
    // glslang declares void first.
    if (operation_of(it) == spv::OpTypeVoid) add(ahead.types);
    if (!is_scalar(it)) add(it);
  }
  return result;
}

}  // namespace kernelry::vulkan
