#pragma once

// How the blocks of one kernel pass values on without a fence or a flag. A value and a tag travel
// in one access, which is atomic, and a reader polls until it sees the tag that it expects. That
// takes one trip to L2 and one back, where a release and an acquire take four.
//
// The memory must start without the tags that will be used, and no tag is 0. A place may be written
// again once its readers have passed on something that depends on it.

#include "gpu/device/reduce.cuh"

namespace warpgauge {

struct alignas(8) TaggedWord {
  float value;
  uint32_t tag;
};

struct alignas(16) Packet {
  uint2 payload;
  uint32_t more;
  uint32_t tag;
};

__device__ __forceinline__ void publish(TaggedWord* to, TaggedWord word) {
  asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(__cvta_generic_to_global(to)),
               "l"(cuda::std::bit_cast<uint64_t>(word))
               : "memory");
}

__device__ __forceinline__ void publish(Packet* to, Packet packet) {
  const auto halves = cuda::std::bit_cast<ulonglong2>(packet);
  asm volatile(
      "{\n.reg .b128 bits;\nmov.b128 bits, {%1, %2};\nst.relaxed.gpu.global.b128 [%0], bits;\n}" ::
          "l"(__cvta_generic_to_global(to)),
      "l"(halves.x), "l"(halves.y)
      : "memory");
}

__device__ __forceinline__ void poll(TaggedWord& word, const TaggedWord* from, bool wanted) {
  asm volatile(
      "{\n.reg .pred wanted;\n.reg .b64 bits;\nsetp.ne.b32 wanted, %3, 0;\n"
      "mov.b64 bits, {%0, %1};\n@wanted ld.relaxed.gpu.global.b64 bits, [%2];\n"
      "mov.b64 {%0, %1}, bits;\n}"
      : "+f"(word.value), "+r"(word.tag)
      : "l"(__cvta_generic_to_global(from)), "r"(wanted ? 1 : 0)
      : "memory");
}

__device__ __forceinline__ void poll(Packet& packet, const Packet* from, bool wanted) {
  asm volatile(
      "{\n.reg .pred wanted;\n.reg .b64 low, high;\n.reg .b128 bits;\n"
      "setp.ne.b32 wanted, %5, 0;\n"
      "mov.b64 low, {%0, %1};\nmov.b64 high, {%2, %3};\nmov.b128 bits, {low, high};\n"
      "@wanted ld.relaxed.gpu.global.b128 bits, [%4];\n"
      "mov.b128 {low, high}, bits;\nmov.b64 {%0, %1}, low;\nmov.b64 {%2, %3}, high;\n}"
      : "+r"(packet.payload.x), "+r"(packet.payload.y), "+r"(packet.more), "+r"(packet.tag)
      : "l"(__cvta_generic_to_global(from)), "r"(wanted ? 1 : 0)
      : "memory");
}

/// Whatever is there now.
__device__ __forceinline__ Packet peek(const Packet* from) {
  ulonglong2 halves;
  asm volatile(
      "{\n.reg .b128 bits;\nld.relaxed.gpu.global.b128 bits, [%2];\nmov.b128 {%0, %1}, bits;\n}"
      : "=l"(halves.x), "=l"(halves.y)
      : "l"(__cvta_generic_to_global(from))
      : "memory");
  return cuda::std::bit_cast<Packet>(halves);
}

/// A warp waits until all its values have the tag. Value i is at `place(i)` if `exists(i)`, and is
/// otherwise 0. A patient warp polls only the last while that is missing, which may cost another
/// trip to L2. It is for values so many that polling them all would hold up their writers.
template <bool kIsPatient = false, class Tagged, int kCount, class Place, class Exists>
__device__ __forceinline__ void await(Tagged (&values)[kCount], uint32_t tag, const Place& place,
                                      const Exists& exists) {
  unrolled<kCount>([&](int i) {
    values[i] = {};
    values[i].tag = exists(i) ? 0 : tag;
  });
  for (bool polls_all = true;;) {
    unrolled<kCount>([&](int i) {
      poll(values[i], place(i), (polls_all || i == kCount - 1) && values[i].tag != tag);
    });
    bool has_all = true;
    unrolled<kCount>([&](int i) { has_all &= values[i].tag == tag; });
    if (__all_sync(kAllLanes, has_all)) return;
    if (kIsPatient) polls_all = __all_sync(kAllLanes, values[kCount - 1].tag == tag) != 0;
  }
}

__device__ __forceinline__ float await(const TaggedWord* from, uint32_t tag) {
  TaggedWord one[1];
  await(one, tag, [&](int) { return from; }, [](int) { return true; });
  return one[0].value;
}

}  // namespace warpgauge
