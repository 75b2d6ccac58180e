#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "run/device_choice.hpp"

namespace warpgauge::cli {
namespace {

std::string state_of(const Gpu& gpu) {
  if (!gpu.busy) return "use unknown";
  return *gpu.busy ? "busy" : "idle";
}

}  // namespace

int execute(const DevicesOptions& options) {
  Json list = Json::array();
  std::string text;
  for (const Gpu& gpu : survey_gpus()) {
    const DeviceInfo& info = gpu.info;
    list.push_back(to_json(info));
    list.back()["busy"] = gpu.busy ? Json(*gpu.busy) : Json();
    text += fmt::format("{}  {}  {}, {} SMs, {}  {}  {}\n", info.index, printable(info.name),
                        info.arch, info.sms, format_bytes(static_cast<double>(info.memory_bytes)),
                        info.uuid, state_of(gpu));
  }
  print(options.json ? dump_json(list, 2) + "\n" : text);
  return 0;
}

}  // namespace warpgauge::cli
