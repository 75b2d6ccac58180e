// Whatever is done to a good file, its reader gives a value or a usage error of one printable line,
// and what it accepts can be shown. WARPGAUGE_ROUNDS and --gtest_random_seed make a longer search.

#include <array>
#include <functional>
#include <random>

#include "core/environment.hpp"
#include "core/json.hpp"
#include "core/numbers.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "models/model.hpp"
#include "report/report.hpp"
#include "report/views/compare/changes.hpp"
#include "results/csv/reader.hpp"
#include "results/references.hpp"
#include "support/helpers.hpp"
#include "verdict/fleet/host_list.hpp"

namespace warpgauge::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::array kNumbers{"0",
                              "-1",
                              "1e308",
                              "-1e308",
                              "1e-320",
                              "0.5",
                              "2147483648",
                              "9223372036854775807",
                              "-9223372036854775808",
                              "18446744073709551616",
                              "null",
                              "true",
                              "[]",
                              "{}",
                              "\"\""};
constexpr std::array kPieces{"\"", ",", ";", ":",       "\n",   "\r",          "\t",
                             "[",  "]", "{", "}",       "\\",   "#",           "x",
                             "..", "^", "-", "\x1b[2J", "\xff", "\xef\xbb\xbf"};

class Damage {
 public:
  std::string to(std::string text) {
    for (size_t changes = 1 + below(3); changes > 0; --changes) change(text);
    return text;
  }

 private:
  size_t below(size_t limit) { return draw_() % limit; }

  /// Half of the changes keep the syntax, and give a number an extreme value.
  void change(std::string& text) {
    const size_t at = below(text.size() + 1);
    const size_t kind = below(8);
    if (kind == 0) text.insert(at, kPieces.at(below(kPieces.size())));
    if (kind == 1) text.erase(at, 1 + below(12));
    if (kind == 2) text.insert(at, text.substr(below(text.size() + 1), below(60)));
    if (kind == 3) text.replace(at, 1, 1, static_cast<char>(draw_()));
    const size_t digit = text.find_first_of("0123456789", at);
    if (kind < 4 || digit == std::string::npos) return;
    const size_t first = text.find_last_not_of("0123456789.", digit) + 1;
    text.replace(first, text.find_first_not_of("0123456789.", digit) - first,
                 kNumbers.at(below(kNumbers.size())));
  }

  std::mt19937_64 draw_{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
};

void survives_damage(const std::string& name, const std::string& good,
                     const std::function<void(const fs::path&)>& read) {
  const TempDir folder;
  read(folder.write(name, good));
  const std::string asked = environment("WARPGAUGE_ROUNDS");
  const int64_t rounds = asked.empty() ? 500 : parse_integer(asked);
  Damage damage;
  int64_t refused = 0;
  for (int64_t round = 0; round < rounds; ++round) {
    const std::string text = damage.to(good);
    try {
      read(folder.write(name, text));
    } catch (const Error& error) {
      ++refused;
      ASSERT_EQ(error.kind(), ErrorKind::usage) << error.what() << "\n" << printable(text);
      ASSERT_EQ(error.what(), printable(error.what())) << printable(text);
    } catch (const std::exception& error) {
      FAIL() << error.what() << "\n" << printable(text);
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

/// A few rows of each kind: ceilings, a kernel and its peers, a curve, findings and machine code.
ResultSet some_results() {
  const ResultSet& recorded = reference_named("ref:h100");
  ResultSet some{.runs = {recorded.runs.front()}};
  for (const auto& [name, most] : {std::pair{"memory/dram", 3},
                                   {"instruction/fma", 1},
                                   {"op/softmax", 4},
                                   {"memory/sector", 8},
                                   {"transfer/launch", 2},
                                   {"tensor/mma", 1}}) {
    int count = 0;
    for (Result row : recorded.results) {
      row.run = some.runs.front().id;
      if (row.benchmark == name && count++ < most) some.results.push_back(row);
    }
  }
  return some;
}

void show(const ResultSet& results) {
  for (const ReportFormat format : {ReportFormat::html, ReportFormat::csv, ReportFormat::json})
    EXPECT_FALSE(render_report(results, format).empty());
  EXPECT_EQ(render_terminal(results, false).find('\x1b'), std::string::npos);
  static const report::Side good{"good", some_results()};
  const report::Side damaged{"damaged", results};
  EXPECT_FALSE(
      render_changes_terminal(report::compare(good, damaged, {.limit = 0.05}), false).empty());
}

TEST(Damaged, Results) {
  const ResultSet good = some_results();
  std::string text = dump_json(to_json(good.runs.front())) + "\n";
  for (const Result& row : good.results) text += dump_json(to_json(row)) + "\n";
  survives_damage("results.jsonl", text, [](const fs::path& path) {
    ResultSet results;
    read_results(path, results);
    show(results);
  });
}

TEST(Damaged, Csv) {
  survives_damage("results.csv", render_report(some_results(), ReportFormat::csv),
                  [](const fs::path& path) {
                    ResultSet results;
                    read_csv(path, results);
                    show(results);
                  });
}

TEST(Damaged, Config) {
  const std::string good = R"({"model_type": "qwen3_moe", "hidden_size": 2048, "head_dim": 128,
      "num_attention_heads": 32, "num_key_value_heads": 4, "num_hidden_layers": 48,
      "intermediate_size": 6144, "moe_intermediate_size": 768, "num_experts": 128,
      "num_experts_per_tok": 8, "vocab_size": 151936, "partial_rotary_factor": 0.5})";
  survives_damage("config.json", good, [](const fs::path& path) {
    for (const auto& [dim, value] : load_model(path.string()).dims) {
      EXPECT_GE(value, 1) << to_string(dim);
      EXPECT_LE(value, kMaxDim) << to_string(dim);
    }
  });
}

TEST(Damaged, Shapes) {
  survives_damage("shape", "1..64x2^10x3Ki", [](const fs::path& path) {
    for (const Shape& shape : parse_shapes(read_binary_file(path))) {
      EXPECT_GE(element_count(shape), 1);
      EXPECT_EQ(parse_shapes(to_string(shape)), std::vector<Shape>{shape});
    }
  });
}

TEST(Damaged, Hosts) {
  survives_damage("hosts", "gpu[01-04,7] slots=8  # rack 1\nlogin2.example.org:4,b9\n",
                  [](const fs::path& path) {
                    for (const std::string& host : health::read_host_list(path))
                      EXPECT_EQ(host, printable(host));
                  });
}

}  // namespace
}  // namespace warpgauge::testing
