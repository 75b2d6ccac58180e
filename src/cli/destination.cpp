#include "cli/destination.hpp"

#include <fstream>

#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

bool names_a_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) || !path.has_filename();
}

/// Whether the file starts as one of results does, whatever its name and whichever link leads to
/// it.
bool holds_results(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string start(64, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  std::erase_if(start, [](unsigned char c) { return c <= ' ' || c > '~'; });
  return start.starts_with(R"({"type":"run")") || start.starts_with(R"({"type":"result")");
}

}  // namespace

std::optional<ReportFormat> asked_format(const std::string& format, const std::string& output) {
  const fs::path path = output;
  const bool has_extension = !names_a_folder(path) && path.has_extension();
  const auto by_name = has_extension ? report_format_of(path) : std::nullopt;
  if (has_extension) refuse_to_replace_results(path, {});
  if (format.empty()) {
    if (by_name || !has_extension) return by_name;
    throw usage_error("-o: no format has the extension " + quote(path.extension().string()) +
                      "; use .html, .md, .pdf, .csv or .json, or end a folder's name with /");
  }
  const ReportFormat asked = with_context("--format", [&] { return parse_report_format(format); });
  if (by_name && by_name != asked) {
    throw usage_error("-o: " + printable(output) + " is named as " + to_string(*by_name) +
                      ", but --format is " + to_string(asked));
  }
  return asked;
}

fs::path output_file(const std::string& output, const std::string& stem, ReportFormat format,
                     const fs::path& source) {
  const bool is_for_a_file = format == ReportFormat::html || format == ReportFormat::pdf;
  if (output == "-" || (output.empty() && !is_for_a_file)) return {};
  const std::string name = stem + "." + to_string(format);
  std::error_code ignored;
  if (output.empty())
    return (fs::is_directory(source, ignored) ? source : source.parent_path()) / name;
  const fs::path path = output;
  return names_a_folder(path) ? path / name : path;
}

void refuse_to_replace_results(const fs::path& path, const std::vector<std::string>& sources) {
  std::error_code ignored;
  const auto refuse = [&](const std::string& why) {
    throw usage_error(printable(path.string()) + " is " + why + ", which a report never replaces");
  };
  if (path.filename() == kResultsFileName || holds_results(path) ||
      (path.extension() == ".jsonl" && fs::exists(path, ignored))) {
    refuse("for results");
  }
  if (was_read(path)) refuse("an input");
  for (const std::string& source : sources) {
    if (fs::equivalent(path, source, ignored)) refuse("an input");
  }
}

void write_output(const fs::path& path, std::string_view text) {
  refuse_to_replace_results(path, {});
  write_text_file(path, text);
}

void deliver(const fs::path& path, const std::string& text) {
  if (path.empty()) return print(text);
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  write_output(path, text);
  note("wrote " + path.string());
}

}  // namespace warpgauge::cli
