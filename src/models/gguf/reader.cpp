#include "models/gguf/reader.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/gguf/rules.hpp"

namespace warpgauge::gguf {
namespace {

void complete_layers(const Layout& layout, Draft& draft) {
  const int64_t drafting = layout.drafting_layers();
  draft.correct(Dim::layers, {layout.layers() + drafting}, "the count of blocks of tensors");
  if (drafting == 0) return;
  draft.derive(Dim::layers, layout.layers(),
               fmt::format("without the {} for multi-token prediction", drafting));
}

void complete_embedding(const Layout& layout, Draft& draft) {
  const char* name = layout.weight("token_embd") ? "token_embd" : "output";
  if (const Tensor* table = layout.weight(name)) {
    draft.correct(Dim::hidden, {table->columns()}, fmt::format("the width of {}.weight", name));
    draft.correct(Dim::vocab, {table->rows()}, fmt::format("the rows of {}.weight", name));
  }
  if (const Tensor* head = layout.weight("output"); head && layout.weight("token_embd")) {
    draft.correct(Dim::embedding_rows, {draft[Dim::vocab]}, "the rows of token_embd.weight");
    draft.correct(Dim::vocab, {head->rows()}, "the rows of output.weight");
    draft.correct(Dim::output_dim, {head->columns()}, "the width of output.weight");
  }
  const auto tokens = layout.header().keys.find("tokenizer.ggml.tokens");
  if (draft[Dim::vocab] == 0 && tokens != layout.header().keys.end()) {
    draft.derive(Dim::vocab, tokens->second.length, "the length of tokenizer.ggml.tokens");
  }
}

void check_is_a_model(const Layout& layout, const Draft& draft) {
  if (layout.header().text("general.type") == "adapter") {
    throw usage_error("this is an adapter, such as a LoRA; give the model that it adapts");
  }
  if (!draft.model().dims.empty()) return;
  throw usage_error(
      fmt::format("this is not a language model: it has no {}, nor any other dimension",
                  quote(layout.key(key_of(Dim::hidden)))));
}

}  // namespace

std::string_view key_of(Dim dim) {
  constexpr std::array kKeys{"embedding_length",
                             "block_count",
                             "attention.head_count",
                             "attention.head_count_kv",
                             "attention.key_length",
                             "rope.dimension_count",
                             "feed_forward_length",
                             "vocab_size",
                             "expert_count",
                             "expert_used_count",
                             "expert_feed_forward_length",
                             "expert_group_count",
                             "expert_group_used_count"};
  static_assert(kKeys.size() == kDims.size());
  return kKeys.at(static_cast<size_t>(dim));
}

Model read_model(const Header& header) {
  const Layout layout(header);
  Draft draft;
  draft.mark(Trait::from_gguf);
  for (const Dim dim : kDims) {
    draft.read_sizes(dim, layout.sizes(key_of(dim)), printable(layout.key(key_of(dim))));
  }
  complete_layers(layout, draft);
  complete_embedding(layout, draft);
  check_is_a_model(layout, draft);
  complete_attention(layout, draft);
  complete_feed_forward(layout, draft);
  check_against_tensors(layout, draft);
  read_attention_kinds(layout, draft);
  read_decoder(layout, draft.decoder());

  auto matrix_types = read_matrix_types(layout, draft);
  if (matrix_types.empty()) draft.note("the GGUF file gives the type of no matrix");
  if (header.missing_bytes > 0) {
    draft.note(fmt::format("the data is cut off, {} short; only the header is needed",
                           format_bytes(static_cast<double>(header.missing_bytes))));
  }
  Model model = draft.finish();
  model.matrix_types = std::move(matrix_types);
  return model;
}

}  // namespace warpgauge::gguf
