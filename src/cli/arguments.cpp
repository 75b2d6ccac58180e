#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include "cli/completion.hpp"
#include "cli/flag_names.hpp"
#include "cli/options.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "run/launcher.hpp"

namespace warpgauge::cli {
namespace {

/// CLI11 reads "--out=" as "--out", and would take the next word for its value.
void refuse_empty_assignments(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      throw usage_error(printable(word.substr(0, word.size() - 1)) + ": the value is empty");
  }
}

/// Names the first word that nothing took, with the nearest that would have been valid.
void refuse_extras(const CLI::App& app) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  std::vector<std::string> extras = app.remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& word = extras.front();
  std::vector<std::string> valid;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) valid.push_back("--" + name);
    }
    throw usage_error(unknown_name("option", word.substr(0, word.find('=')), valid));
  }
  if (&command != &app) throw usage_error(command.get_name() + " does not take " + quote(word));
  for (const CLI::App* known :
       app.get_subcommands([](const CLI::App* sub) { return !sub->get_group().empty(); })) {
    valid.push_back(known->get_name());
  }
  throw usage_error(unknown_name("command", word, valid));
}

/// An option that takes one value would silently drop all but the last.
void refuse_repeats(const CLI::App& app, const std::vector<std::string>& words) {
  for (const CLI::App* command : app.get_subcommands()) {
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_items_expected_max() != 1 || option->count() < 2) continue;
      throw usage_error(
          with_typed_name(option->get_name() + ": it is given twice, and takes one value", words));
    }
  }
}

CommandSyntax syntax_of(const CLI::App& command) {
  CommandSyntax syntax{.name = command.get_name(), .help = command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    OptionSyntax entry{.help = option->get_description()};
    if (option->get_positional()) {
      entry.value = option->get_name();
      entry.repeats = option->get_items_expected_max() > 1;
      syntax.positionals.push_back(std::move(entry));
      continue;
    }
    for (const std::string& name : option->get_snames()) entry.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) entry.names.push_back("--" + name);
    if (option->get_items_expected_max() > 0) entry.value = option->get_type_name();
    syntax.options.push_back(std::move(entry));
  }
  return syntax;
}

/// The program itself, and then each command that --help shows.
std::vector<CommandSyntax> grammar_of(const CLI::App& app) {
  std::vector<CommandSyntax> grammar{syntax_of(app)};
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) grammar.push_back(syntax_of(*command));
  }
  return grammar;
}

/// A source distribution has no commit.
std::string version_line() {
  const std::string line = std::string("warpgauge ") + version();
  return std::string_view(commit()) == "unknown" ? line : line + " (" + commit() + ")";
}

}  // namespace

Command parse_arguments(const std::vector<std::string>& words) {
  CLI::App app(
      "Measures what an NVIDIA GPU can do, then checks and times kernels against that.\n"
      "With no command, it runs the overview.",
      "warpgauge");
  app.allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", version_line());
  bool prefix = false;
  app.add_flag("--prefix", prefix, "Print the folder that holds bin/, lib/ and include/, and exit");

  RunOptions run{.command = words};
  run.command.at(0) = "warpgauge";
  add_run(app, run);

  GemmOptions gemm{.run = {.command = run.command}};
  const CLI::App& gemm_command = *add_gemm(app, gemm);

  PtxOptions ptx{.run = {.command = run.command}};
  const CLI::App& ptx_command = *add_ptx(app, ptx);

  StepCommandOptions step{.run = {.command = run.command}};
  const CLI::App& step_command = *add_step(app, step);

  BenchOptions bench{.command = run.command};
  const CLI::App& bench_command = *add_bench(app, bench);

  ListOptions list;
  const CLI::App& list_command = *add_list(app, list);

  DevicesOptions devices;
  const CLI::App& devices_command = *add_devices(app, devices);

  ModelOptions model;
  const CLI::App& model_command = *add_model(app, model);

  ReportOptions report;
  const CLI::App& report_command = *add_report(app, report);

  CompareOptions compare;
  const CLI::App& compare_command = *add_compare(app, compare);

  CheckOptions check{.command = run.command};
  const CLI::App& check_command = *add_check(app, check);

  FleetOptions fleet;
  const CLI::App& fleet_command = *add_fleet(app, fleet);

  std::string shell;
  CLI::App& completion_command =
      *app.add_subcommand("completion", "Print the script that completes commands in a shell");
  completion_command.add_option("SHELL", shell, "bash, zsh or fish")->type_name("")->required();

  WorkerOptions worker;
  CLI::App& worker_command = *app.add_subcommand("worker")->group("");
  worker_command.add_option("DEVICE", worker.device);
  worker_command.add_option("--check", worker.visible);

  if (words.size() > 1 && words[1] == kCompleteCommand)
    return ShowText{complete(grammar_of(app), {words.begin() + 2, words.end()})};
  refuse_empty_assignments(words);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::CallForHelp&) {
    return ShowText{app.help()};
  } catch (const CLI::CallForVersion& request) {
    return ShowText{std::string(request.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    throw usage_error(printable(with_typed_name(error.what(), words)));
  }
  refuse_extras(app);
  refuse_repeats(app, words);
  if (prefix) return ShowText{install_prefix().string() + "\n"};
  if (completion_command) return ShowText{completion_script(shell)};
  if (gemm_command) return gemm;
  if (ptx_command) return ptx;
  if (step_command) return step;
  if (bench_command) return bench;
  if (list_command) return list;
  if (devices_command) return devices;
  if (model_command) return model;
  if (report_command) return report;
  if (compare_command) return compare;
  if (check_command) return check;
  if (fleet_command) return fleet;
  if (worker_command) return worker;
  return run;
}

}  // namespace warpgauge::cli
