#include "run/step_plan.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/peer_libraries.hpp"
#include "core/text.hpp"
#include "kernels/step/known_parts.hpp"
#include "kernels/step/memory.hpp"
#include "kernels/step/model_rules.hpp"
#include "measure/blank_row.hpp"
#include "models/decoder_rules.hpp"

namespace warpgauge {
namespace {

using step::Phase;

/// A row lists every step that it is in, and a spreadsheet's cell must hold that list.
constexpr size_t kMostSteps = 100;
constexpr int64_t kDefaultContext = 1024;

std::string name_of(Phase phase) { return phase == Phase::decode ? "decode" : "prefill"; }

const Benchmark& benchmark_of(Phase phase) { return find_benchmark("step/" + name_of(phase)); }

std::set<int64_t> counts_of(const char* option, const std::vector<std::string>& given) {
  if (given.empty()) return {};
  const std::vector<int64_t> counts = with_context(option, [&] { return parse_tokens(given); });
  return {counts.begin(), counts.end()};
}

int64_t ranks_of(const std::string& text) {
  const int64_t ranks = text.empty() ? 1 : parse_integer(text);
  if (ranks < 1 || ranks > kMaxDim) throw usage_error(quote(text) + " is not a count of ranks");
  return ranks;
}

/// The command stops where a run would skip a case.
template <class Action>
auto as_usage(const std::string& before, const std::string& after, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw usage_error(before + ": " + error.what() + after);
  }
}

class StepPlanner {
 public:
  explicit StepPlanner(const StepSelection& asked)
      : model_(with_context("--model", [&] { return load_model(asked.model); })),
        ranks_(with_context("--tp", [&] { return ranks_of(asked.tp); })),
        unlike_(unlike_a_decoder(model_)) {
    for (const std::string& note : model_.notes)
      planned_.notes.push_back(model_.name + ": " + note);
    if (asked.weights.empty()) {
      storage_ = as_usage(printable(model_.name), "; choose other weights with --weights",
                          [&] { return step::own_storage(model_); });
    } else {
      storage_ = with_context("--weights", [&] { return step::parse_storage(asked.weights); });
    }
    if (ranks_ > 1 && !unlike_.empty()) {
      throw usage_error("--tp: a rank's shapes are not known for a model with these: " +
                        printable(join(unlike_, "; ")));
    }
  }

  void add(Phase phase, int64_t batch, int64_t length) {
    if (planned_.steps.size() == kMostSteps) {
      throw usage_error("--batch, --context and --prefill give more than " +
                        std::to_string(kMostSteps) + " steps");
    }
    refuse_gguf_beyond_its_kernels(phase, batch);
    PlannedStep& planned = planned_.steps.emplace_back();
    planned.info = {.model = model_.name,
                    .phase = name_of(phase),
                    .batch = batch,
                    .length = length,
                    .weights = storage_.name,
                    .tp = ranks_,
                    .layers = model_.find(Dim::layers).value_or(0),
                    .left_out = unlike_};
    planned.info.layers_run = planned.info.layers;
    if (unlike_.empty()) add_whole(phase, planned);
    if (!planned.whole) add_known_parts(phase, planned);
    planned.info.parts = std::ssize(planned.parts);
  }

  PlannedSteps finish() { return std::move(planned_); }

 private:
  void refuse_gguf_beyond_its_kernels(Phase phase, int64_t batch) const {
    if (storage_.weights != step::Weights::gguf) return;
    if (phase == Phase::decode && batch <= quant::kMostBatch) return;
    throw usage_error(fmt::format(
        "{}: weights in {} are only for decoding up to {} sequences; --weights bf16, fp8 or w4a16 "
        "has no such limit",
        phase == Phase::decode ? "--batch" : "--prefill", storage_.name, quant::kMostBatch));
  }

  void add_whole(Phase phase, PlannedStep& planned) const {
    StepInfo& info = planned.info;
    step::Step whole = as_usage("--model", "", [&] { return step_for(model_, phase, storage_); });
    whole = with_context("--tp", [&] { return one_rank_of(whole, ranks_); });
    whole.batch = info.batch;
    whole.length = info.length;
    try {
      whole = step_of(phase, params_of(whole));
      planned.parts = parts_of(whole);
      info.weight_bytes = weight_bytes_of(whole, model_.decoder.is_tied);
      info.cache_bytes = cache_bytes_of(whole);
      planned.whole = whole;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported || ranks_ > 1) {
        throw usage_error(fmt::format("the {} of {} with batch {} and {} tokens: {}", info.phase,
                                      printable(info.model), info.batch, info.length,
                                      error.what()));
      }
      info.left_out = {error.what()};
    }
  }

  void add_known_parts(Phase phase, PlannedStep& planned) const {
    const StepInfo& info = planned.info;
    planned.parts = known_parts_of(model_, storage_, phase, info.batch, info.length);
    if (!planned.parts.empty()) return;
    throw usage_error(fmt::format("no kernel of {} can be timed, and a step cannot run these: {}",
                                  printable(model_.name), printable(join(info.left_out, "; "))));
  }

  Model model_;
  int64_t ranks_;
  std::vector<std::string> unlike_;
  step::Storage storage_;
  PlannedSteps planned_;
};

/// These would take most of the command's minute: the first tiers of a kernel, CUTLASS, which tries
/// each of its templates, and the peers that compile.
bool is_slow_to_measure(const std::string& impl) {
  const PeerLibrary* library = find_peer_library(impl);
  return impl == "naive" || impl == "warp" || impl == "cutlass" ||
         (library != nullptr && library->compiles);
}

