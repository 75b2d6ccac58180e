#include "run/plan.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/numbers.hpp"
#include "core/peer_libraries.hpp"
#include "core/text.hpp"
#include "models/model.hpp"
#include "run/assignments.hpp"
#include "run/catalogue.hpp"

namespace warpgauge {
namespace {

constexpr size_t kMostCases = 200'000;
constexpr size_t kMostSkipsShown = 5;  ///< For each benchmark.

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

class Planner {
 public:
  explicit Planner(const Selection& asked)
      : benchmarks_(select_benchmarks(asked.patterns)), step_options_(asked.steps) {
    with_context("--plugin", [&] { read_plugin_files(asked); });
    plan_.is_overview = asked.patterns.empty() && asked.plugins.empty();
    if (plan_.is_overview)
      std::erase_if(benchmarks_,
                    [](const Benchmark* benchmark) { return !benchmark->in_overview; });
    refuse_idle_options(asked);
    read_sizes(asked);
    read_settings(asked);
    if (!asked.sample.empty()) with_context("--sample", [&] { read_sample(asked.sample); });
    with_context("--dtype", [&] { read_dtypes(asked.dtypes); });
    impls_ = with_context("--impl",
                          [&] { return parse_impls(asked.impls, benchmarks_, plugin_names()); });
    for (const PeerLibrary& library : peer_libraries()) {
      const auto names_it = [&](const std::string& item) {
        return find_peer_library(to_lower(item)) == &library;
      };
      if (library.is_optional && std::ranges::none_of(list_items(asked.impls), names_it))
        plan_.if_installed.insert(library.name);
    }
    if (!plan_.is_overview) return;
    // The overview has a minute, which leaves no time for compilers.
    for (const PeerLibrary& library : peer_libraries()) {
      if (library.compiles && asked.impls.empty()) std::erase(impls_, library.name);
    }
    if (asked.sizes.empty() && classes_ == std::vector{SizeClass::quick})
      classes_ = {SizeClass::reference};
  }

  Plan finish() {
    for (const Benchmark* benchmark : benchmarks_) {
      const size_t first = plan_.cases.size();
      add_benchmark(*benchmark);
      keep_a_sample_from(first, benchmark->name);
      if (seen_reasons_.size() > kMostSkipsShown) {
        skipped_.push_back(std::to_string(seen_reasons_.size() - kMostSkipsShown) + " more of " +
                           benchmark->name);
      }
      seen_reasons_.clear();
      places_.clear();
    }
    if (plan_.cases.empty()) {
      throw usage_error(skipped_.empty() ? why_nothing_ : skipped_.front());
    }
    refuse_idle_values();
    refuse_idle_steps(step_options_, benchmarks_, models_);
    for (const std::string& reason : skipped_) plan_.notes.push_back("skipped " + reason);
    return std::move(plan_);
  }

 private:
  /// An option that can change nothing is a mistake, and the user would not see it in the results.
  void refuse_idle_options(const Selection& asked) const {
    if (asked.energy && asked.profile)
      throw usage_error("--energy needs timing, which --profile leaves out");
    if (asked.counters && asked.profile)
      throw usage_error("--counters and a profiler cannot share the card's counters");
    const auto refuse = [](const std::string& option, const std::vector<std::string>& given) {
      if (!given.empty())
        throw usage_error(option +
                          ": none of these benchmarks takes it; `list` shows what --set changes");
    };
    if (std::ranges::all_of(benchmarks_, [](const Benchmark* b) { return b->dtypes.empty(); }))
      refuse("--dtype", asked.dtypes);
    if (std::ranges::any_of(benchmarks_, &Benchmark::takes_shape)) return;
    refuse("--shape", asked.shapes);
    refuse("--shapes", asked.shape_files);
    refuse("--model", asked.models);
  }

  /// With no pattern, the plugins' own benchmarks are those to run.
  void read_plugin_files(const Selection& asked) {
    plan_.plugins = read_plugins(asked.plugins);
    std::set<std::string> entered;
    for (Plugin& plugin : plan_.plugins) {
      const auto is_defined = [&](const Benchmark* b) {
        return plugin.benchmarks.contains(b->name);
      };
      if (std::ranges::none_of(benchmarks_, is_defined)) {
        if (asked.patterns.empty())
          throw usage_error(printable(plugin.typed) + " shows no function named after a benchmark");
        if (plugin.kind == Plugin::Kind::library)
          throw usage_error(printable(plugin.typed) +
                            " has no wg_plugin_NAME for a selected benchmark");
        plan_.notes.push_back(plugin.typed +
                              " shows no function for these benchmarks, so it is asked for each");
        plugin.benchmarks.clear();
        for (const Benchmark* benchmark : benchmarks_) {
          if (!benchmark->probe) plugin.benchmarks.insert(benchmark->name);
        }
      }
      if (plugin.benchmarks.empty())
        throw usage_error("it is for kernels, and only probes are selected");
      entered.insert(plugin.benchmarks.begin(), plugin.benchmarks.end());
    }
    if (asked.patterns.empty() && !entered.empty())
      std::erase_if(benchmarks_, [&](const Benchmark* b) { return !entered.contains(b->name); });
  }

