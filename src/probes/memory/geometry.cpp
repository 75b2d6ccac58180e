// The shape of the caches: L1's sector and line, and the partitions of L2.

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/statistics.hpp"
#include "measure/spec/axes.hpp"
#include "probes/memory/chaser.hpp"

namespace warpgauge::memory {
namespace {

constexpr const char* kStride = "stride_bytes";

/// A walk in order misses once in each sector, so its mean rises with the stride until every load
/// misses.
void probe_sector(ProbeContext& context) {
  constexpr int64_t kSetBytes = 2 * kMiB;
  const ProbeKernel& kernel = chase_kernel("ca");
  const Curve curve = context.curve(
      {}, kStride, context.integers(kStride, octaves(8, 512)), kernel.prove(), [&](int64_t stride) {
        Chaser chaser(context, kernel,
                      {.nodes = static_cast<uint64_t>(kSetBytes / stride),
                       .slot_bytes = static_cast<uint64_t>(stride)});
        return context.sample(metric::kCycles, [&] { return chaser.steady_cycles(); });
      });
  if (const auto sector = find_saturation(curve)) {
    context.finding({}, "sector", fmt::format("Sector: a miss in L1 fetches {:.0f} B", *sector),
                    {{"sector_bytes", *sector}, {kStride, *sector}});
  }
}

/// The most nodes at this stride that a chase finds in L1.
int64_t nodes_that_fit(ProbeContext& context, const ProbeKernel& kernel, int64_t stride) {
  constexpr int64_t kFew = 32;
  constexpr int kGrainBytes = 8;
  const auto cycles = [&](int64_t nodes) {
    return Chaser(context, kernel, scattered_chain(nodes, stride, kGrainBytes)).steady_cycles();
  };
  const double limit = 2 * cycles(kFew);
  int64_t fits = kFew;
  for (int64_t misses = 16'384; misses - fits > fits / 100 + 1;) {
    const auto middle = static_cast<int64_t>(std::sqrt(static_cast<double>(fits * misses)));
    (cycles(middle) < limit ? fits : misses) = middle;
  }
  return fits;
}

/// Nodes that share a line share a tag. L1 holds fewer as the stride grows, until each has a line.
void probe_line(ProbeContext& context) {
  const ProbeKernel& kernel = chase_kernel("ca");
  Curve curve = context.curve(
      {}, kStride, context.integers(kStride, octaves(32, 1024)), kernel.prove(),
      [&](int64_t stride) {
        return context.sample(
            "nodes", [&] { return static_cast<double>(nodes_that_fit(context, kernel, stride)); });
      });
  for (Point& point : curve) point.y = 1 / point.y;
  if (const auto line = find_saturation(curve)) {
    context.finding({}, "line", fmt::format("Line: a tag of L1 covers {:.0f} B", *line),
                    {{"line_bytes", *line}, {kStride, *line}});
  }
}

const ProbeKernel kLines("chase", "time_lines",
                         {Expectation::Scope::kernel, {{"ATOMG.64", 6}, {"LDG.64.GPU", 6}}});

struct SmLines {
  std::vector<double> atomic;
  std::vector<double> load;
};

SmLines time_lines(ProbeContext& context, int64_t sm) {
  constexpr int kLineCount = 256;
  Chain lines = scattered_chain(kLineCount, 4 * kKiB, kLineBytes);
  lines.base = reinterpret_cast<uint64_t>(context.rig().arena.at_least(4 * kKiB * kLineCount));
  const std::span<LineTimes> times = context.readout<LineTimes>(kLineCount);
  for (int pass = 0; pass < 2; ++pass) {  // The first brings the lines into L2.
    kLines.function().launch(context.stream(), pinned_grid(context, 1),
                             LineSurvey{lines, pin_to(static_cast<int>(sm)), times.data()});
  }
  context.rig().stream.synchronize();
  SmLines result;
  for (const LineTimes& line : times) {
    if (line.atomic == 0) throw unsupported_error(fmt::format("no block ran on SM {}", sm));
    if (line.atomic < 0) throw WrongResult("a line did not hold its own address");
    result.atomic.push_back(line.atomic);
    result.load.push_back(line.load);
  }
  return result;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// An SM's lines, parted by the time that an atomic takes to reach their home.
struct Sides {
  explicit Sides(const SmLines& lines) : split(find_split(lines.atomic)), load(mean(lines.load)) {
    for (const double cycles : lines.atomic) {
      is_far.push_back(split && cycles > *split);
      (is_far.back() ? far : near).push_back(cycles);
    }
  }

  /// Whether the same lines are near both.
  [[nodiscard]] bool shares_side_with(const Sides& other) const {
    const int64_t same = std::inner_product(is_far.begin(), is_far.end(), other.is_far.begin(),
                                            int64_t{0}, std::plus(), std::equal_to());
    return 2 * same > std::ssize(is_far);
  }

  std::optional<double> split;
  double load;
  std::vector<bool> is_far;
  std::vector<double> near;
  std::vector<double> far;
};

void add_partition_finding(ProbeContext& context, const std::map<int64_t, Sides>& by_sm) {
  std::vector<double> near;
  std::vector<double> far;
  int with_first = 0;
  for (const auto& [sm, sides] : by_sm) {
    if (!sides.split) continue;
    near.push_back(estimate(sides.near).median);
    far.push_back(estimate(sides.far).median);
    with_first += sides.shares_side_with(by_sm.at(0)) ? 1 : 0;
  }
  const int sms = context.device().sms;
  if (10 * std::ssize(near) < int64_t{9} * sms) return;
  context.finding(
      {}, "l2_partitions",
      fmt::format("L2 has two partitions, with {} and {} SMs: an atomic takes {} in the "
                  "near one and {} in the far one",
                  with_first, std::ssize(near) - with_first, context.describe_cycles(mean(near)),
                  context.describe_cycles(mean(far))),
      {{"near_cycles", mean(near)}, {"far_cycles", mean(far)}, {"partitions", 2}});
}

void probe_partitions(ProbeContext& context) {
  std::map<int64_t, Sides> by_sm;
  const auto sides_of = [&](int64_t sm) -> const Sides& {
    if (!by_sm.contains(sm)) by_sm.emplace(sm, Sides(time_lines(context, sm)));
    return by_sm.at(sm);
  };
  for (const std::string& side : context.choices("side")) {
    context.curve({{"side", side}}, "sm",
                  context.integers("sm", counting(0, context.device().sms - 1)), kLines.prove(),
                  [&](int64_t sm) {
                    const Sides& sides = sides_of(sm);
                    if (side == "far" && !sides.split)
                      throw unsupported_error("all lines are about as near to it");
                    Reading reading{metric::kCycles,
                                    side == "far" ? sides.far : sides.near,
                                    {{"load_cycles", sides.load}}};
                    if (sides.split && sides_of(0).split)
                      reading.metrics["partition"] = sides.shares_side_with(sides_of(0)) ? 0 : 1;
                    return reading;
                  });
  }
  if (by_sm.contains(0)) add_partition_finding(context, by_sm);
}

const Registration kSector =
    register_probe("memory/sector", "a chase in order through L2 by stride: the size of a sector",
                   {swept(kStride, "between nodes", {8, 512, 8})}, probe_sector);

const Registration kLine = register_probe(
    "memory/line", "the nodes of a chase that L1 holds, by stride: the size of a line",
    {swept(kStride, "between nodes", {32, 4096, 32})}, probe_line);

const Registration kPartitions = register_probe(
    "memory/l2_partitions", "from each SM, the latency of atomics on near and on far lines of L2",
    {swept("side", {"near", "far"}), swept("sm", "as %smid counts", {0, 4095})}, probe_partitions);

}  // namespace
}  // namespace warpgauge::memory
