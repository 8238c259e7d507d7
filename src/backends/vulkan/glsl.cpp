#include "backends/vulkan/glsl.hpp"

#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "backends/lowering.hpp"
#include "backends/vulkan/matrices.hpp"
#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::size_t deepest_include = 64;

class Headers final : public glslang::TShader::Includer {
public:
  explicit Headers(const KernelSource& source) : headers_(source.headers) {}

  IncludeResult* includeSystem(const char* name, const char*, std::size_t depth) override {
    const auto found = headers_.find(name);
    if (found == headers_.end() || depth > deepest_include) return nullptr;
    return new IncludeResult(name, found->second.data(), found->second.size(), nullptr);
  }

  void releaseInclude(IncludeResult* result) override { delete result; }

private:
  const std::map<std::string, std::string>& headers_;
};

/// Only compute shaders are compiled, and the device's own limits are checked later.
TBuiltInResource compute_resources() {
  TBuiltInResource resources{};
  resources.maxComputeWorkGroupCountX = resources.maxComputeWorkGroupCountY =
      resources.maxComputeWorkGroupCountZ = 65535;
  resources.maxComputeWorkGroupSizeX = resources.maxComputeWorkGroupSizeY =
      resources.maxComputeWorkGroupSizeZ = 65535;
  resources.maxDrawBuffers = 1;
  resources.limits = {true, true, true, true, true, true, true, true, true};
  return resources;
}

std::string preamble_of(const KernelSource& source) {
  std::string text = source.headers.empty() ? "" : "#extension GL_GOOGLE_include_directive : enable\n";
  for (const auto& [name, value] : source.defines) text += formatted("#define {} {}\n", name, value);
  for (const std::string& option : source.options) {
    if (!option.starts_with("-D"))
      fail(ErrorCode::compile_failed, "GLSL takes only -D options, not '{}'", option);
    const std::size_t equals = option.find('=');
    text += formatted("#define {} {}\n", option.substr(2, equals - 2),
                      equals == std::string::npos ? "1" : option.substr(equals + 1));
  }
  return text;
}

}  // namespace

Spirv compile_glsl(const KernelSource& source) {
  [[maybe_unused]] static const bool is_started = glslang::InitializeProcess();
  static const TBuiltInResource resources = compute_resources();
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);

  const std::string preamble = preamble_of(source);
  const std::string name = backend::display_name(source);
  const char* text = source.source.c_str();
  const char* text_name = name.c_str();
  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengthsAndNames(&text, nullptr, &text_name, 1);
  shader.setPreamble(preamble.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  Headers headers(source);
  if (!shader.parse(&resources, 450, false, rules, headers))
    throw Error(ErrorCode::compile_failed, shader.getInfoLog());

  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) throw Error(ErrorCode::compile_failed, program.getInfoLog());
  Spirv words;
  spv::SpvBuildLogger logger;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &logger);
  return source.source.find("#define KR_OPERAND_DTYPE") == std::string::npos
             ? words
             : declare_matrix_types(std::move(words));
}

std::string glsl_compiler_identity() {
  const glslang::Version version = glslang::GetVersion();
  return formatted("glslang {}.{}.{} for SPIR-V 1.5", version.major, version.minor, version.patch);
}

}  // namespace kernelry::vulkan
