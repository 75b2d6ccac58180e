#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/display.hpp"
#include "core/error.hpp"
#include "core/metrics.hpp"
#include "core/params.hpp"
#include "measure/spec/problem.hpp"

namespace warpgauge {

struct Model;
class ProbeContext;

enum class SizeClass { quick, reference, small, large, model };

struct IntegerRange {
  int64_t least = 0;
  int64_t most = 0;
  int64_t multiple = 1;
  bool powers_of_two = false;

  [[nodiscard]] bool holds(int64_t value) const;
};

/// A named parameter, which `--set` changes.
struct Parameter {
  std::string name;
  Value initial;  ///< An empty shape makes it optional: a case has it only if it is given.
  std::string help;
  /// A probe runs through its values unless one is given, and `initial` only shows their kind.
  bool is_swept = false;
  std::vector<std::string> choices;  ///< If there are any, no other text is valid.
  std::optional<IntegerRange> range;
  /// Setting it leaves out the cases that have another value. "q/o" is both "q" and "o".
  bool selects = false;
};

/// The parameters that a model gives a benchmark, and what the shape's dimensions are there.
struct ModelCase {
  Params params;
  std::vector<std::string> dims;
};

/// What a model works on in one step.
struct ModelStep {
  int64_t tokens = 1;   ///< New ones, in each sequence.
  int64_t batch = 1;    ///< Of sequences.
  int64_t context = 0;  ///< Earlier tokens, in each sequence's cache.

  /// Of the activations.
  [[nodiscard]] int64_t rows() const;
};

/// Throws an unsupported error if the model lacks a dimension, and gives nothing if it has no such
/// layer.
using ModelRule = std::function<std::vector<ModelCase>(const Model&, const ModelStep&)>;

/// Where a benchmark's cases come from. Each gives "shape" and any other parameters that it fixes.
struct Sizes {
  std::function<std::vector<Params>(SizeClass, DType)> by_class;
  std::vector<ModelRule> by_model;
};

/// What a program does once for its constant inputs, such as a plan or a repacking. It is not
/// timed, and runs again when the inputs are drawn again.
struct Preparation {
  int64_t size_bytes = 0;
  std::function<void(const Call&)> launch;  ///< Writes LaunchContext::prepared.
};

/// An implementation in this library, ready for one case.
struct Kernel {
  std::function<void(const Call&)> launch;
  int64_t workspace_bytes = 0;
  bool uses_pdl = true;
  std::vector<std::string> notes;  ///< For its row.
  /// Other ways to do the same. A run times them all, and keeps the fastest. They share its
  /// preparation.
  std::vector<Kernel> candidates;
  Preparation preparation;
  bool can_do_without_workspace = false;  ///< It then gets a null one, and may be slower.
  /// It never waits for the GPU, but may have more launches than a stream holds behind a gate.
  bool has_many_launches = false;
};

struct NativeImpl {
  std::string name;
  std::function<Kernel(const Params&)> bind;
};

/// A benchmark declares. It never times, prints or parses.
struct Benchmark {
  std::string name;  ///< "group/name".
  std::string summary;
  std::string bytes_formula;
  std::string flops_formula;
  std::vector<DType> dtypes;  ///< The first is the default. With none, it has no "dtype".
  std::vector<Parameter> parameters;
  bool takes_shape = true;
  Sizes sizes;
  /// Needs no GPU. Throws a usage error if the parameters do not go together.
  std::function<Problem(const Params&)> problem;
  std::vector<NativeImpl> native;
  std::string primary = metric::kTime;
  bool in_overview = false;
  Params
      overview_values;  ///< Of parameters that multiply its cases: the overview takes these only.
  /// If set, it takes the place of `problem` and of the kernels.
  std::function<void(ProbeContext&)> probe;
  std::string needs;  ///< A parameter without which a run leaves it out.
  /// Replaces the defaults that depend on other parameters, so that a row says what was used.
  std::function<void(Params&)> resolve;
  Display display;

  /// Native ones first, then the peers that the Python worker brings.
  [[nodiscard]] std::vector<std::string> impls() const;

  /// Null for one in Python.
  [[nodiscard]] const NativeImpl* find_native(std::string_view impl) const;

  /// `given` with the defaults of the parameters that it lacks, in the order of declaration.
  /// Throws a usage error for a name or a type that the benchmark does not have.
  [[nodiscard]] Params complete(const Params& given) const;
};

/// Defining one at namespace scope enters a benchmark in the catalogue.
struct Registration {
  explicit Registration(Benchmark benchmark);
};

/// A probe's one case gives a row for each value of its swept parameters.
Benchmark make_probe(std::string name, std::string summary, std::vector<Parameter> parameters,
                     std::function<void(ProbeContext&)> probe);
Registration register_probe(std::string name, std::string summary,
                            std::vector<Parameter> parameters,
                            std::function<void(ProbeContext&)> probe, bool in_overview = false,
                            Display display = {});

/// Every registered benchmark, by name.
std::vector<const Benchmark*> all_benchmarks();

/// Takes the full name. Throws a usage error with the nearest one.
const Benchmark& find_benchmark(std::string_view name);

}  // namespace warpgauge
