// The C ABI's numbers are the C++ ones, so a cast converts them.
#include <kernelry/operator.hpp>

#include "capi/boundary.hpp"

namespace kernelry::capi {

static_assert(KR_MAX_RANK == max_rank);

static_assert(same_number(KR_INVALID_ARGUMENT, ErrorCode::invalid_argument));
static_assert(same_number(KR_INDEX_OUT_OF_RANGE, ErrorCode::index_out_of_range));
static_assert(same_number(KR_KERNEL_NOT_FOUND, ErrorCode::kernel_not_found));
static_assert(same_number(KR_BACKEND_NOT_SUPPORTED, ErrorCode::backend_not_supported));
static_assert(same_number(KR_BACKEND_NOT_AVAILABLE, ErrorCode::backend_not_available));
static_assert(same_number(KR_UNSUPPORTED_DTYPE, ErrorCode::unsupported_dtype));
static_assert(same_number(KR_COMPILE_FAILED, ErrorCode::compile_failed));
static_assert(same_number(KR_LAUNCH_FAILED, ErrorCode::launch_failed));
static_assert(same_number(KR_OUT_OF_MEMORY, ErrorCode::out_of_memory));
static_assert(same_number(KR_DEVICE_LOST, ErrorCode::device_lost));
static_assert(same_number(KR_BAD_FILE, ErrorCode::bad_file));

static_assert(same_number(KR_F16, DType::f16));
static_assert(same_number(KR_BF16, DType::bf16));
static_assert(same_number(KR_F32, DType::f32));
static_assert(same_number(KR_F64, DType::f64));
static_assert(same_number(KR_C32, DType::c32));
static_assert(same_number(KR_C64, DType::c64));
static_assert(same_number(KR_BOOL, DType::boolean));
static_assert(same_number(KR_U8, DType::u8));
static_assert(same_number(KR_I32, DType::i32));
static_assert(same_number(KR_U32, DType::u32));
static_assert(same_number(KR_I64, DType::i64));
static_assert(same_number(KR_I8, DType::i8));
static_assert(same_number(KR_I16, DType::i16));
static_assert(same_number(KR_U16, DType::u16));
static_assert(same_number(KR_U64, DType::u64));
static_assert(same_number(KR_F8E4M3, DType::f8e4m3));
static_assert(same_number(KR_F8E5M2, DType::f8e5m2));
static_assert(same_number(KR_F8E5M2, all_dtypes.back()), "a new dtype needs a C name");

static_assert(same_number(KR_BACKEND_CPU, Backend::cpu));
static_assert(same_number(KR_BACKEND_CUDA, Backend::cuda));
static_assert(same_number(KR_BACKEND_HIP, Backend::hip));
static_assert(same_number(KR_BACKEND_VULKAN, Backend::vulkan));
static_assert(same_number(KR_BACKEND_OPENCL, Backend::opencl));

static_assert(same_number(KR_LANGUAGE_PORTABLE, Language::portable));
static_assert(same_number(KR_LANGUAGE_CUDA, Language::cuda));
static_assert(same_number(KR_LANGUAGE_HIP, Language::hip));
static_assert(same_number(KR_LANGUAGE_OPENCL, Language::opencl));
static_assert(same_number(KR_LANGUAGE_GLSL, Language::glsl));
static_assert(same_number(KR_LANGUAGE_METAL, Language::metal));
static_assert(same_number(KR_LANGUAGE_PTX, Language::ptx));
static_assert(same_number(KR_LANGUAGE_SPIRV, Language::spirv));

static_assert(same_number(KR_INPUT_DATA, InputInfo::Kind::data));
static_assert(same_number(KR_INPUT_STATISTIC, InputInfo::Kind::statistic));
static_assert(same_number(KR_INPUT_INDEX, InputInfo::Kind::index));
static_assert(same_number(KR_INPUT_CONDITION, InputInfo::Kind::condition));
static_assert(same_number(KR_INPUT_ANY, InputInfo::Kind::any));
static_assert(same_number(KR_INPUT_BYTES, InputInfo::Kind::bytes));
static_assert(same_number(KR_INPUT_MASK, InputInfo::Kind::mask));
static_assert(same_number(KR_INPUT_PROMOTED, InputInfo::Kind::promoted));

// The tags are one higher, after KR_TAG_NONE.
static_assert(same_number(KR_TAG_BOOLEAN - 1, AttributeType::boolean));
static_assert(same_number(KR_TAG_INTEGER - 1, AttributeType::integer));
static_assert(same_number(KR_TAG_NUMBER - 1, AttributeType::number));
static_assert(same_number(KR_TAG_STRING - 1, AttributeType::choice));
static_assert(same_number(KR_TAG_INTEGERS - 1, AttributeType::integers));
static_assert(same_number(KR_TAG_DTYPE - 1, AttributeType::dtype));
static_assert(same_number(KR_TAG_DEVICE - 1, AttributeType::device));

}  // namespace kernelry::capi
