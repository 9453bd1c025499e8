#pragma once

#include <cmath>
#include <cstdint>
#include <random>

// The standard fixes the engine's output but not the distributions', so these keep a seed's meaning everywhere.
class seeded_random {
 public:
  explicit seeded_random(uint32_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * (static_cast<double>(engine_()) + 0.5) / 4294967296.0;
  }
  uint32_t count(uint32_t low, uint32_t high) { return low + static_cast<uint32_t>(engine_() % (high - low + 1)); }
  bool chance(double probability) { return between(0, 1) < probability; }

  // A factor about 1 whose logarithm is normal.
  double noise(double deviation) {
    const double radius = std::sqrt(-2 * std::log(between(0, 1)));
    return std::exp(deviation * radius * std::cos(between(0, 6.283185307179586)));
  }

 private:
  std::mt19937 engine_;
};
