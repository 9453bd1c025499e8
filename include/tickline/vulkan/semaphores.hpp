// Which semaphores a batch waited for, and which queue signalled them.
#pragma once

#include <array>
#include <string>
#include <tickline/output/json_text.hpp>
#include <tickline/vulkan/device.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

struct semaphore_point {
  std::uint64_t handle = 0;
  std::uint64_t value = 0;                 // 0 for a binary semaphore
  const std::string* signaller = nullptr;  // its queue's name
};

// Remembers recent signals only: the tracer never learns that a semaphore is destroyed.
class semaphore_signals {
 public:
  void note(const semaphore_point& signal) { recent_[place_of(signal)] = signal; }

  // A timeline semaphore's signal may be submitted after its wait, so this is tried at the submit and at collection.
  void find_signaller(semaphore_point& wait) const {
    const semaphore_point& signal = recent_[place_of(wait)];
    if (wait.signaller == nullptr && signal.handle == wait.handle && signal.value == wait.value) wait = signal;
  }

 private:
  static std::size_t place_of(const semaphore_point& point) {
    return static_cast<std::uint8_t>((point.handle * 0x9E3779B97F4A7C15 >> 56U) + point.value);
  }

  std::array<semaphore_point, 256> recent_{};
};

// "semaphore 0x55d0 value 5 from NAME queue 1, ..."
inline message_text describe_waits(const std::vector<semaphore_point>& waits) {
  message_text words;
  for (const semaphore_point& wait : waits) {
    char digits[json_number_limit];
    const auto size = static_cast<std::size_t>(write_hexadecimal(digits, wait.handle) - digits);
    words.append(words.size() != 0 ? ", " : "", "semaphore 0x", text(digits, size));
    if (wait.value != 0) words.append(" value ", wait.value);
    if (wait.signaller != nullptr) words.append(" from ", *wait.signaller);
  }
  return words;
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
