// Tiles on AMD's matrix units, which are compiled with no card.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include <kernelry/registry.hpp>

#include "backends/hip/hip.hpp"
#include "backends/hip/hiprtc.hpp"
#include "backends/lowering.hpp"
#include "backends/vulkan/vulkan.hpp"

namespace kernelry {
namespace {

using testing::HasSubstr;

struct TileKernel {
  const char* name;
  const char* path;
  DType dtype;
  decltype(KernelSource::defines) defines;
};

std::vector<TileKernel> tile_kernels() {
  const decltype(KernelSource::defines) shape{{"M", "128"},
                                              {"N", "128"},
                                              {"K", "32"},
                                              {"STAGES", "2"},
                                              {"KR_ORDER_a", "ROW_MAJOR"},
                                              {"KR_ORDER_b", "COLUMN_MAJOR"}};
  return {{"example",
           "../examples/tiles/matmul_relu.kr",
           DType::f16,
           {{"KR_ORDER_a", "ROW_MAJOR"}, {"KR_ORDER_b", "ROW_MAJOR"}, {"KR_ORDER_c", "ROW_MAJOR"}}},
          {"f16", "tiles/matmul.kr", DType::f16, shape},
          {"i8", "tiles/matmul.kr", DType::i8, shape},
          {"attention", "tiles/attention.kr", DType::f16, {{"ROWS", "64"}, {"KEYS", "32"}, {"DIM", "64"}}}};
}

class AmdTiles : public testing::TestWithParam<TileKernel> {
protected:
  static KernelSource source() {
    std::ostringstream text;
    text << std::ifstream(std::filesystem::path(KERNELRY_TESTS_FOLDER) / GetParam().path).rdbuf();
    return {.source = text.str(), .workgroup_size = {256}, .defines = GetParam().defines};
  }
};

TEST_P(AmdTiles, SpillNothingOnHip) try {
  const DType dtype = GetParam().dtype;
  for (const auto& [architecture, wavefront, call] :
       {std::tuple("gfx1100", 32, "  kr_wmma_"), std::tuple("gfx942", 64, "  kr_mfma_")}) {
    const KernelSource lowered =
        backend::lower(source(), {dtype, false, hip::target(wavefront, architecture)}).source;
    EXPECT_THAT(lowered.source, HasSubstr(call + std::string(to_string(dtype)) + "("));
    // A code object's notes are MessagePack, where a zero is one byte after its key.
    const std::string code = hip::Hiprtc::find().compile(lowered, architecture).code;
    for (const std::string key : {".vgpr_spill_count", ".private_segment_fixed_size"})
      EXPECT_EQ(code.at(code.find(key) + key.size()), 0) << key << " on " << architecture;
  }
} catch (const Error& error) {
  if (error.code() != ErrorCode::backend_not_available) throw;
  GTEST_SKIP() << error.what();
}

/// The stand-in for a card makes no queues, so it is not opened as a Device.
backend::Device& radv_card() {
  static const auto devices = vulkan::discover().devices;
  [[maybe_unused]] static const bool is_started = (devices.at(0)->start(), true);
  return *devices.at(0);
}

TEST(Radv, SpillsNothingOfAnyBuiltInKernel) {
  if (std::getenv("RADV_FORCE_FAMILY") == nullptr) GTEST_SKIP() << "scripts/test-compilers runs this";
  std::set<KernelId> seen;
  for (const KernelId& id : list_kernels()) {
    if (id.module.starts_with("test")) continue;
    const std::vector<KernelSource> sources = kernel_sources(id);
    const auto portable = std::ranges::find(sources, Language::portable, &KernelSource::language);
    if (portable == sources.end() || !seen.insert({id.module, id.operation, DType::f32, id.variant}).second)
      continue;
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(radv_card().compile(*portable, id.dtype, false)) << to_string(id);
    const std::string statistics = testing::internal::GetCapturedStderr();
    const std::size_t count = statistics.find("Spilled VGPRs: ");
    EXPECT_TRUE(count != std::string::npos && statistics.substr(count).starts_with("Spilled VGPRs: 0"))
        << to_string(id) << ": " << statistics.substr(std::min(count, statistics.size()), 20);
  }
}

TEST_P(AmdTiles, SpillNothingOnRadv) {
  if (std::getenv("RADV_FORCE_FAMILY") == nullptr) GTEST_SKIP() << "scripts/test-compilers runs this";
  backend::Device& card = radv_card();
  EXPECT_THAT(backend::lower(source(), GetParam().dtype, false, card).source.source,
              HasSubstr("  kr_multiply_fragments("));
  testing::internal::CaptureStderr();
  card.compile(source(), GetParam().dtype, false);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::AllOf(HasSubstr("Spilled VGPRs: 0\n"), HasSubstr("Scratch size: 0\n")));
}

INSTANTIATE_TEST_SUITE_P(, AmdTiles, testing::ValuesIn(tile_kernels()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace kernelry
