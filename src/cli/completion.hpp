#pragma once

// Shell completion. A shell's script knows no command or option: it asks the program each time.

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge::cli {

/// The scripts run `warpgauge __complete WORD...`.
constexpr std::string_view kCompleteCommand = "__complete";

struct OptionSyntax {
  std::vector<std::string> names;  ///< With their dashes. A positional has none.
  std::string value;               ///< As --help shows it: "DIR", "en|zh". A flag has none.
  std::string help;
  bool repeats = false;  ///< A positional that takes all further words.
};

struct CommandSyntax {
  std::string name;
  std::string help;
  std::vector<OptionSyntax> options;
  std::vector<OptionSyntax> positionals;
};

/// Throws a usage error for an unknown shell.
std::string completion_script(const std::string& shell);

/// What the last of `words` may become. They follow the program's name, and `grammar` has the
/// program itself and then its commands. The first line is "files", "folders" or "words", for the
/// paths that the shell is to add. Each other line is a whole word, and perhaps a tab and its help.
std::string complete(const std::vector<CommandSyntax>& grammar, std::vector<std::string> words);

}  // namespace warpgauge::cli
