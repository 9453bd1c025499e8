// What the host and the DSP both see. The mailboxes stand in for FastRPC: one for each call that can be in flight.
#pragma once

#include <stdint.h>

constexpr int width = 320;
constexpr int height = 240;

enum class pipeline : uint32_t { sharpen, edges };

struct mailbox {
  uint32_t asked;     // The host counts its calls here,
  uint32_t answered;  // and the DSP those that it has finished.
  uint64_t call_id;   // Both cross by value.
  uint64_t invocation;
  uint8_t input[height][width];
  uint8_t output[height][width];
};

struct shared_memory {
  uint32_t ready;
  uint32_t quit;
  mailbox mailboxes[2];  // One for each pipeline.
  alignas(8) char capture[256 * 1024];
};

// Each word has one writer: read-modify-write atomics don't work between the processors.
inline uint32_t load(const uint32_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }
inline void store(uint32_t& word, uint32_t value) { __atomic_store_n(&word, value, __ATOMIC_RELEASE); }

using image = uint8_t[height][width];

inline int blurred(const image& source, int row, int column) {
  const auto weighted = [&](int at) {
    return source[at][column - 1] + 2 * source[at][column] + source[at][column + 1];
  };
  return (weighted(row - 1) + 2 * weighted(row) + weighted(row + 1)) / 16;
}

inline uint8_t clamped(int value) { return static_cast<uint8_t>(value < 0 ? 0 : (value > 255 ? 255 : value)); }

// One pixel of a pipeline's output, away from the border.
inline uint8_t filtered(pipeline which, const image& source, int row, int column) {
  if (which == pipeline::sharpen) return clamped(2 * source[row][column] - blurred(source, row, column));
  return clamped(__builtin_abs(source[row][column + 1] - source[row][column - 1]) +
                 __builtin_abs(source[row + 1][column] - source[row - 1][column]));
}
