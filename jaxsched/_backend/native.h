// Lets a C++ compiler build a kernel for a CPU, where a block is one thread and a warp has one lane.
#pragma once
#include "xla/ffi/api/c_api.h"

#define __global__
#define __device__
#define __shared__
#define __launch_bounds__(...)

constexpr int WARP_LANES = 1, LANES = 1, GROUPS = 1, IN_SHARED = 0;
constexpr struct { unsigned x; } threadIdx{0}, blockDim{1};
static thread_local struct { unsigned x; } blockIdx;
// It is no constant here, so that one library serves every population.
static thread_local int POPULATION;

struct float2 { float x, y; };
struct int2 { int x, y; };
struct alignas(16) float4 { float x, y, z, w; };

template <class To, class From>
inline To same_bits(From value) {
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
}

inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline int __float_as_int(float value) { return same_bits<int>(value); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }

template <class Value> inline Value min(Value a, Value b) { return a < b ? a : b; }
template <class Value> inline Value max(Value a, Value b) { return a > b ? a : b; }
// One instruction each. As in `larger`, only the first argument may be NaN.
#define fminf min<float>
#define fmaxf max<float>

inline void __syncthreads() {}
inline void __syncwarp() {}
inline bool __any_sync(unsigned, bool vote) { return vote; }
inline unsigned __ballot_sync(unsigned, bool vote) { return vote; }
inline unsigned __match_any_sync(unsigned, int) { return 1; }
template <class Value> inline Value __shfl_sync(unsigned, Value value, int) { return value; }
template <class Value> inline Value __shfl_xor_sync(unsigned, Value value, int) { return value; }

// The cell may be a float that a kernel takes for an int, so it is copied as bytes.
template <class Value, class Combine>
inline Value update(Value* cell, Value value, Combine combine) {
  Value old;
  __builtin_memcpy(&old, cell, sizeof old);
  value = combine(old, value);
  __builtin_memcpy(cell, &value, sizeof value);
  return old;
}

template <class Value> inline Value atomicMin(Value* cell, Value value) { return update(cell, value, min<Value>); }
template <class Value> inline Value atomicMax(Value* cell, Value value) { return update(cell, value, max<Value>); }
inline int atomicAdd(int* cell, int value) { return update(cell, value, [](int a, int b) { return a + b; }); }

// The inputs and then the outputs of a call, each as whatever pointer the kernel takes.
struct Buffer {
  const XLA_FFI_CallFrame* frame;
  int index;

  const XLA_FFI_Buffer& get() const {
    const int inputs = frame->args.size;
    return *static_cast<XLA_FFI_Buffer*>(index < inputs ? frame->args.args[index] : frame->rets.rets[index - inputs]);
  }
  template <class Element> operator Element*() const { return static_cast<Element*>(get().data); }
};

// Answers XLA's question for the version, or else runs a block for each individual.
template <class Block>
inline XLA_FFI_Error* run(XLA_FFI_CallFrame* frame, Block block) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    metadata.traits = 0;
    return nullptr;
  }
  const int64_t* shape = Buffer{frame, int(frame->args.size)}.get().dims;
  POPULATION = shape[1];
  for (blockIdx.x = 0; blockIdx.x < shape[0] * shape[1]; ++blockIdx.x) block();
  return nullptr;
}
