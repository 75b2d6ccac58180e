// The tensor cores: mma.sync, wgmma, and what the data does to their clock and power.

#include <algorithm>

#include "core/ceiling_rows.hpp"
#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/stopwatch.hpp"
#include "measure/spec/axes.hpp"
#include "probes/loops/loop_timer.hpp"
#include "probes/loops/ptx_types.hpp"
#include "probes/tensor/library_ceiling.hpp"
#include "probes/tensor/product_loop.hpp"
#include "probes/tensor/products.hpp"

namespace warpgauge::tensor {
namespace {

using loops::CompiledLoops;
using loops::LoopTimer;
using Data = Operands::Data;

const std::vector<int64_t> kChains{1, 4};
const std::vector<int64_t> kWidths{8, 16, 32, 64, 128, 256};

const char* rate_of(const Product& product) {
  return loops::is_floating(product.type) ? metric::kFlops : metric::kOps;
}

/// One loop of one product.
struct Trial {
  ProbeContext& context;
  const CompiledLoops& loops;
  size_t index;
  const Product& product;

  /// The kernel that is timed does the products, on numbers that make them exact.
  void check(int chains) const {
    const Operands operands(product, Data::exact, context.settings().seed);
    const size_t each = size_t{kSlotThreads} * product.d_registers();
    const std::vector<uint64_t> outputs =
        LoopTimer(context, loops, index, {1, product.threads()}, operands.slots())
            .outputs_of_one_round(each * chains);
    for (int chain = 0; chain < chains; ++chain) {
      if (const auto flaw = operands.flaw_in(std::span(outputs).subspan(chain * each),
                                             loops.loop(index).short_steps() / chains))
        throw WrongResult(*flaw);
    }
  }

  [[nodiscard]] LoopTimer timer(int blocks, int threads, Data data = Data::random) const {
    return {context,
            loops,
            index,
            {blocks, threads},
            Operands(product, data, context.settings().seed).slots()};
  }

  [[nodiscard]] int threads() const { return loops.loop(index).most_threads; }
  [[nodiscard]] double per_thread() const { return product.operations() / product.threads(); }

