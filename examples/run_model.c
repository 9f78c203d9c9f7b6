// Runs an artifact on inputs of zeros, and prints its outputs' shapes and first values.
//
//   cc run_model.c $(pkg-config --cflags --libs tirc-runtime) -o run_model
//   ./run_model model.tirc [SIZE...]
//
// The sizes go to the inputs' open axes in order. Any that are left over get 64.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tirc/runtime.h>

static void check(TircStatus status) {
  if (status == TIRC_OK) return;
  fprintf(stderr, "%s\n", tirc_last_error());
  exit(2);
}

static TircTensor make_zeros(const TircTensorInfo* info, char*** sizes) {
  int64_t* shape = calloc(info->rank + 1, sizeof *shape);
  size_t count = 1;
  for (int axis = 0; axis < info->rank; ++axis) {
    shape[axis] = info->shape[axis];
    if (shape[axis] == -1) shape[axis] = **sizes != NULL ? atoll(*(*sizes)++) : 64;
    count *= shape[axis];
  }
  // No element type is wider than a double.
  return (TircTensor){info->dtype, info->rank, shape, calloc(count, sizeof(double))};
}

static void print_output(const char* name, const TircTensor* output) {
  int64_t count = 1;
  // A name may hold any bytes, and a terminal obeys some.
  for (; *name != '\0'; ++name)
    printf(isprint((unsigned char)*name) ? "%c" : "\\x%02x", *name & 255);
  printf(": [");
  for (int axis = 0; axis < output->rank; ++axis) {
    printf("%s%" PRId64, axis > 0 ? "," : "", output->shape[axis]);
    count *= output->shape[axis];
  }
  printf("]");
  for (int64_t i = 0; output->dtype == TIRC_F32 && i < count && i < 4; ++i)
    printf(" %g", ((const float*)output->data)[i]);
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s MODEL.tirc [SIZE...]\n", argv[0]);
    return 2;
  }
  TircModel* model;
  TircSession* session;
  check(tirc_model_load(argv[1], &model));
  check(tirc_session_create(model, 0, &session));

  char** sizes = argv + 2;
  const size_t input_count = tirc_model_input_count(model);
  TircTensor* inputs = calloc(input_count + 1, sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i)
    inputs[i] = make_zeros(tirc_model_input(model, i), &sizes);

  check(tirc_session_run(session, inputs, input_count));
  printf("ran the code for %s\n", tirc_model_target(model));
  for (size_t i = 0; i < tirc_model_output_count(model); ++i)
    print_output(tirc_model_output(model, i)->name, tirc_session_output(session, i));

  for (size_t i = 0; i < input_count; ++i) {
    free((void*)inputs[i].shape);
    free((void*)inputs[i].data);
  }
  free(inputs);
  tirc_session_free(session);
  tirc_model_free(model);
  return 0;
}
