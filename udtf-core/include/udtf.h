/* The C ABI of udtf plug-ins, version 1. docs/plugin-abi.md explains it. */
#ifndef UDTF_H
#define UDTF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define UDTF_ABI_VERSION 1

/* The structs of the Arrow C data interface. */
struct ArrowArray;
struct ArrowSchema;

/* `data` may be NULL if `length` is 0. */
#define UDTF_SLICE(type) struct { const type *data; size_t length; }

/* UTF-8, without a NUL terminator. */
typedef UDTF_SLICE(char) UdtfText;

typedef struct {
    UdtfText name;
    UdtfText type;          /* Flink SQL text. For a variadic parameter, the type of each argument. */
    UdtfText default_value; /* For display. Empty if the argument is required. */
    bool variadic;
} UdtfParameter;

typedef struct {
    UDTF_SLICE(UdtfParameter) parameters;
    UdtfText output; /* A ROW, or the type of the one column, EXPR$0. */
    UdtfText docs;
    bool repeatable; /* Equal arguments produce equal rows. */
} UdtfOverload;

typedef struct {
    UdtfText name;
    UdtfText path;
    UdtfText java_class; /* Empty if there is none. */
    UdtfText docs;
    UDTF_SLICE(UdtfOverload) overloads;
    bool has_finish;
    bool is_volatile;
} UdtfFunction;

typedef struct {
    UdtfText key;
    UdtfText value;
} UdtfJobParameter;

typedef struct {
    size_t function;
    size_t overload;
    UDTF_SLICE(size_t) parameters; /* For each argument, the index of its parameter. */
    UDTF_SLICE(size_t) columns;    /* The output columns to build, ascending. */
    UDTF_SLICE(UdtfJobParameter) job_parameters;
    size_t subtask_index;
    size_t parallelism;
    size_t chunk_rows;
    bool skip_errors;
} UdtfCall;

typedef struct {
    struct ArrowArray *array; /* Ownership moves to the plug-in. */
    const struct ArrowSchema *schema;
    bool constant; /* The array has one element, which applies to every row. */
} UdtfArgument;

/* Receives a string that is valid only until `write` returns. */
typedef struct {
    void *context;
    void (*write)(void *context, UdtfText text);
} UdtfTextSink;

/* Receives a struct array: the columns, followed by the input row index of each output row as uint32.
 * It takes ownership of the array, and returns false to stop the kernel. */
typedef struct {
    void *context;
    bool (*accept)(void *context, struct ArrowArray *chunk, const struct ArrowSchema *schema);
} UdtfConsumer;

typedef struct {
    void *context;
    void (*write)(void *context, UdtfText name, uint64_t count);
} UdtfCounterSink;

typedef struct UdtfKernel UdtfKernel;

typedef uint32_t UdtfStatus;
#define UDTF_CONTINUE 0
#define UDTF_STOPPED 1
#define UDTF_FAILED 2 /* `error` has received the message. */

typedef struct {
    UDTF_SLICE(UdtfFunction) functions;
    /* Returns NULL if it fails. */
    UdtfKernel *(*open)(const UdtfCall *call, UdtfConsumer consumer, UdtfTextSink error);
    UdtfStatus (*process)(UdtfKernel *kernel, const UdtfArgument *arguments, size_t count, size_t rows,
                          UdtfTextSink error);
    UdtfStatus (*finish)(UdtfKernel *kernel, UdtfTextSink error);
    /* Returns the number of skipped calls. */
    uint64_t (*report)(UdtfKernel *kernel, UdtfCounterSink counters, UdtfTextSink first_causes);
    /* Frees the kernel, even if it returns UDTF_FAILED. */
    UdtfStatus (*close)(UdtfKernel *kernel, UdtfTextSink error);
    /* These two may be called from any thread, until `close` is called. */
    void (*stop)(UdtfKernel *kernel);
    void (*hurry)(UdtfKernel *kernel);
} UdtfPlugin;

/* Call this first, and nothing else unless it returns UDTF_ABI_VERSION. */
uint32_t udtf_abi_version(void);

/* The result lives as long as the process. Returns NULL if it fails. */
const UdtfPlugin *udtf_plugin(UdtfTextSink error);

#ifdef __cplusplus
}
#endif

#endif
