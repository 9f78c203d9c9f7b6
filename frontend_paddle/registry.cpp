#include "frontend_paddle/registry.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

namespace tirc::paddle {
namespace {

// Notes that exporters and other back ends leave on any op, and that the CPU kernels never read.
constexpr std::string_view annotations =
    "op_role op_role_var op_callstack op_namescope op_device struct_name name stop_gradient "
    "persistable trainable origin_id is_distributed is_parameter need_clip chunk_id "
    "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@ is_test inplace place place_type force_cpu "
    "use_cudnn use_gpudnn workspace_size_MB exhaustive_search use_addto "
    "use_mkldnn use_onednn mkldnn_data_type onednn_data_type use_quantizer force_fp32_output "
    "fuse_brelu_threshold fuse_activation_alpha fuse_activation_beta fuse_activation_scale "
    "fuse_alpha fuse_beta activation_alpha activation_beta activation_scale Scale_data "
    "x_data_format y_data_format "
    "Scale_in Scale_in_eltwise Scale_out Scale_weights Scale_x Scale_y scale_out scale_x scale_y "
    "with_quant_attr quantization_type activation_bits weight_bits bit_length skip_quant "
    "out_threshold enable_int8 support_int8 Input_scale X_scale weight_scale out_scale";

// PaddleSlim records each operand's range as, for example, "Out0_threshold".
bool is_recorded_range(std::string_view name) {
  constexpr std::string_view suffix = "_threshold";
  return name.size() > suffix.size() && name.ends_with(suffix) &&
         std::isdigit(static_cast<unsigned char>(name[name.size() - suffix.size() - 1])) != 0;
}

Signature::Parameter parse_parameter(std::string_view word) {
  if (const size_t colon = word.find(':'); colon != std::string_view::npos)
    return {std::string(word.substr(0, colon)), split(word.substr(colon + 1), '|')};
  std::string name(word);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return {name, {word}};
}

Signature parse_signature(std::string_view text) {
  Signature signature;
  const size_t arrow = text.find("->");
  for (const auto word : split(text.substr(0, arrow)))
    signature.parameters.push_back(parse_parameter(word));
  signature.legacy_results = split(text.substr(arrow + 2));
  return signature;
}

using ByName = std::unordered_map<std::string_view, const Converter*>;

struct Index {
  ByName json;
  ByName legacy;
  std::unordered_map<const Converter*, Signature> signatures;
};

void add_names(ByName& known, std::string_view names, const Converter& converter) {
  for (const auto name : split(names))
    if (!known.emplace(name, &converter).second)
      throw std::logic_error(fmt::format("two converters for {}", name));
}

const Index& index() {
  static const Index built = [] {
    Index result;
    for (const Family& family : families()) {
      for (const Converter& converter : family.converters) {
        add_names(result.json, converter.json, converter);
        add_names(result.legacy, converter.legacy, converter);
        result.signatures[&converter] = parse_signature(converter.signature);
      }
    }
    return result;
  }();
  return built;
}

const Converter* find(const ByName& known, std::string_view name) {
  const auto found = known.find(name);
  return found == known.end() ? nullptr : found->second;
}

// oneDNN's fused scaling, at its default; and the layout of an op that has no use for one.
bool is_neutral(const Argument& argument) {
  return (argument.name == "fused_output_scale" && argument.reals == std::vector{1.0}) ||
         (argument.name == "data_format" && argument.text == "AnyLayout");
}

bool is_blank(const Argument& argument) {
  const auto is_zero = [](auto value) { return value == 0; };
  return argument.vars.empty() && argument.text.empty() &&
         argument.ints.size() + argument.reals.size() <= 1 &&
         std::all_of(argument.ints.begin(), argument.ints.end(), is_zero) &&
         std::all_of(argument.reals.begin(), argument.reals.end(), is_zero);
}

}  // namespace

const Converter* find_json_converter(std::string_view name) { return find(index().json, name); }

const Converter* find_legacy_converter(std::string_view name) { return find(index().legacy, name); }

const Signature& signature_of(const Converter& converter) {
  return index().signatures.at(&converter);
}

const Converter& copy_converter() {
  static const Converter converter{.convert = [](Call& op) { op.bind(0, op.data("from")); }};
  return converter;
}

bool is_harmless(const Converter& converter, const Argument& argument) {
  static const auto everywhere = [] {
    const auto names = split(annotations);
    return std::unordered_set(names.begin(), names.end());
  }();
  if (is_blank(argument) || is_neutral(argument) || everywhere.contains(argument.name) ||
      is_recorded_range(argument.name))
    return true;
  const auto declared = split(converter.harmless);
  return std::find(declared.begin(), declared.end(), argument.name) != declared.end();
}

std::vector<std::string_view> split(std::string_view list, char separator) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(separator, start), list.size());
    if (end > start) words.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

}  // namespace tirc::paddle
