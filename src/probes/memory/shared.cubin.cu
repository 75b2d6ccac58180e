// Shared memory: the block's own, and that of the other blocks of its cluster.

#include "gpu/device/clusters.cuh"
#include "probes/memory/shared.hpp"
#include "probes/pattern.hpp"
#include "probes/probe.cuh"

namespace warpgauge::memory {
namespace {

extern __shared__ __align__(16) uint32_t shared_words[];

/// Volatile, or the compiler would keep what it has read, and drop what it writes again.
template <int kBytes>
__device__ uint4 load_shared(uint32_t address) {
  uint4 v{};
  if constexpr (kBytes == 4)
    asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(v.x) : "r"(address));
  if constexpr (kBytes == 8)
    asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(v.x), "=r"(v.y) : "r"(address));
  if constexpr (kBytes == 16)
    asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address));
  return v;
}

template <int kBytes>
__device__ void store_shared(uint32_t address, uint4 v) {
  if constexpr (kBytes == 4)
    asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(address), "r"(v.x) : "memory");
  if constexpr (kBytes == 8)
    asm volatile("st.volatile.shared.v2.u32 [%0], {%1, %2};" ::"r"(address), "r"(v.x), "r"(v.y)
                 : "memory");
  if constexpr (kBytes == 16)
    asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v.x),
                 "r"(v.y), "r"(v.z), "r"(v.w)
                 : "memory");
}

/// The same place in the block that is `ahead` of this one, round the cluster.
[[maybe_unused]] __device__ uint32_t in_block_ahead(uint32_t address,
                                                    [[maybe_unused]] uint32_t ahead) {
  WG_SINCE_SM90(
      asm volatile("{\n.reg .b32 rank, blocks;\nmov.u32 rank, %%cluster_ctarank;\nmov.u32 blocks, "
                   "%%cluster_nctarank;\n"
                   "add.u32 rank, rank, %1;\nrem.u32 rank, rank, blocks;\nmapa.shared::cluster.u32 "
                   "%0, %0, rank;\n}" : "+r"(address) : "r"(ahead)));
  return address;
}

__device__ uint32_t load_remote_word(uint32_t address) {
  WG_SINCE_SM90(asm volatile("ld.shared::cluster.u32 %0, [%0];" : "+r"(address)::"memory"));
  return address;
}

/// Access policies for sweep().
template <int kWidth>
struct Own {
  static constexpr int kBytes = kWidth;
  __device__ static uint32_t start(uint32_t address) { return address; }
  __device__ static uint4 load(uint32_t address) { return load_shared<kBytes>(address); }
  __device__ static void store(uint32_t address, uint4 v) { store_shared<kBytes>(address, v); }
  __device__ static void sync() { __syncthreads(); }
};

struct Remote {
  static constexpr int kBytes = 16;
  __device__ static uint32_t start(uint32_t address) { return in_block_ahead(address, 1); }
  __device__ static uint4 load([[maybe_unused]] uint32_t address) {
    uint4 v{};
    WG_SINCE_SM90(
        asm volatile("ld.volatile.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x),
                     "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(address)));
    return v;
  }
  __device__ static void store([[maybe_unused]] uint32_t address, [[maybe_unused]] uint4 v) {
    WG_SINCE_SM90(
        asm volatile("st.volatile.shared::cluster.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address),
                     "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory"));
  }
  __device__ static void sync() { cluster_sync(); }
};

__device__ void report(const SharedJob& job, int64_t cycles, bool is_right) {
  const int all_are_right = __syncthreads_and(is_right ? 1 : 0);
  if (threadIdx.x == 0) job.results[blockIdx.x] = {cycles, all_are_right};
}

/// Each thread goes to and fro between two places, with no conflicts. The time is the whole
/// block's.
template <class Access, bool kWrites>
__device__ void sweep(const SharedJob& job) {
  constexpr int kWords = Access::kBytes / 4;
  constexpr uint32_t kApartBytes = kSweptBytes / 2;
  const uint32_t own = shared_address(shared_words) + threadIdx.x * Access::kBytes;
  const uint32_t word = pattern_word(threadIdx.x);
  const uint4 value{word, word + 1, word + 2, word + 3};
  unrolled<2>([&](int i) {
    store_shared<Access::kBytes>(own + i * kApartBytes, kWrites ? uint4{} : value);
  });
  const uint32_t address = Access::start(own);
  const auto last_word = [](uint4 v) {
    return kWords == 4 ? v.w - 3 : kWords == 2 ? v.y - 1 : v.x;
  };
  uint32_t sum = 0;
  Access::sync();
  const int64_t start = read_cycles();
  int left = job.rounds;
#pragma unroll 1
  do {
    unrolled<kSharedUnroll>([&](int i) {
      if constexpr (kWrites) {
        Access::store(address + i % 2 * kApartBytes, value);
      } else {
        sum += last_word(Access::load(address + i % 2 * kApartBytes));
      }
    });
  } while (--left > 0);
  Access::sync();
  const int64_t cycles = read_cycles() - start;
  report(job, cycles,
         kWrites ? last_word(load_shared<Access::kBytes>(own + kApartBytes)) == word
                 : sum == word * job.rounds * kSharedUnroll);
}

}  // namespace

WG_PROBE_KERNEL fill_shared(const SharedJob job) {
  for (int i = threadIdx.x; i < job.words; i += blockDim.x) shared_words[i] = pattern_word(i);
  __syncthreads();
  bool is_right = true;
  for (int i = job.words - 1 - threadIdx.x; i >= 0; i -= blockDim.x)
    is_right = is_right && shared_words[i] == pattern_word(i);
  report(job, 0, is_right);
}

/// Each lane's word points to itself.
WG_PROBE_KERNEL chase_shared(const SharedJob job) {
  const uint32_t own = shared_address(shared_words + size_t{threadIdx.x} * job.words);
  store_shared<4>(own, {own});
  __syncwarp();
  uint32_t address = own;
  const int64_t cycles = time_loop(job.rounds, [&] {
    unrolled<kSharedUnroll>([&](int) { address = load_shared<4>(address).x; });
  });
  report(job, cycles, address == own);
}

/// One thread of block 0 goes round the other blocks. `job.words` is the size of the cluster.
WG_PROBE_KERNEL chase_remote(const SharedJob job) {
  const uint32_t own = shared_address(shared_words);
  const auto rank = static_cast<int>(blockIdx.x) % job.words;
  store_shared<4>(own, {in_block_ahead(own, rank + 1 == job.words ? 2 : 1)});
  cluster_sync();
  uint32_t address = in_block_ahead(own, 1);
  int64_t cycles = 0;
  if (rank == 0)
    cycles = time_loop(job.rounds, [&] {
      unrolled<kSharedUnroll>([&](int) { address = load_remote_word(address); });
    });
  cluster_sync();
  report(job, cycles,
         rank != 0 ||
             address == in_block_ahead(own, 1 + 2 * job.rounds * kSharedUnroll % (job.words - 1)));
}

#define WG_SWEEPS(name, Access)                                                         \
  WG_PROBE_KERNEL __launch_bounds__(kSharedThreads) read_##name(const SharedJob job) {  \
    sweep<Access, false>(job);                                                          \
  }                                                                                     \
  WG_PROBE_KERNEL __launch_bounds__(kSharedThreads) write_##name(const SharedJob job) { \
    sweep<Access, true>(job);                                                           \
  }

WG_SWEEPS(4, Own<4>)
WG_SWEEPS(8, Own<8>)
WG_SWEEPS(16, Own<16>)
WG_SWEEPS(remote, Remote)

}  // namespace warpgauge::memory
