/* Kernelry's C ABI, for C99 and for bindings.
 *
 * - A function that can fail returns a kr_status. It then leaves its outputs as they were, and
 *   kr_last_error() gives this thread's message.
 * - A struct starts with its size. The caller sets that and zeroes the rest: `kr_stats s = {sizeof s};`.
 *   Structs only grow at their end, and the library touches only the fields that both sides know.
 * - Enum numbers are fixed, and travel as int32_t.
 * - A handle that a function gives belongs to the caller, who releases it. Any thread may use, retain or
 *   release any handle; retain and release ignore null. Devices, and the strings of every info struct, last
 *   as long as the process.
 * - Work goes to the queue that each call is given, which must be of the device that the work is for.
 */
#ifndef KERNELRY_KERNELRY_H
#define KERNELRY_KERNELRY_H

#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define KR_API __attribute__((visibility("default")))
#elif defined(KERNELRY_EXPORTS)
#define KR_API __declspec(dllexport)
#else
#define KR_API
#endif

#define KR_ABI_VERSION 4
#define KR_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t kr_status;
enum {
  KR_OK = 0,
  KR_INVALID_ARGUMENT = 1,
  KR_INDEX_OUT_OF_RANGE = 2,
  KR_KERNEL_NOT_FOUND = 3,
  KR_BACKEND_NOT_SUPPORTED = 4,
  KR_BACKEND_NOT_AVAILABLE = 5,
  KR_UNSUPPORTED_DTYPE = 6,
  KR_COMPILE_FAILED = 7,
  KR_LAUNCH_FAILED = 8,
  KR_OUT_OF_MEMORY = 9,
  KR_DEVICE_LOST = 10,
  KR_BAD_FILE = 11
};

typedef int32_t kr_dtype;
enum {
  KR_F16 = 0,
  KR_BF16 = 1,
  KR_F32 = 2,
  KR_F64 = 3,
  KR_C32 = 4,
  KR_C64 = 5,
  KR_BOOL = 6,
  KR_U8 = 7,
  KR_I32 = 8,
  KR_U32 = 9,
  KR_I64 = 10,
  KR_I8 = 11,
  KR_I16 = 12,
  KR_U16 = 13,
  KR_U64 = 14,
  KR_F8E4M3 = 15,
  KR_F8E5M2 = 16
};

typedef int32_t kr_backend;
enum {
  KR_BACKEND_CPU = 0,
  KR_BACKEND_CUDA = 1,
  KR_BACKEND_HIP = 2,
  KR_BACKEND_VULKAN = 3,
  KR_BACKEND_OPENCL = 4
};

typedef int32_t kr_language;
enum {
  KR_LANGUAGE_PORTABLE = 0,
  KR_LANGUAGE_CUDA = 1,
  KR_LANGUAGE_HIP = 2,
  KR_LANGUAGE_OPENCL = 3,
  KR_LANGUAGE_GLSL = 4,
  KR_LANGUAGE_METAL = 5,
  KR_LANGUAGE_PTX = 6,
  KR_LANGUAGE_SPIRV = 7
};

typedef struct kr_device kr_device;
typedef struct kr_queue kr_queue;
typedef struct kr_event kr_event;
typedef struct kr_tensor kr_tensor;
typedef struct kr_kernel kr_kernel;
typedef struct kr_graph kr_graph;

/* The library's KR_ABI_VERSION. It rises when the ABI gains something. */
KR_API int32_t kr_abi_version(void);
/* Never null. Valid until this thread's next failure. */
KR_API const char* kr_last_error(void);
/* As "ok" or "invalid_argument". */
KR_API const char* kr_status_name(kr_status status);

/* Values: an operator's attributes and a kernel's arguments. */

