#include "io/files.hpp"
#include "ops/values.hpp"

namespace kernelry {
namespace {

class Safetensors : public FileTest {
protected:
  NamedTensors load(const std::string& header, const std::string& data) const {
    return load_safetensors(write("x.safetensors", little_endian(header.size(), 8) + header + data));
  }
};

std::string entry(const std::string& name, const std::string& offsets, const std::string& shape = "[2]",
                  const std::string& dtype = "U8") {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets +
         "}";
}

TEST_F(Safetensors, RoundTrips) {
  NamedTensors tensors{{"scalar", sample({}, Device::cpu())}, {"empty", sample({0, 3}, Device::cpu())}};
  for (const DType dtype : all_dtypes) {
    if (dtype != DType::c64)
      tensors["é " + std::string(to_string(dtype))] = column_major(sample({3, 5}, Device::cpu(), dtype));
  }
  save_safetensors(path("x.safetensors"), tensors);
  const NamedTensors loaded = load_safetensors(path("x.safetensors"));
  ASSERT_EQ(loaded.size(), tensors.size());
  for (const auto& [name, tensor] : tensors) {
    EXPECT_TRUE(loaded.at(name).dtype() == tensor.dtype() && loaded.at(name).shape() == tensor.shape())
        << name;
    EXPECT_EQ(values_of(loaded.at(name)), values_of(tensor));
    EXPECT_EQ(values_of(load_safetensors(path("x.safetensors"), name)), values_of(tensor));
  }
  EXPECT_ERROR(bad_file, "no tensor 'w'; it has ", load_safetensors(path("x.safetensors"), "w"));
}

TEST_F(Safetensors, ReadsUnalignedDataMetadataAndPadding) {
  const NamedTensors tensors =
      load(R"({"__metadata__":{"format":"pt"},)" + entry("a", "[1,5]", "[2]", "I16") + "," +
               entry("b", "[0,1]", "[]") + "}   ",
           "\x09\xff\xff\x02\x01");
  EXPECT_THAT(tensors.at("a").to_vector<std::int16_t>(), testing::ElementsAre(-1, 258));
  EXPECT_EQ(tensors.metadata.at("format"), "pt");
  EXPECT_EQ(tensors.at("b").item<std::uint8_t>(), 9);
}

TEST_F(Safetensors, RefusesWithTheCause) {
  const std::string a = entry("a", "[0,2]");
  EXPECT_ERROR(bad_file, "claims a header", load_safetensors(write("x", little_endian(1LL << 40, 8))));
  EXPECT_ERROR(bad_file, "cut short", load_safetensors(write("x", little_endian(99, 8) + "{}")));
  EXPECT_ERROR(bad_file, "not a JSON object", load("[]", ""));
  EXPECT_ERROR(bad_file, "malformed", load("{" + a, "12"));
  EXPECT_ERROR(bad_file, "malformed", load(R"({"a":{}})", ""));
  EXPECT_ERROR(bad_file, "nested", load("{\"a\":" + std::string(100000, '['), ""));
  EXPECT_ERROR(bad_file, "'a' twice", load("{" + a + "," + entry("a", "[2,4]") + "}", "1234"));
  EXPECT_ERROR(bad_file, "overlaps", load("{" + a + "," + entry("b", "[1,3]") + "}", "123"));
  EXPECT_ERROR(bad_file, "hole", load("{" + entry("a", "[1,3]") + "}", "123"));
  EXPECT_ERROR(bad_file, "1 bytes follow", load("{" + a + "}", "123"));
  EXPECT_ERROR(bad_file, "cut short", load("{" + a + "}", "1"));
  EXPECT_ERROR(bad_file, "takes 2 bytes", load("{" + entry("a", "[0,3]") + "}", "123"));
  EXPECT_ERROR(bad_file, "lists of sizes", load("{" + entry("a", "[0,2]", "[-2]") + "}", "12"));
  EXPECT_ERROR(bad_file, "too large", load("{" + entry("a", "[0,0]", "[4294967296,4294967296]") + "}", ""));
  EXPECT_ERROR(bad_file, "claims a header", load_safetensors(write("x", little_endian(100'000'001, 8))));
  EXPECT_ERROR(bad_file, "9 dims", load("{" + entry("a", "[0,1]", "[1,1,1,1,1,1,1,1,1]") + "}", "1"));
  EXPECT_ERROR(bad_file, "takes 1000000000000000 bytes",
               load("{" + entry("a", "[0,1000000000000000]", "[1000000000000000]") + "}", "1"));
  EXPECT_ERROR(bad_file, "F9", load("{" + entry("a", "[0,2]", "[2]", "F9") + "}", "12"));
  EXPECT_ERROR(bad_file, "whole bytes", load("{" + entry("a", "[0,1]", "[3]", "F4") + "}", "1"));
  EXPECT_ERROR(bad_file, "strings only", load(R"({"__metadata__":{"n":1}})", ""));
}

TEST_F(Safetensors, AnEmptyArrayMayBeAsWideAsATensor) {
  const Shape widest{0, std::int64_t{1} << 59};
  save_safetensors(path("x.safetensors"), {{"a", Tensor::empty(widest, DType::u8, Device::cpu())}});
  EXPECT_EQ(load_safetensors(path("x.safetensors"), "a").shape(), widest);
  EXPECT_ERROR(bad_file, "x.safetensors: the shape",
               load("{" + entry("a", "[0,0]", "[0,222222222222221,98,22]", "F16") + "}", ""));
}

TEST_F(Safetensors, RefusesWhatTheFormatCannotHold) {
  const Tensor x = sample({1}, Device::cpu());
  EXPECT_ERROR(unsupported_dtype, "no c64", save_safetensors(path("x"), {{"z", cast(x, {DType::c64})}}));
  EXPECT_ERROR(invalid_argument, "reserved", save_safetensors(path("x"), {{"__metadata__", x}}));
  EXPECT_ERROR(invalid_argument, "UTF-8", save_safetensors(path("x"), {{"\xff", x}}));
  EXPECT_EQ(file_count(), 0);
}

}  // namespace
}  // namespace kernelry
