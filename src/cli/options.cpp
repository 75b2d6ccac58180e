#include "cli/options.hpp"

#include <CLI/CLI.hpp>

#include "cli/flag_names.hpp"
#include "core/text.hpp"

namespace warpgauge::cli {
namespace {

/// An empty value is most often a shell variable that is not set, and must not mean the default.
std::string fault_of_value(const std::string& value) {
  if (trim(value).empty()) return "the value is empty";
  return value.starts_with("--") ? "the value is missing before " + quote(value) : "";
}

/// An option that may repeat. It takes one word each time, exactly as typed, so that a pattern may
/// follow it and "[16, 4096]" stays one shape.
void add_repeating(CLI::App& command, const std::string& name, const std::string& value_name,
                   std::vector<std::string>& values, const std::string& help) {
  command.add_option(name, values, help)
      ->type_name(value_name)
      ->allow_extra_args(false)
      ->check(fault_of_value);
}

void add_text(CLI::App& command, const std::string& name, const std::string& value_name,
              std::string& value, const std::string& help) {
  command.add_option(name, value, help)->type_name(value_name)->take_last()->check(fault_of_value);
}

template <class Value>
void add_required(CLI::App& command, const std::string& name, Value& value,
                  const std::string& help) {
  command.add_option(name, value, help)->type_name("")->required()->check(fault_of_value);
}

void add_model_options(CLI::App& command, Selection& asked, const std::string& help) {
  add_repeating(command, "--model", "NAME|FILE", asked.models, help);
  add_repeating(command, "--tokens", "COUNTS", asked.steps.tokens,
                "For a model's shapes (default: 1,16,4096)");
}

void add_step_options(CLI::App& command, StepOptions& steps) {
  add_repeating(command, "--batch", "COUNTS", steps.batches,
                "A model's sequences, each with those tokens (default: 1)");
  add_repeating(command, "--context", "COUNTS", steps.contexts,
                "Tokens in each sequence's KV cache (default: 0; for decode, those of --tokens)");
}

/// Those that mean the same to `run`, `gemm` and `step`.
void add_measuring_options(
    CLI::App& command, RunOptions& options,
    const std::string& set_help = "Parameters and settings, which `list` shows; k=10,50 sweeps k") {
  Selection& asked = options.selection;
  add_repeating(command, "--set", "KEY=VALUE", asked.assignments, set_help);
  add_text(command, "--timing", "MODE", asked.timing, "steady (the default), cold, hot or host");
  add_text(command, "--device", "N|UUID|all", options.device, "Default: an idle GPU");
  add_text(command, "--out", "DIR", options.out, "Default: a new folder under results/");
  command.add_flag("--dry-run", options.dry_run, "Show the cases and stop; needs no GPU");
  command.add_flag("--json", options.json, "With --dry-run: a line of JSON for each case");
  command.add_flag("--energy", asked.energy, "Also measure joules for one call; 2 s a row");
  command.add_flag("--counters", asked.counters,
                   "Also read achieved occupancy and DRAM traffic from hardware counters");
  add_text(command, "--seed", "N", asked.seed, "Of the inputs (default: 0)");
  add_text(command, "--timeout", "SECONDS", options.timeout,
           "For one step of one implementation (default: 300)");
  add_text(command, "--python", "PATH", options.python,
           "The Python, or environment, that has PyTorch and Triton");
}

constexpr const char* kBesideHelp =
    "Show these beside the figures, such as ref:h200 (default: a recording of the same model)";

void add_output_options(CLI::App& command, std::string& format, std::string& output,
                        const std::string& default_format) {
  add_text(command, "--format", "FORMAT", format,
           "html, md, pdf, csv or json (default: " + default_format + ")");
  add_text(command, "-o,--output", "PATH", output,
           "- is stdout, the default for all but HTML and PDF");
}

void add_presentation_options(CLI::App& command, PresentationOptions& options) {
  add_text(command, "--lang", "en|zh", options.language, "English (the default) or Chinese");
  add_text(command, "--page-size", "SIZE", options.page_size,
           "Of a PDF: A4 (the default), Letter, A3-landscape, 210x297mm and so on");
  add_text(command, "--margin", "LENGTHS", options.margin,
           "Of a PDF: one to four, as in CSS, such as 1in or 20mm,15mm (default: 16mm)");
  add_text(command, "--font-size", "POINTS", options.font_size, "Of a PDF (default: 10)");
  command.add_flag("--no-toc", options.no_toc, "Leave the contents out of a PDF");
  add_text(command, "--toc-title", "TEXT", options.toc_title, "The heading of those contents");
  add_text(command, "--pdf-engine", "NAME|PATH", options.pdf_engine,
           "chromium or weasyprint (default: the first of them that works)");
  command.add_flag("--anonymous", options.anonymous,
                   "Leave folders, host names and UUIDs out of CSV and JSON too");
}

void add_judging(CLI::App& command, JudgingOptions& options) {
  add_text(command, "--reference", "FILE", options.reference,
           "The results of a good card, to judge by in place of the built-in ones");
  add_repeating(command, "--set", "KEY=VALUE", options.assignments,
                "Thresholds, such as dram_warn=97%");
}

}  // namespace

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run =
      *app.add_subcommand("run", "Check and time benchmarks; with no pattern, the overview");
  Selection& asked = options.selection;
  run.add_option("PATTERN", asked.patterns, "Names, groups or globs: rms_norm, memory, 'op/*norm*'")
      ->type_name("");
  add_repeating(run, "--dtype", "TYPES", asked.dtypes,
                "Such as fp16, bf16, fp32, fp8, int8, or all (default: the first in `list`)");
  add_repeating(run, "--shape", "SHAPE", asked.shapes,
                "Of the first input: 4096x4096, or 1..16384x4096 to double; MxNxK for gemm/gemm");
  add_repeating(run, "--shapes", "FILE", asked.shape_files, "A list of shapes, one a line");
  add_model_options(run, asked, "The shapes of a preset, a config.json or a GGUF file");
  add_step_options(run, asked.steps);
  add_repeating(run, "--sizes", "CLASSES", asked.sizes,
                "quick (the default), reference, small, large, model or all");
  add_text(run, "--sample", "N", asked.sample, "Only N cases of each benchmark, drawn by --seed");
  add_repeating(run, "--impl", "NAMES", asked.impls,
                "Only these, such as cuda, torch, torch_compile, triton, cublas, cutlass");
  add_repeating(run, "--plugin", "FILE", asked.plugins,
                "Your own kernels beside the others: a .py file, a .cu file or a shared library");
  add_measuring_options(run, options);
  add_text(run, "--reference", "RESULTS", options.reference, kBesideHelp);
  run.add_flag("--resume", options.resume,
               "Measure only what DIR lacks; alone, it repeats DIR's command");
  run.add_flag("--profile", asked.profile, "Run each case once in an NVTX range, for Nsight");
  return &run;
}

