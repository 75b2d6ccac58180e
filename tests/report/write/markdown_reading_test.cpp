// A user's Markdown on its way to a PDF engine.

#include "report/write/pdf/manuscript.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::HasSubstr;

std::string body_of(const std::string& markdown) {
  const TempDir folder;
  return report::manuscript_of(folder.write("a.md", markdown), {}).body;
}

TEST(MarkdownReading, TakesGitHubsExtensions) {
  EXPECT_THAT(body_of("~~old~~"), HasSubstr("<del>old</del>"));
  EXPECT_THAT(body_of("see https://example.org"), HasSubstr(R"(<a href="https://example.org">)"));
  EXPECT_THAT(body_of("- [ ] open"), HasSubstr("<code>[ ]</code>"));
  EXPECT_THAT(body_of("| a |\n|--:|\n| `x\\|y` |"),
              HasSubstr(R"(align="right"><code>x|y</code></td>)"));
}

TEST(MarkdownReading, KeepsOnlyHarmlessHtml) {
  EXPECT_EQ(body_of(R"(a <b style="color:red" onclick="f">b</b>)"), "<p>a <b>b</b></p>\n");
  EXPECT_EQ(body_of("<script>f()</script>"), "&lt;script>f()&lt;/script>\n");
  EXPECT_EQ(body_of("[a](javascript:f) <file:///a>"), "<p><a>a</a> <a>file:///a</a></p>\n");
}

TEST(MarkdownReading, NamesTheLineThatIsNotUtf8) {
  EXPECT_THAT(error_from([] { body_of("a\n5 \xb5s"); }), HasSubstr("a.md:2: this is not UTF-8"));
}

}  // namespace
}  // namespace warpgauge::testing
