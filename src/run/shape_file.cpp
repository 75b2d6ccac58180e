// The reader of --shapes. docs/cli.md describes the file.

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/thousands.hpp"
#include "run/selection.hpp"

namespace warpgauge {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMostListedShapes = 100'000;
constexpr size_t kLongestLine = 1000;

void add_shapes(std::vector<Shape>& shapes, std::string_view text) {
  for (Shape& shape : parse_shapes(text)) shapes.push_back(std::move(shape));
  if (shapes.size() > kMostListedShapes) throw usage_error("a list holds at most 100,000 shapes");
}

/// Whether the text opens an array of arrays or of strings, and not the first of many "[4, 8]".
bool is_json_list(std::string_view text) {
  text = trim(text);
  return text.starts_with('[') && trim(text.substr(1)).find_first_of("[\"") == 0;
}

/// A spreadsheet's errors start as comments do, and stand where a number should be.
std::string_view without_comment(std::string_view line) {
  const size_t mark = std::min(line.find('#'), line.size());
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (line.substr(mark).starts_with(error))
      throw usage_error(std::string("a cell holds ") + error);
  }
  return line.substr(0, mark);
}

/// Without their quotes. A separator within quotes or brackets is part of its cell.
Cells split_cells(std::string_view line, std::string_view separators) {
  Cells cells(1);
  bool quoted = false;
  int depth = 0;
  for (const char c : line) {
    depth += static_cast<int>(c == '[' || c == '(') - static_cast<int>(c == ']' || c == ')');
    if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && depth == 0 && separators.find(c) != std::string_view::npos) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

/// A line without its comment, and without the quotes and empty cells that a spreadsheet adds.
struct Line {
  explicit Line(std::string_view whole) {
    const std::string_view bare = without_comment(whole);
    constexpr const char* kFiller = ",;\t\r\" ";
    const size_t first = bare.find_first_not_of(kFiller);
    if (first == std::string_view::npos) return;
    const std::string_view margin = bare.substr(0, first);
    first_column = std::ranges::count_if(margin, [](char c) { return c != ' ' && c != '"'; });
    const std::string_view body = bare.substr(first, bare.find_last_not_of(kFiller) + 1 - first);
    if (body.size() > kLongestLine)
      throw usage_error(fmt::format("the line is too long: the limit is {} bytes", kLongestLine));
    const bool opens_quote = std::ranges::count(margin, '"') % 2 != 0;
    text = with_plain_spaces((opens_quote ? "\"" : "") + std::string(body));
    cells = split_cells(text, ";\t");
    has_columns = cells.size() > 1 || text.find('"') != std::string::npos;
    if (cells.size() == 1) cells = split_cells(text, ",");
  }

  std::string text;
  Cells cells;
  int64_t first_column = 0;
  bool has_columns = false;  ///< Quotes, semicolons or tabs show where each number ends.
};

/// Such as "rows,width" or "dim0,dim1", and not a mistyped shape such as "Bx4096".
bool is_heading(const Line& line) {
  const std::string text = join(line.cells, ",");
  const auto are_digits = [](unsigned char a, unsigned char b) {
    return std::isdigit(a) != 0 && std::isdigit(b) != 0;
  };
  return std::ranges::adjacent_find(text, are_digits) == text.end() &&
         std::ranges::none_of(split(text, ", "), [](const std::string& cell) {
           return cell.find_first_of("0123456789[(-") == 0;
         });
}

/// A cell that is one dimension, without the separators of thousands that it may have.
std::string dimension_in(std::string cell) {
  for (const char separator : {',', ' ', '\''}) {
    if (is_grouped(cell, separator)) std::erase(cell, separator);
  }
  if (cell.find_first_of(",;") != std::string::npos)
    throw usage_error("the cell " + quote(cell) + " is not a whole number");
  return cell;
}

class ShapeLines {
 public:
  explicit ShapeLines(std::string name) : name_(std::move(name)) {}

  void read(std::string_view whole) {
    ++number_;
    if (whole.empty()) return;
    try {
      read_line(Line(whole));
    } catch (const Error& error) {
      throw usage_error(fmt::format("{}:{}: {}", name_, number_, error.what()));
    }
  }

  std::vector<Shape> finish() {
    for (const auto& [rank, complaint] : doubts_) {
      if (!sure_ranks_.contains(rank)) throw usage_error(complaint);
    }
    if (shapes_.empty()) throw usage_error(name_ + " holds no shapes");
    if (std::ranges::max(shapes_, {}, &Shape::size).size() < heading_columns_) {
      throw usage_error(
          fmt::format("{}: the heading has {} columns, but no shape has as many "
                      "dimensions; is a column empty?",
                      name_, heading_columns_));
    }
    return std::move(shapes_);
  }

 private:
  void read_line(const Line& line) {
    if (line.cells.empty()) return;
    const std::optional<int64_t> above = std::exchange(first_column_, line.first_column);
    if (!above && is_heading(line)) {
      heading_columns_ = line.cells.size();
      sure_ranks_.insert(heading_columns_);
      return;
    }
    if (above && above != line.first_column)
      throw usage_error("it starts in another column than the line above; is a cell empty?");
    if (!line.has_columns) return read_plain(line.text);
    if (line.cells.size() == 1) return add_shapes(shapes_, line.cells.front());
    Cells dimensions(line.cells.size());
    std::ranges::transform(line.cells, dimensions.begin(), dimension_in);
    add_shapes(shapes_, join(dimensions, ", "));
  }

  /// "16,384" is two dimensions only if the heading, or else a line that is in no doubt, has two.
  void read_plain(const std::string& text) {
    const bool is_list = text.find_first_of("xX*[(") == std::string::npos;
    const std::vector<DigitGroups> doubtful = find_digit_groups(text, ", ");
    if (!is_list || doubtful.empty()) {
      add_shapes(shapes_, text);
      if (is_list && heading_columns_ < 2) sure_ranks_.insert(shapes_.back().size());
      return;
    }
    const bool has_commas = text.find(',') != std::string::npos;
    // Among commas that a space follows, one without a space is a separator of thousands.
    if (text.find(", ") != std::string::npos) return add_shapes(shapes_, text);
    Cells dimensions = split(text, has_commas ? "," : " ");
    if (!has_commas) std::erase(dimensions, "");
    add_shapes(shapes_, join(dimensions, ", "));
    doubts_.try_emplace(
        dimensions.size(),
        fmt::format("{}:{}: {} could be one number or two; write numbers without separators of "
                    "thousands, and the shape as {} or under a heading for each column",
                    name_, number_, quote(doubtful.front().whole), join(dimensions, "x")));
  }

  std::string name_;
  int64_t number_ = 0;
  std::optional<int64_t> first_column_;
  size_t heading_columns_ = 0;
  std::set<size_t> sure_ranks_;
  std::map<size_t, std::string> doubts_;  ///< The first about each count of dimensions.
  std::vector<Shape> shapes_;
};

}  // namespace

std::vector<Shape> read_shapes(const std::filesystem::path& path) {
  const std::string name = printable(path.string());
  const std::string text = read_text_file(path);
  if (is_json_list(text)) {
    std::vector<Shape> shapes;
    with_context(name, [&] {
      for (const Json& item : parse_json(text))
        add_shapes(shapes, item.is_string() ? item.get<std::string>() : dump_json(item));
    });
    return shapes;
  }
  const char ending = text.find('\n') == std::string::npos ? '\r' : '\n';
  ShapeLines lines(name);
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(ending, start), text.size());
    lines.read(std::string_view(text).substr(start, end - start));
    start = end + 1;
  }
  return lines.finish();
}

}  // namespace warpgauge
