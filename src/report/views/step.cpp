#include "report/views/step.hpp"

#include <algorithm>
#include <iterator>

#include "core/json.hpp"
#include "report/document/describe.hpp"
#include "report/document/language.hpp"
#include "report/sections/step/sections.hpp"
#include "report/sections/summary.hpp"
#include "report/sections/tables.hpp"

namespace warpgauge::report {

Document compose_step_screen(const ResultSet& results) {
  Document document;
  for (const RunRows& run : group_by_run(results)) {
    const DeviceInfo device = run.info == nullptr ? DeviceInfo{} : run.info->device;
    document.sections.push_back({.title = describe_run(run),
                                 .subtitle = describe_device(device),
                                 .blocks = {whether_anything_is_off({&run}, false)}});
    if (Table problems = problems_table(run); !problems.groups.empty())
      add_part(document, tr("Problems"), std::move(problems));
    std::ranges::move(step_screens(steps_of(run), device.memory_bytes),
                      std::back_inserter(document.sections));
  }
  return document;
}

Document compose_limits(const std::vector<StepTable>& steps, const DeviceInfo& device,
                        bool is_page) {
  Document document{.title = tr("warpgauge limits")};
  document.sections.push_back({.title = device.name, .subtitle = describe_device(device)});
  std::ranges::move((is_page ? step_pages : step_screens)(steps, device.memory_bytes),
                    std::back_inserter(document.sections));
  return document;
}

std::string write_limits_json(const std::vector<StepTable>& steps, const DeviceInfo& device) {
  Json json{{"device", to_json(device)}, {"steps", Json::array()}};
  json["device"].erase("uuid");
  for (const StepTable& step : steps) json["steps"].push_back(step_json(step));
  return dump_json(json, 2) + "\n";
}

}  // namespace warpgauge::report
