// Shows that a kernel can be compiled and launched at all.
extern "C" __global__ void probe(const int* given, int* next) { *next = *given + 1; }
