/* Runs a kernel of its own and then a built-in operator, through the C ABI: from_c [DEVICE] */
#include <stdio.h>
#include <stdlib.h>

#include <kernelry/kernelry.h>

static const char* const saxpy_text =
    "kernel saxpy(in f32 x[], inout f32 y[], f32 a, index_t n) {\n"
    "  index_t i = global_id(0);\n"
    "  if (i < n) y[i] = a * x[i] + y[i];\n"
    "}\n";

static void check(kr_status status) {
  if (status == KR_OK) return;
  fprintf(stderr, "%s: %s\n", kr_status_name(status), kr_last_error());
  exit(EXIT_FAILURE);
}

static void saxpy(const kr_device* device, const kr_queue* queue, float a, const kr_tensor* x,
                  const kr_tensor* y, int64_t n) {
  const kr_kernel_id id = {.size = sizeof id, .module = "example", .operation = "saxpy", .dtype = KR_F32};
  const kr_kernel_source source = {.size = sizeof source, .source = saxpy_text};
  const kr_launch launch = {.size = sizeof launch, .rank = 1, .counts = {n}};
  const kr_value arguments[] = {{.tag = KR_TAG_TENSOR, .as.tensor = x},
                                {.tag = KR_TAG_TENSOR, .as.tensor = y},
                                {.tag = KR_TAG_NUMBER, .as.number = a},
                                {.tag = KR_TAG_INTEGER, .as.integer = n}};
  kr_kernel* kernel;
  check(kr_register_kernel(&id, &source));
  check(kr_get_kernel(&id, device, &kernel));
  check(kr_kernel_launch(queue, kernel, &launch, arguments, 4));
  kr_kernel_release(kernel);
}

int main(int argc, char** argv) {
  const float x_values[] = {1, 2, 3, 4, 5, 6};
  const float y_values[] = {10, 20, 30, 40, 50, 60};
  const int64_t shape[] = {2, 3};
  const kr_attribute along_rows = {"dim", {.tag = KR_TAG_INTEGER, .as.integer = 1}};
  const kr_device* device;
  kr_queue* queue;
  kr_tensor *x, *y, *sums = NULL;
  kr_device_info info = {.size = sizeof info};
  float totals[2];

  check(kr_device_open(argc > 1 ? argv[1] : NULL, &device));
  check(kr_device_get_info(device, &info));
  check(kr_queue_create(device, &queue));
  check(kr_tensor_from_host(queue, x_values, KR_F32, 2, shape, &x));
  check(kr_tensor_from_host(queue, y_values, KR_F32, 2, shape, &y));

  saxpy(device, queue, 2, x, y, 6);
  check(kr_call(queue, "sum", (const kr_tensor*[]){y}, 1, &along_rows, 1, &sums, 1));
  check(kr_tensor_to_host(queue, sums, totals, sizeof totals));
  printf("On %s, the rows of 2x + y sum to %g and %g\n", info.id, totals[0], totals[1]);

  kr_tensor_release(sums);
  kr_tensor_release(y);
  kr_tensor_release(x);
  kr_queue_release(queue);
  return EXIT_SUCCESS;
}
