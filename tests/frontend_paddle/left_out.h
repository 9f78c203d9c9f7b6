// The ops of Paddle 2.6, 3.2 and 3.3 that have no converter, for docs/ops.md. A * stands for any
// text. scripts/op-census checks that no op is missing from both lists.
#pragma once

#include <string_view>

namespace tirc::paddle {

struct LeftOut {
  std::string_view reason;
  std::string_view names;
};

inline constexpr LeftOut left_out[]{
    {"Training: gradients, optimisers, samplers, target assigners and metrics with a state",
     "*_grad *_grad_* *_p accuracy_check adadelta adagrad adam adamax adamw add_n_array asgd auc "
     "average_accumulates bipartite_match check_finite_and_unscale check_memory_continue "
     "check_numerics chunk_eval coalesce_tensor create_array_like "
     "decayed_adagrad detection_map dgc* *_check_model_nan_inf dpsgd ftrl fused_adam "
     "fused_elemwise_* generate_mask_labels generate_proposal_labels get_tensor_from_selected_rows "
     "graph_khop_sampler graph_sample_neighbors lamb lars_momentum linear_chain_crf "
     "merge_selected_rows merged_* mine_hard_examples momentum nadam nce positive_negative_pair "
     "pow2_decay_with_linear_warmup precision_recall proximal_gd radam *_target_assign rmsprop "
     "rprop "
     "select_output sgd shape_broadcast share_buffer share_var shuffle_batch tdm_sampler "
     "teacher_student_sigmoid_loss tensor_to_array update_loss_scaling weighted_sample_neighbors"},
    {"Distributed: collectives, parameter servers and expert routing",
     "all_gather all_reduce all_to_all alltoall assign_pos barrier broadcast c_* comm_init_all "
     "dist_concat distributed_* fake_init fetch_barrier global_gather global_scatter "
     "*listen_and_serv limit_by_capacity lookup_table_dequant mp_allreduce_sum nop number_count "
     "p_recv* p_send* partial_allgather partial_recv partial_send prune_gate_by_capacity pull_* "
     "push_dense random_routing recv_v2 reduce reduce_scatter send send_and_recv send_barrier "
     "send_v2 "
     "sync_*_stream"},
    {"Sparse tensors", "sparse_* *_sp *_sr"},
    {"Other devices: no CPU kernel, or one that only raises an error",
     "*xpu* add_group_norm_silu *_float_status ap_* apply_per_channel_scale batch_fc batched_gemm "
     "bilateral_slice blha_get_max_len *multihead_* build_src_rank_and_local_expert_id "
     "cal_aux_loss "
     "calc_reduced_attn_scores correlation cross_entropy_with_softmax_bwd_w_downcast cuda_graph "
     "cudnn_lstm expand_modality_expert_id fast_ln fast_rms_norm flash* fp8_* fused_act_dequant "
     "fused_*attention fused_batch_norm_act fused_bias_act fused_bias_dropout_* fused_bn_* "
     "fused_conv2d_add_act fused_dconv_* fused_dropout_add fused_*wise_layernorm fused_feedforward "
     "fused_multi_transformer* fused_partial_rope fused_rms_norm_ext fused_rotary_* fused_scale_* "
     "fused_seqpool_cvm fused_softmax_mask_upper_triangle fused_stack_* fused_*swiglu_* "
     "fused_token_prune fused_transpose_* fusion_group fusion_transpose_flatten_concat "
     "*gemm_epilogue int_bincount llm_int8_linear margin_cross_entropy max_pool2d_v2 "
     "max_with_index "
     "*_efficient_attention min_with_index moe* qkv_unpack_mha quant_linear rank_attention "
     "resnet_* "
     "restrict_nonzero skip_layernorm tensorrt_engine top_p_sampling unzip weight_dequantize "
     "weight_only_linear "
     "weight_quantize yolo_box_head yolo_box_post"},
    {"Only in a program that Paddle's predictor has optimised for oneDNN or AVX-512. Use the "
     "program that was exported",
     "conv2d_transpose_bias dequantize fused_conv2d fused_conv3d fused_elementwise_* fused_matmul "
     "fused_softplus fused_transpose multi_gru onednn_to_paddle_layout quantize requantize "
     "self_dp_attention squeeze_excitation_block transfer_layout"},
    {"The executor's own, or written under another name: never in an exported program",
     "copy_cross_scope copy_to create_*_reader delete_var dequeue enqueue fetch_v2 fill get_places "
     "memcpy_d2h_multi_io ones ones_like queue_generator read run_program shadow_feed* "
     "shadow_output trans_layout variance zeros zeros_like"},
    {"Views that share memory, which Paddle has only in its eager mode",
     "as_strided index_elementwise_* index_select_strided set tensor_unfold view_*"},
    {"Files, strings and Python calls: an artifact takes and gives only tensors of numbers",
     "decode_jpeg faster_tokenizer load load_combine py_func read_file save save_combine"},
    {"Paddle 1.x's beam search and `DynamicRNN`, which need two levels of LoD or a scope for each "
     "step. Export the decoder with Paddle 2's `dynamic_decode`",
     "array_to_lod_tensor beam_search beam_search_decode lod_rank_table lod_tensor_to_array "
     "max_sequence_len merge_lod_tensor* recurrent reorder_lod_tensor_by_rank shrink_rnn_memory "
     "split_lod_tensor"},
    {"Not done: each served one model of Paddle 1.x, and no function of `paddle` or `paddle.nn` "
     "writes it",
     "attention_lstm deformable_psroi_pooling fused_embedding_fc_lstm "
     "fusion_seqexpand_concat_fc fusion_seqpool_cvm_concat hash locality_aware_nms "
     "match_matrix_tensor pyramid_hash retinanet_detection_output similarity_focus tdm_child "
     "var_conv_2d"},
};

}  // namespace tirc::paddle
