#pragma once

// What the user asked to run, and the readers of each option's text.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"
#include "run/model_steps.hpp"

namespace warpgauge {

/// As typed. Each list has an entry for each time that its option was given.
struct Selection {
  std::vector<std::string> patterns;
  std::vector<std::string> dtypes;
  std::vector<std::string> shapes;
  std::vector<std::string> shape_files;
  std::vector<std::string> models;
  StepOptions steps;
  std::vector<std::string> sizes;
  std::vector<std::string> impls;
  std::vector<std::string> assignments;
  std::vector<std::string> plugins;
  std::string timing = "steady";
  std::string seed;
  std::string sample;
  bool energy = false;
  bool counters = false;
  bool profile = false;

  bool operator==(const Selection&) const = default;
};

std::string to_string(SizeClass size_class);

/// The items of an option that repeats and takes commas. An option with no item is an error.
std::vector<std::string> list_items(const std::vector<std::string>& given);

std::vector<SizeClass> parse_size_classes(const std::vector<std::string>& given);

/// "1,16,256": three or more powers of two that rise. Nobody means 1 and 16,256 by that.
bool is_doubling_list(const std::vector<int64_t>& counts);

/// Counts, and ranges that double. With none, the default counts. A list that could be a number
/// with separators of thousands is an error.
std::vector<int64_t> parse_tokens(const std::vector<std::string>& given, bool allows_zero = false);

/// Takes the names that people use for the peers too, such as "torch.compile".
std::vector<std::string> parse_impls(const std::vector<std::string>& given,
                                     const std::vector<const Benchmark*>& benchmarks,
                                     std::vector<std::string> also_valid = {});

/// A shape a line, with blank lines, # comments and a heading allowed; or a JSON array of shapes.
std::vector<Shape> read_shapes(const std::filesystem::path& path);

}  // namespace warpgauge
