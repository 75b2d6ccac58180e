#include "cli/flag_names.hpp"

#include "core/text.hpp"

namespace warpgauge::cli {

std::string typed_name(const std::string& flag, const std::vector<std::string>& words) {
  const std::vector<std::string> names = split(flag, ",");
  // A short name need not be a word of its own: -Mfp16, -CB.
  std::string typed = names.front();
  for (const std::string& word : words) {
    for (const std::string& name : names) {
      if (word.substr(0, word.find('=')) == name) typed = name;
    }
  }
  return typed;
}

std::string with_typed_name(const std::string& message, const std::vector<std::string>& words) {
  for (const char* flag : {kTypeFlag, kSumsFlag, kCudaCoresFlag, kCublasFlag, kIterationsFlag,
                           kCornerFlag, kStatisticsFlag}) {
    for (const std::string& name : split(flag, ",")) {
      if (message.starts_with(name + ":"))
        return typed_name(flag, words) + message.substr(name.size());
    }
  }
  return message;
}

}  // namespace warpgauge::cli
