#include "probes/loops/compiled_loops.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "core/environment.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "gpu/host/code_cache.hpp"

namespace warpgauge::loops {
namespace {

/// The disassembler takes as long to start as several loops take to compile.
constexpr size_t kFewestInBatch = 2;
constexpr size_t kMostInBatch = 32;
constexpr int kMostThreads = 32;

/// By its place in its batch, so that a batch is found in the cache wherever it stands.
std::string kernel_name(size_t place) { return fmt::format("loop{}", place); }

std::string as_text(sass::Code code) {
  std::string text;
  for (const sass::Instruction& instruction : code)
    text += fmt::format("{:>5} {} {}\n", instruction.predicate, instruction.opcode,
                        instruction.operands);
  return text;
}

std::optional<std::string> lack_of(const Loop& loop, int capability) {
  if (capability >= loop.oldest_arch && capability <= loop.newest_arch) return std::nullopt;
  if (loop.oldest_arch == loop.newest_arch) return "it needs " + arch_name(loop.oldest_arch);
  return capability < loop.oldest_arch ? fmt::format("it needs sm_{} or newer", loop.oldest_arch)
                                       : fmt::format("it needs sm_{} or older", loop.newest_arch);
}

/// As few as give each core the same number. Neighbours cost about the same, so they are dealt out.
std::vector<std::vector<size_t>> deal(const std::vector<size_t>& indices, size_t cores) {
  const size_t each = (indices.size() + cores * kMostInBatch - 1) / (cores * kMostInBatch);
  std::vector<std::vector<size_t>> groups(
      std::min(each * cores, (indices.size() + kFewestInBatch - 1) / kFewestInBatch));
  for (size_t i = 0; i < indices.size(); ++i) groups[i % groups.size()].push_back(indices[i]);
  return groups;
}

StepProof prove(const Loop& loop, sass::Code short_kernel, sass::Code long_kernel, int capability) {
  StepProof proof =
      prove_step(short_kernel, long_kernel, loop.more_steps(), loop.expected, capability);
  if (proof.status == Status::ok || !loop.may_pair) return proof;
  StepProof paired =
      prove_step(short_kernel, long_kernel, loop.more_steps() / 2, loop.expected, capability);
  paired.is_paired = true;
  return paired.status == Status::ok ? paired : proof;
}

}  // namespace

struct CompiledLoops::Batch {
  std::vector<size_t> indices;
  std::string cubin;
  std::optional<Module> module;
};

std::string arch_name(int capability) {
  return fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "");
}

CompiledLoops::CompiledLoops(CompiledLoops&&) noexcept = default;
CompiledLoops& CompiledLoops::operator=(CompiledLoops&&) noexcept = default;
CompiledLoops::~CompiledLoops() = default;

CompiledLoops::CompiledLoops(std::vector<Loop> loops, int capability,
                             const std::function<void()>& on_progress, const std::string& arch)
    : loops_(std::move(loops)),
      capability_(capability),
      arch_(arch.empty() ? arch_name(capability) : arch),
      proofs_(loops_.size()),
      listings_(loops_.size()),
      batches_(loops_.size()) {
  std::vector<size_t> supported;
  for (size_t i = 0; i < loops_.size(); ++i) {
    if (const auto lack = lack_of(loops_[i], capability)) {
      proofs_[i] = {{Status::unsupported, *lack}};
    } else {
      supported.push_back(i);
    }
  }
  const size_t cores = std::min(usable_cores(), kMostThreads);
  const std::vector<std::vector<size_t>> groups = deal(supported, cores);
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> threads(std::min(groups.size(), cores));
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (size_t group = next++; group < groups.size(); group = next++) build(groups[group]);
    });
  }
  size_t reported = 0;
  for (auto& thread : threads) {
    while (thread.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (on_progress && std::exchange(reported, next) != next) on_progress();
    }
    thread.get();
  }
}

void CompiledLoops::build(const std::vector<size_t>& indices) {
  std::string source = source_preamble();
  for (size_t place = 0; place < indices.size(); ++place)
    source += source_of(loops_[indices[place]], kernel_name(place));
  CompiledCode code;
  try {
    code = compile_and_list(source, arch_);
  } catch (const Error& error) {
    for (const size_t index : indices) {
      if (indices.size() > 1 && error.kind() == ErrorKind::usage) {
        build({index});  // One loop that does not compile must not cost the others their rows.
      } else {
        proofs_[index] = {{status_of(error.kind()), error.what()}};
      }
    }
    return;
  }
  sass::Listing listing = sass::parse_listing(code.listing);
  const auto batch = std::make_shared<Batch>(Batch{indices, std::move(code.cubin)});
  for (size_t place = 0; place < indices.size(); ++place) {
    const size_t index = indices[place];
    const sass::Code short_kernel = listing[kernel_name(place) + "_short"];
    batches_[index] = batch;
    listings_[index] = as_text(sass::timed_loop(short_kernel));
    proofs_[index] =
        short_kernel.empty()
            ? StepProof{{Status::unverified, code.listing.empty()
                                                 ? code.why_no_listing
                                                 : "the disassembler's listing lacks the kernel"}}
            : prove(loops_[index], short_kernel, listing[kernel_name(place) + "_long"],
                    capability_);
  }
}

Function CompiledLoops::function(size_t index, bool is_long) const {
  Batch& batch = *batches_.at(index);
  if (!batch.module) batch.module.emplace(batch.cubin.data());
  const auto place =
      static_cast<size_t>(std::ranges::find(batch.indices, index) - batch.indices.begin());
  return batch.module->function(kernel_name(place) + (is_long ? "_long" : "_short"));
}

}  // namespace warpgauge::loops
