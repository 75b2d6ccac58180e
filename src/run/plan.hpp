#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "measure/spec/benchmark.hpp"
#include "measure/spec/settings.hpp"
#include "run/assignments.hpp"
#include "run/plugins.hpp"
#include "run/selection.hpp"

namespace warpgauge {

struct Case {
  const Benchmark* benchmark = nullptr;
  Params params;
  std::string size_class;  ///< "custom" for a shape that the user gave.
  std::vector<Origin> origins;
  std::vector<std::string> impls;
  std::vector<StepUse> steps;
};

struct Plan {
  std::vector<Case> cases;
  Settings settings;
  std::vector<std::string> notes;  ///< What was left out and why, and what a model's file implied.
  std::vector<Plugin> plugins;
  std::set<std::string> if_installed;  ///< Peers that are left out without a word if they are not.
  bool is_overview = false;

  /// Whether it takes the worker with Python.
  [[nodiscard]] bool is_in_python(const Benchmark& benchmark, const std::string& impl) const;
};

/// From the options, and from `lists`, which are the values of --set.
Settings settings_of(const Selection& asked, const std::vector<ValueList>& lists);

/// Needs no GPU. A usage error names the option. With no pattern, it plans the overview.
Plan make_plan(const Selection& selection);

/// The line that `--dry-run --json` prints.
std::string case_json(const Case& planned);

}  // namespace warpgauge