/* Each tag's comment names the member of kr_value that holds it. */
typedef int32_t kr_tag;
enum {
  KR_TAG_NONE = 0,     /* an attribute's default, or no tensor for an optional buffer */
  KR_TAG_BOOLEAN = 1,  /* integer */
  KR_TAG_INTEGER = 2,  /* integer */
  KR_TAG_NUMBER = 3,   /* number */
  KR_TAG_STRING = 4,   /* string */
  KR_TAG_INTEGERS = 5, /* integers, and their count */
  KR_TAG_DTYPE = 6,    /* integer */
  KR_TAG_DEVICE = 7,   /* device */
  KR_TAG_TENSOR = 8,   /* tensor */
  KR_TAG_BYTES = 9, /* bytes, and their count: a kernel's parameter as a C object, with int64_t for index_t */
  KR_TAG_UNSIGNED = 10 /* integer, whose bits are a uint64_t's */
};

/* These two travel in arrays, so they never grow. */
typedef struct kr_value {
  kr_tag tag;
  uint32_t count;
  union {
    int64_t integer;
    double number;
    const char* string;
    const int64_t* integers;
    const kr_device* device;
    const kr_tensor* tensor;
    const void* bytes;
  } as;
} kr_value;

typedef struct kr_attribute {
  const char* name;
  kr_value value;
} kr_attribute;

/* Settings */

enum { KR_VENDORS_OFF = 0, KR_VENDORS_TUNED = 1, KR_VENDORS_ALWAYS = 2 };

/* Get them, change some, and set them. The strings last until this thread's next kr_get_settings. */
typedef struct kr_settings {
  size_t size;
  int32_t strict;
  int32_t threads;       /* 0 is one for each processor */
  const char* cache_dir; /* empty or null keeps compiled kernels in memory only */
  size_t cache_max_bytes;
  size_t pool_max_bytes;
  const char* library_dirs; /* separated by ':', or by ';' on Windows */
  int32_t vendors;          /* a KR_VENDORS_ value */
  int32_t reserved;
} kr_settings;

typedef struct kr_stats {
  size_t size;
  int64_t compilations, memory_hits, disk_hits, launches, cpu_fallbacks;
  int64_t allocations, pool_hits, bytes_in_use, peak_bytes_in_use, bytes_pooled;
  int64_t vendor_calls;
} kr_stats;

KR_API kr_status kr_get_settings(kr_settings* settings);
KR_API kr_status kr_set_settings(const kr_settings* settings);
KR_API kr_status kr_get_stats(kr_stats* stats);

typedef void (*kr_log_function)(void* context, const char* message);

/* It hears of compilations, fallbacks and cache faults, on any thread. Null turns the log off. A call that is
 * under way on another thread may still reach the function that this one replaces. */
KR_API kr_status kr_set_log(kr_log_function log, void* context);

/* Devices */

typedef struct kr_device_info {
  size_t size;
  const char* id; /* as "cuda:0" */
  const char* name;
  const char* vendor;
  const char* driver;
  kr_backend backend;
  int32_t index;
  size_t memory, max_allocation, shared_memory;
  int64_t loop_limit;
  int32_t compute_units, max_workgroup_size, subgroup_size;
  int32_t is_gpu, has_f64, has_tensor_cores;
} kr_device_info;

/* A null name gives the best device. */
KR_API kr_status kr_device_open(const char* name, const kr_device** device);
/* Counts every device that opens, and writes up to `capacity` of them. */
KR_API kr_status kr_device_list(const kr_device** devices, size_t capacity, size_t* count);
KR_API kr_status kr_device_get_info(const kr_device* device, kr_device_info* info);
KR_API kr_status kr_device_trim_memory(const kr_device* device);

/* Queues and events */

KR_API kr_status kr_queue_default(const kr_device* device, kr_queue** queue);
KR_API kr_status kr_queue_create(const kr_device* device, kr_queue** queue);
/* On a CUDA or HIP stream or cl_command_queue, which must outlive the queue. */
KR_API kr_status kr_queue_wrap(const kr_device* device, void* native, kr_queue** queue);
KR_API kr_status kr_queue_native_handle(const kr_queue* queue, void** native);
/* Also gives an error that the queue's kernels reported. */
KR_API kr_status kr_queue_synchronize(const kr_queue* queue);
KR_API kr_status kr_queue_record(const kr_queue* queue, kr_event** event);
KR_API kr_status kr_queue_wait(const kr_queue* queue, const kr_event* event);
KR_API void kr_queue_retain(kr_queue* queue);
KR_API void kr_queue_release(kr_queue* queue);

