// What the entry function does, step by step.
#pragma once

#include "ir/function.h"
#include "lowering/program/kernel.h"

namespace tirc::lowering {

struct Buffer {
  enum Kind {
    input,
    weight,
    output,
    arena,     // A part of its stage's block.
    single,    // A block of its own, while it lives.
    heap,      // A block of its own, until it is handed to a variable.
    variable,  // Owns the block last handed to it: a result of `if`, or a carried value.
    block,     // A stage's.
  };
  Kind kind;
  TensorType type;
  int64_t position = 0;  // An input's or output's index, or a weight's offset in bytes.
  bool concatenated = false;
  bool scatters_samples = false;  // It holds a separate value, but not slice by slice.
  bool managed = false;           // Some block's steps acquire and release it.
};

// How a launch appears in profiles and errors.
struct Label {
  std::string name;
  std::vector<const Node*> nodes;
  Dim flops;
  Dim bytes;
};

// The buffers that a launch touches, from which their lifetimes follow.
struct Access {
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  bool separates_samples = false;  // It writes a separate value, slice by slice.
};

struct Step;
using Steps = std::vector<Step>;

// Starts a run of steps in which no size is new: checks the sizes, and allocates the buffers.
struct Stage {
  struct Check {
    Guard guard;
    const Node* node;
  };
  // Starts where the highest of `below` ends, so the plan holds for every input size.
  struct Slot {
    BufferId buffer;
    std::vector<BufferId> below;
  };
  std::vector<Check> checks;
  std::vector<Slot> slots;  // Each after those below it.
  BufferId block = scratch_buffer;
};

struct Launch {
  Label label;
  Access access;
  Kernel kernel;
};

struct ExternCall {
  struct Argument {
    TensorType type;
    std::optional<Place> place;  // None for a piece that is already in the result.
  };
  Label label;
  Access access;
  Op op;
  std::vector<Argument> operands;
  std::vector<Argument> results;
};

struct ReadSymbol {
  Dim symbol;
  Place place;
};

struct Acquire {
  BufferId buffer;  // An output, or a buffer with a block of its own.
};

struct Release {
  BufferId buffer;
};

// Sets symbols and variables, all at once.
struct Assign {
  std::vector<std::pair<Dim, Dim>> symbols;
  std::vector<std::pair<BufferId, BufferId>> variables;  // Each with the heap buffer that it takes.
  bool replaces = false;                                 // The variables hold blocks already.
};

struct Branch {
  Dim condition;
  Steps then;
  Steps otherwise;
};

struct Repeat {
  Dim condition;  // A symbol that the body reads anew.
  Steps body;
};

// Runs the body on a few samples at a time. In it, `batch` is their number.
struct ForSamples {
  Dim batch;
  int64_t cache_bytes;  // What a turn may touch in one kernel, for each thread.
  Dim peak_bytes;       // The most that a kernel touches for one sample.
  // The buffers that hold the whole batch, each with the bytes of a sample.
  std::vector<std::pair<BufferId, Dim>> sliced;
  Steps body;
};

struct Step {
  std::variant<Stage, Launch, ExternCall, ReadSymbol, Acquire, Release, Assign, Branch, Repeat,
               ForSamples>
      action;
};

struct Program {
  std::vector<Buffer> buffers;
  Values inputs;
  Steps steps;
};

// Calls `visit` on every step, regions included, in order.
void for_each_step(const Steps& steps, const std::function<void(const Step&)>& visit);
// Both are null unless the step runs a kernel.
const Label* label_of(const Step& step);
const Access* access_of(const Step& step);
std::string origins_of(const Label& label);  // The source ops, each once.

}  // namespace tirc::lowering
