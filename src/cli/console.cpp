#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::cli {
namespace {

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string erase_line() { return is_terminal(STDERR_FILENO) ? "\r\x1b[K" : ""; }

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string rough_duration(double seconds) {
  return seconds < 90 ? fmt::format("{:.0f} s", seconds) : fmt::format("{:.0f} min", seconds / 60);
}

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) {
    throw Error(ErrorKind::failed, std::string("cannot write to stdout: ") + std::strerror(errno));
  }
}

void note(std::string_view text) {
  write_all(STDERR_FILENO, erase_line() + "warpgauge: " + printable(text) + "\n");
}

bool stdout_takes_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

Progress::~Progress() { write_all(STDERR_FILENO, erase_line()); }

void Progress::show(const std::string& doing, size_t done, size_t total) {
  if (!is_terminal(STDERR_FILENO)) return;
  if (done == 0) stage_ = {};
  std::string line = doing;
  if (total > 0) {
    const double left_s = stage_.elapsed_ms() / 1e3 * static_cast<double>(total - done) /
                          static_cast<double>(std::max<size_t>(done, 1));
    line = fmt::format("[{}/{}{}] {}", done, total,
                       done == 0 ? "" : ", about " + rough_duration(left_s) + " left", doing);
  }
  write_all(STDERR_FILENO, erase_line() + printable(line).substr(0, terminal_columns() - 1));
}

}  // namespace warpgauge::cli