KR_API kr_status kr_event_done(const kr_event* event, int32_t* done);
KR_API kr_status kr_event_synchronize(const kr_event* event);
KR_API kr_status kr_event_milliseconds(const kr_event* start, const kr_event* end, double* milliseconds);
KR_API void kr_event_retain(kr_event* event);
KR_API void kr_event_release(kr_event* event);

/* Graphs: calls that are recorded once, and replayed at little cost to the host */

/* Until kr_graph_finish, the work that is given kr_graph_queue's queue is kept, and has no effect. */
KR_API kr_status kr_graph_create(const kr_device* device, kr_graph** graph);
KR_API kr_status kr_graph_queue(const kr_graph* graph, kr_queue** queue);
KR_API kr_status kr_graph_finish(const kr_graph* graph);
KR_API kr_status kr_graph_replay(const kr_queue* queue, const kr_graph* graph);
KR_API void kr_graph_retain(kr_graph* graph);
KR_API void kr_graph_release(kr_graph* graph);

/* Tensors */

typedef struct kr_tensor_info {
  size_t size;
  const kr_device* device;
  kr_dtype dtype;
  int32_t rank;
  int64_t shape[KR_MAX_RANK];
  int64_t strides[KR_MAX_RANK]; /* in elements */
} kr_tensor_info;

typedef struct kr_memory {
  size_t size;
  void* handle; /* a host, CUDA or HIP pointer or a cl_mem; from kr_tensor_memory, a VkBuffer too */
  int64_t byte_offset;
  int32_t read_only;
  /* Called once, on any thread, when no tensor and no queued work uses the memory; not if wrapping fails. */
  void (*release)(void* context);
  void* release_context;
} kr_memory;

KR_API kr_status kr_tensor_empty(const kr_queue* queue, kr_dtype dtype, int32_t rank, const int64_t* shape,
                                 kr_tensor** tensor);
/* Copies contiguous row-major values, which the caller may reuse at once. */
KR_API kr_status kr_tensor_from_host(const kr_queue* queue, const void* values, kr_dtype dtype, int32_t rank,
                                     const int64_t* shape, kr_tensor** tensor);
/* With no copy. Null strides are row-major. */
KR_API kr_status kr_tensor_wrap(const kr_device* device, const kr_memory* memory, kr_dtype dtype,
                                int32_t rank, const int64_t* shape, const int64_t* strides,
                                kr_tensor** tensor);
KR_API kr_status kr_tensor_get_info(const kr_tensor* tensor, kr_tensor_info* info);
/* Where it lies, for the caller's own work on the queue's native handle. */
KR_API kr_status kr_tensor_memory(const kr_queue* queue, const kr_tensor* tensor, kr_memory* memory);
/* Waits for the queue, and writes the values contiguous. `capacity` is in bytes. */
KR_API kr_status kr_tensor_to_host(const kr_queue* queue, const kr_tensor* tensor, void* values,
                                   size_t capacity);
/* The source broadcasts. Between two devices, the queue is of either, and the other uses its default queue.
 */
KR_API kr_status kr_tensor_copy(const kr_queue* queue, const kr_tensor* destination, const kr_tensor* source);
/* Copies only where no view exists. */
KR_API kr_status kr_tensor_reshape(const kr_queue* queue, const kr_tensor* tensor, int32_t rank,
                                   const int64_t* shape, kr_tensor** result);
KR_API kr_status kr_tensor_permute(const kr_tensor* tensor, int32_t rank, const int64_t* dims,
                                   kr_tensor** view);
KR_API kr_status kr_tensor_expand(const kr_tensor* tensor, int32_t rank, const int64_t* shape,
                                  kr_tensor** view);
/* As Python's start:stop:step along dim. */
KR_API kr_status kr_tensor_slice(const kr_tensor* tensor, int32_t dim, int64_t start, int64_t stop,
                                 int64_t step, kr_tensor** view);