  [[nodiscard]] Reading on_all_sms() const {
    Reading reading =
        timer(context.device().sms, threads()).card_throughput(per_thread(), rate_of(product));
    if (loops.proof(index).calls || loops.proof(index).instructions > 1.5)
      reading.notes.emplace_back("several instructions; the figures are for them all");
    return reading;
  }
};

std::vector<loops::Loop> warp_loops(const std::vector<Product>& products,
                                    const std::vector<int64_t>& chain_counts) {
  std::vector<loops::Loop> all;
  for (const Product& product : products) {
    for (const int64_t chains : chain_counts)
      all.push_back(warp_loop(product, static_cast<int>(chains)));
  }
  return all;
}

void probe_mma(ProbeContext& context) {
  const std::vector<std::string> names = context.choices("form");
  const std::vector<int64_t> chain_counts = context.integers("chains", kChains);
  std::vector<Product> products = warp_products();
  std::erase_if(products, [&](const Product& product) {
    return std::ranges::find(names, name_of(product)) == names.end();
  });
  const CompiledLoops loops = loops::compile(context, warp_loops(products, chain_counts));
  for (size_t index = 0; index < loops.size(); ++index) {
    const Trial trial{context, loops, index, products[index / chain_counts.size()]};
    const int64_t chains = chain_counts[index % chain_counts.size()];
    context.row({{"form", name_of(trial.product)}, {"chains", chains}}, loops.proof(index), [&] {
      trial.check(static_cast<int>(chains));
      Reading reading = trial.on_all_sms();
      // Such an emulation adds to the accumulator only after its products, which so form no chain.
      const bool is_widened = trial.product.type.starts_with('e') &&
                              loops.proof(index).sass.find("HMMA") != std::string::npos;
      if (is_widened)
        reading.notes = {
            "emulated in fp16; of the operands, only one register is converted in each step"};
      reading.metrics[chains == 1 && !is_widened ? metric::kCycles : "interval_cycles"] =
          trial.timer(1, kWarpSize).latency().median();
      reading.metrics["alone_per_clock_per_sm"] =
          trial.timer(1, trial.threads()).throughput(trial.per_thread()).median();
      return reading;
    });
  }
}

std::vector<Product> group_products(const std::vector<std::string>& types,
                                    const std::vector<std::string>& sources,
                                    const std::vector<int64_t>& widths) {
  std::vector<Product> products;
  for (const std::string& each : types) {
    for (const std::string& source : sources) {
      for (const int64_t n : widths)
        products.push_back(group_product(each, static_cast<int>(n), source == "shared"));
    }
  }
  return products;
}

std::vector<loops::Loop> group_loops(const std::vector<Product>& products) {
  std::vector<loops::Loop> all;
  for (const Product& product : products)
    all.insert(all.end(), {group_loop(product, false), group_loop(product, true)});
  return all;
}

void probe_wgmma(ProbeContext& context) {
  const std::vector<Product> products = group_products(
      context.choices("types"), context.choices("a_in"), context.integers("n", kWidths));
  const CompiledLoops loops = loops::compile(context, group_loops(products));
  for (size_t i = 0; i < products.size(); ++i) {
    const Product& product = products[i];
    const Trial streaming{context, loops, 2 * i, product};
    const Trial waiting{context, loops, 2 * i + 1, product};
    const Params at{
        {"types", product.sum + "." + product.type},
        {"a_in",
         std::string(product.kind == Product::Kind::group_from_shared ? "shared" : "registers")},
        {"n", int64_t{product.n}}};
    context.row(at, loops::worst_of({loops.proof(2 * i), loops.proof(2 * i + 1)}), [&] {
      streaming.check(1);
      waiting.check(1);
      Reading reading = streaming.on_all_sms();
      reading.metrics[metric::kCycles] = waiting.timer(1, product.threads()).latency().median();
      reading.metrics["interval_cycles"] = product.operations() / reading.median();
      reading.metrics["interval_ns"] =
          1e3 * reading.metrics["interval_cycles"] / reading.metrics[loops::kLoadedClock];
      return reading;
    });
  }
}

constexpr int kBusyChains = 4;

loops::Loop busy_loop(const Product& product) {
  return product.is_group() ? group_loop(product, false) : warp_loop(product, kBusyChains);
}

Reading read_bursts(const Trial& trial, Data data, double settle_ms, double burst_cycles) {
  trial.check(trial.product.is_group() ? 1 : kBusyChains);
  ProbeContext& context = trial.context;
  LoopTimer timer = trial.timer(context.device().sms, trial.threads(), data);
  for (const Stopwatch stopwatch; stopwatch.elapsed_ms() < settle_ms;) timer.burst(burst_cycles);
  std::vector<double> clocks_mhz;
  Reading reading = context.sample(rate_of(trial.product), [&] {
    const LoopTimer::Burst burst = timer.burst(burst_cycles);
    clocks_mhz.push_back(burst.cycles / burst.time_us);
    return burst.steps * trial.per_thread() * trial.threads() * context.device().sms /
           burst.time_us / 1e3;
  });
  reading.metrics[metric::kClock] = estimate(clocks_mhz).median;
  if (const auto power_w = context.rig().sensors.power_w())
    reading.metrics[metric::kPower] = *power_w;
  return reading;
}

Product sustained_product(const std::string& work) {
  const std::string type = work.substr(work.find('.') + 1);
  if (work.starts_with("wgmma"))
    return group_product((loops::is_floating(type) ? "f32." : "s32.") + type, 256, true);
  return *std::ranges::find(warp_products(), "m16n8k16.f32." + type, name_of);
}

void probe_power(ProbeContext& context) {
  const std::vector<std::string> works = context.choices("work");
  std::vector<loops::Loop> all(works.size());
  std::ranges::transform(works, all.begin(), busy_loop, sustained_product);
  const CompiledLoops loops = loops::compile(context, all);
  // The clock is slow to come back after the power limit has acted, so all the zeros go first.
  std::vector<std::vector<Metrics>> by_work(works.size());
  for (const std::string& data : context.choices("data")) {
    for (size_t index = 0; index < works.size(); ++index) {
      const Product product = sustained_product(works[index]);
      const Trial trial{context, loops, index, product};
      const auto metrics =
          context.row({{"work", works[index]}, {"data", data}}, loops.proof(index), [&] {
            // Long enough for the power limit to act.
            constexpr double kSettleMs = 800;
            constexpr double kBurstCycles = 4e7;
            return read_bursts(trial, data == "zeros" ? Data::zeros : Data::random, kSettleMs,
                               kBurstCycles);
          });
      if (metrics) by_work[index].push_back(*metrics);
    }
  }
  for (size_t index = 0; index < works.size(); ++index) {
    const std::string& work = works[index];
    const std::vector<Metrics>& found = by_work[index];
    if (found.size() < 2) continue;
    const Product product = sustained_product(work);
    const double percent = 100 * found[1].at(rate_of(product)) / found[0].at(rate_of(product));
    context.finding(
        {{"work", work}}, "data",
        fmt::format("Random data runs at {:.1f}% of the rate of zeros: {:.0f} against {:.0f} MHz",
                    percent, found[1].at(metric::kClock), found[0].at(metric::kClock)),
        {{"random_percent", percent}});
  }
}

/// The fastest instructions for a type of tensor/ceiling.
struct Fastest {
  std::string type;
  std::string group;              ///< The types of wgmma, if it has them.
  std::vector<std::string> warp;  ///< The first that the card has is taken.
};

const std::vector<Fastest> kFastest{
    {"fp16", "f32.f16", {"m16n8k16.f32.f16", "m16n8k8.f32.f16", "m8n8k4.f32.f16"}},
    {"fp16_acc16", "f16.f16", {"m16n8k16.f16.f16", "m16n8k8.f16.f16", "m8n8k4.f16.f16"}},
    {"bf16", "f32.bf16", {"m16n8k16.f32.bf16"}},
    {"tf32", "f32.tf32", {"m16n8k8.f32.tf32"}},
    {"fp64", "", {"m16n8k16.f64.f64", "m8n8k4.f64.f64"}},
    {"fp8", "f32.e4m3", {"m16n8k32.f32.e4m3"}},
    {"int8", "s32.s8", {"m16n8k32.s32.s8", "m8n8k16.s32.s8"}},
    {"int4", "", {"m16n8k64.s32.s4", "m8n8k32.s32.s4"}},
};

Product fastest_product(const Fastest& row, int capability) {
  if (capability == 90 && !row.group.empty()) return group_product(row.group, 256, true);
  Product product;
  for (const std::string& name : row.warp) {
    product = *std::ranges::find(warp_products(), name, name_of);
    if (product.oldest_arch <= capability) break;
  }
  return product;
}

/// On zeros, which keep the clock at its highest, so that no kernel can pass it.
void probe_ceiling(ProbeContext& context) {
  const int capability = current_gpu().capability;
  const Value* method = context.params().find("method");
  for (const std::string& type : context.choices("type")) {
    const Fastest& row = *std::ranges::find(kFastest, type, &Fastest::type);
    const Product product = fastest_product(row, capability);
    const CompiledLoops loops = loops::compile(context, {busy_loop(product)});
    const bool has_tcgen05 = capability / 10 == 10 || capability / 10 == 11;
    const bool is_unproved =
        loops.proof(0).status != Status::ok && product.oldest_arch <= capability;
    const bool needs_library = !row.group.empty() && (has_tcgen05 || is_unproved);
    if (method != nullptr ? to_string(*method) == "cublaslt" : needs_library) {
      const auto rate = context.row({{"type", type}, {"method", "cublaslt"}}, {},
                                    [&] { return read_cublaslt(context, type); });
      if (rate || has_tcgen05 || method != nullptr) continue;
    }
    const Trial trial{context, loops, 0, product};
    context.row({{"type", type}}, loops.proof(0), [&] {
      if (has_tcgen05 && !row.group.empty())
        throw unsupported_error("this card's fastest instruction, tcgen05, has no probe");
      constexpr double kBurstCycles = 2e6;
      return read_bursts(trial, Data::zeros, 0, kBurstCycles);
    });
  }
}

std::vector<std::string> ceiling_types() {
  std::vector<std::string> types(kFastest.size());
  std::ranges::transform(kFastest, types.begin(), &Fastest::type);
  return types;
}

std::vector<std::string> warp_names() {
  std::vector<std::string> names(warp_products().size());
  std::ranges::transform(warp_products(), names.begin(), name_of);
  return names;
}

const loops::LoopFamily kWarpFamily("tensor/mma",
                                    [] { return warp_loops(warp_products(), kChains); });
const loops::LoopFamily kGroupFamily("tensor/wgmma", [] {
  return group_loops(group_products(group_types(), {"registers", "shared"}, kWidths));
});

const Registration kMma = register_probe(
    "tensor/mma", "mma.sync by shape and type: one warp's latency, one SM's rate and the card's",
    {swept("form", warp_names()), swept("chains", "accumulators that take turns", {1, 4, 1, true})},
    probe_mma, false, {.headlines = {{"Tensor fp16", "form", "m16n8k16.f32.f16", metric::kFlops}}});

const Registration kWgmma = register_probe(
    "tensor/wgmma", "wgmma by type and N, with A in registers or in shared memory",
    {swept("types", group_types()), swept("a_in", {"registers", "shared"}),
     swept("n", "columns of D", {8, 256, 8})},
    probe_wgmma, false, {.headlines = {{"Tensor fp16", "types", "f32.f16", metric::kFlops}}});

const Registration kCeiling = register_probe(
    kTensorBenchmark, "the fastest instruction for each type: the ceiling for GEMM",
    {swept("type", ceiling_types()), swept("method", {"instruction", "cublaslt"})}, probe_ceiling);

const Registration kPower = register_probe(
    "tensor/power", "the sustained rate, clock and power on zeros and on random data",
    {swept("work", {"mma.f16", "wgmma.bf16", "wgmma.e4m3"}), swept("data", {"zeros", "random"})},
    probe_power, false,
    {.is_meant_to_throttle = true,
     .sustained = {{"tensor_bf16", {{"work", "wgmma.bf16"}, {"data", "random"}}},
                   {"tensor_fp8", {{"work", "wgmma.e4m3"}, {"data", "random"}}}}});

}  // namespace
}  // namespace warpgauge::tensor
