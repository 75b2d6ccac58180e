#include <algorithm>
#include <set>
#include <utility>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/describe.hpp"
#include "run/plan.hpp"

namespace warpgauge::cli {
namespace {

/// The shapes that one rule gives at each step, and the benchmarks that share them.
struct Family {
  std::vector<std::string> dims;
  std::vector<Shape> shapes;
  std::vector<std::string> benchmarks;
};

struct Yield {
  std::vector<Family> families;
  std::vector<std::string> skipped;
};

/// One family for each naming of the dimensions, since a rule may give several matrices.
std::vector<Family> families_of(const ModelRule& rule, const Model& model,
                                const std::vector<ModelStep>& steps) {
  std::vector<Family> families;
  // A shape may not depend on the step, and cases may differ in other parameters alone.
  std::set<std::pair<std::vector<std::string>, Shape>> seen;
  for (const ModelStep& step : steps) {
    for (const ModelCase& given : rule(model, step)) {
      if (!seen.emplace(given.dims, given.params.shape()).second) continue;
      auto family = std::ranges::find(families, given.dims, &Family::dims);
      if (family == families.end()) family = families.insert(family, {.dims = given.dims});
      family->shapes.push_back(given.params.shape());
    }
  }
  return families;
}

void add_family(const Family& family, const std::string& benchmark, std::vector<Family>& families) {
  auto same = std::ranges::find_if(families, [&](const Family& other) {
    return other.dims == family.dims && other.shapes == family.shapes;
  });
  if (same == families.end()) same = families.insert(same, family);
  if (std::ranges::count(same->benchmarks, benchmark) == 0) same->benchmarks.push_back(benchmark);
}

Yield yield_of(const Model& model, const std::vector<ModelStep>& steps) {
  Yield yield;
  for (const Benchmark* benchmark : all_benchmarks()) {
    for (const ModelRule& rule : benchmark->sizes.by_model) {
      try {
        for (const Family& family : families_of(rule, model, steps))
          add_family(family, benchmark->name, yield.families);
      } catch (const Error& error) {
        const std::string reason = benchmark->name + ": " + error.what();
        if (std::ranges::count(yield.skipped, reason) == 0) yield.skipped.push_back(reason);
      }
    }
  }
  return yield;
}

std::string as_text(const Model& model, const Yield& yield) {
  std::string text = describe_model(model) + "\n";
  for (const Family& family : yield.families) {
    std::vector<std::string> shapes(family.shapes.size());
    std::ranges::transform(family.shapes, shapes.begin(),
                           [](const Shape& shape) { return warpgauge::to_string(shape); });
    text += fmt::format("[{}]: {}\n    {}\n", join(family.dims, ", "), join(shapes, ", "),
                        join(family.benchmarks, ", "));
  }
  for (const std::string& reason : yield.skipped) text += "skipped " + printable(reason) + "\n";
  return text;
}

std::string as_json(const Model& model, const Yield& yield) {
  Json json = to_json(model);
  json["shapes"] = Json::array();
  for (const Family& family : yield.families) {
    json["shapes"].push_back(
        {{"dims", family.dims}, {"shapes", family.shapes}, {"benchmarks", family.benchmarks}});
  }
  json["skipped"] = yield.skipped;
  return dump_json(json, 2) + "\n";
}

}  // namespace

int execute(const ModelOptions& options) {
  const std::vector<ModelStep> steps = parse_steps(options.steps);
  if (options.model.empty()) {
    print((options.json ? dump_json(preset_names()) : join(preset_names(), "\n")) + "\n");
    return 0;
  }
  const Model model = load_model(options.model);
  const Yield yield = yield_of(model, steps);
  print(options.json ? as_json(model, yield) : as_text(model, yield));
  return 0;
}

}  // namespace warpgauge::cli
