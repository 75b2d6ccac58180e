#include "core/dtype.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge {

std::string to_string(DType dtype) { return split(info_of(dtype).spellings, " ").front(); }

DType parse_dtype(std::string_view text) {
  constexpr std::string_view kTorchPrefix = "torch.";
  std::string name = to_lower(trim(text));
  if (name.starts_with(kTorchPrefix)) name.erase(0, kTorchPrefix.size());
  std::vector<std::string> valid;
  for (int32_t number = 0; size_of(DType{number}) > 0; ++number) {
    const std::vector<std::string> names = split(info_of(DType{number}).spellings, " ");
    if (std::ranges::find(names, name) != names.end()) return DType{number};
    valid.push_back(names.front());
  }
  throw usage_error(unknown_name("type", text, valid));
}

}  // namespace warpgauge
