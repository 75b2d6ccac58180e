// What users type: types, numbers, shapes, parameters and text.

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/numbers.hpp"
#include "core/params.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using testing::error_from;
using ::testing::HasSubstr;

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

/// Each text is refused with a message that holds the words given for it.
template <class Parse>
void expect_refused(const Parse& parse, const std::map<std::string, std::string>& cases) {
  for (const auto& entry : cases) {
    SCOPED_TRACE(entry.first);
    EXPECT_THAT(error_from([&] { parse(entry.first); }), HasSubstr(entry.second));
  }
}

TEST(Errors, ContextGoesFirstAndKeepsTheKind) {
  const auto fail = [] { with_context("--impl", [] { throw unsupported_error("not here"); }); };
  EXPECT_EQ(error_from(fail, ErrorKind::unsupported), "--impl: not here");
  EXPECT_EQ(with_context("--impl", [] { return 7; }), 7);
}

TEST(Types, HaveNamesAndSizes) {
  const std::map<std::string, int64_t> sizes{{"fp16", 2},  {"bf16", 2},  {"fp32", 4}, {"fp64", 8},
                                             {"int32", 4}, {"int64", 8}, {"bool", 1}};
  for (const auto& [name, size] : sizes) {
    const DType dtype = parse_dtype(name);
    EXPECT_EQ(to_string(dtype), name);
    EXPECT_EQ(size_of(dtype), size) << name;
    EXPECT_EQ(is_floating(dtype), name.find('f') != std::string::npos) << name;
  }
}

TEST(Types, TakeCommonSpellings) {
  for (const char* text : {"FP16", "half", "float16", " f16 ", "torch.float16"}) {
    EXPECT_EQ(parse_dtype(text), DType::fp16) << text;
  }
  EXPECT_EQ(parse_dtype("BFloat16"), DType::bf16);
  EXPECT_EQ(parse_dtype("float"), DType::fp32);
  EXPECT_EQ(parse_dtype("long"), DType::int64);
  expect_refused(parse_dtype, {{"fp23", "unknown type 'fp23'; did you mean 'fp32'?"},
                               {"", "choose from fp16, bf16"}});
}

