#include "api/boundary.hpp"
#include "api/prepared.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "gpu/host/devices.hpp"
#include "measure/check/checker.hpp"
#include "run/catalogue.hpp"

using namespace warpgauge;

struct wg_case {
  Problem problem;
  Kernel kernel;
  std::string description;
  std::optional<api::PreparedCalls> prepared;  ///< If the kernel has a preparation.
  std::optional<Error> refusal;                ///< If there is no kernel.
};

namespace {

using api::required;

/// The one that the key "impl" names, which it removes, or else the first.
const NativeImpl& take_impl(const Benchmark& benchmark, Json& given) {
  if (!given.contains("impl")) return benchmark.native.front();
  const Json name = given["impl"];
  given.erase("impl");
  std::vector<std::string> names;
  for (const NativeImpl& impl : benchmark.native) {
    if (name == impl.name) return impl;
    names.push_back(impl.name);
  }
  throw usage_error(fmt::format("{} has no kernel {}; it has {}", benchmark.name, dump_json(name),
                                join(names, ", ")));
}

/// Outside the operators, a case that this kernel cannot take is one for the others, and so it
/// still has its inputs and its reference.
void bind_kernel(wg_case& made, const Benchmark& benchmark, const NativeImpl& impl,
                 const Params& params) {
  try {
    made.kernel = impl.bind(params);
    // The weights of experts follow x and its routing.
    const int64_t first = benchmark.name == "gemm/moe" ? 3 : 1;
    // A step repacks only some of its weights, and reads its other inputs as they are.
    const int64_t kept =
        benchmark.name.starts_with("step/") ? std::ssize(made.problem.inputs) : first;
    if (made.kernel.preparation.launch)
      made.prepared.emplace(made.problem, made.kernel.preparation.size_bytes, first, kept);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::usage || benchmark.name.starts_with("op/")) throw;
    made.refusal = error;
    made.kernel = {[error](const Call&) { throw Error(error); }};
  }
}

void queue(const std::function<void(const Call&)>& launch, const Call& call) {
  try {
    launch(call);
  } catch (const Error&) {
    list_devices();  // If there is no GPU, this gives the better message.
    throw;
  }
}

std::vector<InputGenerator> generators_of(const Problem& problem, uint64_t seed,
                                          wg_pattern pattern) {
  if (pattern != WG_PATTERN_RANDOM && pattern != WG_PATTERN_SPARSE)
    throw usage_error("the pattern is not a wg_pattern");
  std::vector<InputGenerator> generators;
  generators.reserve(problem.inputs.size());
  for (int i = 0; i < std::ssize(problem.inputs); ++i) {
    generators.push_back(make_generator(
        problem, i, seed, pattern == WG_PATTERN_SPARSE ? Pattern::sparse : Pattern::random));
  }
  return generators;
}

void require_contiguous_inputs(const Problem& problem, const Call& call) {
  if (call.inputs.size() != problem.inputs.size()) {
    throw usage_error(
        fmt::format("expected {} inputs, not {}", problem.inputs.size(), call.inputs.size()));
  }
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Input& input = problem.inputs[i];
    if (const auto misfit =
            find_misfit(call.inputs[i], input.dtype, input.shape, Layout::contiguous)) {
      throw usage_error(input.name + " " + *misfit);
    }
  }
}

}  // namespace

const char* wg_version() { return version(); }

const char* wg_catalogue() {
  static const std::string json = catalogue_json(all_benchmarks());
  return json.c_str();
}

wg_status wg_case_create(const char* benchmark, const char* params_json, wg_case** created) {
  return api::guarded([&] {
    required(created, "created") = nullptr;
    const std::string name = &required(benchmark, "benchmark");
    const std::vector<const Benchmark*> found = select_benchmarks({name});
    if (found.size() != 1) throw usage_error(quote(name) + " names more than one benchmark");
    const Benchmark& chosen = *found.front();
    if (chosen.probe)
      throw usage_error(chosen.name +
                        " is a probe, and has no tensors; `warpgauge run` measures it");
    Json given = parse_json(&required(params_json, "params_json"));
    const NativeImpl& impl = take_impl(chosen, given);
    const Params params = chosen.complete(params_from_json(given));
    wg_case made{chosen.problem(params)};
    bind_kernel(made, chosen, impl, params);
    made.description = api::describe_case(chosen, params, made.kernel.workspace_bytes);
    *created = new wg_case(std::move(made));
  });
}

void wg_case_destroy(wg_case* self) { delete self; }

const char* wg_case_describe(const wg_case* self) {
  return self != nullptr ? self->description.c_str() : "null";
}

int64_t wg_case_workspace_bytes(const wg_case* self) {
  return self != nullptr ? self->kernel.workspace_bytes : 0;
}

int64_t wg_case_prepared_bytes(const wg_case* self) {
  return self != nullptr ? self->kernel.preparation.size_bytes : 0;
}

wg_status wg_case_prepare(const wg_case* self, const wg_call* call) {
  return api::guarded([&] {
    const wg_case& chosen = required(self, "the case");
    if (chosen.refusal) throw Error(*chosen.refusal);
    if (!chosen.prepared) throw usage_error("this kernel has nothing to prepare");
    queue(chosen.kernel.preparation.launch,
          chosen.prepared->for_preparation(api::from_c(required(call, "call"))));
  });
}

wg_status wg_case_launch(const wg_case* self, const wg_call* call) {
  return api::guarded([&] {
    Call arguments = api::from_c(required(call, "call"));
    if (required(self, "the case").prepared) {
      arguments = self->prepared->for_launch(std::move(arguments));
    } else {
      self->problem.validate(arguments);
    }
    const bool goes_without = self->kernel.can_do_without_workspace && call->workspace_bytes == 0;
    if (goes_without) arguments.context.workspace = nullptr;
    const int64_t needed_bytes = goes_without ? 0 : self->kernel.workspace_bytes;
    if (needed_bytes > 0 && (call->workspace == nullptr || call->workspace_bytes < needed_bytes ||
                             reinterpret_cast<uintptr_t>(call->workspace) % 16 != 0)) {
      throw usage_error(
          fmt::format("the workspace must have {} bytes, aligned to 16", needed_bytes));
    }
    queue(self->kernel.launch, arguments);
  });
}

wg_status wg_case_fill_host(const wg_case* self, const wg_call* call, uint64_t seed,
                            wg_pattern pattern) {
  return api::guarded([&] {
    const Call arguments = api::from_c(required(call, "call"));
    require_contiguous_inputs(required(self, "the case").problem, arguments);
    const std::vector<InputGenerator> generators = generators_of(self->problem, seed, pattern);
    for (size_t i = 0; i < generators.size(); ++i) fill_on_host(generators[i], arguments.inputs[i]);
  });
}

wg_status wg_case_check_host(const wg_case* self, const wg_call* call, uint64_t seed,
                             wg_pattern pattern) {
  std::optional<Flaw> flaw;
  const wg_status status = api::guarded([&] {
    const Call arguments = api::from_c(required(call, "call"));
    const Problem& problem = required(self, "the case").problem;
    require_contiguous_inputs(problem, arguments);
    if (arguments.outputs.size() != problem.outputs.size()) {
      throw usage_error(fmt::format("expected {} outputs, not {}", problem.outputs.size(),
                                    arguments.outputs.size()));
    }
    flaw = check_on_host(
        {problem, arguments, generators_of(problem, seed, pattern), {}, Author::others});
  });
  if (!flaw) return status;
  api::set_last_error(flaw->reason);
  return WG_ERROR_WRONG;
}
