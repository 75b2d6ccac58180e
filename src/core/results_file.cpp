#include "core/results_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/results_search.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

/// Whether `line` could be a row whose writing was cut short.
bool looks_torn(std::string_view line) {
  // A file system that loses power can leave zeros where the data was to go.
  if (line.starts_with('\0')) return true;
  if (!line.starts_with('{')) return false;
  try {
    parse_json(line);
    return false;
  } catch (const Error& error) {
    // No part of a row that warpgauge writes is past a limit.
    return std::string_view(error.what()).starts_with("not valid JSON");
  }
}

void read_row(std::string_view line, ResultSet& into, const OtherRows& other) {
  const Json row = parse_json(line);
  if (!row.is_object()) throw usage_error("a row must be a JSON object");
  const Json type = row.value("type", Json());
  if (type == "run") return into.runs.push_back(run_from_json(row));
  if (type == "result") return into.results.push_back(result_from_json(row));
  if (other) other(row);
}

void read_file(const fs::path& path, ResultSet& into, const OtherRows& other) {
  const size_t rows_before = into.runs.size() + into.results.size();
  LineReader reader(path);
  const auto next_row = [&] {
    auto line = reader.next();
    while (line && trim(*line).empty()) line = reader.next();
    return line;
  };
  while (const auto line = next_row()) {
    const std::string where = reader.where();
    try {
      read_row(*line, into, other);
    } catch (const Error& error) {
      if (!looks_torn(trim(*line)) || next_row()) throw usage_error(where + ": " + error.what());
      into.warnings.push_back(where + ": skipped the last line, which was cut short");
    }
  }
  if (into.runs.size() + into.results.size() == rows_before) {
    throw usage_error(printable(path.string()) + " holds no warpgauge results");
  }
}

/// A run that is killed as it starts leaves an empty file or part of a line, which must not hide
/// the results beside it.
bool has_no_row(const fs::path& file) {
  std::error_code ignored;
  // A look into a pipe would take its first lines.
  if (!fs::is_regular_file(file, ignored)) return false;
  LineReader reader(file);
  const auto first = reader.next();
  return !first || (!reader.next() && looks_torn(trim(*first)));
}

}  // namespace

void read_results(const fs::path& path, ResultSet& into, const OtherRows& other) {
  const FoundResults found = find_results(path);
  into.warnings.insert(into.warnings.end(), found.warnings.begin(), found.warnings.end());
  const bool has_rows = !std::ranges::all_of(found.files, has_no_row);
  for (const fs::path& file : found.files) {
    if (has_rows && has_no_row(file)) {
      into.warnings.push_back(printable(file.string()) + ": skipped, as it holds no whole row");
      continue;
    }
    try {
      read_file(file, into, other);
    } catch (const std::bad_alloc&) {
      refuse_for_memory(file, into);
    }
  }
}

void refuse_for_memory(const fs::path& path, ResultSet& read) {
  read = {};
  throw usage_error(printable(path.string()) + ": the results do not fit in memory");
}

bool create_folder(const fs::path& folder) {
  std::error_code error;
  const bool is_new = fs::create_directories(folder, error);
  if (!error) return is_new;
  errno = error.value();
  throw usage_error(system_failure("create the folder", folder));
}

ResultsWriter::ResultsWriter(const fs::path& folder, Lock lock) : path_(folder / kResultsFileName) {
  create_folder(folder);
  file_ = FileDescriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file_) throw usage_error(system_failure("write", path_));
  // A file system without locks gives another error, and is used without one.
  if (lock == Lock::yes && flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw usage_error("another run is writing to " + printable(path_.string()));
  }
  mend_last_line();
}

void ResultsWriter::mend_last_line() {
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  if (size <= 0) return;
  std::string tail(std::min<size_t>(size, kMaxTextBytes), '\0');
  const off_t tail_start = size - std::ssize(tail);
  std::string mark(1, '\0');
  if (pread(file_.get(), tail.data(), tail.size(), tail_start) != std::ssize(tail) ||
      pread(file_.get(), mark.data(), 1, 0) != 1) {
    throw usage_error(system_failure("read", path_));
  }
  if (mark == "\xff" || mark == "\xfe") {
    throw usage_error(printable(path_.string()) +
                      " was saved as UTF-16; save it as UTF-8 to add to it");
  }
  const size_t last_character = tail.find_last_not_of(" \t\r\n");
  const size_t line_start = tail.find_last_of("\r\n", last_character) + 1;
  std::string_view last_line = std::string_view(tail).substr(line_start);
  if (last_line.starts_with(kUtf8Mark)) last_line.remove_prefix(kUtf8Mark.size());
  if (looks_torn(trim(last_line))) {
    if (ftruncate(file_.get(), tail_start + static_cast<off_t>(line_start)) != 0) {
      throw Error(ErrorKind::failed, system_failure("write", path_));
    }
  } else if (tail.back() != '\n') {
    write_lines("\n");
  }
}

void ResultsWriter::append(const RunInfo& run) { write_lines(dump_json(to_json(run)) + "\n"); }

void ResultsWriter::append(std::span<const Result> results) {
  std::string lines;
  for (const Result& result : results) lines += dump_json(to_json(result)) + "\n";
  write_lines(lines);
}

void ResultsWriter::write_lines(const std::string& lines) {
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  if (write_all(file_.get(), lines)) return;
  const std::string message = system_failure("write", path_);
  const bool whole = ftruncate(file_.get(), size) == 0;
  throw Error(ErrorKind::failed, whole ? message + "; the rows before this one are kept" : message);
}

}  // namespace warpgauge
