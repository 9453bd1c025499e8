// Peak buffer bandwidth and fp32 rate. Work grows from a small size, so that a slow device is never asked for much.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "kernels.hpp"
#include "sweep.hpp"
#include "text.hpp"

namespace gpu_probe {

struct traffic_sample {
  traffic kind;
  uint64_t range_bytes;
  double time_us;

  [[nodiscard]] double gb_per_second() const {
    return static_cast<double>(range_bytes) * (kind == traffic::copy ? 2 : 1) / time_us / 1000;
  }
};

struct arithmetic_sample {
  uint32_t groups;
  uint32_t iterations;
  double time_us;

  [[nodiscard]] double gflop_per_second() const {
    return static_cast<double>(operations_per_iteration * wide_local_size) * groups * iterations / time_us / 1000;
  }
};

struct ceilings {
  std::vector<traffic_sample> traffic_samples;
  std::vector<arithmetic_sample> arithmetic_samples;
  uint64_t range_bytes = 0;  // that the two bandwidths were measured over
  double read_gb_per_second = 0;
  double copy_gb_per_second = 0;  // bytes read plus bytes written
  double fp32_gflop_per_second = 0;

  [[nodiscard]] double peak_gb_per_second() const { return std::max(read_gb_per_second, copy_gb_per_second); }
};

struct ceiling_options {
  uint64_t most_bytes;
  uint32_t repeats;
  double longest_dispatch_us;
};

// Only the largest range counts: a smaller one may fit in a cache.
inline void measure_bandwidth(const ceiling_options& options,
                              const std::function<double(traffic, uint64_t)>& time_us_of, ceilings& result) {
  const auto median_of = [&](traffic kind, uint64_t bytes) {
    std::vector<double> times_us;
    for (uint32_t run = 0; run < options.repeats; ++run) {
      times_us.push_back(time_us_of(kind, bytes));
      result.traffic_samples.push_back({kind, bytes, times_us.back()});
    }
    return traffic_sample{kind, bytes, median(times_us)};
  };
  for (uint64_t bytes = std::min(options.most_bytes, uint64_t{1} << 20U); bytes <= options.most_bytes; bytes *= 2) {
    time_us_of(traffic::fill, bytes);
    const traffic_sample copy = median_of(traffic::copy, bytes);
    result.range_bytes = bytes;
    result.copy_gb_per_second = copy.gb_per_second();
    result.read_gb_per_second = median_of(traffic::read, bytes).gb_per_second();
    if (2 * copy.time_us > options.longest_dispatch_us) break;
  }
}

constexpr uint32_t most_arithmetic_groups = 32'768;

// Doubles the groups until any device is full, then the iterations until the launch no longer shows.
inline void measure_arithmetic(const ceiling_options& options,
                               const std::function<double(uint32_t, uint32_t)>& time_us_of, ceilings& result) {
  constexpr uint32_t most_iterations = 4'096;
  for (arithmetic_sample size{8, 4, 0}; size.iterations <= most_iterations;) {
    std::vector<double> times_us;
    for (uint32_t run = 0; run < options.repeats; ++run) {
      times_us.push_back(time_us_of(size.groups, size.iterations));
      result.arithmetic_samples.push_back({size.groups, size.iterations, times_us.back()});
    }
    size.time_us = median(times_us);
    result.fp32_gflop_per_second = std::max(result.fp32_gflop_per_second, size.gflop_per_second());
    if (2 * size.time_us > options.longest_dispatch_us) break;
    (size.groups < most_arithmetic_groups ? size.groups : size.iterations) *= 2;
  }
}

// The columns of ArchProbe's BufferBandwidth.csv and Gflops.csv, then those that it has no need of.
inline std::string bandwidth_to_csv(const ceilings& result) {
  std::string text = "range (byte),t (us),bandwidth (gbps),kernel\n";
  for (const traffic_sample& sample : result.traffic_samples) {
    text += std::to_string(sample.range_bytes) + "," + fixed(sample.time_us, 3) + "," +
            fixed(sample.gb_per_second(), 3) + (sample.kind == traffic::copy ? ",copy\n" : ",read\n");
  }
  return text;
}

inline std::string arithmetic_to_csv(const ceilings& result) {
  std::string text = "float width (bit),ncomp,niter,t (us),ngrp,gflops\n";
  for (const arithmetic_sample& sample : result.arithmetic_samples) {
    text += "32,1," + std::to_string(sample.iterations) + "," + fixed(sample.time_us, 3) + "," +
            std::to_string(sample.groups) + "," + fixed(sample.gflop_per_second(), 3) + "\n";
  }
  return text;
}

}  // namespace gpu_probe
