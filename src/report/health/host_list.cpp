#include "report/health/host_list.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::health {
namespace {

constexpr size_t kMostHosts = 1'000'000;
constexpr size_t kLongestName = 255;

/// A comma within brackets parts nothing. Only spaces may repeat without leaving an empty cell.
std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool in_brackets = false;
  char last = ' ';
  for (const char c : line.substr(0, line.find('#'))) {
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (in_brackets || std::string_view(" \t,;\"").find(c) == std::string_view::npos) {
      if (last == ' ' && !cells.back().empty() && !in_brackets) cells.emplace_back();
      cells.back() += c;
    } else if (c != ' ' && c != '"') {
      cells.emplace_back();
    }
    if (c != '"') last = c;
  }
  return cells;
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

bool is_heading(const std::string& word) {
  static const std::set<std::string> headings{"host",     "hosts", "hostname", "hostnames",
                                              "nodelist", "node",  "nodes",    "nodename"};
  return headings.contains(to_lower(word));
}

}  // namespace

std::vector<std::string> read_host_list(const std::filesystem::path& path) {
  std::string text = read_text_file(path);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> names;
  int64_t number = 0;
  std::optional<size_t> column;
  for (const std::string& line : split(text, "\n")) {
    with_context(fmt::format("{}:{}", printable(path.string()), ++number), [&] {
      const std::vector<std::string> cells = cells_of(line);
      if (const auto heading = std::ranges::find_if(cells, is_heading);
          names.empty() && !column && heading != cells.end()) {
        column = heading - cells.begin();
        return;
      }
      for (size_t i = 0; i < cells.size(); ++i) {
        if (column.value_or(i) == i && !cells[i].empty() && cells[i].find('=') == std::string::npos)
          expand(cells[i], names);
      }
    });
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
