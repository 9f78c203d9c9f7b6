#include "driver/edges.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "driver/model_file.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/search.h"
#include "ir/rewriter.h"

namespace tirc::driver {
namespace {

using runtime::TensorSpec;

int64_t channel_count(const Pixels& pixels) { return std::ssize(pixels.mean); }

template <class Shape>
Shape channels_last(const Shape& shape) {
  return {shape[0], shape[2], shape[3], shape[1]};
}

void check_pixels(const Pixels& pixels, const TensorSpec& input) {
  if (!is_float(static_cast<DType>(input.dtype)) || input.shape.size() != 4)
    throw invalid("--pixels needs a float input of shape [N,C,H,W], but '{}' is {}.", input.name,
                  runtime::describe(input.dtype, input.shape));
  const int64_t channels =
      input.shape[1] == runtime::open_size ? channel_count(pixels) : input.shape[1];
  if (channel_count(pixels) != channels || std::ssize(pixels.std) != channels || channels == 0)
    throw invalid(
        "--mean has {} values and --std has {}, but '{}' is {}. Give one of each for every "
        "channel.",
        pixels.mean.size(), pixels.std.size(), input.name,
        runtime::describe(input.dtype, input.shape));
  for (int64_t i = 0; i < channels; ++i)
    if (!std::isfinite(static_cast<float>(pixels.mean[i])) ||
        !std::isnormal(static_cast<float>(pixels.std[i])))
      throw invalid(
          "cannot normalise with a mean of {} and a std of {}. Give finite values, and a "
          "std other than 0.",
          pixels.mean[i], pixels.std[i]);
}

Value normalised(Builder& builder, Value picture, const Pixels& pixels, DType wanted) {
  const int64_t channels = channel_count(pixels);
  if (pixels.swap_channels)
    picture = builder.call(Slice{{3}, {channels - 1}, {-channels - 1}, {-1}}, {picture});
  const DType dtype = wanted == DType::f64 ? DType::f64 : DType::f32;
  const auto per_channel = [&](const std::vector<double>& values) {
    return builder.constant(Tensor::of_reals(dtype, {channels}, values));
  };
  Value x = builder.call(Cast{dtype}, {picture});
  x = builder.call(Binary{Binary::subtract}, {x, per_channel(pixels.mean)});
  x = builder.call(Binary{Binary::divide}, {x, per_channel(pixels.std)});
  if (dtype != wanted) x = builder.call(Cast{wanted}, {x});
  return builder.call(Transpose{{0, 3, 1, 2}}, {x});
}

// The old parameter is left without a value, so the rewriter asks for one wherever it is used.
Function taking_pixels(Function function, const Pixels& pixels) {
  const std::vector<TensorSpec> inputs = signature_of(function).inputs;
  const size_t index = index_of(inputs, pixels.input, "input");
  check_pixels(pixels, inputs[index]);
  const Value floats = function.body.params[index];
  const Dim channels = floats.dim(1);
  ValueData picture{.type = {DType::u8, channels_last(floats.shape())},
                    .id = function.value_count++,
                    .name = floats.name()};
  function.body.params[index] = Value(&picture);
  const Function rewritten = Rewriter::run(
      function, [](Rewriter&, const Node&) { return std::nullopt; },
      [&](Rewriter& rewriter, Value) {
        return normalised(rewriter.builder(), rewriter.mapped(Value(&picture)), pixels,
                          floats.dtype());
      });
  return channels.is_constant() ? rewritten
                                : specialize(rewritten, {{channels, channel_count(pixels)}});
}

Values largest(Builder& builder, Value scores, int64_t count) {
  const DType dtype = scores.dtype();
  const bool is_half = dtype == DType::f16 || dtype == DType::bf16;
  if (is_half) scores = builder.call(Cast{DType::f32}, {scores});
  Values best = builder.call_many(TopK{count, scores.rank() - 1}, {scores});
  if (is_half) best[0] = builder.call(Cast{dtype}, {best[0]});
  return best;
}

// Two new results stand in the first one's place, and the rewriter asks for their values.
Function giving_top(Function function, int64_t count) {
  if (function.outputs.empty()) throw invalid("--top needs an output, and the model has none.");
  const Value scores = function.body.results[0];
  const std::string name = function.outputs[0].name;
  if (scores.rank() == 0 || scores.dtype() == DType::boolean)
    throw invalid("--top needs numbers along an axis, but the first output, '{}', is {}.", name,
                  to_string(scores.type()));
  if (count < 1 || count > std::min(scores.dim(-1).upper_bound(), Dim::max_size))
    throw invalid(
        "--top {} does not fit the first output, '{}', which is {}. Give a count from 1 "
        "to the size of its last axis.",
        count, name, to_string(scores.type()));
  Output indices{name + ".indices", function.outputs[0].auxiliary};
  while (std::ranges::count(function.outputs, indices.name, &Output::name) != 0)
    indices.name += '_';
  function.outputs.insert(function.outputs.begin() + 1, indices);

  const ValueData places[]{{.id = function.value_count}, {.id = function.value_count + 1}};
  function.value_count += 2;
  function.body.results[0] = Value(&places[1]);
  function.body.results.insert(function.body.results.begin(), Value(&places[0]));
  Values best;
  return Rewriter::run(
      function, [](Rewriter&, const Node&) { return std::nullopt; },
      [&](Rewriter& rewriter, Value place) {
        rewriter.builder().set_origin({"top", -1, name});
        if (best.empty()) best = largest(rewriter.builder(), rewriter.mapped(scores), count);
        return best[place.id() - places[0].id];
      });
}

OpenShape* pixel_shape(InputShapes& shapes, const CompileOptions& options) {
  const auto found = options.pixels ? shapes.find(options.pixels->input) : shapes.end();
  return found != shapes.end() && found->second.size() == 4 ? &found->second : nullptr;
}

}  // namespace

Function with_edges(const Function& function, const CompileOptions& options) {
  const Function fed = options.pixels ? taking_pixels(function, *options.pixels) : function;
  return options.top ? giving_top(fed, *options.top) : fed;
}

std::vector<TensorSpec> with_edges(std::vector<TensorSpec> inputs, const CompileOptions& options) {
  if (!options.pixels) return inputs;
  TensorSpec& input = inputs[index_of(inputs, options.pixels->input, "input")];
  check_pixels(*options.pixels, input);
  input.dtype = TIRC_U8;
  input.shape[1] = channel_count(*options.pixels);
  input.shape = channels_last(input.shape);
  return inputs;
}

InputShapes in_model_order(InputShapes shapes, const CompileOptions& options) {
  OpenShape* shape = pixel_shape(shapes, options);
  if (shape != nullptr && shape->back() == channel_count(options.pixels.value_or(Pixels{})))
    std::rotate(shape->begin() + 1, shape->begin() + 3, shape->end());
  return shapes;
}

InputShapes in_pixel_order(InputShapes shapes, const CompileOptions& options) {
  shapes = in_model_order(std::move(shapes), options);
  if (OpenShape* shape = pixel_shape(shapes, options)) *shape = channels_last(*shape);
  return shapes;
}

std::optional<Pixels> pixels_of(const std::optional<std::string>& input, std::vector<double> mean,
                                std::vector<double> deviation, bool swap_channels) {
  if (!input && mean.empty() && deviation.empty() && !swap_channels) return std::nullopt;
  if (!input)
    throw invalid("--mean, --std and --swap-channels describe an input. Name it with --pixels.");
  if (mean.empty() || deviation.empty())
    throw invalid(
        "--pixels needs --mean and --std, in units of 0 to 255, as in --mean 127.5,127.5,127.5.");
  return Pixels{*input, std::move(mean), std::move(deviation), swap_channels};
}

std::string edge_flags(const CompileOptions& options) {
  std::string flags;
  if (const std::optional<Pixels>& pixels = options.pixels)
    flags = fmt::format("--pixels {} --mean {} --std {}{}\n", pixels->input,
                        fmt::join(pixels->mean, ","), fmt::join(pixels->std, ","),
                        pixels->swap_channels ? " --swap-channels" : "");
  if (options.top) flags += fmt::format("--top {}\n", *options.top);
  return flags;
}

}  // namespace tirc::driver
