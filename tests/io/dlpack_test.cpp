#include <cstring>

#include <kernelry/kernelry.h>
#include <kernelry/dlpack.hpp>
#include <kernelry/interop.hpp>

#include <gmock/gmock.h>

#include "support/expect_error.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

/// Another library's 2x2 array, whose deleter counts its calls.
class DLPack : public testing::Test {
protected:
  std::array<float, 5> values_{1, 2, 3, 4, 5};
  std::array<std::int64_t, 2> shape_{2, 2};
  int deletions_ = 0;
  DLManagedTensorVersioned array_{
      .version = {1, 0},
      .manager_ctx = &deletions_,
      .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
      .dl_tensor = {.data = values_.data(),
                    .device = {kDLCPU, 0},
                    .ndim = 2,
                    .dtype = {kDLFloat, 32, 1},
                    .shape = shape_.data(),
                    .byte_offset = sizeof(float)}};
};

TEST_F(DLPack, AnImportSharesTheArrayUntilItsLastViewIsGone) {
  Tensor column = from_dlpack(&array_).select(1, 0);
  values_[3] = 40;
  EXPECT_THAT(column.to_vector<float>(), ElementsAre(2, 40));
  EXPECT_EQ(deletions_, 0);
  column = {};
  EXPECT_EQ(deletions_, 1);
}

TEST_F(DLPack, AnExportKeepsItsViewAndItsMemory) {
  const auto array = own_dlpack(to_dlpack(Tensor::from(values_, Device::cpu()).slice(0, 1, 5, 2)));
  EXPECT_EQ(array->version.major, 1U);
  EXPECT_EQ(array->dl_tensor.shape[0], 2);
  EXPECT_EQ(array->dl_tensor.strides[0], 2);
  EXPECT_EQ(*static_cast<float*>(array->dl_tensor.data), 2);
  EXPECT_THAT(from_dlpack(to_legacy_dlpack(from_dlpack(array))).to_vector<float>(), ElementsAre(2, 4));
}

TEST_F(DLPack, ReadOnlyStaysReadOnly) {
  array_.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const Tensor x = from_dlpack(&array_);
  EXPECT_ERROR(invalid_argument, "read-only", x.copy_from(Tensor::empty({}, DType::f32, Device::cpu())));
  EXPECT_EQ(own_dlpack(to_dlpack(x))->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_ERROR(invalid_argument, "read-only", to_legacy_dlpack(x));
}

TEST_F(DLPack, UnalignedElementsAreCopied) {
  std::memmove(reinterpret_cast<char*>(values_.data()) + 1, values_.data(), 4 * sizeof(float));
  array_.dl_tensor.byte_offset = 1;
  const Tensor x = from_dlpack(&array_);
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(1, 2, 3, 4));
  EXPECT_TRUE(native_memory(x).read_only);
  EXPECT_EQ(deletions_, 1);
}

TEST_F(DLPack, ARefusedArrayIsDeletedOnce) {
  array_.dl_tensor.device.device_type = kDLMetal;
  EXPECT_ERROR(backend_not_supported, "device type is 8", from_dlpack(&array_));
  array_.dl_tensor.dtype.lanes = 3;
  EXPECT_ERROR(unsupported_dtype, "96 bits", from_dlpack(&array_));
  array_.dl_tensor.shape = nullptr;
  EXPECT_ERROR(invalid_argument, "no shape", from_dlpack(&array_));
  array_.version.major = 2;
  EXPECT_ERROR(invalid_argument, "DLPack 2", from_dlpack(&array_));
  EXPECT_EQ(deletions_, 4);
}

TEST_F(DLPack, GoesBothWaysInC) {
  const kr_device* device = nullptr;
  kr_queue* queue = nullptr;
  kr_tensor* x = nullptr;
  DLManagedTensorVersioned* exported = nullptr;
  ASSERT_EQ(kr_device_open("cpu", &device), KR_OK);
  ASSERT_EQ(kr_queue_default(device, &queue), KR_OK);
  EXPECT_EQ(kr_tensor_from_dlpack(queue, nullptr, &x), KR_INVALID_ARGUMENT);
  EXPECT_EQ(kr_tensor_from_dlpack(queue, &array_, nullptr), KR_INVALID_ARGUMENT);
  EXPECT_EQ(std::exchange(deletions_, 0), 1);

  ASSERT_EQ(kr_tensor_from_dlpack(queue, &array_, &x), KR_OK);
  ASSERT_EQ(kr_tensor_to_dlpack(queue, x, &exported), KR_OK);
  kr_tensor_release(x);
  EXPECT_EQ(exported->dl_tensor.data, &values_[1]);
  EXPECT_EQ(deletions_, 0);
  exported->deleter(exported);
  EXPECT_EQ(deletions_, 1);
  kr_queue_release(queue);
}

}  // namespace
}  // namespace kernelry
