// grouped_topk(logits, k, groups, keep, bias): routing over experts in equal contiguous groups.
// Scores are the sigmoid or softmax of the logits, and the bias is added for selection only. A
// group scores the sum of its best two with a bias, and otherwise its best. The k best experts of
// the `keep` best groups are chosen. Their weights are the unbiased scores, renormalised if asked,
// times `scale`.

#include "core/text.hpp"
#include "kernels/op/operator.hpp"
#include "kernels/op/select/routing.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

Routing routing_of(const Params& params) {
  const Shape& shape = row_shape(params);
  const int64_t experts = shape.back();
  if (experts < 1 || experts > INT32_MAX)
    throw usage_error("there must be from 1 to 2^31 - 1 experts");
  int64_t groups = integer_within(params, "groups", 1, experts);
  if (experts % groups != 0) {
    throw usage_error(std::to_string(experts) + " experts do not make " + std::to_string(groups) +
                      " equal groups");
  }
  int64_t keep = integer_within(params, "keep", 1, groups);
  if (keep == groups) keep = groups = 1;
  const bool has_bias = params.flag("bias");
  if (has_bias && groups > 1 && groups == experts)
    throw usage_error("with a bias, a group needs at least two experts");
  const std::string& scoring = params.text("scoring");
  if (scoring != "sigmoid" && scoring != "softmax")
    throw usage_error(unknown_name("scoring", scoring, {"sigmoid", "softmax"}));
  return {row_count(shape),
          static_cast<int>(experts),
          static_cast<int>(groups),
          static_cast<int>(experts / groups),
          static_cast<int>(keep),
          static_cast<int>(integer_within(params, "k", 1, experts / groups * keep)),
          has_bias,
          scoring == "softmax",
          params.flag("renormalize"),
          static_cast<float>(params.real("scale"))};
}

/// One token's routing in fp64. Choices that fp32 cannot tell apart may fall either way, so it asks
/// whether the ids that were found are a right answer, and then what their weights must be.
class TokenCheck {
 public:
  WG_HOST_DEVICE TokenCheck(const Routing& routing, const Io& io, int64_t token)
      : routing_(routing), io_(io), token_(token), start_(token * routing.k) {
    for (int e = 0; e < routing.experts && routing.uses_softmax; ++e) total_ += exp(logit(e));
    for (int g = 0; g < routing.groups && g < kRemembered; ++g)
      group_scores_[g] = work_out_group(g);
  }

  WG_HOST_DEVICE void run() const {
    double weakest = HUGE_VAL;
    double total = 0;
    for (int n = 0; n < routing_.k; ++n) {
      const int e = id(n);
      if (e < 0 || e >= routing_.experts || place_of(e) != n ||
          groups_above(e / routing_.group_size, kTie) >= routing_.keep) {
        return io_.reject(1, start_ + n);
      }
      weakest = fmin(weakest, choice(e));
      total += score(e);
    }
    if (misses_a_better_expert(weakest)) return io_.reject(1, start_);
    for (int n = 0; n < routing_.k; ++n) {
      io_.expect(0, start_ + n,
                 score(id(n)) / (routing_.renormalizes ? total : 1) * routing_.scale);
    }
  }

 private:
  static constexpr double kTie = 2e-6;
  static constexpr int kRemembered = 16;

  [[nodiscard]] WG_HOST_DEVICE int id(int n) const {
    return static_cast<int>(io_.out(1, start_ + n));
  }
  [[nodiscard]] WG_HOST_DEVICE double logit(int e) const {
    return io_.in(0, token_ * routing_.experts + e);
  }

  [[nodiscard]] WG_HOST_DEVICE double score(int e) const {
    return routing_.uses_softmax ? exp(logit(e)) / total_ : 1 / (1 + exp(-logit(e)));
  }

  [[nodiscard]] WG_HOST_DEVICE double choice(int e) const {
    return score(e) + (routing_.has_bias ? io_.in(1, e) : 0);
  }

  /// k if it was not chosen.
  [[nodiscard]] WG_HOST_DEVICE int place_of(int e) const {
    int n = 0;
    while (n < routing_.k && id(n) != e) ++n;
    return n;
  }

