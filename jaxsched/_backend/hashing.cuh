// Random numbers, powers and logarithms in integer arithmetic. Twin of hashing.py.
#pragma once

constexpr int ONE_BITS = 19;

__device__ inline unsigned roll(unsigned seed, unsigned counter) {
  unsigned bits = (seed + counter) * 0x9E3779B1u;
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
  return bits ^ (bits >> 13);
}

__device__ inline int below(unsigned bits, unsigned limit) { return ((bits >> 16) * limit) >> 16; }

__device__ inline float share(unsigned seed, unsigned counter) { return float(int(roll(seed, counter) >> 8)) * 0x1p-24f; }

__device__ inline int drawn_below(unsigned seed, unsigned counter, int limit) {
  return min(int(share(seed, counter) * float(limit)), max(limit - 1, 0));
}

__device__ inline unsigned half_power(float x) {
  const unsigned fixed = (x < 30 ? x : 30) * 16384, part = fixed & 16383;
  const unsigned drop = (part * (11003 - ((part * 2811) >> 14))) >> 9;
  return ((1u << ONE_BITS) - drop) >> (fixed >> 14);
}

__device__ inline float rough_log2(unsigned count) {
  const int bits = __float_as_int(float(count)), part = (bits >> 9) & 16383;
  const int bulge = (((part * (16384 - part)) >> 14) * 5679) >> 5;
  return float(bits - (127 << 23) + bulge) * 0x1p-23f;
}
