/* Loads the plugin, and calls its operator by name: compare_score_from_c librecord_linkage.so */
#include <stdio.h>
#include <stdlib.h>

#include <kernelry/kernelry.h>

static void check(kr_status status) {
  if (status == KR_OK) return;
  fprintf(stderr, "%s: %s\n", kr_status_name(status), kr_last_error());
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  const int32_t first[] = {'M', 'A', 'R', 'T', 'H', 'A'};
  const int32_t second[] = {'M', 'A', 'R', 'H', 'T', 'A'};
  const int64_t shape[] = {1, 1, 6};
  const float weight = 1;
  const kr_device* device = NULL;
  kr_queue* queue = NULL;
  kr_tensor* inputs[3] = {NULL};
  kr_tensor* results[2] = {NULL};
  float score = 0;

  check(kr_load_plugin(argc > 1 ? argv[1] : "librecord_linkage.so"));
  check(kr_device_open(NULL, &device));
  check(kr_queue_default(device, &queue));
  check(kr_tensor_from_host(queue, first, KR_I32, 3, shape, &inputs[0]));
  check(kr_tensor_from_host(queue, second, KR_I32, 3, shape, &inputs[1]));
  check(kr_tensor_from_host(queue, &weight, KR_F32, 1, shape, &inputs[2]));
  check(kr_call(queue, "record_linkage.compare_score", (const kr_tensor* const*)inputs, 3, NULL, 0, results,
                2));
  check(kr_tensor_to_host(queue, results[0], &score, sizeof score));
  printf("MARTHA and MARHTA: %.4f\n", score);

  for (int i = 0; i < 3; ++i) kr_tensor_release(inputs[i]);
  for (int i = 0; i < 2; ++i) kr_tensor_release(results[i]);
  kr_queue_release(queue);
  return 0;
}