CLI::App* add_gemm(CLI::App& app, GemmOptions& options) {
  CLI::App& gemm = *app.add_subcommand(
      "gemm", "Check and time C = alpha A B + beta C: our kernel, cuBLASLt and CUTLASS");
  Selection& asked = options.run.selection;
  gemm.add_option("SIZES", options.sizes,
                  "M N K, MxNxK, or one for a cube; each may be 128..8192 or 1,16,4096")
      ->type_name("")
      ->check(fault_of_value);
  add_repeating(gemm, kTypeFlag, "TYPES", asked.dtypes,
                "fp16 (the default), bf16, fp8, tf32, fp32_via_fp16, fp32, fp64, int8, int4, all");
  add_text(gemm, kSumsFlag, "TYPE", options.accumulate,
           "Of the accumulators; for fp8, promoted or fast (default: the usual for the type)");
  gemm.add_flag(kCudaCoresFlag, options.cuda_cores, "No tensor cores: fp64, fp32, fp16 and int8");
  gemm.add_flag(kCublasFlag, options.cublas_only, "cuBLASLt alone");
  add_text(gemm, kIterationsFlag, "N", options.iterations,
           "Time exactly N calls of each (default: until the median is tight)");
  gemm.add_flag(kCornerFlag, options.corner, "Print a corner of C");
  gemm.add_flag(kStatisticsFlag, options.run.statistics,
                "Print the full statistics; for Nsight, use `run gemm/gemm --profile`");
  add_text(gemm, "--layout", "nt|nn|tn|tt", options.layout,
           "Of A and B, row-major; t is stored transposed (default: nt)");
  add_text(gemm, "--alpha", "NUMBER", options.alpha, "Default: 1");
  add_text(gemm, "--beta", "NUMBER", options.beta, "Default: 0");
  add_text(gemm, "--batch", "N", options.batch, "Products in one call (default: 1)");
  add_model_options(gemm, asked, "The linear layers of a preset, a config.json or a GGUF file");
  add_repeating(gemm, "--impl", "NAMES", asked.impls,
                "Of cuda, cublas, cutlass and torch, or all (default: the first three)");
  add_measuring_options(gemm, options.run);
  return &gemm;
}