  /// Plugins always run, so naming one to --impl only leaves the built-in ones out.
  [[nodiscard]] std::vector<std::string> plugin_names() const {
    std::vector<std::string> names(plan_.plugins.size());
    std::ranges::transform(plan_.plugins, names.begin(), &Plugin::impl);
    if (!names.empty()) names.emplace_back("plugin");
    return names;
  }

  void keep_shapes(std::vector<Shape> shapes, const std::string& source) {
    if (shapes_.size() + shapes.size() > kMostCases)
      throw usage_error(source + " takes the run past the limit of 200,000 shapes");
    for (Shape& shape : shapes) shapes_.push_back(std::move(shape));
  }

  void read_sizes(const Selection& asked) {
    classes_ = with_context("--sizes", [&] { return parse_size_classes(asked.sizes); });
    for (const std::string& text : asked.shapes)
      with_context("--shape", [&] { keep_shapes(parse_shapes(text), quote(text)); });
    for (const std::string& path : asked.shape_files)
      with_context("--shapes", [&] { keep_shapes(read_shapes(path), printable(path)); });
    if (!asked.models.empty() && !contains(classes_, SizeClass::model))
      classes_.push_back(SizeClass::model);
    if (classes_.empty() && shapes_.empty()) classes_ = {SizeClass::quick};
    if (!contains(classes_, SizeClass::model)) return refuse_steps_without_model(asked.steps);
    has_users_tokens_ = !asked.steps.tokens.empty() || !asked.steps.batches.empty();
    steps_ = parse_steps(asked.steps);
    for (const std::string& given : asked.models.empty() ? preset_names() : asked.models) {
      // A comma parts names, unless it is in the name of a file.
      std::error_code ignored;
      const bool is_path = std::filesystem::exists(given, ignored);
      with_context("--model", [&] {
        for (const std::string& name : is_path ? std::vector{given} : list_items({given}))
          add_model(load_model(name), !asked.models.empty());
      });
    }
  }

  void add_model(Model model, bool show_notes) {
    if (show_notes) {
      for (const std::string& note : model.notes) plan_.notes.push_back(model.name + ": " + note);
    }
    models_.push_back(std::move(model));
  }

  void read_settings(const Selection& asked) {
    lists_ = with_context("--set", [&] {
      return parse_value_lists(asked.assignments, known_parameters(benchmarks_));
    });
    plan_.settings = settings_of(asked, lists_);
  }

  void read_sample(const std::string& text) {
    const int64_t count = parse_integer(text);
    if (count < 1) throw usage_error(quote(text) + " is not a positive count");
    sample_ = count;
  }

  void read_dtypes(const std::vector<std::string>& given) {
    for (const std::string& item : list_items(given)) {
      if (to_lower(item) == "all") {
        all_dtypes_ = true;
      } else {
        dtypes_.push_back(parse_dtype(item));
      }
    }
  }

  [[nodiscard]] bool is_assigned(const std::string& key) const {
    return std::ranges::find(lists_, key, &ValueList::key) != lists_.end();
  }

  void note_refusal(const Params& assigned, const std::string& reason) {
    for (const Params::Entry& entry : assigned)
      refusals_.try_emplace(to_string(Params{entry}), reason);
  }

  /// A value that would be an error alone is one in a list too.
  void refuse_idle_values() const {
    for (const auto& [key, values] : lists_) {
      for (const Value& value : values) {
        const std::string pair = to_string(Params{{key, value}});
        if (values.size() > 1 && !taken_.contains(pair) && refusals_.contains(pair))
          throw usage_error("--set: no case takes " + printable(pair) + ": " + refusals_.at(pair));
      }
    }
  }

