#include "core/result.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/ptx_parameter.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

constexpr std::array kStatusNames{"ok",      "wrong",  "unverified", "unsupported", "out_of_memory",
                                  "timeout", "crashed"};

}  // namespace

std::string to_string(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

Status parse_status(std::string_view text) {
  const auto* name = std::ranges::find(kStatusNames, text);
  if (name != kStatusNames.end()) return static_cast<Status>(name - kStatusNames.begin());
  throw usage_error(unknown_name("status", text, {kStatusNames.begin(), kStatusNames.end()}));
}

std::optional<double> Result::find_metric(std::string_view name) const {
  const auto found = metrics.find(name);
  return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

std::string repeat_command(const Result& result) {
  if (is_users_function(result)) return "";
  const std::string& plugin = result.plugin;
  std::vector<std::string> words{"warpgauge", "run", result.benchmark, "--impl",
                                 plugin.empty() ? result.impl : "plugin"};
  if (!plugin.empty()) words.insert(words.end(), {"--plugin", plugin});
  std::vector<std::string> assignments;
  for (const Params* params : {&result.params, &result.settings}) {
    for (const auto& [name, value] : *params) {
      if (name == "dtype" || name == "shape" || name == "seed") {
        words.insert(words.end(), {"--" + name, to_string(value)});
      } else if (name == "energy" || name == "counters" || name == "profile") {
        if (value != Value(false)) words.push_back("--" + name);
      } else if (name == kPtxParameter) {
        words.insert(words.end(), {"--set", name + "=" + to_string(value)});
      } else if (name != kFindingParameter) {
        assignments.push_back(name + "=" + to_string(value));
      }
    }
  }
  if (!assignments.empty()) words.insert(words.end(), {"--set", join(assignments, ",")});
  if (!result.timing.empty() && result.timing != "steady") {
    words.insert(words.end(), {"--timing", result.timing});
  }
  std::ranges::transform(words, words.begin(), shell_word);
  return join(words, " ");
}

}  // namespace warpgauge