CLI::App* add_ptx(CLI::App& app, PtxOptions& options) {
  CLI::App& ptx =
      *app.add_subcommand("ptx", "Measure one PTX instruction, or show the SASS that it becomes");
  add_required(ptx, "INSTRUCTION", options.ptx,
               "'fma.rn.f32', or with operands: 'fma.rn.f32 d, x, x, a'");
  add_repeating(ptx, "--set", "KEY=VALUE", options.run.selection.assignments,
                "The values of x, a, b and c, and settings such as samples");
  ptx.add_flag("--sass", options.sass, "Show the machine code and stop; needs no GPU");
  add_text(ptx, "--arch", "ARCH", options.arch,
           "With --sass: such as sm_80 (default: the GPU's, else sm_90a)");
  add_text(ptx, "--device", "N|UUID|all", options.run.device, "Default: an idle GPU");
  add_text(ptx, "--out", "DIR", options.run.out, "Default: a new folder under results/");
  add_text(ptx, "--timeout", "SECONDS", options.run.timeout, "For one step (default: 300)");
  ptx.footer(
      "Operands: d is the result (d16, d32 or d64 if its width differs), x the last result and w "
      "the\n"
      "one before; a, b and c never change; i16, i32 and i64 are 1; t, t16, t32, t64 and the\n"
      "predicate p are temporaries; [s] and [g] are places in shared and global memory.");
  return &ptx;
}

CLI::App* add_step(CLI::App& app, StepCommandOptions& options) {
  CLI::App& step = *app.add_subcommand(
      "step", "Show where a model's time goes, and how many tokens a second the card can give");
  StepSelection& asked = options.selection;
  add_text(step, "--model", "NAME|FILE", asked.model, "A preset, a config.json or a GGUF file");
  add_repeating(step, "--batch", "COUNTS", asked.batches,
                "Sequences: 8, 1,8 or 1..64 (default: 1)");
  add_repeating(step, "--context", "COUNTS", asked.contexts,
                "Decode with this many tokens in each KV cache (default: 1024)");
  add_repeating(step, "--prefill", "COUNTS", asked.prefills,
                "Prefill this many tokens of each sequence; with --context, decode too");
  add_text(step, "--weights", "TYPE", asked.weights,
           "bf16, fp8, w4a16 or a GGUF format such as q4_k (default: the file's own, else bf16)");
  add_text(step, "--tp", "N", asked.tp, "The shapes of one of N ranks, without communication");
  add_text(step, "--on", "RESULTS", options.on,
           "Limits and memory alone, from a card's results such as ref:h100; needs no GPU");
  add_repeating(step, "--impl", "NAMES", options.run.selection.impls,
                "Only these, or all (default: ours and the peers that do not compile)");
  add_measuring_options(step, options.run, "Settings of the measurement, such as pdl=off");
  add_output_options(step, options.format, options.output, "by -o; without -o, tables");
  add_presentation_options(step, options.presentation);
  return &step;
}

CLI::App* add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App& bench = *app.add_subcommand(
      "bench", "Check and time solutions to KernelBench's problems. It runs them with no sandbox");
  add_required(bench, "PROBLEM", options.problems, "A file with Model and get_inputs, or a folder");
  bench
      .add_option("SOLUTION", options.solutions,
                  "Files with ModelNew, or folders (default: the problem's own ModelNew or Model)")
      ->type_name("")
      ->check(fault_of_value);
  bench.add_flag("--no-compile", options.no_compile, "Leave torch.compile out");
  add_text(bench, "--dtype", "TYPE", options.dtype, "Cast the model and inputs: fp16, bf16, fp32");
  add_text(bench, "--unit", "UNIT", options.unit,
           "Such as tensor_tf32, which allows its precision");
  add_repeating(bench, "--set", "KEY=VALUE", options.assignments, "Settings, such as rtol=1e-2");
  add_text(bench, "--timing", "MODE", options.timing, "steady (the default), cold, hot or host");
  add_text(bench, "--device", "N", options.device, "Default: 0");
  add_text(bench, "--out", "DIR", options.out, "Default: a new folder under results/");
  bench.add_flag("--resume", options.resume, "Measure only what DIR, or the last run, lacks");
  add_text(bench, "--timeout", "SECONDS", options.timeout,
           "For one step of one solution (default: 600)");
  add_text(bench, "--python", "PATH", options.python,
           "The Python, or environment, that has PyTorch");
  bench.add_flag("--dry-run", options.dry_run, "Show each problem's solutions and stop");
  bench.add_flag("--json", options.json, "Print the verdicts and the summary as JSON");
  return &bench;
}

CLI::App* add_list(CLI::App& app, ListOptions& options) {
  CLI::App& list = *app.add_subcommand(
      "list", "Show benchmarks, with their parameters, and the peers that were found");
  list.add_option("PATTERN", options.patterns, "Names, groups or globs")->type_name("");
  add_text(list, "--python", "PATH", options.python,
           "The Python, or environment, that has the peers");
  list.add_flag("--json", options.json, "As JSON");
  return &list;
}