TEST(Numbers, Integers) {
  const std::map<std::string, int64_t> cases{{" 4096 ", 4096},
                                             {"-3", -3},
                                             {"+3", 3},
                                             {"32_000", 32'000},
                                             {"64KiB", 65'536},
                                             {"64kb", 64'000},
                                             {"1.5 GB", 1'500'000'000},
                                             {"1.1MB", 1'100'000},
                                             {"2GiB", 2 * kGiB},
                                             {"1e6", 1'000'000},
                                             {"2^20", kMiB},
                                             {"2^62", int64_t{1} << 62},
                                             {"9223372036854775807", kLargest},
                                             {"+9007199254740993", 9'007'199'254'740'993}};
  for (const auto& [text, value] : cases) EXPECT_EQ(parse_integer(text), value) << text;
}

TEST(Numbers, BadIntegers) {
  for (const char* text :
       {"", "abc", "1.5", "12 apples", "0x10", "nan", "inf", "1,000", "2^-1", "+-3"}) {
    expect_refused(parse_integer, {{text, "is not a whole number"}});
  }
  for (const char* text : {"9223372036854775808", "2^63", "1e30", "99999999TiB"}) {
    expect_refused(parse_integer, {{text, "does not fit in 64 bits"}});
  }
  expect_refused(parse_integer, {{"4k", "1,000s or 1,024s"}});
}

TEST(Numbers, Reals) {
  EXPECT_EQ(parse_real(" 1e-6 "), 1e-6);
  EXPECT_EQ(parse_real("+.5"), 0.5);
  EXPECT_EQ(parse_real("-2"), -2);
  for (const char* text : {"", "nan", "inf", "1e999", "0,5", "1.5x", "+-1"}) {
    expect_refused(parse_real, {{text, "is not a number"}});
  }
}

TEST(Numbers, Switches) {
  for (const char* text : {"on", "TRUE", " Yes", "1"}) EXPECT_TRUE(parse_switch(text)) << text;
  for (const char* text : {"Off", "false", "no", "0"}) EXPECT_FALSE(parse_switch(text)) << text;
  expect_refused(parse_switch, {{"2", "'2' is neither on nor off"}});
}

TEST(Numbers, Durations) {
  const std::map<std::string, double> cases{
      {"90", 90}, {"90s", 90}, {"500ms", 0.5}, {"10m", 600}, {"1.5 H", 5400}};
  for (const auto& [text, seconds] : cases)
    EXPECT_DOUBLE_EQ(parse_duration_s(text), seconds) << text;
  for (const char* text : {"0", "-1", "soon", "1d", "1e300"}) {
    expect_refused(parse_duration_s, {{text, "is not a duration"}});
  }
}

TEST(Numbers, Arithmetic) {
  EXPECT_EQ(ceil_div(8, 4), 2);
  EXPECT_EQ(ceil_div(9, 4), 3);
  EXPECT_EQ(round_up(257, 256), 512);
  EXPECT_EQ(round_up(0, 256), 0);
  EXPECT_EQ(checked_add(kLargest - 1, 1), kLargest);
  EXPECT_EQ(checked_mul(kGiB, 4 * kGiB), int64_t{1} << 62);
  EXPECT_THAT(error_from([] { checked_add(kLargest, 1); }), HasSubstr("64 bits"));
  EXPECT_THAT(error_from([] { checked_mul(kGiB, 8 * kGiB); }), HasSubstr("64 bits"));
}

TEST(Shapes, HaveManySpellings) {
  for (const char* text :
       {"16x4096", "16X4096", "16 x 4096", "16*4096", "16,4096", "16 4096", "[16, 4096]",
        "(16, 4096)", "torch.Size([16, 4096])", "16\u00d74096", "2^4x4Ki"}) {
    EXPECT_THAT(parse_shapes(text), ElementsAre(Shape{16, 4096})) << text;
  }
  EXPECT_THAT(parse_shapes("(4096,)"), ElementsAre(Shape{4096}));
}

TEST(Shapes, RangesDoubleAndIncludeTheirEnd) {
  EXPECT_EQ(parse_shapes("1..6x8"), (std::vector<Shape>{{1, 8}, {2, 8}, {4, 8}, {6, 8}}));
  EXPECT_EQ(parse_shapes("3..6x1..2"), (std::vector<Shape>{{3, 1}, {3, 2}, {6, 1}, {6, 2}}));
  EXPECT_EQ(parse_shapes("5..5"), std::vector<Shape>{{5}});
  const std::vector<Shape> widest = parse_shapes("1..9223372036854775807");
  EXPECT_EQ(widest.size(), 64U);
  EXPECT_EQ(widest.back(), Shape{kLargest});
}

TEST(Shapes, NeverTakeASeparatorOfThousandsForADimension) {
  for (const char* text : {"12,288", "16,12,288", "16, 12,288", "16;12,288", "[16, 12,288]",
                           "16 12 288", "12\u00a0288", "12\u202f288", "1..16,384", "16,128"}) {
    expect_refused(parse_shapes, {{text, "could be one number or two"}});
  }
  expect_refused(parse_shapes,
                 {{"16x32.000", "separators of thousands"},
                  {"16x12,288", "separators of thousands"},
                  {"12,288", "write 12288 without separators of thousands, or 12x288"}});
  for (const char* text : {"16x128", "16, 128", "[16,128]", "(16, 128)", "16;128", "2^4,128"})
    EXPECT_THAT(parse_shapes(text), ElementsAre(Shape{16, 128})) << text;
  EXPECT_THAT(parse_shapes("4096,128"), ElementsAre(Shape{4096, 128}));
}

TEST(Numbers, WithAPointBeforeThreeDigitsAreNotWhole) {
  for (const char* text : {"4.000", "32.000", "1.000.000", "+1.000"})
    expect_refused(parse_integer, {{text, "separators of thousands"}});
  EXPECT_EQ(parse_integer("4096.000"), 4096);
  EXPECT_EQ(parse_integer("1.500 GB"), 1'500'000'000);
}

TEST(Shapes, Mistakes) {
  expect_refused(parse_shapes, {{"", "no dimensions"},
                                {"16x", "shape '16x': a dimension is missing"},
                                {"0x16", "at least 1"},
                                {"-4x16", "at least 1"},
                                {"4.5x16", "not a whole number"},
                                {"4,096", "separators of thousands"},
                                {"1,024x16", "mixes 'x' and ','"},
                                {"8..2", "runs backwards"},
                                {"1x1x1x1x1x1x1x1x1", "more than 8 dimensions"},
                                {"2^32x2^32", "64 bits"},
                                {"1..128x1..128x1..128x1..128x1..128x1..128", "more than 100000"},
                                {std::string(1001, '1'), "too long"}});
}

TEST(Shapes, Counts) {
  EXPECT_EQ(element_count({2, 3, 5}), 30);
  EXPECT_EQ(row_count({2, 3, 5}), 6);
  EXPECT_EQ(row_count({5}), 1);
  EXPECT_EQ(to_string(Shape{2, 3, 5}), "2x3x5");
  EXPECT_THAT(error_from([] { element_count({kGiB, kGiB, kGiB}); }), HasSubstr("64 bits"));
}

TEST(Parameters, KeepTheirOrderAndKinds) {
  Params params{{"dtype", "fp16"}, {"shape", Shape{16, 64}}, {"k", int64_t{5}}, {"pdl", true}};
  params.update({{"eps", 1e-6}, {"k", int64_t{50}}});
  EXPECT_EQ(to_string(params), "fp16 16x64 k=50 pdl=on eps=1e-06");
  EXPECT_EQ(params.dtype(), DType::fp16);
  EXPECT_EQ(params.shape(), (Shape{16, 64}));
  EXPECT_EQ(params.integer("k"), 50);
  EXPECT_EQ(params.real("k"), 50.0);
  EXPECT_EQ(params.real("eps"), 1e-6);
  EXPECT_TRUE(params.flag("pdl"));
  EXPECT_EQ(params.find("n"), nullptr);
  EXPECT_EQ(error_from([&] { return params.real("n"); }), "the parameter 'n' is missing");
  EXPECT_EQ(error_from([&] { return params.integer("eps"); }),
            "the parameter 'eps' must be a whole number");
}

TEST(Parameters, AreEqualInAnyOrder) {
  const Params params{{"a", int64_t{1}}, {"b", "x"}};
  EXPECT_EQ(params.key(), (Params{{"b", "x"}, {"a", int64_t{1}}}).key());
  EXPECT_NE(params.key(), (Params{{"b", "x"}, {"a", int64_t{2}}}).key());
}

TEST(Parameters, ReadBackWhatTheyPrint) {
  for (const Value& value :
       {Value(false), Value(int64_t{-7}), Value(0.1), Value("tanh"), Value(Shape{2, 3})}) {
    EXPECT_EQ(parse_like(value, to_string(value)), value);
  }
  EXPECT_THAT(error_from([] { parse_like(Shape{1}, "1..4"); }), HasSubstr("give one shape"));
}

TEST(Text, TrimSplitJoin) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim(" "), "");
  EXPECT_EQ(to_lower("AZ-\u00c9"), "az-\u00c9");
  EXPECT_THAT(split("a, b;;c,", ",;"), ElementsAre("a", "b", "", "c", ""));
  EXPECT_EQ(join({"a", "", "c"}, "--"), "a----c");
}

TEST(Text, PrintableKeepsLettersAndEscapesTheRest) {
  EXPECT_EQ(printable("caf\u00e9 \u6a21\u578b \U0001f600"), "caf\u00e9 \u6a21\u578b \U0001f600");
  EXPECT_EQ(printable("\x1b[2J\n\x7f"), R"(\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable(std::string(1, '\0')), R"(\x00)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");                               // A C1 control.
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");  // Right to left.
  EXPECT_EQ(printable("\xe0\x80\xaf"), R"(\xe0\x80\xaf)");                       // Overlong.
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");                       // A surrogate.
  EXPECT_EQ(printable("\xff\xe6\xa8"), R"(\xff\xe6\xa8)");                       // Cut short.
}

TEST(Text, QuoteIsShort) {
  EXPECT_EQ(quote("a\tb"), R"('a\x09b')");
  EXPECT_EQ(quote(std::string(5000, 'a')), "'" + std::string(120, 'a') + "...'");
}

TEST(Text, ShellWords) {
  EXPECT_EQ(shell_word("op/rms_norm,k=1.5"), "op/rms_norm,k=1.5");
  EXPECT_EQ(shell_word(""), "''");
  EXPECT_EQ(shell_word("op/*norm*"), "'op/*norm*'");
  EXPECT_EQ(shell_word("$HOME; a"), "'$HOME; a'");
  EXPECT_EQ(shell_word("it's"), R"('it'\''s')");
}

TEST(Text, NearestName) {
  const std::vector<std::string> valid{"add", "softmax", "rms_norm"};
  EXPECT_EQ(unknown_name("operator", "sotfmax", valid),
            "unknown operator 'sotfmax'; did you mean 'softmax'?");
  EXPECT_THAT(unknown_name("operator", "RMSNorm", valid), EndsWith("did you mean 'rms_norm'?"));
  EXPECT_THAT(unknown_name("operator", "gemm", valid),
              EndsWith("choose from add, softmax, rms_norm"));
  EXPECT_EQ(unknown_name("operator", "gemm", {}), "unknown operator 'gemm'");
  std::vector<std::string> many(20, "softmax");
  many.emplace_back("gelu");
  EXPECT_THAT(unknown_name("operator", "gemm", many), EndsWith("the nearest is 'gelu'"));
}

TEST(Text, Bytes) {
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(999'600), "1 MB");
  EXPECT_EQ(format_bytes(1.5e9), "1.5 GB");
}

}  // namespace
}  // namespace warpgauge
