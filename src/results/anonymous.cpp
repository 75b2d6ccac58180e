#include "results/anonymous.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "core/format.hpp"
#include "core/health_rows.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"
#include "results/private_paths.hpp"
#include "results/references.hpp"

namespace warpgauge::report {
namespace {

/// They say where a run was made, and nothing of what it measured.
constexpr std::array<std::string_view, 5> kPlaceOptions{"--out", "--python", "--device",
                                                        "--prometheus", "--reference"};
constexpr std::array<std::string_view, 3> kFileOptions{"--model", "--shapes", "--plugin"};

/// The words of the flags stay, even if a host is named as one of them.
constexpr std::array<std::string_view, 3> kFixedNotes{kBusyNote, kLaunchBoundNote, kAboveLimitNote};

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// The length of `form` if `text` starts that way, with a hexadecimal digit for each x. Else 0.
size_t length_as(std::string_view form, std::string_view text) {
  const auto fits = [](char wanted, char c) {
    return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(c)) != 0 : c == wanted;
  };
  return std::ranges::equal(form, text.substr(0, form.size()), fits) ? form.size() : 0;
}

/// Of the UUID that `text` starts with, or 0.
size_t uuid_length(std::string_view text) {
  const size_t start = text.starts_with("GPU-") || text.starts_with("MIG-") ? 4 : 0;
  const size_t length = length_as("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", text.substr(start));
  return length > 0 ? start + length : 0;
}

/// The same for a PCI address, as CUDA or NVML writes it.
size_t pci_address_length(std::string_view text) {
  return std::max(length_as("xxxx:xx:xx.x", text), length_as("xxxxxxxx:xx:xx.x", text));
}

/// Replaces whole words or phrases, the longest first.
class Replacements {
 public:
  void add(const std::string& from, const std::string& to) {
    if (from.empty()) return;
    by_text_.try_emplace(from, to);
    lengths_[from.front()].insert(from.size());
  }

  [[nodiscard]] const std::string* find(std::string_view text) const {
    const auto found = by_text_.find(text);
    return found == by_text_.end() ? nullptr : &found->second;
  }

  /// Any other UUID goes too, and any PCI address.
  [[nodiscard]] std::string apply(std::string_view text) const {
    std::string replaced;
    while (!text.empty()) {
      auto [length, with] = match(text);
      if (length == 0) {
        length = std::max<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin(), 1);
        with = text.substr(0, length);
      }
      replaced += with;
      text.remove_prefix(length);
    }
    return replaced;
  }

 private:
  [[nodiscard]] std::pair<size_t, std::string_view> match(std::string_view text) const {
    if (const size_t length = pci_address_length(text)) return {length, "…"};
    const size_t of_uuid = uuid_length(text);
    if (const auto lengths = lengths_.find(text.front()); lengths != lengths_.end()) {
      for (const size_t length : lengths->second) {
        if (length > text.size() || length < of_uuid) continue;
        if (length < text.size() && is_in_word(text[length - 1]) && is_in_word(text[length]))
          continue;
        if (const std::string* to = find(text.substr(0, length))) return {length, *to};
      }
    }
    return {of_uuid, "UUID"};
  }

  std::map<std::string, std::string, std::less<>> by_text_;
  std::map<char, std::set<size_t, std::greater<>>> lengths_;  ///< By the first character.
};

/// An option with its value, or any other word of a command.
struct Argument {
  std::string option;  ///< Empty unless its value is a path or a card.
  std::string value;
};

std::vector<Argument> arguments_of(const std::vector<std::string>& command) {
  std::vector<Argument> arguments;
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    const std::string option = word.substr(0, word.find('='));
    if (std::ranges::count(kPlaceOptions, option) + std::ranges::count(kFileOptions, option) == 0) {
      arguments.push_back({.value = word});
    } else if (option != word) {
      arguments.push_back({option, word.substr(option.size() + 1)});
    } else if (i + 1 < command.size()) {
      arguments.push_back({option, command[++i]});
    }
  }
  return arguments;
}

class Anonymiser {
 public:
  void learn(const ResultSet& results) {
    for (const RunInfo& run : results.runs) {
      learn_machine(run);
      for (const auto& [option, value] : arguments_of(run.command)) {
        if (!option.empty()) learn_path(value);
      }
    }
    for (const Result& row : results.results) learn_path(row.plugin);
  }

  /// A path that is known is found even if it has spaces or is relative, and so is its folder. Each
  /// becomes one that without_folders() cannot miss.
  void learn_path(const std::string& path) {
    const size_t slash = path.rfind('/', path.find_last_not_of('/'));
    if (slash == std::string::npos || slash == 0) return;
    paths_.add(path, "/folder/" + last_name(path));
    if (path.starts_with('/') && path.find_first_of(" ,:=()[]") < slash)
      paths_.add(path.substr(0, slash + 1), "/folder/");
  }

  void scrub(ResultSet& results) {
    for (RunInfo& run : results.runs) scrub(run);
    for (Result& row : results.results) scrub(row);
    for (std::string& warning : results.warnings) warning = public_warning(warning);
  }

  [[nodiscard]] std::string public_path(std::string_view path) const {
    return names_.apply(last_name(path));
  }

