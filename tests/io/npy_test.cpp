#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <csignal>

#include "io/files.hpp"
#include "ops/values.hpp"

namespace kernelry {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

class Npy : public FileTest {
protected:
  Tensor load(const std::string& header, const std::string& data, int version = 1) const {
    return load_npy(write("x.npy", "\x93NUMPY" + little_endian(version, 2) +
                                       little_endian(header.size(), version == 1 ? 2 : 4) + header + data));
  }
  Tensor load_as(const std::string& type, const std::string& shape, const std::string& data) const {
    return load("{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }\n", data);
  }
};

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(path("x.npy"), Tensor::from(std::vector<std::uint8_t>{1, 2, 3}, Device::cpu()));
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }";
  EXPECT_EQ(contents_of(path("x.npy")),
            "\x93NUMPY\x01\x00\x76\x00"s + header + std::string(117 - header.size(), ' ') + "\n\x01\x02\x03");
}

TEST_F(Npy, RoundTrips) {
  for (const DType dtype : all_dtypes) {
    for (const Shape& shape : {Shape{}, {0, 2}, {2, 3, 4}}) {
      if (!dtype_info(dtype).in_numpy) continue;
      const Tensor x = column_major(sample(shape, Device::cpu(), dtype));
      save_npy(path("café au lait.npy"), x);
      const Tensor loaded = load_npy(path("café au lait.npy"));
      EXPECT_TRUE(loaded.dtype() == dtype && loaded.shape() == shape);
      EXPECT_EQ(values_of(loaded), values_of(x));
    }
  }
}

TEST_F(Npy, ReadsFilesAsPeopleSaveThem) {
  for (const int version : {1, 2, 3}) {
    const Tensor x = load("{\"shape\":(2L,3L),'fortran_order':True,'descr':'u1'}", "\1\4\2\5\3\6", version);
    EXPECT_TRUE(x.is_contiguous() && x.shape() == (Shape{2, 3}));
    EXPECT_THAT(values_of(x), ElementsAre(1, 2, 3, 4, 5, 6));
  }
  EXPECT_THAT(load_as(">i2", "(2,)", "\xff\xfe\x01\x00"s).to_vector<std::int16_t>(), ElementsAre(-2, 256));
  EXPECT_THAT(load_as("<u2", "(2,)", "\xff\xff\x01\x00"s).to_vector<std::uint16_t>(), ElementsAre(65535, 1));
  EXPECT_THAT(load_as("|i1", "(2,)", "\x80\x7f").to_vector<std::int8_t>(), ElementsAre(-128, 127));
  EXPECT_EQ(load_as("<u8", "()", little_endian(UINT64_MAX, 8)).item<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(load_as(">c8", "()", "\x3f\x80\0\0\x40\0\0\0"s).item<std::complex<float>>(),
            std::complex(1.0F, 2.0F));
  EXPECT_THAT(values_of(load_as("|b1", "(2,)", "\0\xff"s)), ElementsAre(0, 1));
}

TEST_F(Npy, RefusesWithTheCause) {
  EXPECT_ERROR(bad_file, "No such file", load_npy(path("missing.npy")));
  EXPECT_ERROR(bad_file, "not a regular file", load_npy(path("")));
  EXPECT_ERROR(bad_file, "not a .npy file", load_npy(write("x.npy", "PK")));
  EXPECT_ERROR(bad_file, "version 4.0", load("{}", "", 4));
  EXPECT_ERROR(bad_file, "the most is 1048576", load(std::string((1 << 20) + 1, ' '), "", 2));
  EXPECT_ERROR(bad_file, "the header takes 1048576 bytes",
               load_npy(write("x.npy", "\x93NUMPY\2\0\0\0\x10\0"s)));
  EXPECT_ERROR(bad_file, "lacks", load("{'shape': ()}", ""));
  EXPECT_ERROR(bad_file, "structured", load("{'descr': [('a', '<f4')]}", ""));
  EXPECT_ERROR(bad_file, "object array", load_as("|O", "(1,)", "x"));
  EXPECT_ERROR(bad_file, "'<U3'", load_as("<U3", "(1,)", "x"));
  EXPECT_ERROR(bad_file, "expected a size", load_as("<f4", "(-1,)", ""));
  EXPECT_ERROR(bad_file, "9 dims", load_as("<f4", "(1,1,1,1,1,1,1,1,1)", "1234"));
  EXPECT_ERROR(bad_file, "too large", load_as("<f4", "(4294967296, 4294967296)", ""));
  EXPECT_ERROR(bad_file, "takes 4000000000000000 bytes", load_as("<f4", "(1000000000000000,)", "1234"));

  save_npy(path("whole.npy"), sample({3}, Device::cpu()));
  const std::string whole = contents_of(path("whole.npy"));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_ERROR(bad_file, "x.npy", load_npy(write("x.npy", whole.substr(0, size))));
  }
}

TEST_F(Npy, AnEmptyArrayMayBeAsWideAsATensor) {
  const Shape widest{0, std::int64_t{1} << 59};
  const std::string sizes = "(0, " + std::to_string(widest[1]) + ")";
  save_npy(path("x.npy"), Tensor::empty(widest, DType::u8, Device::cpu()));
  EXPECT_EQ(load_npy(path("x.npy")).shape(), widest);
  EXPECT_EQ(load("{'shape': " + sizes + ", 'fortran_order': True, 'descr': 'u1'}", "").shape(), widest);
  EXPECT_ERROR(bad_file, "x.npy: the shape", load_as("<f2", "(0, 222222222222221, 98, 22)", ""));
  EXPECT_ERROR(bad_file, "too large", load_as("|u1", "(0, 18446744073709551615)", ""));
}

TEST_F(Npy, AFailedSaveLeavesTheOldFile) {
  const std::filesystem::path old = write("x.npy", "old");
  EXPECT_ERROR(unsupported_dtype, "no bf16", save_npy(old, sample({2}, Device::cpu(), DType::bf16)));
  EXPECT_ERROR(bad_file, "cannot be written", save_npy(path("missing/x.npy"), sample({2}, Device::cpu())));

#ifndef _WIN32  // Windows has no limit on the size of a process's files.
  rlimit saved{};
  getrlimit(RLIMIT_FSIZE, &saved);
  const rlimit small{1000, saved.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const Tensor large = sample({5000}, Device::cpu());
  setrlimit(RLIMIT_FSIZE, &small);
  const auto outcome = fails_with([&] { save_npy(old, large); }, ErrorCode::bad_file, "cannot be written");
  setrlimit(RLIMIT_FSIZE, &saved);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(outcome);
#endif
  EXPECT_EQ(contents_of(old), "old");
  EXPECT_EQ(file_count(), 1);
}

#ifndef _WIN32  // mingw-w64's library has no links.
TEST_F(Npy, SavesThroughALink) {
  create_symlink(write("x.npy", "old"), path("link.npy"));
  save_npy(path("link.npy"), sample({2}, Device::cpu()));
  EXPECT_TRUE(is_symlink(path("link.npy")));
  EXPECT_EQ(load_npy(path("x.npy")).numel(), 2);
}
#endif

}  // namespace
}  // namespace kernelry
