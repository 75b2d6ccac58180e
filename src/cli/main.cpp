#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>

#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "run/interrupt.hpp"
#include "run/worker.hpp"

namespace warpgauge::cli {
namespace {

/// As a shell reports a process that a signal ended.
constexpr int kExitBySignal = 128;

struct Dispatch {
  int operator()(const WorkerOptions& options) const {
    return options.visible.empty() ? serve(options.device, nullptr) : serve_check(options.visible);
  }

  int operator()(const ShowText& shown) const {
    print(shown.text);
    return 0;
  }

  template <class Options>
  int operator()(const Options& options) const {
    return execute(options);
  }
};

int exit_code_for(const Error& error) {
  note(error.what());
  if (error.kind() == ErrorKind::usage) return kExitUsage;
  if (error.kind() != ErrorKind::no_gpu) return kExitFailed;
  note(
      "without a GPU, these work: list, model, report, compare, fleet, run --dry-run, gemm "
      "--dry-run, step --on and ptx --sass");
  return kExitNoGpu;
}

/// It allocates nothing.
int exit_code_for_memory() {
  write_all(STDERR_FILENO, "warpgauge: the input's rows or cases do not fit in memory\n");
  return kExitUsage;
}

/// The destructor of a JSON value allocates, so running out of memory may never reach a handler.
[[noreturn]] void on_terminate() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    std::_Exit(exit_code_for_memory());
  } catch (const std::exception& error) {
    note(error.what());
  }
  std::abort();
}

}  // namespace
}  // namespace warpgauge::cli

int main(int argc, char** argv) {
  using namespace warpgauge;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size becomes an error of the write.
  std::set_terminate(cli::on_terminate);
  try {
    return std::visit(cli::Dispatch{}, cli::parse_arguments({argv, argv + argc}));
  } catch (const Error& error) {
    return cli::exit_code_for(error);
  } catch (const Interrupted& interrupted) {
    return cli::kExitBySignal + interrupted.signal;
  } catch (const std::bad_alloc&) {
    return cli::exit_code_for_memory();
  } catch (const std::exception& error) {
    cli::note(error.what());
    return cli::kExitFailed;
  }
}