 private:
  void learn_machine(const RunInfo& run) {
    if (const std::string& host = run.host; !host.empty() && !hosts_.contains(host)) {
      const std::string& alias = hosts_[host] = new_alias("host", run);
      const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
      std::string upper = host;
      for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      // A host's name has no case, so a message may spell it in another.
      for (const std::string& name : {host, to_lower(host), upper}) {
        names_.add(name, alias);
        if (!is_address) names_.add(name.substr(0, name.find('.')), alias);
      }
    }
    if (const std::string& uuid = run.device.uuid; !uuid.empty() && !cards_.contains(uuid)) {
      constexpr size_t kUsualStart = 12;  // "GPU-" and eight digits.
      const std::string& alias = cards_[uuid] = new_alias("card", run);
      names_.add(uuid, alias);
      names_.add(uuid.substr(0, kUsualStart), alias);
    }
    if (const Value* serial = run.board.find(health::kSerial)) {
      // Some virtual machines give "0", which would go from every figure in a text.
      constexpr size_t kShortestSerial = 6;
      if (to_string(*serial).size() >= kShortestSerial) names_.add(to_string(*serial), "SERIAL");
    }
  }

  /// A run's id ends in random digits, which say nothing of the machine, as a hash would.
  std::string new_alias(std::string_view kind, const RunInfo& run) {
    return unused(fmt::format("{}-{}", kind, run.id.substr(run.id.rfind('-') + 1)), aliases_);
  }

  static std::string unused(const std::string& name, std::map<std::string, int>& uses) {
    const int use = ++uses[name];
    return use == 1 ? name : fmt::format("{}~{}", name, use);
  }

  [[nodiscard]] std::string public_text(std::string_view text) const {
    if (text.find('/') == std::string_view::npos) return names_.apply(text);
    return names_.apply(without_folders(paths_.apply(text)));
  }

  /// For text that rows are matched by: what differed still differs.
  std::string public_key(const std::string& text) {
    const auto [known, is_new] = keys_.try_emplace(text);
    if (is_new) known->second = unused(public_text(text), key_uses_);
    return known->second;
  }

  [[nodiscard]] std::string public_warning(std::string_view warning) const {
    // A reader's warning starts with its file or folder, which may have any form.
    const size_t end = std::min(warning.find(": skipped"), warning.find(": column '"));
    if (end == std::string_view::npos) return public_text(warning);
    return public_path(warning.substr(0, end)) + public_text(warning.substr(end));
  }

  void scrub(RunInfo& run) const {
    if (!run.host.empty()) run.host = hosts_.at(run.host);
    if (!run.device.uuid.empty()) run.device.uuid = cards_.at(run.device.uuid);
    if (run.check) run.check->evidence = public_text(run.check->evidence);
    // A version of the firmware is shared by many cards. Any other key may tell one, or its slot.
    const Params board = std::exchange(run.board, {});
    if (const Value* vbios = board.find(health::kVbios)) run.board.set(health::kVbios, *vbios);
    std::vector<std::string> command;
    for (const auto& [option, value] : arguments_of(run.command)) {
      if (option.empty()) {
        // The program and its command are no host, whatever a host is called.
        command.push_back(command.size() < 2 ? without_folders(value) : public_text(value));
      } else if (std::ranges::count(kFileOptions, option) > 0) {
        std::vector<std::string> files =
            option == "--model" ? split(value, ",") : std::vector{value};
        for (std::string& file : files) file = public_path(file);
        command.insert(command.end(), {option, join(files, ",")});
      }
    }
    run.command = std::move(command);
  }

  void scrub(Result& row) {
    row.reason = public_text(row.reason);
    row.finding = public_text(row.finding);
    for (Origin& origin : row.origins) origin.model = without_folders(origin.model);
    for (StepUse& use : row.steps) {
      use.step.model = without_folders(use.step.model);
      for (std::string& what : use.step.left_out) what = public_text(what);
    }
    for (std::string& note : row.notes) {
      if (std::ranges::count(kFixedNotes, note) == 0) note = public_text(note);
    }
    if (!row.plugin.empty()) row.plugin = public_path(row.plugin);
    // Any other row's name and parameters are from warpgauge's own lists.
    if (!is_users_function(row)) return;
    const size_t name_start = row.benchmark.find('/') + 1;
    row.benchmark =
        row.benchmark.substr(0, name_start) + public_key(row.benchmark.substr(name_start));
    for (const auto& [name, value] : Params(row.params)) {
      if (const auto* text = std::get_if<std::string>(&value))
        row.params.set(name, public_key(*text));
    }
  }

  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> cards_;
  std::map<std::string, int> aliases_;
  std::map<std::string, std::string> keys_;
  std::map<std::string, int> key_uses_;
  Replacements names_;
  Replacements paths_;
};

}  // namespace

void anonymise(ResultSet& results) { anonymise({&results}, {}); }

void anonymise(std::initializer_list<ResultSet*> sets,
               std::initializer_list<std::string*> sources) {
  Anonymiser anonymiser;
  for (const ResultSet* results : sets) anonymiser.learn(*results);
  for (const std::string* source : sources) anonymiser.learn_path(*source);
  for (ResultSet* results : sets) anonymiser.scrub(*results);
  for (std::string* source : sources) {
    if (!is_reference(*source)) *source = anonymiser.public_path(*source);
  }
}

}  // namespace warpgauge::report
