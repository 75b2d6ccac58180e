#pragma once

// The table of instruction forms.

#include <string>
#include <vector>

#include "probes/loops/form.hpp"

namespace warpgauge::instruction {

struct FormFamily {
  std::string name;
  std::string summary;
  std::vector<loops::Form> forms;
};

const std::vector<FormFamily>& form_families();

}  // namespace warpgauge::instruction
