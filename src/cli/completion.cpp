#include "cli/completion.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/data_files.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/step/model_rules.hpp"
#include "measure/spec/settings.hpp"
#include "models/model.hpp"
#include "run/aliases.hpp"
#include "run/assignments.hpp"
#include "run/catalogue.hpp"
#include "run/selection.hpp"

namespace warpgauge::cli {
namespace {

using Words = std::vector<std::string>;
using Benchmarks = std::vector<const Benchmark*>;

struct Offer {
  std::map<std::string, std::string> words;  ///< Each with its help.
  const char* paths = "words";
  bool is_list = false;  ///< Commas may join several.

  void add(const Words& more) {
    for (const std::string& word : more) words.emplace(word, "");
  }
};

/// What the words before the cursor have settled.
struct Context {
  const CommandSyntax* command = nullptr;
  const OptionSyntax* pending = nullptr;  ///< The option that still lacks its value.
  Words positionals;
};

/// The stems of the files in a folder of data/.
Words data_names(std::string_view folder, const std::string& prefix) {
  Words names;
  for (const DataFile& file : data_files()) {
    if (file.name.starts_with(folder))
      names.push_back(prefix + std::filesystem::path(file.name).stem().string());
  }
  return names;
}

Words shells() { return {"bash", "zsh", "fish"}; }

const OptionSyntax* find_option(const CommandSyntax& command, const std::string& name) {
  const auto found = std::ranges::find_if(command.options, [&](const OptionSyntax& option) {
    return std::ranges::count(option.names, name) > 0;
  });
  return found != command.options.end() && !found->value.empty() ? &*found : nullptr;
}

Context context_of(const std::vector<CommandSyntax>& grammar, const Words& words) {
  Context context{.command = &grammar.front()};
  for (const std::string& word : words) {
    const auto named = std::ranges::find(grammar, word, &CommandSyntax::name);
    if (context.pending != nullptr) {
      context.pending = nullptr;
    } else if (word.starts_with('-')) {
      context.pending = find_option(*context.command, word);
    } else if (context.command == &grammar.front() && named != grammar.end()) {
      context.command = &*named;
    } else {
      context.positionals.push_back(word);
    }
  }
  return context;
}

/// Those that the command line has named so far, else all.
Benchmarks benchmarks_of(const Context& context) {
  const std::string& command = context.command->name;
  if (command == "gemm") return select_benchmarks({"gemm/gemm"});
  if (command == "ptx") return select_benchmarks({"instruction/custom"});
  if (command == "step") return select_benchmarks({"step"});
  if (command != "run") return {};
  try {
    return select_benchmarks(context.positionals);
  } catch (const Error&) {
    return all_benchmarks();
  }
}

/// Full names appear once a group and its slash are typed.
Offer offer_patterns(const std::string& typed) {
  Offer offer{.is_list = true};
  for (const Benchmark* benchmark : all_benchmarks()) {
    const Words parts = split(benchmark->name, "/");
    if (typed.find('/') != std::string::npos) offer.words[benchmark->name] = benchmark->summary;
    offer.words[parts.front()] = "a group";
    // Groups may share a short name.
    offer.words.emplace(parts.back(), select_benchmarks({parts.back()}).front()->summary);
    for (const std::string& alias : aliases_of(*benchmark))
      offer.words.emplace(alias, benchmark->summary);
  }
  return offer;
}

Words few_values(const Parameter& parameter) {
  return std::holds_alternative<bool>(parameter.initial) ? Words{"on", "off"} : parameter.choices;
}

/// "KEY=", and after that the values of a parameter that has only a few. After a comma, also those
/// that its list still lacks.
Offer offer_assignments(const Benchmarks& benchmarks, const std::string& typed) {
  Offer offer{.is_list = true};
  if (benchmarks.empty()) return offer;
  const bool has_key = typed.find('=', typed.rfind(',') + 1) != std::string::npos;
  for (const Parameter& parameter : known_parameters(benchmarks)) {
    const std::string key = parameter.name + "=";
    if (!has_key) {
      offer.words.emplace(key, parameter.help);
    } else {
      for (const std::string& value : few_values(parameter)) offer.add({key + value});
    }
  }
  if (has_key || typed.find('=') == std::string::npos) return offer;
  Words list = split(typed.substr(typed.rfind(',', typed.rfind('=')) + 1), "=,");
  list.pop_back();
  for (const Benchmark* benchmark : benchmarks) {
    const auto swept = std::ranges::find(benchmark->parameters, list.front(), &Parameter::name);
    if (swept == benchmark->parameters.end()) continue;
    for (const std::string& value : few_values(*swept)) {
      if (std::ranges::count(list, value) == 0) offer.add({value});
    }
  }
  return offer;
}

/// The model decides the parameters of `step`, which leaves it the settings.
Offer offer_to_set(const Context& context, const std::string& typed) {
  if (context.command->name != "step") return offer_assignments(benchmarks_of(context), typed);
  Offer offer{.is_list = true};
  for (const Parameter& setting : measurement_parameters())
    offer.words.emplace(setting.name + "=", setting.help);
  return offer;
}

/// By the name that --help gives the value. In "NAME|FILE" or "N|UUID|all", each part counts, and
/// one in lower case stands for itself.
Offer offer_values(const OptionSyntax& option, const Context& context, const std::string& typed) {
  static const std::map<std::string, Words> fixed{
      {"--timing", {"steady", "cold", "hot", "host"}},
      {"--sizes", {"quick", "reference", "small", "large", "model", "all"}},
      {"--format", {"html", "md", "pdf", "csv", "json"}},
      {"--page-size", {"A3", "A4", "A5", "B5", "Letter", "Legal", "Tabloid"}},
      {"--pdf-engine", {"chromium", "weasyprint"}},
      {"--arch",
       {"sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100", "sm_103", "sm_120",
        "sm_121"}},
      {"--weights", step::storage_names()},
      {"SHELL", shells()}};
  const std::string& name = option.names.empty() ? option.value : option.names.back();
  if (option.value == "PATTERN") return offer_patterns(typed);
  if (name == "--set") return offer_to_set(context, typed);

  Offer offer{.is_list = name == "--dtype" || name == "--impl" || name == "--sizes"};
  if (fixed.contains(name)) offer.add(fixed.at(name));
  for (const Benchmark* benchmark : benchmarks_of(context)) {
    if (name == "--dtype") offer.add(dtype_names(*benchmark));
    if (name == "--impl") offer.add(benchmark->impls());
  }
  if (name == "--dtype") offer.add({"all"});
  if (name == "--model" || name == "MODEL") {
    offer.add(preset_names());
    offer.paths = "files";
  }
  if (name == "PROBLEM" || name == "SOLUTION") offer.paths = "files";
  if (name == "RESULTS" || name == "A" || name == "B" || name == "--reference" || name == "--on") {
    offer.add(data_names("references/", "ref:"));
    offer.paths = "files";
  }
  for (const std::string& part : split(option.value, "|")) {
    if (part == "FILE" || part == "PATH") offer.paths = "files";
    if (part == "DIR") offer.paths = "folders";
    if (part == to_lower(part)) offer.add({part});
  }
  return offer;
}

Offer offer_for(const std::vector<CommandSyntax>& grammar, const Context& context,
                const std::string& typed) {
  if (context.pending != nullptr) return offer_values(*context.pending, context, typed);
  const std::vector<OptionSyntax>& positionals = context.command->positionals;
  const size_t place = context.positionals.size();
  Offer offer;
  if (!typed.starts_with('-')) {
    if (context.command == &grammar.front()) {
      for (size_t i = 1; i < grammar.size() && place == 0; ++i)
        offer.words[grammar[i].name] = grammar[i].help;
      return offer;
    }
    if (place < positionals.size()) return offer_values(positionals[place], context, typed);
    if (!positionals.empty() && positionals.back().repeats)
      return offer_values(positionals.back(), context, typed);
  }
  for (const OptionSyntax& option : context.command->options) {
    for (const std::string& name : option.names) offer.words[name] = option.help;
  }
  return offer;
}

}  // namespace

std::string completion_script(const std::string& shell) {
  const Words known = shells();
  if (std::ranges::count(known, shell) == 0) throw usage_error(unknown_name("shell", shell, known));
  return std::string(data_file("completion/warpgauge." + shell));
}

std::string complete(const std::vector<CommandSyntax>& grammar, Words words) {
  if (words.empty()) words.emplace_back();
  const std::string word = words.back();
  words.pop_back();
  Context context = context_of(grammar, words);

  // The part of the word that is complete already: "--dtype=" or "--dtype=fp16,".
  size_t kept = 0;
  if (const size_t equals = word.find('='); word.starts_with("--") && equals != word.npos) {
    context.pending = find_option(*context.command, word.substr(0, equals));
    if (context.pending != nullptr) kept = equals + 1;
  }
  const Offer offer = offer_for(grammar, context, word.substr(kept));
  if (offer.is_list) kept = std::max(kept, word.rfind(',') + 1);

  std::string text = std::string(offer.paths) + "\n";
  for (const auto& [candidate, help] : offer.words) {
    if (!candidate.starts_with(word.substr(kept))) continue;
    text += word.substr(0, kept) + candidate;
    text += help.empty() ? "\n" : "\t" + printable(help) + "\n";
  }
  return text;
}

}  // namespace warpgauge::cli
