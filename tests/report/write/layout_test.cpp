// Where things stand on a page or a screen.

#include "core/text.hpp"
#include "report/document/axes.hpp"
#include "report/reading.hpp"
#include "report/write/characters.hpp"
#include "report/write/pdf/manuscript.hpp"
#include "report/write/pdf/side_by_side.hpp"
#include "report/write/pdf/table_fit.hpp"
#include "report/write/screen.hpp"
#include "results/probe_fixtures.hpp"

namespace warpgauge::testing {
namespace {

using report::Table;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

Table points(int count) {
  Table table{.columns = {{"x"}, {"y"}}};
  report::RowGroup& group = table.groups.emplace_back();
  for (int x = 0; x < count; ++x) {
    group.rows.push_back({.cells = {{std::to_string(x)}, {std::to_string(x * x)}}});
  }
  return table;
}

std::vector<std::string> line_of(const Table& table, size_t line) {
  std::vector<std::string> texts;
  for (const report::Cell& cell : table.groups.at(0).rows.at(line).cells)
    texts.push_back(cell.text);
  return texts;
}

TEST(Width, CountsColumnsAndNotBytes) {
  EXPECT_EQ(report::terminal_width(""), 0);
  EXPECT_EQ(report::terminal_width("5 µs ±1%"), 8);
  EXPECT_EQ(report::terminal_width("模型：a\U0001f600"), 9);
  EXPECT_EQ(report::width_in_ems("模型"), 2);
}

TEST(SideBySide, StripsAreReadDownwards) {
  const Table table = report::side_by_side(points(9), {});
  EXPECT_THAT(table.columns, SizeIs(5));
  EXPECT_THAT(table.groups.at(0).rows, SizeIs(5));
  EXPECT_THAT(line_of(table, 0), ElementsAre("0", "0", "", "5", "25"));
  EXPECT_THAT(line_of(table, 4), ElementsAre("4", "16", "", "", ""));
}

TEST(SideBySide, LargerTypeGivesFewerStrips) {
  EXPECT_LT(report::side_by_side(points(132), {.font_size = 20}).columns.size(),
            report::side_by_side(points(132), {}).columns.size());
}

TEST(SideBySide, AShortTableAndOneWithNotesStayAsTheyAre) {
  EXPECT_THAT(report::side_by_side(points(7), {}).columns, SizeIs(2));
  Table noted = points(100);
  noted.columns[1].title = "notes";
  EXPECT_THAT(report::side_by_side(noted, {}).columns, SizeIs(2));
}

TEST(TableFit, AnInstructionsNameIsNotBroken) {
  EXPECT_EQ(report::TableFit().add(0, "cvt.rn.satfinite.e4m3x2.f16x2", false), "");
  EXPECT_EQ(report::TableFit().add(0, "a label of several words that is long", false), "prose");
}

TEST(TableFit, AVeryWideTableHasItsCodeUnderEachRow) {
  const auto printed = [](size_t figures) {
    Table table{.columns = std::vector<report::Column>(figures, {"figure"})};
    table.columns.push_back({"SASS", report::ColumnKind::code});
    report::Row row{.cells = std::vector<report::Cell>(figures, {"1,000,000"})};
    row.cells.push_back({"HMMA"});
    table.groups.emplace_back().rows.push_back(row);
    return report::manuscript_of(report::Document{.preface = {table}}, {}).opening;
  };
  EXPECT_THAT(printed(4), HasSubstr(R"(1,000,000</td><td class="code">HMMA)"));
  EXPECT_THAT(printed(14), HasSubstr(R"(<tr><td></td><td colspan="13" class="prose">HMMA)"));
}

TEST(Axes, TheUsualRangeOfSizesHasATickAtEachFactorOfFour) {
  const report::Axis axis = report::parameter_axis("size_bytes", {4096, 8192, 16384, 1 << 28});
  ASSERT_THAT(axis.ticks, SizeIs(9));
  EXPECT_EQ(axis.ticks[1].label, "16 KiB");
  EXPECT_EQ(axis.ticks[8].label, "256 MiB");
}

TEST(ProbeColumns, TheUnitsOfOneQuantityStandTogether) {
  std::vector<Result> rows = form_rows(2);
  for (Result& row : rows) row.metrics.insert({{metric::kOps, 9}, {metric::kLatency, 2}});
  EXPECT_THAT(render_report(one_run(rows), ReportFormat::md),
              HasSubstr("| latency (cycles) | latency (ns) | GOP/s | per clock per SM |"));
}

TEST(Screen, ChineseWrapsAtItsCommasAndLosesNothing) {
  std::string text;
  for (int i = 0; i < 40; ++i) text += "基准测试，";
  report::Screen screen(false);
  screen.wrap(0, 0, text, "");
  std::string joined;
  for (const std::string& line : split(screen.take(), "\n")) {
    EXPECT_LE(report::width_of(line), report::kLineWidth);
    joined += line;
  }
  EXPECT_EQ(joined, text);
}

}  // namespace
}  // namespace warpgauge::testing
