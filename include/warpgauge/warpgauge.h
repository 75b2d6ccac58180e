/* The C API of warpgauge: its kernels on your tensors, its references for your results, and its
 * timer for your kernels.
 *
 * A function that can fail returns a status, and wg_last_error() then gives the cause. Text is
 * UTF-8. Only wg_case_prepare(), wg_case_launch() and wg_bench_run*() need a GPU. */

#ifndef WARPGAUGE_WARPGAUGE_H
#define WARPGAUGE_WARPGAUGE_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): this header is C. */

/* An enum of C can hold any int. One of C++ can only if it is told to. */
#ifdef __cplusplus
#define WG_ANY_INT : int
extern "C" {
#else
#define WG_ANY_INT
#endif

typedef enum wg_status WG_ANY_INT {
  WG_OK = 0,
  WG_ERROR_USAGE = 1,       /* A bad name, parameter or tensor. */
  WG_ERROR_NO_GPU = 2,      /* No driver, or no device that can be used. */
  WG_ERROR_UNSUPPORTED = 3, /* Valid, but this implementation or card cannot take it. */
  WG_ERROR_OUT_OF_MEMORY = 4,
  WG_ERROR_FAILED = 5, /* Anything else, such as a CUDA error. */
  WG_ERROR_WRONG = 6   /* A result failed its check. */
} wg_status;

typedef enum wg_dtype WG_ANY_INT {
  WG_FP16,
  WG_BF16,
  WG_FP32,
  WG_FP64,
  WG_INT32,
  WG_INT64,
  WG_BOOL,
  WG_FP8, /* e4m3 */
  WG_INT8,
  WG_UINT8
} wg_dtype;

typedef enum wg_pattern WG_ANY_INT {
  WG_PATTERN_RANDOM,
  WG_PATTERN_SPARSE /* For reductions: a few exact values, at the ends of rows and at tile edges. */
} wg_pattern;

#undef WG_ANY_INT

enum { WG_MAX_RANK = 8 };

/* Flags of a call. */
enum {
  WG_NO_PDL = 1,     /* Launch in plain stream order, without programmatic dependent launch. */
  WG_NO_CLUSTERS = 2 /* Take the portable path, without thread block clusters. */
};

/* Borrowed memory. Strides count elements. */
typedef struct wg_tensor {
  void* data;
  int32_t dtype; /* A wg_dtype. */
  int32_t rank;
  int64_t shape[WG_MAX_RANK];
  int64_t strides[WG_MAX_RANK];
} wg_tensor;

/* The arguments of one call, in the order that wg_case_describe() gives. A tensor that is written
 * in place is both an input and an output. */
typedef struct wg_call {
  const wg_tensor* inputs;
  const wg_tensor* outputs;
  int32_t input_count;
  int32_t output_count;
  void* stream;    /* A cudaStream_t of the current device. */
  void* workspace; /* Device memory aligned to 16 bytes, with any content. */
  int64_t workspace_bytes;
  uint64_t flags;
  /* Memory that the device can write. A kernel skips an index that is out of range, and sets this
   * to 1. If it is null, the kernel traps instead. */
  int32_t* bad_index;
} wg_call;

/* A benchmark with its parameters. It does not change, so threads may share it. */
typedef struct wg_case wg_case;

const char* wg_version(void);

/* The cause of this thread's last failure. It lasts until the next one. */
const char* wg_last_error(void);

/* The JSON of `warpgauge list --json`. */
const char* wg_catalogue(void);

/* For example "op/rms_norm" and {"dtype": "fp16", "shape": [16, 4096]}. The key "impl" chooses
 * one of the benchmark's CUDA kernels, in place of its first. */
wg_status wg_case_create(const char* benchmark, const char* params_json, wg_case** created);

void wg_case_destroy(wg_case* self);

/* JSON that lasts as long as the case: benchmark, params, inputs and outputs (each with name, dtype
 * and shape; an output also with overwrites, the number of an input or null), workspace_bytes,
 * read_bytes, written_bytes and flops. */
const char* wg_case_describe(const wg_case* self);

int64_t wg_case_workspace_bytes(const wg_case* self);

/* 0 unless the kernel reads its weights in a form of its own, as that of gemm/w4a16 does. */
int64_t wg_case_prepared_bytes(const wg_case* self);

/* Queues the making of that form. The call's inputs are the weights: all the case's inputs but the
 * first. Its one output is a WG_UINT8 vector of wg_case_prepared_bytes(), aligned to 16 bytes.
 * wg_case_launch() then takes two inputs: the case's first, and that vector. In the group
 * `step` it takes all the case's, and then that vector. The weights of gemm/moe start at w13, so
 * its launch takes x, ids, weights and that vector. */
wg_status wg_case_prepare(const wg_case* self, const wg_call* call);

/* Queues the CUDA kernel on the call's stream. It neither waits nor allocates, so it can be
 * captured in a graph. A layout that the kernel cannot take is refused by name. */
wg_status wg_case_launch(const wg_case* self, const wg_call* call);

/* Fills the call's inputs, which are contiguous and in host memory, as a run would. */
wg_status wg_case_fill_host(const wg_case* self, const wg_call* call, uint64_t seed,
                            wg_pattern pattern);

/* Holds a finished call on those inputs against the fp64 reference, and confirms that the inputs
 * are unchanged. All tensors are contiguous and in host memory. */
wg_status wg_case_check_host(const wg_case* self, const wg_call* call, uint64_t seed,
                             wg_pattern pattern);

/* One output of your function. */
typedef struct wg_output {
  wg_tensor expected; /* Its shape, and the right values in any type. Null data is not checked. */
  int32_t dtype;      /* The wg_dtype that your function writes. */
  int32_t overwrites; /* The number of the input that it is written in place of, or -1. */
} wg_output;

/* Your function's data, contiguous and in host or device memory, and its cost. Start from a zeroed
 * one. */
typedef struct wg_bench {
  const char* name;
  const wg_tensor* inputs;
  const wg_output* outputs;
  int32_t input_count;
  int32_t output_count;
  int64_t size_bytes; /* Read and written by one call. 0 stands for those of the tensors. */
  double flops;
  const char* unit;     /* What does the flops, such as "fp32" or "tensor_fp16". */
  const char* timing;   /* As for --timing. */
  const char* settings; /* As for --set: "rtol=1e-3,budget_ms=100". */
} wg_bench;

/* Queues one call on call->stream, with the call's tensors, which are copies of yours on the GPU.
 * Returns null, or the cause of a failure. */
typedef const char* (*wg_function)(const wg_call* call, void* user);

typedef struct wg_result wg_result;

/* Checks, times and scores `function` on the current GPU. If it is wrong or fails, that is the
 * status of the result, and this still returns WG_OK. Expected values cover the given inputs only,
 * and the tolerance is a guess from their sizes. */
wg_status wg_bench_run(const wg_bench* bench, wg_function function, void* user, wg_result** result);

/* The same, checked on new inputs too, with a tolerance that follows from the computation.
 * `reference` is called as `function` is, but with every floating-point tensor in fp64. The
 * outputs' expected values are not used, and may be null. */
wg_status wg_bench_run_with_reference(const wg_bench* bench, wg_function function,
                                      wg_function reference, void* user, wg_result** result);

void wg_result_destroy(wg_result* self);

/* 1 if it was checked, and right. */
int32_t wg_result_is_ok(const wg_result* self);

/* Such as "time_us" or "percent_of_ceiling". NaN if it was not measured. */
double wg_result_metric(const wg_result* self, const char* name);

/* A line for people, and the row of results.jsonl. Both last as long as the result. */
const char* wg_result_text(const wg_result* self);
const char* wg_result_json(const wg_result* self);

/* Adds it and its ceilings to the folder's results.jsonl. */
wg_status wg_result_save(const wg_result* self, const char* folder);

#ifdef __cplusplus
}
#endif

#endif