/* Drops dim, at the index. */
KR_API kr_status kr_tensor_select(const kr_tensor* tensor, int32_t dim, int64_t index, kr_tensor** view);
KR_API void kr_tensor_retain(kr_tensor* tensor);
KR_API void kr_tensor_release(kr_tensor* tensor);

/* DLPack, on the CPU, CUDA and HIP. Include <dlpack/dlpack.h> to look inside the struct. */

struct DLManagedTensorVersioned;

/* With no copy. It takes the array over, and calls its deleter once, even on failure. The producer's work on
 * it must be in order with the queue. */
KR_API kr_status kr_tensor_from_dlpack(const kr_queue* queue, struct DLManagedTensorVersioned* array,
                                       kr_tensor** tensor);
/* With no copy. The consumer puts its work after the queue's, and calls the deleter once. */
KR_API kr_status kr_tensor_to_dlpack(const kr_queue* queue, const kr_tensor* tensor,
                                     struct DLManagedTensorVersioned** array);

/* Files */

/* One tensor of a .safetensors file, or of the .json index of a sharded model, on the queue's device. */
KR_API kr_status kr_safetensors_load(const kr_queue* queue, const char* path, const char* name,
                                     kr_tensor** tensor);

/* A GGUF file's header. The strings that it gives last until it is released. */
typedef struct kr_gguf kr_gguf;

typedef struct kr_gguf_tensor_info {
  size_t size;
  const char* name;
  const char* type; /* a dtype's name, a block format's, or what GGUF calls a type that cannot be loaded */
  int32_t can_load;
  int32_t rank;
  int64_t shape[KR_MAX_RANK]; /* of the weights */
} kr_gguf_tensor_info;

enum {
  KR_GGUF_BOOL = 0,
  KR_GGUF_INTEGER = 1,
  KR_GGUF_UNSIGNED = 2, /* 2^63 or more: `integer` has its bits */
  KR_GGUF_NUMBER = 3,
  KR_GGUF_STRING = 4,
  KR_GGUF_ARRAY = 5
};

typedef struct kr_gguf_value {
  size_t size;
  int32_t type;
  int64_t integer;
  double number;
  const char* text;
  size_t length; /* a string's bytes, or an array's items */
} kr_gguf_value;

KR_API kr_status kr_gguf_open(const char* path, kr_gguf** file);
KR_API kr_status kr_gguf_tensor_count(const kr_gguf* file, size_t* count);
KR_API kr_status kr_gguf_tensor_at(const kr_gguf* file, size_t index, kr_gguf_tensor_info* info);
/* Reads it to the queue's device. Of a block format it gives the blocks, as u8. */
KR_API kr_status kr_gguf_load(const kr_queue* queue, const kr_gguf* file, const char* name,
                              kr_tensor** tensor);
KR_API kr_status kr_gguf_key_count(const kr_gguf* file, size_t* count);
KR_API kr_status kr_gguf_key_at(const kr_gguf* file, size_t index, const char** key);
/* A key's value, or an item of it: `indices` has one for each array that is entered. */
KR_API kr_status kr_gguf_get(const kr_gguf* file, const char* key, const size_t* indices, size_t depth,
                             kr_gguf_value* value);
KR_API void kr_gguf_retain(kr_gguf* file);
KR_API void kr_gguf_release(kr_gguf* file);

/* Kernels */

typedef struct kr_kernel_id {
  size_t size;
  const char* module;
  const char* operation;
  kr_dtype dtype;
  const char* variant; /* may be null */
} kr_kernel_id;

/* Only `source` is needed: any other field that is zero or null has its default. Each list ends with a null;
 * defines and headers alternate names and texts. */
typedef struct kr_kernel_source {
  size_t size;
  const char* source;
  size_t source_size; /* 0 for text that ends with a NUL */
  kr_language language;
  int32_t uses_tensor_cores;
  const char* entry_point;
  int64_t workgroup_size[3]; /* by default 256, 1, 1 */
  size_t shared_memory;
  const char* parameters;
  const char* const* defines;
  const char* const* options;
  const char* const* headers;
  const char* file_name;
} kr_kernel_source;

