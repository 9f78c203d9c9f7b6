// Each family of converters is the file of that name.
#pragma once

#include "frontend_paddle/registry.h"

namespace tirc::paddle {

Converters activation_converters();
Converters arithmetic_converters();
Converters bit_converters();
Converters special_converters();
Converters convolution_converters();
Converters pooling_converters();
Converters interpolation_converters();
Converters normalization_converters();
Converters product_converters();
Converters einsum_converters();
Converters matrix_converters();
Converters tensor_product_converters();
Converters linear_systems_converters();
Converters decomposition_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters scan_converters();
Converters statistics_converters();
Converters search_converters();
Converters creation_converters();
Converters random_converters();
Converters shape_converters();
Converters joining_converters();
Converters rearrange_converters();
Converters patch_converters();
Converters diagonal_converters();
Converters slicing_converters();
Converters indexing_converters();
Converters complex_parts_converters();
Converters spectral_converters();
Converters control_converters();
Converters array_converters();
Converters volume_converters();
Converters sampling_converters();
Converters anchor_converters();
Converters box_converters();
Converters suppression_converters();
Converters proposal_converters();
Converters region_pooling_converters();
Converters quantization_converters();
Converters sequence_converters();
Converters sequence_layout_converters();
Converters ragged_recurrent_converters();
Converters tagging_converters();
Converters decoding_converters();
Converters graph_converters();
Converters loss_converters();
Converters yolo_loss_converters();
Converters fused_converters();

}  // namespace tirc::paddle
