// A pattern test of the card's free memory. Each pass checks one pattern and leaves the next.

#include <array>

#include "core/format.hpp"
#include "core/health_rows.hpp"
#include "core/numbers.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/devices.hpp"
#include "measure/probe_context.hpp"
#include "probes/health/pattern.hpp"

namespace warpgauge::health {
namespace {

constexpr uint64_t kOnes = ~uint64_t{0};
constexpr uint64_t kEvenBits = kOnes / 3;

/// Each is followed by its inverse, so that every cell holds both values under every pattern.
constexpr std::array<WordPattern, 8> kPatterns{
    {{0}, {kOnes}, {kEvenBits}, {~kEvenBits}, {0, 1}, {kOnes, 1}, {0, 2}, {kOnes, 2}}};

/// In pieces, since the free memory may not be in one.
std::vector<DeviceBuffer> take_free_memory(int64_t most_bytes) {
  constexpr int64_t kDriversBytes = 256 * kMiB;
  int64_t left_bytes = memory_info().free_bytes - kDriversBytes;
  // An integrated GPU's free memory is the host's too.
  if (device_attribute(cudaDevAttrIntegrated) != 0) left_bytes /= 2;
  left_bytes = std::min(left_bytes, most_bytes);
  std::vector<DeviceBuffer> buffers;
  for (int64_t size_bytes = 8 * kGiB; size_bytes >= 2 * kMiB; size_bytes /= 2) {
    try {
      for (; left_bytes >= size_bytes; left_bytes -= size_bytes) buffers.emplace_back(size_bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
    }
  }
  if (buffers.empty()) throw Error(ErrorKind::out_of_memory, "there is no free memory to test");
  return buffers;
}

void probe_patterns(ProbeContext& context) {
  context.rig().arena.release();
  context.row({}, {}, [&] {
    const std::vector<DeviceBuffer> buffers =
        take_free_memory(context.settings().max_bytes.value_or(INT64_MAX));
    test_patterns(buffers, context.stream(), [&] { context.report_progress(); });
    Reading reading{.metrics = {{"patterns", kPatterns.size()}}};
    for (const DeviceBuffer& buffer : buffers)
      reading.metrics[kTestedBytes] += static_cast<double>(buffer.size_bytes());
    return reading;
  });
}

const Registration kProbe = register_probe(
    kPattern, "writes eight patterns to the free memory, and reads them back", {}, probe_patterns);

}  // namespace

void test_patterns(std::span<const DeviceBuffer> buffers, cudaStream_t stream,
                   const std::function<void()>& between) {
  const DeviceBuffer on_card(sizeof(Damage));
  check(cudaMemsetAsync(on_card.data(), 0, sizeof(Damage), stream), "clearing a buffer");
  Damage damage;
  WordPattern held;
  for (size_t pass = 0; pass <= kPatterns.size(); ++pass) {
    const WordPattern next = kPatterns.at(pass % kPatterns.size());
    for (const DeviceBuffer& buffer : buffers)
      launch_pass(buffer, held, next,
                  pass == 0 ? nullptr : reinterpret_cast<Damage*>(on_card.data()), stream);
    held = next;
    check(cudaMemcpyAsync(&damage, on_card.data(), sizeof damage, cudaMemcpyDefault, stream),
          "testing the memory");
    check(cudaStreamSynchronize(stream), "testing the memory");
    between();
  }
  if (damage.words == 0) return;
  throw WrongResult(fmt::format("bad words: {}; the one at {:#x} held {:#018x}, not {:#018x}",
                                damage.words, damage.address, damage.found, damage.expected));
}

}  // namespace warpgauge::health
