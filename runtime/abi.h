// The contract between the code inside an artifact and the runtime that loads it.
// Artifacts outlive releases: never change or reorder anything here, only append to TircHost.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Element types, as stored in artifacts. A bool is one byte, 0 or 1.
enum TircAbiDType {
  TIRC_ABI_BOOL = 0,
  TIRC_ABI_I8 = 1,
  TIRC_ABI_U8 = 2,
  TIRC_ABI_I16 = 3,
  TIRC_ABI_I32 = 4,
  TIRC_ABI_I64 = 5,
  TIRC_ABI_F16 = 6,
  TIRC_ABI_BF16 = 7,
  TIRC_ABI_F32 = 8,
  TIRC_ABI_F64 = 9,
};

// Alignment of every block that the host allocates, of scratch, and of each weight.
enum { TIRC_ABI_ALIGNMENT = 64 };

// A dense row-major tensor. Only its element type's alignment may be assumed.
typedef struct TircAbiTensor {
  void* data;
  const int64_t* shape;
  int64_t rank;
  int64_t dtype;
} TircAbiTensor;

// Does units [begin, end) of a kernel's work. `scratch` belongs to the calling thread until the
// task returns. The result never depends on how the units are divided. Returns null, or a static
// description of a fault in the data, such as "an index is out of range".
typedef const char* (*TircTask)(const void* args, int64_t begin, int64_t end, void* scratch);

typedef struct TircLaunch {
  const char* name;    // The kernel's, for profiles.
  const char* origin;  // The source ops that it computes, for profiles and errors.
  TircTask task;
  const void* args;
  int64_t units;  // May be 0: nothing runs.
  int64_t scratch_bytes;
  int64_t flops;  // Estimates for all units: they decide on threading and appear in profiles.
  int64_t bytes;
  int64_t costly_start;  // 1 when each call of the task repeats work, so calls should be few.
} TircLaunch;

typedef struct TircHost TircHost;

// What a session offers to the code. When a call fails the host has recorded why, and the entry
// function returns at once: the host then frees whatever is still allocated.
struct TircHost {
  uint64_t size;  // sizeof(TircHost) in the runtime.
  // Runs a kernel, on several threads if that pays. Returns 0, or 1 on a fault or a cancellation.
  int32_t (*launch)(TircHost* host, const TircLaunch* launch);
  // Like `launch`, but for the inside of a one-unit kernel: unprofiled, and the fault is returned.
  // The enclosing task's scratch stays valid.
  const char* (*parallel)(TircHost* host, const TircLaunch* launch);
  // Returns a block that never moves, non-null even for 0 bytes; null on failure.
  void* (*allocate)(TircHost* host, int64_t bytes);
  void (*release)(TircHost* host, void* block);
  // Declares an output's shape, once a run, and returns where to write it; null on failure.
  void* (*output)(TircHost* host, int64_t index, const int64_t* shape);
  // Records that the input's sizes do not suit the model. Each "{}" takes the next of `values`.
  void (*fail)(TircHost* host, const char* message, const int64_t* values);
  // Returns 1, having recorded it, once the caller has cancelled the run. Polled by loops.
  int32_t (*cancelled)(TircHost* host);
  int64_t threads;  // The session's. The first runtimes end before this field.
};

// The image's entry point, exported as "tirc_main". The host has checked each input's dtype, rank
// and fixed dims against the signature, and no data pointer is null. Returns 0 on success.
typedef int32_t (*TircEntry)(TircHost* host, const TircAbiTensor* inputs, const void* weights);

#ifdef __cplusplus
}
#endif
