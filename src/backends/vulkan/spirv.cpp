#include "backends/vulkan/spirv.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <span>

#define SPV_ENABLE_UTILITY_CODE
#include <spirv-tools/libspirv.h>
#include <glslang/SPIRV/spirv.hpp>

#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::size_t header_words = 5;

std::string text_at(std::span<const std::uint32_t> words) {
  const auto* characters = reinterpret_cast<const char*>(words.data());
  return {characters, strnlen(characters, words.size_bytes())};
}

class InterfaceReader {
public:
  explicit InterfaceReader(std::string_view wanted) : wanted_(wanted) {}

  void read(spv::Op operation, std::span<const std::uint32_t> operands) {
    const auto at = [&](std::size_t i) { return i < operands.size() ? operands[i] : 0; };
    note_atomics(operation, at(0), at(1), at(2));
    switch (operation) {
      case spv::OpCapability: shader.capabilities.push_back(at(0)); break;
      case spv::OpEntryPoint:
        if (entry_ == 0 && operands.size() > 2 && at(0) == spv::ExecutionModelGLCompute) {
          const std::string name = text_at(operands.subspan(2));
          if (!wanted_.empty() && name != wanted_) break;
          shader.entry_point = name;
          entry_ = at(1);
        }
        break;
      case spv::OpExecutionMode:
        if (at(0) == entry_ && at(1) == spv::ExecutionModeLocalSize)
          shader.workgroup_size = {at(2), at(3), at(4)};
        break;
      case spv::OpDecorate:
        if (at(1) == spv::DecorationBinding) shader.binding_count = std::max(shader.binding_count, at(2) + 1);
        if (at(1) == spv::DecorationDescriptorSet && at(2) != 0) shader.binds_only_buffers = false;
        if (at(1) == spv::DecorationBufferBlock) buffer_types_.insert(at(0));
        break;
      case spv::OpTypePointer:
        if (buffer_types_.contains(at(2))) buffer_types_.insert(at(0));
        break;
      case spv::OpVariable:
        // Before SPIR-V 1.3, a storage buffer was a uniform of a marked type.
        if (at(2) == spv::StorageClassUniformConstant ||
            (at(2) == spv::StorageClassUniform && !buffer_types_.contains(at(0)))) {
          shader.binds_only_buffers = false;
        }
        break;
      default: break;
    }
  }

  ShaderInterface shader;

private:
  /// Follows 64-bit integers from their types, through pointers, to the atomics on those.
  void note_atomics(spv::Op operation, std::uint32_t first, std::uint32_t second, std::uint32_t third) {
    const auto note_use = [&](std::uint32_t pointer) {
      const auto found = wide_pointers_.find(pointer);
      if (found == wide_pointers_.end()) return;
      (found->second == spv::StorageClassWorkgroup ? shader.has_64_bit_shared_atomics
                                                   : shader.has_64_bit_buffer_atomics) = true;
    };
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(operation, &has_result, &has_type);
    if (operation == spv::OpTypeInt && second == 64) wide_integers_.insert(first);
    if (operation == spv::OpTypePointer && wide_integers_.contains(third)) wide_pointers_[first] = second;
    if (has_type && wide_pointers_.contains(first)) wide_pointers_[second] = wide_pointers_[first];
    if (operation >= spv::OpAtomicLoad && operation <= spv::OpAtomicXor) note_use(has_type ? third : first);
  }

  std::string_view wanted_;
  std::uint32_t entry_ = 0;
  std::set<std::uint32_t> buffer_types_;
  std::set<std::uint32_t> wide_integers_;
  /// Pointers to those, and the pointers' types, with their storage classes.
  std::map<std::uint32_t, std::uint32_t> wide_pointers_;
};

}  // namespace

Spirv spirv_from_bytes(std::string_view bytes) {
  Spirv words(bytes.size() / 4);
  if (words.size() >= header_words) std::memcpy(words.data(), bytes.data(), words.size() * 4);
  if (bytes.size() % 4 != 0 || words.size() < header_words || words[0] != spv::MagicNumber) {
    fail(ErrorCode::compile_failed, "the {} bytes are not SPIR-V", bytes.size());
  }
  return words;
}

std::string spirv_to_bytes(const Spirv& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * 4};
}

void validate(const Spirv& words) {
  const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(spvContextCreate(SPV_ENV_VULKAN_1_2),
                                                                      spvContextDestroy);
  const std::unique_ptr<spv_validator_options_t, void (*)(spv_validator_options)> options(
      spvValidatorOptionsCreate(), spvValidatorOptionsDestroy);
  spvValidatorOptionsSetScalarBlockLayout(options.get(), true);
  spv_const_binary_t binary{words.data(), words.size()};
  spv_diagnostic found = nullptr;
  const spv_result_t result = spvValidateWithOptions(context.get(), options.get(), &binary, &found);
  const std::unique_ptr<spv_diagnostic_t, void (*)(spv_diagnostic)> diagnostic(found, spvDiagnosticDestroy);
  if (result != SPV_SUCCESS) {
    fail(ErrorCode::compile_failed, "the SPIR-V is not valid for Vulkan 1.2: {}", found ? found->error : "");
  }
}

ShaderInterface read_interface(const Spirv& words, std::string_view entry_point) {
  InterfaceReader reader(entry_point);
  for (std::size_t place = header_words; place < words.size();) {
    const std::size_t length = words[place] >> spv::WordCountShift;
    if (length == 0 || length > words.size() - place)
      fail(ErrorCode::compile_failed, "the SPIR-V is cut short");
    const auto operation = static_cast<spv::Op>(words[place] & spv::OpCodeMask);
    reader.read(operation, std::span(words).subspan(place + 1, length - 1));
    place += length;
  }
  if (reader.shader.entry_point.empty()) {
    fail(ErrorCode::compile_failed, "the source has no kernel named '{}'", entry_point);
  }
  return reader.shader;
}

void check_bindings(const ShaderInterface& shader, const Signature& signature) {
  if (!shader.binds_only_buffers) {
    fail(ErrorCode::compile_failed,
         "a shader may bind only storage buffers of set 0; values are push constants");
  }
  const auto buffers = std::count_if(signature.parameters.begin(), signature.parameters.end(),
                                     [](const Parameter& parameter) { return parameter.is_buffer(); });
  if (shader.binding_count > buffers) {
    fail(ErrorCode::compile_failed, "the shader uses binding {}, and its `parameters` name {} buffers",
         shader.binding_count - 1, buffers);
  }
}

}  // namespace kernelry::vulkan
