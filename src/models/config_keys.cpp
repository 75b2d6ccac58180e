#include "models/config_keys.hpp"

#include <map>

namespace warpgauge {

const std::vector<std::string_view>& config_keys(Dim dim) {
  static const std::map<Dim, std::vector<std::string_view>> table{
      {Dim::hidden, {"hidden_size", "n_embd", "n_embed", "d_model", "model_dim", "dim"}},
      {Dim::layers,
       {"num_hidden_layers", "n_layer", "n_layers", "num_layers", "num_transformer_layers",
        "decoder_layers"}},
      {Dim::heads,
       {"num_attention_heads", "n_head", "n_heads", "num_heads", "num_query_heads",
        "decoder_attention_heads", "attention_heads"}},
      {Dim::kv_heads,
       {"num_key_value_heads", "num_kv_heads", "n_kv_heads", "n_head_kv", "multi_query_group_num",
        "attn_config.kv_n_heads"}},
      {Dim::head_dim, {"head_dim", "attention_head_dim", "kv_channels", "d_kv"}},
      {Dim::rotary_dim, {"rotary_dim"}},
      {Dim::ffn,
       {"intermediate_size", "ffn_hidden_size", "n_inner", "ffn_dim", "d_ff", "decoder_ffn_dim",
        "ffn_config.ffn_hidden_size"}},
      {Dim::vocab, {"vocab_size"}},
      {Dim::experts,
       {"num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts",
        "ffn_config.moe_num_experts"}},
      {Dim::experts_per_token,
       {"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "moe_topk",
        "moe_top_k", "moe_k", "top_k_experts", "ffn_config.moe_top_k"}},
      {Dim::expert_ffn, {"moe_intermediate_size", "expert_ffn_hidden_size"}},
      {Dim::expert_groups, {"n_group", "num_expert_group"}},
      {Dim::expert_groups_kept, {"topk_group"}},
      {Dim::value_dim, {"v_head_dim"}},
      {Dim::expert_hidden, {"moe_latent_size"}},
      {Dim::router_dim, {}},
      {Dim::embedding_rows, {}},
      {Dim::embedding_dim, {}},
      {Dim::output_dim, {}},
  };
  return table.at(dim);
}

}  // namespace warpgauge
