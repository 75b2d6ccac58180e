#include "probes/probe_kernel.hpp"

#include <variant>

#include "core/format.hpp"
#include "core/text.hpp"
#include "gpu/host/devices.hpp"
#include "gpu/host/toolkit.hpp"

namespace warpgauge {
namespace {

std::vector<const ProbeKernel*>& registry() {
  static std::vector<const ProbeKernel*> kernels;
  return kernels;
}

int capability_of(const Cubin& cubin) { return std::stoi(std::string(cubin.arch)); }

/// The listing, or why there is none.
const std::variant<sass::Listing, std::string>& listing_of(const Cubin& cubin) {
  static std::map<const char*, std::variant<sass::Listing, std::string>> known;
  const auto [place, is_new] = known.try_emplace(cubin.bytes.data());
  try {
    if (is_new) place->second = sass::parse_listing(disassemble(cubin.bytes));
  } catch (const Error& error) {
    place->second = error.what();
  }
  return place->second;
}

}  // namespace

Proof judge(sass::Code kernel, const Expectation& expected) {
  const bool in_loop = expected.scope == Expectation::Scope::timed_loop;
  const sass::Code code = in_loop ? sass::timed_loop(kernel) : kernel;
  std::vector<sass::Instruction> counted;
  Proof proof;
  for (const auto& [pattern, wanted] : expected.counts) {
    std::ranges::copy_if(
        code, std::back_inserter(counted),
        [&](const sass::Instruction& instruction) { return instruction.fits(pattern); });
    if (const int found = sass::count(code, pattern); wanted >= 0 && found != wanted) {
      proof = {Status::wrong,
               fmt::format("the {} has {} {}, and not {}", in_loop ? "timed loop" : "kernel", found,
                           pattern, wanted)};
    }
  }
  proof.sass = sass::summarise(counted);
  return proof;
}

const Cubin* choose_cubin(std::span<const Cubin> cubins, std::string_view name, int capability) {
  const Cubin* best = nullptr;
  for (const Cubin& cubin : cubins) {
    const int own = capability_of(cubin);
    const bool runs = cubin.arch.ends_with('a') ? own == capability
                                                : own / 10 == capability / 10 && own <= capability;
    if (cubin.name == name && runs && (best == nullptr || own > capability_of(*best)))
      best = &cubin;
  }
  return best;
}

ProbeKernel::ProbeKernel(std::string cubin, std::string name, Expectation expected)
    : cubin_(std::move(cubin)), name_(std::move(name)), expected_(std::move(expected)) {
  registry().push_back(this);
}

const std::vector<const ProbeKernel*>& ProbeKernel::all() { return registry(); }

const Cubin& ProbeKernel::current_cubin() const {
  const int capability = compute_capability();
  if (const Cubin* cubin = choose_cubin(built_in_cubins(), cubin_, capability)) return *cubin;
  throw unsupported_error(fmt::format(
      "this build has no probes for sm_{0}; build it with `make ARCH=sm_{0}`", capability));
}

Proof ProbeKernel::prove() const {
  Proof proof = prove(current_cubin());
  if (proof.status != Status::unsupported)
    (void)function();  // Loading must not come behind a gate.
  return proof;
}

Proof ProbeKernel::prove(const Cubin& cubin) const {
  if (capability_of(cubin) < expected_.oldest_arch)
    return {Status::unsupported, fmt::format("it needs sm_{} or newer", expected_.oldest_arch)};
  if (expected_.counts.empty()) return {};
  const auto& outcome = listing_of(cubin);
  if (const auto* obstacle = std::get_if<std::string>(&outcome))
    return {Status::unverified, *obstacle};
  const auto& listing = std::get<sass::Listing>(outcome);
  const auto kernel = listing.find(name_);
  if (kernel == listing.end())
    return {Status::unverified, "the disassembler's listing has no " + name_};
  return judge(kernel->second, expected_);
}

const Module& ProbeKernel::module() const {
  // Never destroyed: by then, the CUDA runtime may be.
  static auto& loaded = *new std::map<std::string, Module>;
  return loaded.try_emplace(cubin_, current_cubin().bytes.data()).first->second;
}

const Function& ProbeKernel::function() const {
  if (!function_) function_ = module().function(name_);
  return *function_;
}

}  // namespace warpgauge