CLI::App* add_devices(CLI::App& app, DevicesOptions& options) {
  CLI::App& devices = *app.add_subcommand("devices", "Show the GPUs, and whether each is busy");
  devices.add_flag("--json", options.json, "As JSON");
  return &devices;
}

CLI::App* add_model(CLI::App& app, ModelOptions& options) {
  CLI::App& model =
      *app.add_subcommand("model", "Show a model's dimensions and the shapes that they give");
  model
      .add_option("MODEL", options.model,
                  "A preset, a config.json, a GGUF file or a folder; without it, the presets")
      ->type_name("")
      ->check(fault_of_value);
  add_repeating(model, "--tokens", "COUNTS", options.steps.tokens, "Default: 1,16,4096");
  add_step_options(model, options.steps);
  model.add_flag("--json", options.json, "As JSON");
  return &model;
}

CLI::App* add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& report = *app.add_subcommand("report", "Turn results into a report");
  add_required(report, "RESULTS", options.results,
               "Results, their folders, CSV or JSON reports, or ref:h100; or Markdown, for a PDF");
  add_repeating(report, "--only", "PATTERN", options.only,
                "Only these benchmarks, as `run` names them");
  add_output_options(report, options.format, options.output, "by the extension of -o, else html");
  add_text(report, "--by", "operator|summary|model", options.by,
           "Another view: operator, summary or model");
  add_text(report, "--reference", "RESULTS", options.reference, kBesideHelp);
  add_presentation_options(report, options.presentation);
  return &report;
}

CLI::App* add_compare(CLI::App& app, CompareOptions& options) {
  CLI::App& compare = *app.add_subcommand("compare", "Show what got faster or slower from A to B");
  add_required(compare, "A", options.a, "The baseline: any results that `report` takes");
  add_required(compare, "B", options.b, "The results to judge");
  add_repeating(compare, "--only", "PATTERN", options.only, "Show and gate only these benchmarks");
  add_text(compare, "--fail-on-regression", "PERCENT", options.fail_on_regression,
           "Exit with 1 if a row is this much slower, such as 5%, newly fails or is missing");
  compare.add_flag("--allow-missing", options.allow_missing,
                   "With that: a row that only A has does not fail");
  add_text(compare, "--min-effect", "PERCENT", options.min_effect,
           "The least difference that is called faster or slower (default: 2%)");
  compare.add_flag("--across-settings", options.across_settings,
                   "Also compare rows whose settings differ, such as pdl=off");
  add_output_options(compare, options.format, options.output, "by -o; without -o, a summary");
  add_presentation_options(compare, options.presentation);
  return &compare;
}

CLI::App* add_check(CLI::App& app, CheckOptions& options) {
  CLI::App& check = *app.add_subcommand("check", "Give each GPU pass, warn, fail or untested");
  add_text(check, "--device", "N|UUID|all", options.device,
           "Default: all, or under srun or mpirun this rank's share");
  add_text(check, "--out", "DIR", options.out,
           "Also write DIR/HOST/UUID/results.jsonl, for `fleet`");
  add_text(check, "--prometheus", "FILE", options.prometheus,
           "Also write the verdicts and readings in Prometheus's text format");
  add_judging(check, options.judging);
  add_text(check, "--soak", "TIME", options.soak,
           "Go on loading the card for this long, such as 10m, and follow its rate");
  add_text(check, "--timeout", "SECONDS", options.timeout,
           "For all but the soak (default: 20, or 40 with several GPUs)");
  check.add_flag("--strict", options.strict, "Exit with 1 on a warning too");
  check.add_flag("--json", options.json, "As JSON");
  return &check;
}

CLI::App* add_fleet(CLI::App& app, FleetOptions& options) {
  CLI::App& fleet = *app.add_subcommand("fleet", "Find the outliers among many GPUs' results");
  add_required(fleet, "DIR", options.folder, "The --out of `check` or `run`");
  add_text(fleet, "--expect", "FILE", options.expect, "The hosts that should have reported");
  add_judging(fleet, options.judging);
  add_text(fleet, "--max-age", "TIME", options.max_age,
           "Results that are this much older than the newest are stale (default: 24h)");
  add_text(fleet, "--min-effect", "PERCENT", options.min_effect,
           "The least shortfall that makes an outlier (default: 6%)");
  add_text(fleet, "-o,--output", "PATH", options.output, "Also write a page: .html, .md or .pdf");
  fleet.add_flag("--drain", options.drain, "Print only the hosts to drain, one a line");
  fleet.add_flag("--json", options.json, "As JSON");
  return &fleet;
}

}  // namespace warpgauge::cli
