// Steps from a frame to its caller, in the copy of a stack that a sample holds.
//
// libdwfl's unwinder parses the tables again for each frame, which one thread can't do for many busy processors. So
// libdw gives a rule once for each place in the code, and this applies it.
#pragma once

#include <array>

#include "elf_module.hpp"

namespace tickline::command {

class stack_walker {
 public:
#if defined(__x86_64__)
  static constexpr uint64_t perf_register_mask = 0xFF01FF;  // All but the flags and the segments.
  static constexpr uint32_t register_count = 17;
#elif defined(__aarch64__)
  static constexpr uint64_t perf_register_mask = (uint64_t{1} << 33U) - 1;
  static constexpr uint32_t register_count = 33;
#else
  static constexpr uint64_t perf_register_mask = 0;  // There is no unwinding.
  static constexpr uint32_t register_count = 1;
#endif

  /// `registers` has those of the mask, and `stack` begins at the stack pointer.
  stack_walker(const char* registers, std::string_view stack) noexcept;

  /// Of the instruction that the frame is at, which for a caller is its call.
  [[nodiscard]] uint64_t address() const noexcept;
  /// Follows the frame pointer if the rule is empty. Returns false if the caller can't be found.
  bool step(const unwind_rule& rule) noexcept;

 private:
  using register_values = std::array<uint64_t, register_count>;

  bool load(uint64_t address, uint64_t& value) const noexcept;
  bool evaluate(const unwind_rule::expression& operations, uint64_t frame_address, uint64_t& value) const noexcept;
  bool follow_rule(const unwind_rule& rule, register_values& caller) const noexcept;

  register_values registers_{};
  std::string_view stack_;
  uint64_t stack_address_;
  bool is_after_call_ = false;
};

}  // namespace tickline::command
