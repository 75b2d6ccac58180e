#pragma once

// BLAKE2b-512 without a key (RFC 7693) and FNV-1a, a byte at a time.

#include <cstdint>

#include "gpu/device/types.cuh"

namespace warpgauge::ternary {

constexpr uint32_t kFnv32Start = 0x811c9dc5;
constexpr uint32_t kFnv32Prime = 0x01000193;
constexpr uint64_t kFnv64Start = 0xcbf29ce484222325;
constexpr uint64_t kFnv64Prime = 0x100000001b3;
constexpr int kBlakeBlockBytes = 128;
constexpr int kBlakeRounds = 12;

template <class Word>
WG_HOST_DEVICE Word fnv1a(Word state, Word prime, const uint8_t* bytes, int64_t length) {
  for (int64_t i = 0; i < length; ++i) state = (state ^ bytes[i]) * prime;
  return state;
}

struct PlainRotation {
  WG_HOST_DEVICE uint64_t operator()(uint64_t x, unsigned bits) const {
    return x >> bits | x << (64 - bits);
  }
};

struct Blake2b {
  uint64_t state[8];

  WG_HOST_DEVICE Blake2b() {
    for (int i = 0; i < 8; ++i) state[i] = initial(i);
    state[0] ^= 0x01010040U;  // One leaf, no key, 64 bytes of digest.
  }

  /// `bytes` counts the message up to the end of this block.
  template <class Rotation = PlainRotation>
  WG_HOST_DEVICE __forceinline__ void compress(const uint64_t (&block)[16], uint64_t bytes,
                                               bool is_last, Rotation rotate = {}) {
    uint64_t v[16];
    for (int i = 0; i < 8; ++i) {
      v[i] = state[i];
      v[i + 8] = initial(i);
    }
    v[12] ^= bytes;
    if (is_last) v[14] = ~v[14];
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int mix = 0; mix < 8 * kBlakeRounds; ++mix) {
      // A round mixes four columns, and then four diagonals.
      const int slant = mix / 4 % 2;
      const auto at = [&](int row) -> uint64_t& { return v[4 * row + (mix + slant * row) % 4]; };
      const auto half_mix = [&](int half, unsigned first, unsigned second) {
        at(0) += at(1) + block[word_order(mix / 8) >> (60 - mix % 8 * 8 - 4 * half) & 15U];
        at(3) = rotate(at(3) ^ at(0), first);
        at(2) += at(3);
        at(1) = rotate(at(1) ^ at(2), second);
      };
      half_mix(0, 32, 24);
      half_mix(1, 16, 63);
    }
    for (int i = 0; i < 8; ++i) state[i] ^= v[i] ^ v[i + 8];
  }

 private:
  WG_HOST_DEVICE static uint64_t initial(int i) {
    constexpr uint64_t kWords[] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                                   0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                                   0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
    return kWords[i];
  }

  /// A digit for each word of the block, in the order in which a round takes them.
  WG_HOST_DEVICE static uint64_t word_order(int round) {
    constexpr uint64_t kOrders[] = {0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194,
                                    0x7931dcbe265a40f8, 0x905724afe1bc683d, 0x2c6a0b834d75fe19,
                                    0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5,
                                    0xa2847615fb9e3cd0};
    return kOrders[round % 10];
  }
};

WG_HOST_DEVICE inline Blake2b blake2b(const uint8_t* bytes, int64_t length) {
  Blake2b digest;
  for (int64_t at = 0; at == 0 || at < length; at += kBlakeBlockBytes) {
    const bool is_last = at + kBlakeBlockBytes >= length;
    uint64_t block[16] = {};
    for (int i = 0; i < kBlakeBlockBytes && at + i < length; ++i)
      block[i / 8] |= uint64_t{bytes[at + i]} << i % 8 * 8;
    digest.compress(block, is_last ? length : at + kBlakeBlockBytes, is_last);
  }
  return digest;
}

}  // namespace warpgauge::ternary
