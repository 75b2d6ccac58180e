#include "kernels/step/known_parts.hpp"

#include <algorithm>
#include <set>

#include "core/numbers.hpp"
#include "kernels/step/program.hpp"
#include "models/linears.hpp"
#include "models/matrices.hpp"

namespace warpgauge::step {
namespace {

class Collector {
 public:
  Collector(const Model& model, const Storage& storage, const ModelStep& step)
      : model_(model), storage_(storage), step_(step) {}

  std::vector<Part> collect(Phase phase) {
    for (const Model& kind : model_.by_kind()) add_block(kind, Block::attention, "qkv");
    add_by_rules("attention", phase == Phase::decode ? "attention/decode" : "attention/prefill",
                 {{"dtype", to_string(DType::bf16)}});
    for (const Model& kind : model_.by_kind())
      add_block(kind, Block::dense, kind.has(Trait::ungated) ? "up" : "gate_up");
    if (storage_.weights == Weights::gguf) {
      for (const Model& kind : model_.by_kind()) add_block(kind, Block::expert, "gate_up");
    } else {
      add_by_rules(
          "experts", "gemm/moe",
          {{"dtype", to_string(experts_dtype(storage_.weights))}, {"group", storage_.group}});
    }
    add_block(model_, Block::head, "");
    return std::move(parts_);
  }

 private:
  /// What has no kernel, or lacks a dimension, is not listed.
  template <class Action>
  static void if_possible(const Action& action) {
    try {
      action();
    } catch (const Error&) {
      return;
    }
  }

  void add(const std::string& label, const std::string& name, const Params& given) {
    if_possible([&] {
      const Benchmark& benchmark = find_benchmark(name);
      const Part part{label, name, benchmark.complete(given)};
      (void)benchmark.problem(part.params).footprint_bytes();
      const auto is_same = [&](const Part& other) {
        return other.label == label && other.params == part.params;
      };
      if (std::ranges::none_of(parts_, is_same)) parts_.push_back(part);
    });
  }

  void add_by_rules(const std::string& label, const std::string& name, const Params& more) {
    for (const ModelRule& rule : find_benchmark(name).sizes.by_model) {
      if_possible([&] {
        for (ModelCase& given : rule(model_, step_)) {
          given.params.update(more);
          const Value* window = given.params.find("window");
          const bool is_local = window != nullptr && *window != Value(int64_t{0});
          add(is_local ? "local " + label : label, name, given.params);
        }
      });
    }
  }

  void add_product(const std::string& label, int64_t outputs, int64_t inputs, bool is_head) {
    const Shape shape{is_head ? step_.batch : step_.rows(), outputs, inputs};
    const std::string bf16 = to_string(DType::bf16);
    if (is_head || storage_.weights == Weights::bf16) {
      add(label, "gemm/gemm", {{"dtype", bf16}, {"shape", shape}});
    } else if (storage_.weights == Weights::fp8) {
      add(label, "gemm/fp8_block", {{"shape", shape}});
    } else {
      add(label, "gemm/w4a16", {{"dtype", bf16}, {"shape", shape}, {"group", storage_.group}});
    }
  }

  void add_blocks_of(const Linear& linear, int64_t batch) {
    std::set<std::string> formats{storage_.name};
    if (!storage_.format) {
      const std::vector<std::string>& types = model_.matrix_types.at(linear.matrix);
      formats = {types.begin(), types.end()};
    }
    for (const std::string& format : formats) {
      add(std::string(matrix_name(linear.matrix)), "quant/mmvq",
          {{"shape", Shape{linear.outputs.size, linear.inputs.size}},
           {"format", format},
           {"batch", batch}});
    }
  }

  /// Every matrix of a block but its last takes the block's input, so they make one product.
  void add_block(const Model& kind, Block block, const std::string& fused_label) {
    if_possible([&] {
      const std::vector<Linear> linears = linears_of(kind, block);
      int64_t fused = 0;
      for (const Linear& linear : linears) {
        if (storage_.weights == Weights::gguf) {
          add_blocks_of(linear, block == Block::expert ? 1 : step_.batch);
        } else if (&linear != &linears.back()) {
          fused = checked_add(fused, linear.outputs.size);
        } else {
          if (fused > 0) add_product(fused_label, fused, linears.front().inputs.size, false);
          add_product(std::string(matrix_name(linear.matrix)), linear.outputs.size,
                      linear.inputs.size, block == Block::head);
        }
      }
    });
  }

  const Model& model_;
  const Storage& storage_;
  ModelStep step_;
  std::vector<Part> parts_;
};

}  // namespace

std::vector<Part> known_parts_of(const Model& model, const Storage& storage, Phase phase,
                                 int64_t batch, int64_t length) {
  const ModelStep step =
      phase == Phase::decode ? ModelStep{1, batch, length} : ModelStep{length, batch};
  return Collector(model, storage, step).collect(phase);
}

}  // namespace warpgauge::step
