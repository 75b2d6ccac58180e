#include "kernels/step/fused/plan.hpp"

#include <algorithm>

#include "core/numbers.hpp"

namespace warpgauge::step::fused {
namespace {

using namespace quant::ptx;

void require_support(const Step& step) {
  if (step.experts > kMostExperts || step.top_k > kMostChoices)
    throw unsupported_error("the fused kernel takes up to 256 experts, and 32 for a token");
  if (step.weights != Weights::bf16 && step.weights != Weights::gguf)
    throw unsupported_error("the fused kernel takes weights in bf16 or in GGUF's formats");
  if (step.batch > quant::kMostBatch)
    throw unsupported_error("the fused kernel takes a batch of up to 8");
  if (step.head_dim != 64 && step.head_dim != 128 && step.head_dim != 256)
    throw unsupported_error("the fused kernel takes heads that are 64, 128 or 256 wide");
  if (step.length > int64_t{1} << 24)
    throw unsupported_error("the fused kernel takes a context of up to 2^24");
}

/// Of query heads that attend together, in all sequences.
int64_t head_groups(const Step& step) {
  return step.batch * step.kv_heads * ceil_div(step.heads / step.kv_heads, kHeadsAtOnce);
}

KeyShares share_keys(const Step& step, int64_t window, int blocks) {
  const int64_t visible = window > 0 ? std::min(window, step.length) : step.length;
  const int64_t rounds = ceil_div(visible, round_keys(static_cast<int>(step.head_dim)));
  return {static_cast<int>(step.length - visible), static_cast<int>(rounds),
          static_cast<int>(std::clamp<int64_t>(blocks / head_groups(step), 1, rounds))};
}

void lay_out_exchange(const Step& step, Plan& plan) {
  const auto take = [&](int64_t each_bytes) {
    return static_cast<int32_t>(plan.reserve(checked_mul(step.batch, each_bytes)));
  };
  const auto packets = [&](int64_t width) {
    return take(width / quant::kBlock * kPacketBytes *
                (step.weights == Weights::bf16 ? kBf16Packets : kCodePackets));
  };
  const auto words = [&](int64_t count) { return take(count * kWordBytes); };
  const int64_t attended = step.heads * step.head_dim;
  const int64_t update = step.has_post_norms ? step.hidden : 0;
  plan.exchange = {
      .normed = packets(step.hidden),
      .attended = packets(attended),
      .gated = packets(step.experts > 0 ? step.batch * step.top_k * step.ffn : step.ffn),
      .state = words(step.hidden),
      .state_squares = words(step.hidden / kStripRows),
      .update = words(update),
      .update_squares = words(update / kStripRows),
      .qkv = words(step.qkv_width()),
      .gate = words(step.experts > 0 ? step.top_k * step.ffn : step.ffn),
      .router = words(step.experts),
      .choices = words(step.top_k),
      .shares = take(plan.keys[0].shares * attended / 2 * kPacketBytes)};
}

class Planner {
 public:
  Planner(const Step& step, Plan& plan) : step_(step), plan_(plan) {}

  void add_step() {
    add_other(kEmbed, step_.hidden / kStripRows);
    for (++tag_; layer_ < step_.layers; ++layer_) {
      add_attention();
      add_update(Matrix::o, plan_.exchange.attended);
      if (step_.experts > 0) add_other(kRoute, step_.experts);
      add_product(kGate, Matrix::gate, plan_.exchange.normed);
      add_product(kUp, Matrix::up, plan_.exchange.normed);
      add_update(Matrix::down, plan_.exchange.gated);
    }
    layer_ = 0;
    add_product(kHead, Matrix::head, plan_.exchange.normed);
  }

 private:
  void add_product(Role role, Matrix matrix, int32_t input_bytes, int64_t at = 0) {
    const bool is_down = matrix == Matrix::down;
    const bool is_routed = step_.experts > 0 && (is_down || role == kGate || role == kUp);
    std::vector<SourceMatrix> sources;
    for (int64_t expert = 0; expert < (is_routed ? step_.experts : 1); ++expert) {
      const StoredMatrix stored = stored_matrix(step_, layer_, matrix, expert);
      sources.push_back(
          {stored.input, stored.offset_bytes, stored.rows, stored.width, stored.format});
    }
    Job job{.input = input_bytes / kPacketBytes,
            .tag = tag_,
            .role = role,
            .at = static_cast<int32_t>(at)};
    if (!is_routed) return plan_.add_product(job, sources.front());
    const int64_t chosen = step_.batch * step_.top_k * step_.ffn;
    job.count = static_cast<int32_t>(step_.ffn / (is_down ? kUnitColumns : kStripRows));
    plan_.add_product(job, is_down ? step_.hidden : chosen, is_down ? chosen : step_.hidden,
                      sources);
  }

  void add_other(Role role, int64_t strips, int32_t at = 0) {
    plan_.jobs.push_back(
        {.strips = static_cast<int32_t>(strips),
         .tag = tag_,
         .kind = role == kAttend || role == kRoute ? JobKind::own : JobKind::finish_only,
         .role = role,
         .at = at});
  }

  void add_attention() {
    const int64_t q_rows = step_.heads * step_.head_dim;
    add_product(kProject, Matrix::q, plan_.exchange.normed);
    add_product(kProject, Matrix::k, plan_.exchange.normed, q_rows);
    add_product(kProject, Matrix::v, plan_.exchange.normed,
                q_rows + step_.kv_heads * step_.head_dim);
    const int32_t is_local = step_.is_local(layer_) ? 1 : 0;
    add_other(kAttend, head_groups(step_) * plan_.keys.at(is_local).shares, is_local);
    add_other(kMerge, q_rows / kStripRows, is_local);
  }

  void add_update(Matrix matrix, int32_t input_bytes) {
    add_product(step_.has_post_norms ? kUpdate : kAdd, matrix, input_bytes);
    if (step_.has_post_norms) add_other(kNormAndAdd, step_.hidden / kStripRows);
    ++tag_;
  }

  const Step& step_;
  Plan& plan_;
  int64_t layer_ = 0;
  uint32_t tag_ = 0;
};

}  // namespace

Plan make_plan(const Step& step, int blocks) {
  require_support(step);
  Plan plan{{.blocks = blocks, .batch = static_cast<int>(step.batch)}};
  plan.keys = {share_keys(step, 0, blocks), share_keys(step, step.window, blocks)};
  lay_out_exchange(step, plan);
  Planner(step, plan).add_step();
  return plan;
}

}  // namespace warpgauge::step::fused
