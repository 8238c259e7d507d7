#include <kernelry/io.hpp>

#include "capi/support.hpp"
#include "io/files.hpp"
#include "io/gguf_bytes.hpp"

namespace kernelry {
namespace {

class CFiles : public CTest {
protected:
  std::filesystem::path path(const char* name) const { return folder_.path() / name; }

  Owned<kr_gguf, kr_gguf_release> open_small() const {
    std::ofstream(path("x.gguf"), std::ios::binary) << test::small_gguf();
    Owned<kr_gguf, kr_gguf_release> file;
    EXPECT_OK(kr_gguf_open(path("x.gguf").string().c_str(), file.out()));
    return file;
  }

private:
  TemporaryDirectory folder_;
};

TEST_P(CFiles, GiveTheTensorsOfGguf) {
  const auto file = open_small();
  std::size_t count = 0;
  kr_gguf_tensor_info info{sizeof info};
  ASSERT_OK(kr_gguf_tensor_count(file, &count));
  ASSERT_OK(kr_gguf_tensor_at(file, 0, &info));
  EXPECT_EQ(count, 3);
  EXPECT_STREQ(info.name, "blocks");
  EXPECT_STREQ(info.type, "q8_0");
  EXPECT_EQ(Sizes(info.shape, info.shape + info.rank), Sizes({1, 32}));
  EXPECT_STATUS(KR_INDEX_OUT_OF_RANGE, "index 3", kr_gguf_tensor_at(file, 3, &info));

  CTensor ones, blocks, other;
  ASSERT_OK(kr_gguf_load(queue, file, "ones", ones.out()));
  ASSERT_OK(kr_gguf_load(queue, file, "blocks", blocks.out()));
  EXPECT_EQ(download(ones), Floats({1, 1}));
  EXPECT_EQ(shape_of(blocks), Sizes({1, 34}));
  EXPECT_EQ(info_of(blocks).device, c_device);
  EXPECT_STATUS(KR_UNSUPPORTED_DTYPE, "'other' is Q2_K", kr_gguf_load(queue, file, "other", other.out()));
}

TEST_P(CFiles, GiveTheMetadataOfGguf) {
  const auto file = open_small();
  const char* key = nullptr;
  kr_gguf_value value{sizeof value};
  ASSERT_OK(kr_gguf_key_at(file, 0, &key));
  ASSERT_OK(kr_gguf_get(file, key, nullptr, 0, &value));
  EXPECT_EQ(std::pair(value.type, value.integer), std::pair(int{KR_GGUF_INTEGER}, std::int64_t{-7}));
  ASSERT_OK(kr_gguf_get(file, "name", nullptr, 0, &value));
  EXPECT_EQ(value.type, KR_GGUF_STRING);
  EXPECT_EQ(std::string(value.text, value.length), "tiny");
  const std::array<std::size_t, 3> path{};
  ASSERT_OK(kr_gguf_get(file, "nested", path.data(), 1, &value));
  EXPECT_EQ(std::pair(value.type, value.length), std::pair(int{KR_GGUF_ARRAY}, std::size_t{1}));
  ASSERT_OK(kr_gguf_get(file, "nested", path.data(), 2, &value));
  EXPECT_EQ(std::pair(value.type, value.number), std::pair(int{KR_GGUF_NUMBER}, 0.5));
  EXPECT_INVALID("not 3 arrays deep", kr_gguf_get(file, "nested", path.data(), 3, &value));
  EXPECT_INVALID("no key 'size'", kr_gguf_get(file, "size", nullptr, 0, &value));
}

TEST_P(CFiles, GiveATensorOfAShardedModel) {
  save_safetensors(path("1.safetensors"), {{"w", Tensor::from(Floats{2, 3}, Device::cpu())}});
  std::ofstream(path("index.json")) << R"({"weight_map": {"w": "1.safetensors"}})";
  CTensor w, missing;
  ASSERT_OK(kr_safetensors_load(queue, path("index.json").string().c_str(), "w", w.out()));
  EXPECT_EQ(download(w), Floats({2, 3}));
  EXPECT_STATUS(KR_BAD_FILE, "no tensor 'v'",
                kr_safetensors_load(queue, path("index.json").string().c_str(), "v", missing.out()));
}

KERNELRY_TEST_ON_EVERY_DEVICE(CFiles);

}  // namespace
}  // namespace kernelry
