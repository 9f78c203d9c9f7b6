#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {"Activations", activation_converters()},
      {"Arithmetic and logic", arithmetic_converters()},
      {"Bit shifts", bit_converters()},
      {"Convolution", convolution_converters()},
      {"Pooling", pooling_converters()},
      {"Interpolation", interpolation_converters()},
      {"Normalisation", normalization_converters()},
      {"Matrix products", product_converters()},
      {"Einsum", einsum_converters()},
      {"Other matrix ops", matrix_converters()},
      {"Recurrent layers", recurrent_converters()},
      {"Reductions", reduction_converters()},
      {"Sorting and searching", search_converters()},
      {"Creation", creation_converters()},
      {"Random numbers", random_converters()},
      {"Shapes", shape_converters()},
      {"Joining and splitting", joining_converters()},
      {"Padding and rearranging", rearrange_converters()},
      {"Patches", patch_converters()},
      {"Diagonals and triangles", diagonal_converters()},
      {"Slicing", slicing_converters()},
      {"Gathering and scattering", indexing_converters()},
      {"Fourier transforms", spectral_converters()},
      {"Control flow", control_converters()},
      {"Tensor arrays", array_converters()},
      {"Volumes", volume_converters()},
      {"Sampling at computed positions", sampling_converters()},
      {"Anchors", anchor_converters()},
      {"Boxes", box_converters()},
      {"Non-maximum suppression", suppression_converters()},
      {"Region proposals", proposal_converters()},
      {"Region pooling", region_pooling_converters()},
      {"Quantisation", quantization_converters()},
      {"Ragged rows", sequence_converters()},
      {"Moving ragged rows", sequence_layout_converters()},
      {"Ragged recurrent layers", ragged_recurrent_converters()},
      {"Tagging", tagging_converters()},
      {"Decoding and alignment", decoding_converters()},
      {"Graphs", graph_converters()},
      {"Losses and metrics", loss_converters()},
      {"YOLOv3's loss", yolo_loss_converters()},
      {"Fused ops", fused_converters()},
  };
  return all;
}

}  // namespace tirc::paddle
