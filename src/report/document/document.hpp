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
  std::optional<size_t> section;  ///< The place in Document::sections of the one that says more.
};

enum class ColumnKind {
  text,
  number,
  interval,  ///< The uncertainty of the column before it.
  meter,     ///< A percentage, with a bar where the format can draw one.
  code,      ///< Machine code. It comes last, so that a terminal can cut it short.
  remark,    ///< The last, which no cell reaches: it heads the remarks of the rows.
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

/// A table that stays out of the way until it is asked for. A terminal leaves it out.
struct Folded {
  std::string summary;
  Table table;
};

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  std::string title;
  double low = 0;
  double high = 1;  ///< Above `low`.
  bool logarithmic = false;
  std::vector<Tick> ticks;

  /// From 0 at `low` to 1 at `high`.
  [[nodiscard]] double place(double value) const;
};

struct Point {
  double x = 0;
  double y = 0;
  std::string text;  ///< Both, in words.
  std::string name;  ///< If a roofline is to write one beside it.
};

/// More cannot be told apart in a terminal, or by their dashes.
constexpr size_t kMostSeries = 6;

/// Enough for a roofline to name every peer.
constexpr size_t kColours = 12;

/// The colour of a limit, whose line has no dots.
constexpr size_t kInk = kColours;

struct Pen {
  size_t colour = 0;
  size_t dashes = 0;  ///< Below kMostSeries. 0 is a solid line.
  bool is_hollow = false;
};

struct Series {
  std::string name;           ///< May be empty if the chart has no other.
  std::vector<Point> points;  ///< From left to right.
  Pen pen;
};

/// A place along the x axis where a finding says that the curve turns.
struct Knee {
  double x = 0;
  std::string label;
  std::string text;
};

/// Curves, with their figures as tables too, so that each format can choose.
struct Chart {
  Axis x;
  Axis y;
  std::string measure;       ///< What the cells of `pivot` hold: "latency (cycles)".
  std::string series_title;  ///< "by hint".
  std::vector<Series> series;
  std::vector<Knee> knees;          ///< From left to right.
  std::vector<Paragraph> warnings;  ///< About some of the points. The tables mark which.
  Table pivot;                      ///< A line for each x, and a column for each series.
  Folded points;                    ///< A line for each point.
  std::string knee_name = "knee";   ///< For a legend that has no room for their labels.
  std::string subject;              ///< If the section's title does not say it all.
};

/// Small charts side by side, whose figures are in other tables. A terminal leaves them out.
struct Plots {
  std::vector<Chart> charts;
};

struct Roof {
  std::string name;
  std::string figure;
  Point left;
  Point right;
};

/// Kernels under the card's ceilings: their rate of operations against their operations per byte.
/// A terminal leaves it out.
struct Roofline {
  Axis x;
  Axis y;
  std::vector<Roof> roofs;     ///< The level ones from the highest down.
  std::vector<Series> series;  ///< Points that no line joins, in any order. Ours come first.
  Folded points;               ///< A line for each point.
  std::string absent;          ///< Says which kernels and cases are not drawn, if there are any.
};

struct Bar {
  std::string label;
  double floor = 0;
  double whole = 0;  ///< 0 if only the floor is known.
  std::string text;  ///< Beside its end.
};

/// Times as level bars, each split at its floor. Its figures are in a table, so a terminal leaves
/// it out.
struct Breakdown {
  std::string subject;
  std::vector<Bar> bars;
};

struct Highlight {
  std::string label;
  std::string figure;
  std::string detail;
};

/// What to know of a card before anything else. A terminal leaves it out.
struct Summary {
  std::string title;
  std::string subtitle;
  Paragraph state;  ///< Whether anything is off.
  std::vector<Highlight> highlights;
};

using Block =
    std::variant<Paragraph, Facts, Table, Folded, Chart, Plots, Roofline, Breakdown, Summary>;

struct Section {
  int level = 1;  ///< 1, or 2 for a part of the last section of level 1.
  std::string title;
  std::string subtitle;
  std::string warning;  ///< About all of its figures, for the heading.
  std::vector<Block> blocks;
  bool is_narrow = false;  ///< A wide screen has room for two such side by side.
};

struct Document {
  std::string title;
  std::vector<Block> preface;
  std::vector<Section> sections;
  bool has_links_to_sections = false;  ///< Whether a page lists those of level 1 after its preface.
};

/// A section of level 2 that starts with `block`.
void add_part(Document& document, std::string title, Block block);

/// To the preface.
void add_warnings(Document& document, const std::vector<std::string>& warnings);

/// Removes the columns, other than the first, in which no row has anything to show.
void drop_empty_columns(Table& table);

}  // namespace warpgauge::report
