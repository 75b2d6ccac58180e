#include "run/model_steps.hpp"

#include <algorithm>

#include "models/model.hpp"
#include "run/selection.hpp"

namespace warpgauge {
namespace {

constexpr size_t kMostSteps = 200'000;

std::vector<int64_t> counts_of(const char* option, const std::vector<std::string>& given,
                               int64_t least) {
  if (given.empty()) return {least};
  return with_context(option, [&] { return parse_tokens(given, least == 0); });
}

/// Whether the rule gives other cases for `step` than for a single token.
bool responds(const ModelRule& rule, const Model& model, const ModelStep& step) {
  try {
    return !std::ranges::equal(rule(model, step), rule(model, {}), {}, &ModelCase::params,
                               &ModelCase::params);
  } catch (const Error&) {
    return false;  // The plan says why it skips the rule.
  }
}

}  // namespace

std::vector<ModelStep> parse_steps(const StepOptions& given) {
  const auto counts = with_context("--tokens", [&] { return parse_tokens(given.tokens); });
  const std::vector<int64_t> batches = counts_of("--batch", given.batches, 1);
  const std::vector<int64_t> contexts = counts_of("--context", given.contexts, 0);
  std::vector<ModelStep> steps;
  for (const int64_t batch : batches) {
    for (const int64_t context : contexts) {
      for (const int64_t tokens : counts) steps.push_back({tokens, batch, context});
      if (steps.size() > kMostSteps)
        throw usage_error("--tokens, --batch and --context give more than 200,000 combinations");
    }
  }
  return steps;
}

void refuse_steps_without_model(const StepOptions& given) {
  const auto refuse = [](const std::string& option, const std::vector<std::string>& values) {
    if (!values.empty()) throw usage_error(option + " needs --model or --sizes model");
  };
  refuse("--tokens", given.tokens);
  refuse("--batch", given.batches);
  refuse("--context", given.contexts);
}

void refuse_idle_steps(const StepOptions& given, const std::vector<const Benchmark*>& benchmarks,
                       const std::vector<Model>& models) {
  const auto refuse = [&](const std::string& option, const ModelStep& step) {
    for (const Benchmark* benchmark : benchmarks) {
      for (const ModelRule& rule : benchmark->sizes.by_model) {
        if (std::ranges::any_of(models, [&](const Model& m) { return responds(rule, m, step); }))
          return;
      }
    }
    throw usage_error(option + ": it changes no case of these benchmarks");
  };
  if (!given.batches.empty()) refuse("--batch", {.batch = 2});
  if (!given.contexts.empty()) refuse("--context", {.context = 2});
}

}  // namespace warpgauge