  /// False if the user has selected other cases.
  bool assign(Params& params, const Params& assigned, const Benchmark& benchmark) {
    for (const Parameter& parameter : benchmark.parameters) {
      const Value* asked = assigned.find(parameter.name);
      const Value* own = params.find(parameter.name);
      if (asked == nullptr || (own != nullptr && *own == *asked)) continue;
      if (!parameter.selects || own == nullptr) {
        params.set(parameter.name, *asked);
      } else if (!contains(split(to_string(*own), "/"), to_lower(to_string(*asked)))) {
        why_nothing_ = "no case of " + benchmark.name + " has " + parameter.name + " " +
                       quote(to_string(*asked)) + "; it " + parameter.help;
        note_refusal(assigned, why_nothing_);
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool is_left_out_of_overview(const Case& planned) const {
    return plan_.is_overview &&
           std::ranges::any_of(planned.benchmark->overview_values, [&](const auto& kept) {
             const Value* own = planned.params.find(kept.first);
             return own != nullptr && *own != kept.second && !is_assigned(kept.first);
           });
  }

  void skip(const std::string& reason) {
    if (seen_reasons_.insert(reason).second && seen_reasons_.size() <= kMostSkipsShown)
      skipped_.push_back(reason);
  }

  std::vector<DType> dtypes_of(const Benchmark& benchmark) {
    if (benchmark.dtypes.empty()) return {DType::fp32};
    if (all_dtypes_ || (dtypes_.empty() && !benchmark.takes_shape)) return benchmark.dtypes;
    if (dtypes_.empty()) return {benchmark.dtypes.front()};
    std::vector<DType> taken;
    for (const DType dtype : dtypes_) {
      if (contains(benchmark.dtypes, dtype)) {
        taken.push_back(dtype);
      } else {
        skip(benchmark.name + " with --dtype " + to_string(dtype) + ": it takes " +
             join(dtype_names(benchmark), ", "));
      }
    }
    return taken;
  }

  [[nodiscard]] std::vector<std::string> impls_of(const Benchmark& benchmark) const {
    std::vector<std::string> impls = benchmark.impls();
    std::erase_if(impls, [&](const std::string& impl) { return !contains(impls_, impl); });
    for (const Plugin& plugin : plan_.plugins) {
      if (plugin.benchmarks.contains(benchmark.name)) impls.push_back(plugin.impl);
    }
    return impls;
  }

  void add_benchmark(const Benchmark& benchmark) {
    if (!benchmark.needs.empty() && !is_assigned(benchmark.needs)) {
      if (benchmarks_.size() == 1)
        skip(benchmark.name + " needs --set " + benchmark.needs + "=...");
      return;
    }
    combinations_ =
        with_context("--set", [&] { return combinations(lists_, benchmark.parameters); });
    Case base{.benchmark = &benchmark, .impls = impls_of(benchmark)};
    if (base.impls.empty()) return skip(benchmark.name + ": it has none of those implementations");
    for (const DType dtype : dtypes_of(benchmark)) {
      if (!benchmark.dtypes.empty()) base.params.set("dtype", to_string(dtype));
      for (const SizeClass size_class :
           benchmark.takes_shape ? classes_ : std::vector{SizeClass::quick}) {
        base.size_class = to_string(size_class);
        for (const Params& params : benchmark.sizes.by_class(size_class, dtype)) add(base, params);
        if (size_class == SizeClass::model) add_model_cases(base);
      }
      base.size_class = "custom";
      for (const Shape& shape : benchmark.takes_shape ? shapes_ : std::vector<Shape>{})
        add(base, {{"shape", shape}});
    }
  }

  /// The draw depends on the seed and the benchmark alone, and is the same with any library.
  void keep_a_sample_from(size_t first, const std::string& name) {
    std::vector<Case>& cases = plan_.cases;
    if (cases.size() - first <= sample_) return;
    const std::string key = name + " " + std::to_string(plan_.settings.seed);
    std::seed_seq seeds(key.begin(), key.end());
    std::mt19937_64 draw(seeds);
    size_t kept = first;
    for (size_t i = first; i < cases.size(); ++i) {
      const size_t wanted = first + sample_ - kept;
      if (draw() % (cases.size() - i) < wanted) std::swap(cases[kept++], cases[i]);
    }
    cases.resize(kept);
  }

  void add_model_cases(const Case& base) {
    for (const Model& model : models_) {
      if (benchmarks_.size() == 1 && models_.size() == 1 && !base.benchmark->sizes.by_model.empty())
        why_nothing_ = model.name + " has no layer for " + base.benchmark->name;
      for (const ModelRule& rule : base.benchmark->sizes.by_model) {
        try {
          for (const ModelStep& step : steps_) {
            const std::vector<ModelCase> cases = rule(model, step);
            for (const ModelCase& given : cases)
              add(base, given.params, Origin{model.name, given.dims});
            if (cases.empty() && has_users_tokens_ && !rule(model, {}).empty())
              skip(base.benchmark->name + " with " + std::to_string(step.rows()) +
                   " tokens: it takes fewer");
          }
        } catch (const Error& error) {
          // Unlike the cases that a benchmark refuses, these are few, so each is shown.
          const std::string reason =
              base.benchmark->name + " for " + model.name + ": " + error.what();
          if (!contains(skipped_, reason)) skipped_.push_back(reason);
        }
      }
    }
  }

  void add(Case planned, const Params& params, const std::optional<Origin>& origin = std::nullopt) {
    planned.params.update(params);
    if (is_left_out_of_overview(planned)) return;
    for (const Params& assigned : combinations_) add_with(planned, assigned, origin);
  }

  /// A case that two classes or two models give is measured once.
  void add_with(Case planned, const Params& assigned, const std::optional<Origin>& origin) {
    const Benchmark& benchmark = *planned.benchmark;
    if (!assign(planned.params, assigned, benchmark)) return;
    try {
      planned.params = benchmark.complete(planned.params);
      if (!benchmark.probe) (void)benchmark.problem(planned.params).footprint_bytes();
    } catch (const Error& error) {
      const std::string reason =
          benchmark.name + " " + to_string(planned.params) + ": " + error.what();
      note_refusal(assigned, reason);
      return skip(reason);
    }
    for (const Params::Entry& entry : assigned) taken_.insert(to_string(Params{entry}));
    const auto [place, is_new] =
        places_.try_emplace(benchmark.name + " " + planned.params.key(), plan_.cases.size());
    if (is_new) plan_.cases.push_back(std::move(planned));
    if (plan_.cases.size() > kMostCases) throw usage_error("a run has at most 200,000 cases");
    std::vector<Origin>& origins = plan_.cases[place->second].origins;
    if (origin && !contains(origins, *origin)) origins.push_back(*origin);
  }

  std::vector<const Benchmark*> benchmarks_;
  std::vector<SizeClass> classes_;
  std::vector<Shape> shapes_;
  std::vector<Model> models_;
  std::vector<ModelStep> steps_;
  StepOptions step_options_;
  bool has_users_tokens_ = false;
  std::vector<DType> dtypes_;
  bool all_dtypes_ = false;
  std::vector<std::string> impls_;
  std::vector<ValueList> lists_;
  std::vector<Params> combinations_;             ///< Of the benchmark being planned.
  std::set<std::string> taken_;                  ///< Each "key=value" of --set that gave a case.
  std::map<std::string, std::string> refusals_;  ///< The first of each that once gave none.
  size_t sample_ = kMostCases;
  std::map<std::string, size_t> places_;  ///< Of the benchmark being planned.
  std::vector<std::string> skipped_;
  std::string why_nothing_ = "these options leave nothing to run";
  std::set<std::string> seen_reasons_;  ///< Of the benchmark being planned.
  Plan plan_;
};

}  // namespace

Settings settings_of(const Selection& asked, const std::vector<ValueList>& lists) {
  Params changed;
  const Params settings = combinations(lists, measurement_parameters()).front();
  for (const Parameter& setting : measurement_parameters()) {
    if (const Value* value = settings.find(setting.name)) changed.set(setting.name, *value);
  }
  if (!asked.seed.empty())
    changed.set("seed", with_context("--seed", [&] { return parse_integer(asked.seed); }));
  if (asked.energy) changed.set("energy", true);
  if (asked.counters) changed.set("counters", true);
  if (asked.profile) changed.set("profile", true);
  const Timing timing = with_context("--timing", [&] { return parse_timing(asked.timing); });
  return with_context("--set", [&] { return Settings(timing, changed); });
}

Plan make_plan(const Selection& selection) { return Planner(selection).finish(); }

bool Plan::is_in_python(const Benchmark& benchmark, const std::string& impl) const {
  const auto plugin = std::ranges::find(plugins, impl, &Plugin::impl);
  if (plugin != plugins.end()) return plugin->kind == Plugin::Kind::python;
  return benchmark.find_native(impl) == nullptr;
}

std::string case_json(const Case& planned) {
  Json json{{"benchmark", planned.benchmark->name},
            {"params", to_json(planned.params)},
            {"size_class", planned.size_class},
            {"impls", planned.impls}};
  for (const Origin& origin : planned.origins) json["origins"].push_back(to_json(origin));
  if (!planned.steps.empty()) json["steps"] = to_json(planned.steps);
  return dump_json(json);
}

}  // namespace warpgauge
