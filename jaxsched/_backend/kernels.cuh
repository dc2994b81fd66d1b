// What every kernel uses. The launcher defines LANES, the threads of one warp that work on one schedule,
// and IN_SHARED and BLOCK_BYTES. Twin of kernels.py and scalars.py.
#pragma once

constexpr unsigned WARP = 0xffffffffu;
constexpr int WARP_LANES = 32;

__device__ inline float infinity() { return __int_as_float(0x7f800000); }
__device__ inline int lane() { return threadIdx.x % LANES; }
__device__ inline float product(float a, float b) { return fmaxf(a * b, 0.0f); }
// Combines a value over the group. Every thread of the warp must call it.
template <class Value, class Combine>
__device__ inline Value across_group(Value value, Combine combine) {
#pragma unroll
  for (int step = LANES / 2; step; step /= 2) value = combine(value, __shfl_xor_sync(WARP, value, step));
  return value;
}

// The first shares a loop out over a whole warp, and the second unrolls one.
#define EACH(index, count) for (int index = lane(); index < (count); index += WARP_LANES)
#define EACH_OF(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// The block's working memory: shared if the card has enough of it, else a slice of `spill`.
template <class Memory>
__device__ inline Memory& block_memory(float4* spill) {
  extern __shared__ float4 shared[];
  static_assert(sizeof(Memory) <= BLOCK_BYTES, "the launcher reserves too little");
  return *reinterpret_cast<Memory*>(IN_SHARED ? shared : spill + size_t(blockIdx.x) * (BLOCK_BYTES / 16));
}
