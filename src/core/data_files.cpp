#include "core/data_files.hpp"

#include <string>

#include "core/error.hpp"

namespace warpgauge {

std::string_view data_file(std::string_view name) {
  for (const DataFile& file : data_files()) {
    if (file.name == name) return file.text;
  }
  throw Error(ErrorKind::failed, "this build lacks data/" + std::string(name));
}

}  // namespace warpgauge
