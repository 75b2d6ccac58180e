#include "models/formula.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// 0 if it is not known.
double operand(const std::string& word, const Config& config, const Draft& draft) {
  if (std::isdigit(word.front()) != 0) return parse_real(word);
  if (const auto dim = find_dim(word); dim && draft[*dim] != 0)
    return static_cast<double>(draft[*dim]);
  return config.factor(word, kMaxDim).value_or(0);
}

double apply(const std::string& operation, double left, double right) {
  if (operation == "x") return left * right;
  if (operation == "/") return left / right;
  if (operation == "+") return left + right;
  return std::ceil(left / right) * right;
}

bool is_set(const std::string& key, const Config& config) {
  const std::optional<int64_t> number = config.integer(key);
  return number ? *number > 0 : config.flag(key) == true;
}

int64_t value_of(const std::string& formula, const Config& config, const Draft& draft) {
  // Far past kMaxDim, which the draft enforces, and still an int64_t.
  constexpr double kLargest = 1e18;
  std::vector<std::string> words = split(formula, " ");
  if (words.size() > 2 && words[words.size() - 2] == "if") {
    if (!is_set(words.back(), config)) return 0;
    words.resize(words.size() - 2);
  }
  if (words.size() == 1 && !find_dim(words.front())) return config.size(words.front());
  double value = operand(words.front(), config, draft);
  for (size_t i = 1; i < words.size() && value != 0; i += 2) {
    const double right = operand(words.at(i + 1), config, draft);
    value = right == 0 ? 0 : std::floor(apply(words[i], value, right));
  }
  return static_cast<int64_t>(std::min(value, kLargest));
}

}  // namespace

Outcome evaluate(const std::vector<std::string>& formulas, const Config& config,
                 const Draft& draft) {
  for (const std::string& formula : formulas) {
    if (const int64_t value = value_of(formula, config, draft); value != 0) return {value, formula};
  }
  return {};
}

}  // namespace warpgauge
