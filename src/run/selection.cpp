#include "run/selection.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/ptx_parameter.hpp"
#include "core/text.hpp"
#include "measure/settings.hpp"

namespace warpgauge {
namespace {

constexpr std::array kSizeClassNames{"quick", "reference", "small", "large", "model"};
constexpr size_t kMostListedShapes = 100'000;
constexpr size_t kLongestHeading = 1000;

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

/// A line without its comment, and without the quotes and empty cells that a spreadsheet adds.
struct BareLine {
  explicit BareLine(std::string_view line) : text(without_comment(line)) {
    std::erase(text, '"');
    std::ranges::replace_if(text, [](char c) { return c == ';' || c == '\t'; }, ',');
    text.erase(text.find_last_not_of(", \r") + 1);
    const std::string margin = text.substr(0, text.find_first_not_of(", "));
    first_column = std::ranges::count(margin, ',');
    text.erase(0, margin.size());
  }

  std::string text;
  int64_t first_column = 0;
};

/// Such as "rows,width" or "dim0,dim1", and not a mistyped shape such as "Bx4096".
bool is_heading(const std::string& line) {
  if (line.size() > kLongestHeading) return false;
  const auto are_digits = [](unsigned char a, unsigned char b) {
    return std::isdigit(a) != 0 && std::isdigit(b) != 0;
  };
  return std::ranges::adjacent_find(line, are_digits) == line.end() &&
         std::ranges::none_of(split(line, ", "), [](const std::string& cell) {
           return cell.find_first_of("0123456789[(-") == 0;
         });
}

std::string key_of(std::string_view pair) { return to_lower(trim(pair.substr(0, pair.find('=')))); }

void add_pairs(std::vector<std::string>& pairs, std::string_view option) {
  const size_t first_of_option = pairs.size();
  size_t code = 0;
  const auto starts_code = [](std::string_view rest) {
    return rest.find('=') != std::string_view::npos && key_of(rest) == kPtxParameter;
  };
  while (code < option.size() && !starts_code(option.substr(code)))
    code = std::min(option.find(',', code), option.size() - 1) + 1;
  if (code > 0 || option.empty()) {
    for (const std::string& item : list_items({std::string(option.substr(0, code))})) {
      if (item.find('=') != std::string::npos) {
        pairs.push_back(item);
      } else if (pairs.size() > first_of_option) {
        pairs.back() += "," + item;
      } else {
        throw usage_error("expected KEY=VALUE, not " + quote(item));
      }
    }
  }
  if (code < option.size()) pairs.emplace_back(option.substr(code));
}

}  // namespace

std::string to_string(SizeClass size_class) {
  return kSizeClassNames.at(static_cast<size_t>(size_class));
}

std::vector<std::string> list_items(const std::vector<std::string>& given) {
  std::vector<std::string> items = split(join(given, ","), ",");
  std::erase(items, "");
  if (items.empty() && !given.empty()) throw usage_error("the value is empty");
  return items;
}

std::vector<SizeClass> parse_size_classes(const std::vector<std::string>& given) {
  std::vector<SizeClass> classes;
  for (const std::string& item : list_items(given)) {
    const auto* name = std::ranges::find(kSizeClassNames, to_lower(item));
    if (name != kSizeClassNames.end()) {
      classes.push_back(static_cast<SizeClass>(name - kSizeClassNames.begin()));
    } else if (to_lower(item) == "all") {
      // A shape in two classes counts for the first, and every reference shape is also quick.
      using enum SizeClass;
      classes.insert(classes.end(), {reference, quick, small, large, model});
    } else {
      std::vector<std::string> valid(kSizeClassNames.begin(), kSizeClassNames.end());
      valid.emplace_back("all");
      throw usage_error(unknown_name("size class", item, valid));
    }
  }
  return classes;
}

std::vector<int64_t> parse_tokens(const std::vector<std::string>& given) {
  if (given.empty()) return {1, 16, 4096};
  std::vector<int64_t> counts;
  for (const std::string& item : list_items(given)) {
    try {
      for (const Shape& count : parse_shapes(item)) {
        if (count.size() != 1) throw usage_error("it is a shape");
        counts.push_back(count[0]);
      }
    } catch (const Error&) {
      throw usage_error(quote(item) + " is neither a count such as 4096 nor a range such as 1..64");
    }
  }
  return counts;
}

std::vector<std::string> parse_impls(const std::vector<std::string>& given,
                                     const std::vector<const Benchmark*>& benchmarks,
                                     std::vector<std::string> also_valid) {
  static const std::map<std::string, std::string> aliases{{"pytorch", "torch"},
                                                          {"eager", "torch"},
                                                          {"compile", "torch_compile"},
                                                          {"torch.compile", "torch_compile"},
                                                          {"torch-compile", "torch_compile"}};
  std::vector<std::string> valid = std::move(also_valid);
  for (const Benchmark* benchmark : benchmarks) {
    for (const std::string& impl : benchmark->impls()) {
      if (std::ranges::find(valid, impl) == valid.end()) valid.push_back(impl);
    }
  }
  std::vector<std::string> impls;
  for (const std::string& item : list_items(given)) {
    const std::string lower = to_lower(item);
    if (lower == "all") {
      impls.insert(impls.end(), valid.begin(), valid.end());
      continue;
    }
    impls.push_back(aliases.contains(lower) ? aliases.at(lower) : lower);
    if (std::ranges::find(valid, impls.back()) == valid.end()) {
      throw usage_error(unknown_name("implementation", item, valid));
    }
  }
  return impls.empty() ? valid : impls;
}

std::vector<Parameter> known_parameters(const std::vector<const Benchmark*>& benchmarks) {
  std::vector<Parameter> known = measurement_parameters();
  for (const Benchmark* benchmark : benchmarks) {
    known.insert(known.end(), benchmark->parameters.begin(), benchmark->parameters.end());
  }
  return known;
}

Params parse_assignments(const std::vector<std::string>& given,
                         const std::vector<Parameter>& known) {
  std::vector<std::string> pairs;
  for (const std::string& option : given) add_pairs(pairs, option);
  Params params;
  for (const std::string& pair : pairs) {
    const std::string key = key_of(pair);
    if (key == "dtype" || key == "shape" || key == "seed")
      throw usage_error("use --" + key + " for that");
    const auto parameter = std::ranges::find(known, key, &Parameter::name);
    if (parameter == known.end()) {
      std::vector<std::string> valid(known.size());
      std::ranges::transform(known, valid.begin(), &Parameter::name);
      throw usage_error(unknown_name("key", key, valid));
    }
    const std::string value(trim(pair.substr(pair.find('=') + 1)));
    params.set(key, key == kPtxParameter ? value : with_context(key, [&] {
                 return parse_like(parameter->initial, value);
               }));
  }
  return params;
}

std::vector<Shape> read_shapes(const std::filesystem::path& path) {
  const std::string name = printable(path.string());
  std::string text = read_text_file(path);
  std::vector<Shape> shapes;
  if (is_json_list(text)) {
    with_context(name, [&] {
      for (const Json& item : parse_json(text))
        add_shapes(shapes, item.is_string() ? item.get<std::string>() : dump_json(item));
    });
    return shapes;
  }
  const char ending = text.find('\n') == std::string::npos ? '\r' : '\n';
  int64_t number = 0;
  std::optional<int64_t> first_column;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(ending, start), text.size());
    const std::string_view whole = std::string_view(text).substr(start, end - start);
    start = end + 1;
    ++number;
    if (whole.empty()) continue;
    try {
      const BareLine line(whole);
      if (line.text.empty()) continue;
      const std::optional<int64_t> above = std::exchange(first_column, line.first_column);
      if (!above && is_heading(line.text)) continue;
      if (above && above != line.first_column)
        throw usage_error("it starts in another column than the line above; is a cell empty?");
      add_shapes(shapes, line.text);
    } catch (const Error& error) {
      throw usage_error(name + ":" + std::to_string(number) + ": " + error.what());
    }
  }
  if (shapes.empty()) throw usage_error(name + " holds no shapes");
  return shapes;
}

}  // namespace warpgauge
