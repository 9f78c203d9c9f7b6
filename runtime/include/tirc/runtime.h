// The C API that runs compiled models (.tirc artifacts). It never exits, throws or prints.
//
// Any number of threads may use a model or a thread pool at once. A session holds the memory for
// running one model, and is used by one thread at a time. All three keep working in a forked child,
// except for a session that another thread was inside a call on at the time of the fork.
//
// An artifact is native code: trust it as you would a shared library.
#ifndef TIRC_RUNTIME_H
#define TIRC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef _WIN32
#define TIRC_API __attribute__((visibility("default")))
#elif !defined(TIRC_API)
#define TIRC_API
#endif

typedef enum TircStatus {
  TIRC_OK = 0,
  TIRC_INVALID_ARGUMENT = 1,  // Such as an input of a type or a size that the model cannot take.
  TIRC_BAD_ARTIFACT = 2,      // The file is missing, damaged, or not an artifact.
  TIRC_UNSUPPORTED = 3,       // The artifact needs another CPU, or a newer runtime.
  TIRC_FAULT = 4,             // An op met bad data, such as an index out of range.
  TIRC_OUT_OF_MEMORY = 5,
  TIRC_CANCELLED = 6,
} TircStatus;

// A bool is one byte, 0 or 1.
typedef enum TircDType {
  TIRC_BOOL = 0,
  TIRC_I8 = 1,
  TIRC_U8 = 2,
  TIRC_I16 = 3,
  TIRC_I32 = 4,
  TIRC_I64 = 5,
  TIRC_F16 = 6,
  TIRC_BF16 = 7,
  TIRC_F32 = 8,
  TIRC_F64 = 9,
} TircDType;

// Dense row-major data, aligned as its elements are. `data` may be null when there are none.
typedef struct TircTensor {
  TircDType dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
} TircTensor;

// An input or output in a model's signature.
typedef struct TircTensorInfo {
  const char* name;
  TircDType dtype;
  int32_t rank;
  const int64_t* shape;  // -1 where the size is open.
  int32_t auxiliary;     // 1 for an output that most callers skip, such as a LoD output's offsets.
} TircTensorInfo;

typedef struct TircModel TircModel;
typedef struct TircSession TircSession;
typedef struct TircThreadPool TircThreadPool;

// The library's release, as "0.1.0".
TIRC_API const char* tirc_version(void);
// The cause and the remedy of this thread's last failure, valid until its next failure.
TIRC_API const char* tirc_last_error(void);

// Maps the file, so processes share its weights. While the model lives the file may be deleted or
// replaced by a rename, but not written to.
TIRC_API TircStatus tirc_model_load(const char* path, TircModel** model);
// Copies the bytes.
TIRC_API TircStatus tirc_model_load_memory(const void* artifact, size_t bytes, TircModel** model);
// Sessions keep their model alive, so the two may be freed in any order. Null is ignored.
TIRC_API void tirc_model_free(TircModel* model);

// The signature. Results live as long as the model, and are null for an index out of range.
TIRC_API size_t tirc_model_input_count(const TircModel* model);
TIRC_API size_t tirc_model_output_count(const TircModel* model);
TIRC_API const TircTensorInfo* tirc_model_input(const TircModel* model, size_t index);
TIRC_API const TircTensorInfo* tirc_model_output(const TircModel* model, size_t index);
// The code that was chosen for this CPU, as "x86-64-v3".
TIRC_API const char* tirc_model_target(const TircModel* model);

// Threads for sessions to share. `threads` counts one caller's own, and 0 means as many as its
// affinity and cgroup limits allow. Runs that are in progress at once split the threads evenly,
// each counting its caller, and none waits for another.
TIRC_API TircStatus tirc_thread_pool_create(int32_t threads, TircThreadPool** pool);
// Sessions keep their pool alive, so the two may be freed in any order. Null is ignored.
TIRC_API void tirc_thread_pool_free(TircThreadPool* pool);

// With a pool of its own.
TIRC_API TircStatus tirc_session_create(const TircModel* model, int32_t threads,
                                        TircSession** session);
TIRC_API TircStatus tirc_session_create_in_pool(const TircModel* model, const TircThreadPool* pool,
                                                TircSession** session);
TIRC_API void tirc_session_free(TircSession* session);  // Null is ignored.

// Reads the inputs, in the signature's order, in place and only during the call. They may be the
// session's own last outputs. Needs 512 KB of stack. The session stays usable after a failure.
TIRC_API TircStatus tirc_session_run(TircSession* session, const TircTensor* inputs, size_t count);
// An output of the last run, valid until the next. Null if that failed or there is no such index.
TIRC_API const TircTensor* tirc_session_output(const TircSession* session, size_t index);
// Makes the run in progress, if there is one, return TIRC_CANCELLED before its next kernel, loop
// turn or slice of a long kernel. Unlike the other session functions, it may be called from any
// thread or a signal handler.
TIRC_API void tirc_session_cancel(TircSession* session);
// Returns to the system the memory that earlier runs needed, the last run's outputs included. The
// next run allocates again.
TIRC_API TircStatus tirc_session_release_memory(TircSession* session);

// Has later runs write an output straight into `buffer`, which must overlap no input or other
// output. A run whose output needs more than `bytes` fails. A null buffer ends the binding.
TIRC_API TircStatus tirc_session_bind_output(TircSession* session, size_t index, void* buffer,
                                             size_t bytes);

// Returns memory for an output once its size is known, or null to fail the run. The memory stays
// the caller's, also when the run fails later. Called on the running thread, for unbound outputs.
typedef void* (*TircOutputAllocator)(void* user, size_t index, size_t bytes);
// With a null allocator, as at first, the session reuses its own buffers from run to run.
TIRC_API void tirc_session_set_output_allocator(TircSession* session, TircOutputAllocator allocator,
                                                void* user);

// One call of a kernel. The strings live as long as the model.
typedef struct TircKernelCall {
  const char* name;
  const char* origin;  // The source ops that it computes.
  int64_t nanoseconds;
  int64_t flops;  // The compiler's estimates of its arithmetic and its memory traffic.
  int64_t bytes;
} TircKernelCall;

// Called on the running thread after each kernel.
typedef void (*TircProfiler)(void* user, const TircKernelCall* call);
// A null profiler, as at first, turns profiling off.
TIRC_API void tirc_session_set_profiler(TircSession* session, TircProfiler profiler, void* user);

#ifdef __cplusplus
}
#endif

#endif  // TIRC_RUNTIME_H