class CasePlanner {
 public:
  CasePlanner(const PlannedSteps& planned, const Selection& asked) {
    std::vector<const Benchmark*> benchmarks{&benchmark_of(Phase::decode),
                                             &benchmark_of(Phase::prefill)};
    for (const PlannedStep& step : planned.steps) {
      for (const step::Part& part : step.parts)
        benchmarks.push_back(&find_benchmark(part.benchmark));
    }
    if (!asked.impls.empty())
      named_ = with_context("--impl", [&] { return parse_impls(asked.impls, benchmarks); });
    const std::vector<std::string> typed = list_items(asked.impls);
    for (const PeerLibrary& library : peer_libraries()) {
      const auto names_it = [&](const std::string& item) {
        return find_peer_library(to_lower(item)) == &library;
      };
      if (library.is_optional && std::ranges::none_of(typed, names_it))
        plan_.if_installed.insert(library.name);
    }
    plan_.settings =
        settings_of(asked, with_context("--set", [&] {
                      return parse_value_lists(asked.assignments, known_parameters({}));
                    }));
    plan_.notes = planned.notes;
  }

  void add(const PlannedStep& planned, int64_t memory_bytes) {
    StepInfo info = planned.info;
    std::vector<step::Part> parts_run = planned.parts;
    if (planned.whole && memory_bytes > 0) {
      const std::vector<std::string> impls = impls_of(benchmark_of(planned.whole->phase));
      info.layers_run =
          layers_that_fit(*planned.whole, memory_bytes, std::ranges::count(impls, "fused") > 0);
    }
    if (planned.whole && info.layers_run > 0) {
      const step::Step run = first_layers_of(*planned.whole, info.layers_run);
      parts_run = parts_of(run);
      add_whole(run, info);
    }
    for (int64_t place = 0; const step::Part& part : planned.parts) {
      const auto same = std::ranges::find_if(parts_run, [&](const step::Part& other) {
        return other.label == part.label && other.params == part.params;
      });
      const Benchmark& benchmark = find_benchmark(part.benchmark);
      const int64_t calls_run = same == parts_run.end() || info.layers_run == 0 ? 0 : same->calls;
      add_use({&benchmark, part.params, "model", {}, impls_of_part(benchmark)},
              {info, part.label, place++, part.calls, calls_run});
    }
  }

  /// The whole steps come last: they take longest, and a fault in one then costs no table.
  Plan finish() {
    std::ranges::move(wholes_, std::back_inserter(plan_.cases));
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::vector<std::string> impls_of(const Benchmark& benchmark) const {
    std::vector<std::string> impls = benchmark.impls();
    std::erase_if(impls, [&](const std::string& impl) {
      return named_.empty() ? is_slow_to_measure(impl) : std::ranges::count(named_, impl) == 0;
    });
    return impls;
  }

  /// The table needs our kernel for every part, whatever --impl names.
  [[nodiscard]] std::vector<std::string> impls_of_part(const Benchmark& benchmark) const {
    const std::vector<std::string> chosen = impls_of(benchmark);
    std::vector<std::string> impls = benchmark.impls();
    std::erase_if(impls, [&](const std::string& impl) {
      const bool is_ours = role_of(benchmark, impl) == ImplRole::ours;
      return std::ranges::count(chosen, impl) == 0 && (!is_ours || is_slow_to_measure(impl));
    });
    return impls;
  }

  void add_whole(const step::Step& run, const StepInfo& info) {
    const Benchmark& benchmark = benchmark_of(run.phase);
    Params params = params_of(run);
    params.update({{"tp", info.tp}, {"of_layers", info.layers}});
    Case whole{&benchmark, benchmark.complete(params), "model", {}, impls_of(benchmark)};
    whole.steps = {{info}};
    if (!whole.impls.empty()) wholes_.push_back(std::move(whole));
  }

  void add_use(Case planned, StepUse use) {
    const auto [place, is_new] = places_.try_emplace(
        planned.benchmark->name + " " + planned.params.key(), plan_.cases.size());
    if (is_new) plan_.cases.push_back(std::move(planned));
    plan_.cases[place->second].steps.push_back(std::move(use));
  }

  std::vector<std::string> named_;
  std::map<std::string, size_t> places_;
  std::vector<Case> wholes_;
  Plan plan_;
};

}  // namespace

PlannedSteps plan_steps(const StepSelection& asked) {
  if (asked.model.empty()) {
    throw usage_error("--model is needed: a config.json, a GGUF file, or one of " +
                      join(preset_names(), ", "));
  }
  std::set<int64_t> batches = counts_of("--batch", asked.batches);
  std::set<int64_t> contexts = counts_of("--context", asked.contexts);
  const std::set<int64_t> prefills = counts_of("--prefill", asked.prefills);
  if (batches.empty()) batches = {1};
  if (contexts.empty() && prefills.empty()) contexts = {kDefaultContext};
  StepPlanner planner(asked);
  for (const int64_t batch : batches) {
    for (const int64_t length : contexts) planner.add(Phase::decode, batch, length);
  }
  for (const int64_t batch : batches) {
    for (const int64_t length : prefills) planner.add(Phase::prefill, batch, length);
  }
  return planner.finish();
}

Plan make_step_plan(const PlannedSteps& planned, const Selection& measuring, int64_t memory_bytes) {
  CasePlanner planner(planned, measuring);
  for (const PlannedStep& step : planned.steps) planner.add(step, memory_bytes);
  return planner.finish();
}

}  // namespace warpgauge
