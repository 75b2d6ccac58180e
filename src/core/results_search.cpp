#include "core/results_search.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <queue>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

class Search {
 public:
  explicit Search(const fs::path& root) {
    // A link to a folder above the root would bring in the results beside it, as A's into B.
    std::error_code ignored;
    for (fs::path above = fs::canonical(root, ignored); above.has_relative_path();) {
      above = above.parent_path();
      if (const auto id = identify(above)) above_root_.insert(*id);
    }
    visit_folder(root);
    // Links come last, so that a file is found under its own name if it has one here.
    for (; !links_.empty(); links_.pop()) visit_link(links_.front());
    std::ranges::sort(found_.files);
  }

  FoundResults take() { return std::move(found_); }

 private:
  using FileId = std::pair<dev_t, ino_t>;

  static std::optional<FileId> identify(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return FileId{status.st_dev, status.st_ino};
  }

  bool is_first_visit(const fs::path& path) {
    const auto id = identify(path);
    return !id || seen_.insert(*id).second;
  }

  void skip(const fs::path& path, const std::string& why) {
    found_.warnings.push_back(printable(path.string()) + ": skipped, as " + why);
  }

  void visit_folder(const fs::path& folder) {
    if (!is_first_visit(folder)) return;
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
      entries.push_back(*next);
    }
    if (error) return found_.files.push_back(folder / kResultsFileName);
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (entry.is_symlink(error)) {
        links_.push(entry.path());
      } else if (entry.is_directory(error)) {
        visit_folder(entry.path());
      } else {
        visit_file(entry.path());
      }
    }
  }

  void visit_file(const fs::path& file) {
    const std::string name = file.filename();
    if (name == kResultsFileName) {
      if (is_first_visit(file)) found_.files.push_back(file);
    } else if (to_lower(name).find(".jsonl") != std::string::npos) {
      skip(file, "only files named results.jsonl are read from a folder");
    }
  }

  void visit_link(const fs::path& link) {
    const auto target = identify(link);
    std::error_code ignored;
    if (!target && link.filename() != kResultsFileName) return skip(link, "the link is broken");
    if (target && above_root_.contains(*target)) return skip(link, "it links to a parent folder");
    fs::is_directory(link, ignored) ? visit_folder(link) : visit_file(link);
  }

  FoundResults found_;
  std::queue<fs::path> links_;
  std::set<FileId> seen_;
  std::set<FileId> above_root_;
};

}  // namespace

FoundResults find_results(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {.files = {path}};
  FoundResults found = Search(path).take();
  if (!found.files.empty()) return found;
  throw usage_error(printable(path.string()) + " holds no " + kResultsFileName +
                    (found.warnings.empty() ? "" : "; " + found.warnings.front()));
}

}  // namespace warpgauge
