#pragma once

// What a report says, apart from how any format shows it. All text is raw: each writer escapes it
// for its own medium, so no other code has to know which words came from a user.

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace warpgauge::report {

/// Emphasis only. The words must carry the meaning too, since some outputs have no colour.
/// In rising order of the attention that they ask for.
enum class Tone { plain, muted, strong, good, warning, bad };

struct Cell {
  std::string text;             ///< Empty if there is nothing to show.
  std::optional<double> value;  ///< The figure behind `text`, unrounded, in its metric's unit.
  Tone tone = Tone::plain;
};

enum class ColumnKind {
  text,
  number,
  interval,  ///< The uncertainty of the column before it.
  meter,     ///< A percentage, with a bar where the format can draw one.
};

struct Column {
  std::string title;
  ColumnKind kind = ColumnKind::text;
};

struct Row {
  std::vector<Cell> cells;  ///< May stop short of the last column.
  Cell remark;              ///< Takes the room after the last cell: why there are no figures.
  std::string command;      ///< Repeats the measurement.
};

/// Rows that belong together, such as the implementations of one case.
struct RowGroup {
  std::string title;
  std::string subtitle;
  std::vector<Row> rows;
};

struct Footnote {
  std::string mark;
  std::string text;
  Tone tone = Tone::muted;
};

struct Table {
  std::vector<Column> columns;
  std::vector<RowGroup> groups;
  std::vector<Footnote> footnotes;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

struct Fact {
  std::string label;
  std::string text;
};
using Facts = std::vector<Fact>;

using Block = std::variant<Paragraph, Facts, Table>;

struct Section {
  int level = 1;  ///< 1, or 2 for a part of the last section of level 1.
  std::string title;
  std::string subtitle;
  std::vector<Block> blocks;
};

struct Document {
  std::string title;
  std::vector<Block> preface;
  std::vector<Section> sections;
};

/// Removes the columns, other than the first, in which no row has anything to show.
void drop_empty_columns(Table& table);

}  // namespace warpgauge::report