  [[nodiscard]] WG_HOST_DEVICE double work_out_group(int g) const {
    double first = -HUGE_VAL;
    double second = -HUGE_VAL;
    for (int i = 0; i < routing_.group_size; ++i) {
      const double value = choice(g * routing_.group_size + i);
      second = fmax(second, fmin(first, value));
      first = fmax(first, value);
    }
    return routing_.has_bias ? first + second : first;
  }

  /// How many other groups beat this one by more than `margin`.
  [[nodiscard]] WG_HOST_DEVICE int groups_above(int g, double margin) const {
    const auto group_score = [&](int of) {
      return of < kRemembered ? group_scores_[of] : work_out_group(of);
    };
    const double own = group_score(g);
    int count = 0;
    for (int other = 0; other < routing_.groups; ++other)
      count += other != g && group_score(other) > own + margin ? 1 : 0;
    return count;
  }

  /// A group was kept if an expert came from it, or if no tie could have left it out.
  [[nodiscard]] WG_HOST_DEVICE bool misses_a_better_expert(double weakest) const {
    int kept = 0;
    for (int g = 0; g < routing_.groups; ++g) {
      bool was_kept = groups_above(g, -kTie) < routing_.keep;
      for (int n = 0; n < routing_.k; ++n) was_kept = was_kept || id(n) / routing_.group_size == g;
      if (!was_kept) continue;
      ++kept;
      for (int e = g * routing_.group_size; e < (g + 1) * routing_.group_size; ++e) {
        if (choice(e) > weakest + kTie && place_of(e) == routing_.k) return true;
      }
    }
    return kept > routing_.keep;
  }

  const Routing& routing_;
  const Io& io_;
  int64_t token_;
  int64_t start_;
  double total_ = 0;
  double group_scores_[kRemembered]{};
};

Problem grouped_topk_problem(const Params& params) {
  const Routing routing = routing_of(params);
  const Shape result = with_width(params.shape(), routing.k);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t token) {
    TokenCheck(routing, io, token).run();
  };
  Problem problem{
      .inputs = {{"logits",
                  params.dtype(),
                  params.shape(),
                  {.reduced_width = routing.experts},
                  Layout::strided_rows}},
      .outputs = {{"weights", DType::fp32, result, {.roundings = 1, .terms = routing.experts}},
                  {"ids", DType::int32, result}},
      .reference = element_reference(routing.tokens, reference)};
  if (routing.has_bias) {
    problem.inputs.push_back(
        {"bias", DType::fp32, {routing.experts}, {.scale = routing.uses_softmax ? 0.002F : 0.05F}});
  }
  return problem.streaming(flops(params.shape(), 5));
}

Kernel grouped_topk_kernel(const Params& params) {
  const Routing routing = routing_of(params);
  return {[routing](const Call& call) { route(routing, call); }, routing_workspace_bytes(routing)};
}

/// Keeps a common shape's size, with a number of experts that a model could have.
Params as_experts(const Shape& shape) {
  constexpr int64_t kMostExperts = 1024;
  const int64_t width = shape.back();
  const int64_t usual = width % 8 == 0 ? 256 : 161;
  const int64_t experts = width <= kMostExperts ? width : usual;
  const int64_t groups = experts % 8 == 0 && experts >= 64 ? 8 : 1;
  return {{"shape", experts == width ? shape : Shape{element_count(shape) / experts, experts}},
          {"k", std::min<int64_t>(8, (experts + 3) / 4)},
          {"groups", groups},
          {"keep", (groups + 1) / 2}};
}

const Registration kGroupedTopk = register_operator({
    .name = "grouped_topk",
    .summary = "routes each token to k experts within its best groups",
    .bytes_formula = "n s + 8 k n / w + 4 w",
    .flops_formula = "5 n",
    .problem = grouped_topk_problem,
    .kernel = grouped_topk_kernel,
    .shapes = {.widths = {256}, .adapt = as_experts, .by_model = {router_logits}},
    .parameters = {{"k", int64_t{8}, "experts for each token"},
                   {"groups", int64_t{8}, "of experts"},
                   {"keep", int64_t{4}, "groups that a token may use"},
                   {"bias", true, "add an fp32 bias for selection"},
                   {"scoring", std::string("sigmoid"), "sigmoid or softmax"},
                   {"renormalize", true, "make a token's weights sum to 1"},
                   {"scale", 1.0, "of the weights"}},
    .display = {.is_ranked_by_ceiling = false},
});

}  // namespace
}  // namespace warpgauge::op
