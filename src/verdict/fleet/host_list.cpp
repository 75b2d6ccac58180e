#include "verdict/fleet/host_list.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::health {
namespace {

constexpr size_t kMostHosts = 1'000'000;
constexpr size_t kLongestName = 255;

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kNameSeparators = " \t,;|";

/// The pieces between `separators`, which part nothing within brackets or quotes. Empty ones are
/// kept.
std::vector<std::string> cells_of(std::string_view line, std::string_view separators) {
  std::vector<std::string> cells(1);
  bool in_brackets = false;
  bool in_quotes = false;
  for (const char c : line) {
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (in_brackets || in_quotes || separators.find(c) == std::string_view::npos) {
      cells.back() += c;
    } else {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

std::vector<std::string> words_of(std::string_view line, std::string_view separators) {
  std::vector<std::string> words = cells_of(line, separators);
  std::erase(words, "");
  return words;
}

std::string first_label(std::string_view name) {
  const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
  return to_lower(is_address ? name : name.substr(0, name.find('.')));
}

void add_name(const std::string& name, std::vector<std::string>& names) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_allowed))
    throw usage_error(quote(name) + " is not the name of a host");
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    throw usage_error(quote(name) +
                      " is a number, and not a host; a table needs a heading such as NODELIST");
  }
  if (names.size() == kMostHosts) throw usage_error("a list holds at most 1,000,000 hosts");
  names.push_back(name);
}

void expand(const std::string& word, std::vector<std::string>& names) {
  const size_t open = word.find('[');
  const size_t close = word.find(']');
  if (open == std::string::npos || close == std::string::npos || close < open ||
      std::ranges::count(word, '[') > 8) {
    return add_name(word.substr(0, word.find(':')), names);
  }
  for (const std::string& range : split(word.substr(open + 1, close - open - 1), ",")) {
    const std::vector<std::string> ends = split(range, "-");
    const int64_t first = parse_integer(ends.front());
    const int64_t last = parse_integer(ends.back());
    if (ends.size() > 2 || last < first) throw usage_error(quote(range) + " is not a range");
    for (int64_t step = 0; step <= last - first; ++step) {
      expand(fmt::format("{}{:0{}}{}", word.substr(0, open), first + step, ends.front().size(),
                         word.substr(close + 1)),
             names);
    }
  }
}

/// Without their comments. A tab at the start stays, since it ends an empty cell.
std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line.substr(0, line.find('#')));
  return lines;
}

/// Where a table has its hosts.
struct HostColumn {
  size_t heading_line = 0;
  std::string separator;  ///< Empty if the columns are lined up with spaces.
  size_t place = 0;
  size_t columns = 0;

  [[nodiscard]] std::string cell_in(const std::string& line) const {
    if (columns == 1) return line;
    const auto cells = separator.empty() ? words_of(line, kBlanks) : cells_of(line, separator);
    // sinfo leaves some cells blank, and has spaces in others.
    if (separator.empty() && place + 1 == columns && !cells.empty()) return cells.back();
    return place < cells.size() ? cells[place] : "";
  }
};

/// In falling order of certainty: beside NODELIST, sinfo's NODES is a count.
constexpr std::array kHeadings{"nodelist", "hostnames", "hostname", "nodename",
                               "host",     "hosts",     "node",     "nodes"};

std::optional<HostColumn> column_in(const std::string& line, size_t number) {
  const size_t mark = line.find_first_of("\t,;|");
  const std::string separator = mark == std::string::npos ? "" : line.substr(mark, 1);
  const std::string lower = to_lower(line);
  const auto cells = separator.empty() ? words_of(lower, kBlanks) : cells_of(lower, separator);
  for (const char* heading : kHeadings) {
    const auto cell = std::ranges::find(cells, heading);
    if (cell != cells.end())
      return HostColumn{number, separator, static_cast<size_t>(cell - cells.begin()), cells.size()};
  }
  return std::nullopt;
}

/// The heading is the first line that is not blank, or the second under a title such as the date of
/// `sinfo -l`. There it needs several columns, since a host may be called "node".
std::optional<HostColumn> find_column(const std::vector<std::string>& lines) {
  bool has_title = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (words_of(lines[i], kNameSeparators).empty()) continue;
    auto column = column_in(lines[i], i);
    if (column && (!has_title || column->columns > 1)) return column;
    if (std::exchange(has_title, true)) break;
  }
  return std::nullopt;
}

void add_hosts(const std::string& text, std::vector<std::string>& names) {
  // What Slurm prints for a partition without nodes.
  if (text == "n/a" || text == "(null)") return;
  std::string unquoted = text;
  std::erase(unquoted, '"');
  for (const std::string& word : words_of(unquoted, kNameSeparators)) {
    if (word.find('=') == std::string::npos) expand(word, names);
  }
}

}  // namespace

std::vector<std::string> read_host_list(const std::filesystem::path& path) {
  std::string text = read_text_file(path);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  const std::vector<std::string> lines = lines_of(text);
  const std::optional<HostColumn> column = find_column(lines);
  std::vector<std::string> names;
  for (size_t i = column ? column->heading_line + 1 : 0; i < lines.size(); ++i) {
    if (column && lines[i] == lines[column->heading_line]) continue;
    with_context(fmt::format("{}:{}", printable(path.string()), i + 1),
                 [&] { add_hosts(column ? column->cell_in(lines[i]) : lines[i], names); });
  }
  std::set<std::string> seen;
  std::erase_if(names,
                [&](const std::string& name) { return !seen.insert(to_lower(name)).second; });
  if (names.empty()) throw usage_error(printable(path.string()) + " holds no hosts");
  return names;
}

void HostSet::insert(std::string_view name) {
  names_.insert(to_lower(name));
  first_labels_.insert(first_label(name));
}

bool HostSet::contains(std::string_view name) const {
  const std::string whole = to_lower(name);
  return names_.contains(whole) || names_.contains(first_label(name)) ||
         first_labels_.contains(whole);
}

}  // namespace warpgauge::health
