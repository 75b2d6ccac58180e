/* The example of docs/c-api.md. It is built as C99, which also holds the header to that. */

#include <stdio.h>
#include <warpgauge/warpgauge.h>

typedef void add_function(const float* a, const float* b, float* y, int count);

wg_status check_add(add_function* add) {
  float a[1000];
  float b[1000];
  float y[1000];
  const wg_tensor inputs[] = {{a, WG_FP32, 1, {1000}, {1}}, {b, WG_FP32, 1, {1000}, {1}}};
  const wg_tensor output = {y, WG_FP32, 1, {1000}, {1}};
  const wg_call call = {.inputs = inputs, .outputs = &output, .input_count = 2, .output_count = 1};

  wg_case* sum = NULL;
  wg_status status = wg_case_create("op/add", "{\"dtype\": \"fp32\", \"shape\": [1000]}", &sum);
  if (status == WG_OK) status = wg_case_fill_host(sum, &call, 7, WG_PATTERN_RANDOM);
  if (status == WG_OK) {
    add(a, b, y, 1000);
    status = wg_case_check_host(sum, &call, 7, WG_PATTERN_RANDOM);
  }
  if (status != WG_OK) fprintf(stderr, "%s\n", wg_last_error());
  wg_case_destroy(sum);
  return status;
}
