// CUDA's view of the ceilings that gpu_probe measures, for a comparison on the same card. See compare_with_cuda.sh.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr size_t buffer_bytes = size_t{1} << 30;
constexpr unsigned threads = 256;
constexpr unsigned vectors_per_thread = 4;
constexpr unsigned chains = 16;
constexpr unsigned unrolling = 32;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "cuda_ceilings: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

__global__ void fill(float* values) {
  const unsigned index = blockIdx.x * threads + threadIdx.x;
  values[index] = sinf(static_cast<float>(index % 100003)) + 2;
}

__global__ void read_all(const float4* source, float* result) {
  float sum = 0;
#pragma unroll
  for (unsigned step = 0; step < vectors_per_thread; ++step) {
    const float4 value = source[(blockIdx.x * vectors_per_thread + step) * threads + threadIdx.x];
    sum += value.x + value.y + value.z + value.w;
  }
  if (sum < 0) *result = sum;
}

__global__ void multiply_add(float* result, unsigned iterations, float factor, float addend) {
  float values[chains];
  for (unsigned chain = 0; chain < chains; ++chain) values[chain] = static_cast<float>(threadIdx.x + chain);
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
#pragma unroll
    for (unsigned step = 0; step < chains * unrolling; ++step)
      values[step % chains] = fmaf(values[step % chains], factor, addend);
  }
  float sum = 0;
  for (const float value : values) sum += value;
  result[blockIdx.x * threads + threadIdx.x] = sum;
}

// Thousands of millions of `amount` a second, from the median of 21 runs.
template <class Launch>
double rate_of(double amount, Launch launch) {
  cudaEvent_t begin = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&begin));
  check(cudaEventCreate(&end));
  std::vector<float> times_ms(21);
  for (float& time_ms : times_ms) {
    launch();  // keeps the device busy, so that the host's launch time is not in the measurement
    check(cudaEventRecord(begin));
    launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaGetLastError());
    check(cudaEventElapsedTime(&time_ms, begin, end));
  }
  std::sort(times_ms.begin(), times_ms.end());
  return amount / times_ms[times_ms.size() / 2] / 1e6;
}

}  // namespace

int main() {
  constexpr unsigned blocks = 16'384;
  constexpr unsigned iterations = 32;
  float* source = nullptr;
  float* result = nullptr;
  check(cudaMalloc(&source, buffer_bytes));
  check(cudaMalloc(&result, buffer_bytes));
  fill<<<buffer_bytes / sizeof(float) / threads, threads>>>(source);

  const double fp32 = rate_of(2.0 * chains * unrolling * iterations * blocks * threads,
                              [&] { multiply_add<<<blocks, threads>>>(result, iterations, 0.999F, 0.5F); });
  const double read = rate_of(buffer_bytes, [&] {
    read_all<<<buffer_bytes / sizeof(float4) / vectors_per_thread / threads, threads>>>(
        reinterpret_cast<float4*>(source), result);
  });
  const double copy = rate_of(2.0 * buffer_bytes,
                              [&] { check(cudaMemcpyAsync(result, source, buffer_bytes, cudaMemcpyDeviceToDevice)); });
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  std::printf(
      "{\"device\": \"%s\", \"read_gb_per_second\": %.1f, \"copy_gb_per_second\": %.1f, \"fp32_gflop_per_second\": "
      "%.1f}\n",
      properties.name, read, copy, fp32);
}
