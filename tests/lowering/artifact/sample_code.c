// Code with each thing that an image may hold: imports, addresses in data, and zeroed data.
#include <math.h>

#include "runtime/abi.h"

int not_offered(void);

static float negate(float x) { return -x; }
static float (*volatile steps[])(float) = {negate, cbrtf};
static int calls;

#ifdef USES_MISSING_IMPORT
#define EXTRA not_offered()
#else
#define EXTRA 0
int unreachable(void) { return not_offered(); }
#endif

int32_t tirc_main(TircHost* host, const TircAbiTensor* inputs, const void* weights) {
  const float x = *(const float*)inputs[0].data;
  float* y = host->output(host, 0, inputs[0].shape);
  *y = steps[1](steps[0](x)) + fmodf(x, ((const float*)weights)[16]) + (float)(100 * ++calls);
  return EXTRA;
}
