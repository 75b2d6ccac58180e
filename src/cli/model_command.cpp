#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/describe.hpp"
#include "run/plan.hpp"

namespace warpgauge::cli {
namespace {

/// The shapes that one rule gives at each count of tokens, and the benchmarks that share them.
struct Family {
  std::vector<std::string> dims;
  std::vector<Shape> shapes;
  std::vector<std::string> benchmarks;
};

struct Yield {
  std::vector<Family> families;
  std::vector<std::string> skipped;
};

void add_family(const Benchmark& benchmark, const ModelRule& rule, const Model& model,
                const std::vector<int64_t>& token_counts, std::vector<Family>& families) {
  Family family;
  for (const int64_t tokens : token_counts) {
    std::vector<Shape> shapes;  // Cases may differ in other parameters alone.
    for (const ModelCase& given : rule(model, tokens)) {
      family.dims = given.dims;
      if (std::ranges::count(shapes, given.params.shape()) == 0)
        shapes.push_back(given.params.shape());
    }
    family.shapes.insert(family.shapes.end(), shapes.begin(), shapes.end());
  }
  if (family.shapes.empty()) return;
  auto same = std::ranges::find_if(families, [&](const Family& other) {
    return other.dims == family.dims && other.shapes == family.shapes;
  });
  if (same == families.end()) same = families.insert(same, family);
  if (std::ranges::count(same->benchmarks, benchmark.name) == 0)
    same->benchmarks.push_back(benchmark.name);
}

Yield yield_of(const Model& model, const std::vector<int64_t>& token_counts) {
  Yield yield;
  for (const Benchmark* benchmark : all_benchmarks()) {
    for (const ModelRule& rule : benchmark->sizes.by_model) {
      try {
        add_family(*benchmark, rule, model, token_counts, yield.families);
      } catch (const Error& error) {
        yield.skipped.push_back(benchmark->name + ": " + error.what());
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
  const auto tokens = with_context("--tokens", [&] { return parse_tokens(options.tokens); });
  if (options.model.empty()) {
    print((options.json ? dump_json(preset_names()) : join(preset_names(), "\n")) + "\n");
    return 0;
  }
  const Model model = load_model(options.model);
  const Yield yield = yield_of(model, tokens);
  print(options.json ? as_json(model, yield) : as_text(model, yield));
  return 0;
}

}  // namespace warpgauge::cli
