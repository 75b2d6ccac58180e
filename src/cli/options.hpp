#pragma once

// Each adds one command and its options to the parser, which writes what it reads to `options`.

#include "cli/commands.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace warpgauge::cli {

CLI::App* add_run(CLI::App& app, RunOptions& options);
CLI::App* add_gemm(CLI::App& app, GemmOptions& options);
CLI::App* add_ptx(CLI::App& app, PtxOptions& options);
CLI::App* add_step(CLI::App& app, StepCommandOptions& options);
CLI::App* add_bench(CLI::App& app, BenchOptions& options);
CLI::App* add_list(CLI::App& app, ListOptions& options);
CLI::App* add_devices(CLI::App& app, DevicesOptions& options);
CLI::App* add_model(CLI::App& app, ModelOptions& options);
CLI::App* add_report(CLI::App& app, ReportOptions& options);
CLI::App* add_compare(CLI::App& app, CompareOptions& options);
CLI::App* add_check(CLI::App& app, CheckOptions& options);
CLI::App* add_fleet(CLI::App& app, FleetOptions& options);

}  // namespace warpgauge::cli
