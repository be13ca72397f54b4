/* Operators for stoker in C, C++ or CUDA. There is nothing to link against.
 *
 * A library defines `stoker_plugin`, and `stoker.plugin_manager.load_library` loads it.
 *
 * Every function returns NULL, or the text of an error, which must stay valid until the same
 * thread next calls the library. No C++ exception may leave it.
 */
#ifndef STOKER_H
#define STOKER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STOKER_ABI_VERSION 1
#define STOKER_MAX_NDIM 8

/* Element types, numbered as in `stoker.types.DALIDataType`. */
enum {
    STOKER_UINT8, STOKER_UINT16, STOKER_UINT32, STOKER_UINT64,
    STOKER_INT8, STOKER_INT16, STOKER_INT32, STOKER_INT64,
    STOKER_FLOAT16, STOKER_FLOAT32, STOKER_FLOAT64, STOKER_BOOL
};

/* One sample of one input or output: dense, in C order, and aligned for its type. */
typedef struct {
    void *data; /* NULL in `setup`. An input's elements must not be changed. */
    int64_t type;
    int64_t ndim;
    int64_t shape[STOKER_MAX_NDIM];
    char layout[16]; /* "" or a letter for each axis, such as "HWC" */
} StokerTensor;

/* Kinds of argument. A number may differ by sample; a real has the precision of a float. */
enum { STOKER_INTEGER, STOKER_REAL, STOKER_TEXT };

typedef union {
    int64_t integer;
    double real;
    const char *text; /* UTF-8 */
} StokerValue;

/* All that belongs to one sample, in the order of declaration. Valid only during the call. */
typedef struct {
    StokerTensor *outputs;
    const StokerTensor *inputs;
    const StokerValue *arguments;
} StokerSample;

typedef struct {
    const char *name;
    const char *doc;
    int64_t kind;
    const char *default_value; /* such as "0.5"; NULL if the argument is required */
} StokerArgument;

typedef struct {
    const char *name; /* "acme.blur" gives fn.acme.blur, ops.acme.Blur and dynamic.acme.blur */
    const char *doc;
    int64_t input_count;
    int64_t output_count;
    int64_t argument_count;
    const StokerArgument *arguments;

    /* Checks the inputs, and describes the outputs, which start out like the first input. Only
     * their shapes may differ between samples. May be NULL. Many threads call it at once. */
    const char *(*setup)(const StokerSample *sample);

    /* Writes every element of the outputs. Many threads call it at once, without the GIL. */
    const char *(*run_cpu)(const StokerSample *sample);

    /* The same for a whole batch, with the GPU as the current device. The structures are in host
     * memory and each `data` is a device pointer. Queue the work on `stream`, a cudaStream_t, and
     * do not wait for it. One of the two `run` functions may be NULL. */
    const char *(*run_gpu)(const StokerSample *samples, int64_t count, void *stream);
} StokerOperator;

typedef struct {
    int64_t abi_version; /* STOKER_ABI_VERSION */
    int64_t operator_count;
    const StokerOperator *operators;
} StokerPlugin;

/* All that the result points to must last as long as the process. */
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
const StokerPlugin *stoker_plugin(void);

static inline int64_t stoker_element_count(const StokerTensor *tensor) {
    int64_t count = 1;
    for (int64_t axis = 0; axis < tensor->ndim; axis++) count *= tensor->shape[axis];
    return count;
}

#ifdef __cplusplus
}
#endif

#endif