typedef struct kr_launch {
  size_t size;
  int32_t rank;          /* how many of the counts are given: 1 to 3 */
  int32_t counts_groups; /* else they count threads, and are rounded up to whole groups */
  int64_t counts[3];
  size_t dynamic_shared_memory;
  int64_t cluster_size[3]; /* by default 1, 1, 1 */
} kr_launch;

KR_API kr_status kr_register_kernel(const kr_kernel_id* id, const kr_kernel_source* source);
/* If the device is not null, whether the id has a form that the device runs. */
KR_API kr_status kr_has_kernel(const kr_kernel_id* id, const kr_device* device, int32_t* found);
KR_API kr_status kr_get_kernel(const kr_kernel_id* id, const kr_device* device, kr_kernel** kernel);
/* Of a source that is not registered. `T` stands for the dtype. */
KR_API kr_status kr_kernel_create(const kr_kernel_source* source, const kr_device* device, kr_dtype dtype,
                                  kr_kernel** kernel);
/* An argument is a tensor, a boolean, an integer, a number, integers or bytes. */
KR_API kr_status kr_kernel_launch(const kr_queue* queue, const kr_kernel* kernel, const kr_launch* launch,
                                  const kr_value* arguments, size_t argument_count);
KR_API void kr_kernel_retain(kr_kernel* kernel);
KR_API void kr_kernel_release(kr_kernel* kernel);

/* Operators */

typedef struct kr_operator_info {
  size_t size;
  const char* name;
  const char* family;
  const char* help;
  const char* const* aliases; /* each list ends with a null */
  const char* const* results;
  size_t input_count, attribute_count, result_count;
  uint32_t dtypes;  /* bit d is set if it takes dtype d */
  int32_t in_place; /* it changes inputs and gives the first of them, so it takes no outputs */
} kr_operator_info;

/* What dtype an input has. */
typedef int32_t kr_input_kind;
enum {
  KR_INPUT_DATA = 0,      /* the call's */
  KR_INPUT_STATISTIC = 1, /* that, widened to f32 or more */
  KR_INPUT_INDEX = 2,     /* i64 or i32 */
  KR_INPUT_CONDITION = 3, /* bool */
  KR_INPUT_ANY = 4,       /* any of the operator's */
  KR_INPUT_BYTES = 5,     /* u8 */
  KR_INPUT_MASK = 6,      /* bool, or any of the operator's */
  KR_INPUT_PROMOTED = 7   /* any: the call's dtype is the one that these meet in */
};

typedef struct kr_input_info {
  size_t size;
  const char* name;
  kr_input_kind kind;
  int32_t optional;
  int32_t list; /* it stands for one tensor or more */
  int32_t in_place;
} kr_input_info;

typedef struct kr_attribute_info {
  size_t size;
  const char* name;
  kr_tag type;
  int32_t required;
  kr_value default_value;     /* KR_TAG_NONE if it is required or may stay unset */
  const char* const* choices; /* what a string may be; the list ends with a null */
  int64_t varying;            /* whether it may be a one-element tensor */
} kr_attribute_info;

/* Adds a plugin's operators and kernels to the process. Loading it again does nothing. */
KR_API kr_status kr_load_plugin(const char* path);

/* Operators are numbered from 0. A number holds until the process ends: a plugin's operators get new ones. */
KR_API kr_status kr_operator_count(size_t* count);
/* By name or alias. */
KR_API kr_status kr_operator_find(const char* name, size_t* op);
KR_API kr_status kr_operator_get_info(size_t op, kr_operator_info* info);
KR_API kr_status kr_operator_get_input(size_t op, size_t input, kr_input_info* info);
KR_API kr_status kr_operator_get_attribute(size_t op, size_t attribute, kr_attribute_info* info);

/* An optional input may be null. `results` has a place for each result: a null there is replaced by a new
 * tensor, and any other is that result's output. An operator with no inputs runs on the queue's device. */
KR_API kr_status kr_call(const kr_queue* queue, const char* name, const kr_tensor* const* inputs,
                         size_t input_count, const kr_attribute* attributes, size_t attribute_count,
                         kr_tensor** results, size_t result_count);

#ifdef __cplusplus
}
#endif

#endif
