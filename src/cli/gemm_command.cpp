// Turns the words of `gemm` into those of `run gemm/gemm`. The benchmark's own rules judge each
// flag in turn, so that an error can name the flag.

#include <algorithm>
#include <utility>

#include "cli/commands.hpp"
#include "cli/flag_names.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "measure/spec/settings.hpp"
#include "run/assignments.hpp"
#include "run/catalogue.hpp"

namespace warpgauge::cli {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMostShapes = 100'000;
constexpr const char* kAccumulate = "accumulate";

/// "64x64x32" or "[64, 64, 32]". Commas alone make a list of sizes.
bool is_whole_shape(const std::string& word) {
  return word.find_first_of("xX*[(") != std::string::npos || word.find("×") != std::string::npos;
}

std::vector<Shape> whole_shapes(const Words& words) {
  std::vector<Shape> shapes;
  for (const std::string& word : words) {
    for (Shape& shape : parse_shapes(word)) {
      if (shape.size() != 3) throw usage_error("the shape " + quote(word) + " is not MxNxK");
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

std::vector<int64_t> sizes_of(const char* side, const std::string& word) {
  return with_context(side, [&] { return parse_tokens({word}); });
}

std::vector<Shape> shapes_of(const Words& words) {
  if (std::ranges::all_of(words, is_whole_shape)) return whole_shapes(words);
  std::vector<Shape> shapes;
  if (words.size() == 1) {
    for (const int64_t side : sizes_of("M", words[0])) shapes.push_back({side, side, side});
    return shapes;
  }
  if (words.size() != 3) {
    throw usage_error("gemm takes M N K, MxNxK, or one size for a cube, not " +
                      quote(join(words, " ")));
  }
  const std::vector<int64_t> ms = sizes_of("M", words[0]);
  const std::vector<int64_t> ns = sizes_of("N", words[1]);
  const std::vector<int64_t> ks = sizes_of("K", words[2]);
  if (ms.size() * ns.size() > kMostShapes / ks.size())
    throw usage_error("M, N and K give more than 100,000 shapes");
  for (const int64_t m : ms) {
    for (const int64_t n : ns) {
      for (const int64_t k : ks) shapes.push_back({m, n, k});
    }
  }
  return shapes;
}

/// One of `choices`, or a type in any spelling.
std::string parse_sums(const std::string& text, const Words& choices) {
  std::string name = to_lower(trim(text));
  if (std::ranges::find(choices, name) != choices.end()) return name;
  try {
    return to_string(parse_dtype(text));
  } catch (const Error&) {
    throw usage_error(unknown_name("accumulation", text, choices));
  }
}

/// A flag that stands for `--set key=value`.
struct Assignment {
  std::string flag;  ///< As typed.
  std::string key;
  std::vector<Value> values;
};

class Translation {
 public:
  explicit Translation(const GemmOptions& options)
      : run_(options.run), gemm_(find_benchmark("gemm/gemm")), known_(known_parameters({&gemm_})) {
    run_.selection.patterns = {gemm_.name};
    read_sizes(options.sizes);
    read_impls(options.cublas_only);
    with_context(typed(kTypeFlag), [&] { read_dtypes(); });
    with_context("--set", [&] { read_assignments(); });
    read_sums(options.accumulate);
    add(kCudaCoresFlag, "cores", options.cuda_cores ? "cuda" : "");
    add("--layout", "layout", options.layout);
    add("--alpha", "alpha", options.alpha);
    add("--beta", "beta", options.beta);
    add("--batch", "batch", options.batch);
    add(kIterationsFlag, "iterations", options.iterations);
    add(kCornerFlag, "corner", options.corner ? "on" : "");
    keep_types_that_fit();
  }

  RunOptions take() { return std::move(run_); }

 private:
  [[nodiscard]] std::string typed(const char* flag) const { return typed_name(flag, run_.command); }

  [[nodiscard]] bool is_parameter(const std::string& key) const {
    return std::ranges::find(gemm_.parameters, key, &Parameter::name) != gemm_.parameters.end();
  }

  [[nodiscard]] const Parameter& known(const std::string& key) const {
    return *std::ranges::find(known_, key, &Parameter::name);
  }

  /// The smallest case of this type, with `given`.
  [[nodiscard]] Params smallest(DType dtype, Params given) const {
    given.update({{"dtype", to_string(dtype)}, {"shape", Shape{1, 1, 1}}});
    return gemm_.complete(given);
  }

  void read_sizes(const Words& words) {
    Selection& asked = run_.selection;
    if (asked.models.empty() && !asked.steps.tokens.empty())
      throw usage_error("--tokens needs --model");
    if (asked.models.empty() && words.empty())
      throw usage_error("gemm needs M N K, such as 4096 4096 4096, or --model");
    for (const Shape& shape : shapes_of(words)) {
      with_context("M N K", [&] { return element_count(shape); });
      asked.shapes.push_back(to_string(shape));
    }
  }

  void read_impls(bool cublas_only) {
    Words& impls = run_.selection.impls;
    if (cublas_only && !impls.empty())
      throw usage_error(typed(kCublasFlag) + " means --impl cublas; give only one of the two");
    if (cublas_only) impls = {"cublas"};
    if (!impls.empty()) return;
    for (const NativeImpl& impl : gemm_.native) impls.push_back(impl.name);
  }

  void read_dtypes() {
    for (const std::string& item : list_items(run_.selection.dtypes)) {
      for (const DType dtype :
           to_lower(item) == "all" ? gemm_.dtypes : std::vector{parse_dtype(item)}) {
        if (std::ranges::find(gemm_.dtypes, dtype) == gemm_.dtypes.end()) {
          throw usage_error(fmt::format("gemm takes {}, not {}", join(dtype_names(gemm_), ", "),
                                        to_string(dtype)));
        }
        if (std::ranges::find(dtypes_, dtype) == dtypes_.end()) dtypes_.push_back(dtype);
      }
    }
    if (dtypes_.empty()) dtypes_ = {gemm_.dtypes.front()};
  }

  /// As the benchmark spells it. Throws if no type could take it.
  [[nodiscard]] Value checked(const std::string& key, const Value& value) const {
    if (!is_parameter(key)) return *Settings(Timing::steady, {{key, value}}).changed.find(key);
    return *smallest(dtypes_.front(), {{key, value}}).find(key);
  }

  void read_assignments() {
    for (const auto& [key, values] : parse_value_lists(run_.selection.assignments, known_))
      assignments_.push_back({"--set", key, values});
  }

  void assign(const std::string& flag, const std::string& key, const Value& value) {
    if (std::ranges::find(assignments_, key, &Assignment::key) != assignments_.end())
      throw usage_error(fmt::format("{} means --set {}; give only one of the two", flag, key));
    assignments_.push_back({flag, key, {value}});
    run_.selection.assignments.push_back(key + "=" + to_string(value));
  }

  /// Nothing if `text` is empty.
  void add(const char* flag, const std::string& key, const std::string& text) {
    if (text.empty()) return;
    assign(typed(flag), key, with_context(typed(flag), [&] {
             return checked(key, parse_like(known(key).initial, trim(text)));
           }));
  }

  void read_sums(const std::string& text) {
    if (text.empty()) return;
    const std::string flag = typed(kSumsFlag);
    std::string sums =
        with_context(flag, [&] { return parse_sums(text, known(kAccumulate).choices); });
    if ((sums == "int8" || sums == "int4") && !std::ranges::all_of(dtypes_, is_floating)) {
      run_.notes.push_back(
          fmt::format("{} {}: the accumulators are int32, as for every integer type", flag, sums));
      sums = "int32";
    }
    assign(flag, kAccumulate, sums);
  }

  /// Throws a usage error that names the first flag which this type cannot take.
  void try_type(DType dtype) const {
    Params params = smallest(dtype, {});
    for (const Assignment& each : assignments_) {
      // The plan tries each value of a list.
      if (!is_parameter(each.key) || each.values.size() > 1) continue;
      with_context(each.flag, [&] {
        params.set(each.key, each.values.front());
        // For sums that are none of the choices, the type's own rule is the better message.
        if (each.flag == "--set") params = gemm_.complete(params);
        gemm_.resolve(params);
        return gemm_.problem(params);
      });
    }
  }

  void keep_types_that_fit() {
    Words& kept = run_.selection.dtypes;
    kept.clear();
    Words refusals;
    for (const DType dtype : dtypes_) {
      try {
        try_type(dtype);
        kept.push_back(to_string(dtype));
      } catch (const Error& error) {
        refusals.emplace_back(error.what());
        run_.notes.push_back(fmt::format("skipped {} for {}", to_string(dtype), error.what()));
      }
    }
    if (kept.empty()) throw usage_error(refusals.front());
  }

  RunOptions run_;
  const Benchmark& gemm_;
  std::vector<Parameter> known_;
  std::vector<DType> dtypes_;
  std::vector<Assignment> assignments_;  ///< Those of --set first.
};

}  // namespace

RunOptions as_run(const GemmOptions& options) { return Translation(options).take(); }

int execute(const GemmOptions& options) { return execute(as_run(options)); }

}  // namespace warpgauge::cli
