#pragma once

// Each command takes its parsed options and returns the exit code.

#include <string>
#include <vector>

#include "run/selection.hpp"
#include "run/step_selection.hpp"

namespace warpgauge::cli {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitNoGpu = 3;

struct RunOptions {
  Selection selection;
  std::string device;
  std::string out;
  std::string timeout;
  std::string python;
  std::string reference;
  bool resume = false;
  bool dry_run = false;
  bool json = false;
  bool statistics = false;           ///< Whether GEMM's full statistics are printed.
  std::vector<std::string> command;  ///< As typed, for the record.
  std::vector<std::string> notes;  ///< What a front made of its words, to be said if all is valid.
};

struct GemmOptions {
  std::vector<std::string> sizes;
  std::string accumulate;
  std::string layout;
  std::string alpha;
  std::string beta;
  std::string batch;
  std::string iterations;
  bool cuda_cores = false;
  bool cublas_only = false;
  bool corner = false;
  RunOptions run;
};

struct PtxOptions {
  std::string ptx;
  std::string arch;
  bool sass = false;
  RunOptions run;
};

struct BenchOptions {
  std::string problems;
  std::vector<std::string> solutions;
  std::vector<std::string> assignments;
  std::string dtype;
  std::string unit;
  std::string timing = "steady";
  std::string device;
  std::string out;
  std::string timeout;
  std::string python;
  bool no_compile = false;
  bool resume = false;
  bool dry_run = false;
  bool json = false;
  std::vector<std::string> command;  ///< As typed, for the record.
};

struct ListOptions {
  std::vector<std::string> patterns;
  std::string python;
  bool json = false;
};

struct DevicesOptions {
  bool json = false;
};

struct ModelOptions {
  std::string model;
  StepOptions steps;
  bool json = false;
};

/// The language of a report or a comparison, and the pages of its PDF.
struct PresentationOptions {
  std::string language;
  std::string page_size;
  std::string margin;
  std::string font_size;
  std::string toc_title;
  std::string pdf_engine;
  bool no_toc = false;
  bool anonymous = false;
};

struct StepCommandOptions {
  StepSelection selection;
  std::string on;
  std::string format;
  std::string output;
  PresentationOptions presentation;
  RunOptions run;
};

struct ReportOptions {
  std::vector<std::string> results;
  std::vector<std::string> only;
  std::string format;
  std::string output;
  std::string by;
  std::string reference;
  PresentationOptions presentation;
};

struct CompareOptions {
  std::string a;
  std::string b;
  std::vector<std::string> only;
  std::string format;
  std::string output;
  std::string min_effect;
  std::string fail_on_regression;
  bool across_settings = false;
  bool allow_missing = false;
  PresentationOptions presentation;
};

/// What `check` and `fleet` judge a card by.
struct JudgingOptions {
  std::string reference;
  std::vector<std::string> assignments;
};

struct CheckOptions {
  std::string device;
  std::string out;
  std::string prometheus;
  JudgingOptions judging;
  std::string soak;
  std::string timeout;
  bool strict = false;
  bool json = false;
  std::vector<std::string> command;  ///< As typed, for the record.
};

struct FleetOptions {
  std::string folder;
  std::string expect;
  JudgingOptions judging;
  std::string max_age;
  std::string min_effect;
  std::string output;
  bool drain = false;
  bool json = false;
};

struct WorkerOptions {
  int device = 0;
  std::string visible;  ///< For a health check.
};

/// The run that a front stands for. Each needs no GPU, and throws a usage error.
RunOptions as_run(const GemmOptions& options);
RunOptions as_run(const PtxOptions& options);

int execute(const RunOptions& options);
int execute(const GemmOptions& options);
int execute(const PtxOptions& options);
int execute(const StepCommandOptions& options);
int execute(const BenchOptions& options);
int execute(const ListOptions& options);
int execute(const DevicesOptions& options);
int execute(const ModelOptions& options);
int execute(const ReportOptions& options);
int execute(const CompareOptions& options);
int execute(const CheckOptions& options);
int execute(const FleetOptions& options);

}  // namespace warpgauge::cli
