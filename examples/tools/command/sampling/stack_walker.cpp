#include "stack_walker.hpp"

#include <dwarf.h>

#include <cstring>

namespace tickline::command {
namespace {

// Registers have DWARF's numbers, and the program counter comes last.
constexpr uint32_t program_counter = stack_walker::register_count - 1;
#if defined(__x86_64__)
constexpr uint32_t frame_pointer = 6;
constexpr uint32_t stack_pointer = 7;
constexpr uint64_t code_address_mask = UINT64_MAX;
constexpr std::array<uint32_t, 17> x86_numbers{0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr uint32_t number_of(uint32_t perf_index) { return x86_numbers[perf_index]; }
#else
constexpr uint32_t frame_pointer = 29 % stack_walker::register_count;
constexpr uint32_t stack_pointer = 31 % stack_walker::register_count;
constexpr uint64_t code_address_mask = (uint64_t{1} << 48U) - 1;  // A signed return address has its signature above.
constexpr uint32_t number_of(uint32_t perf_index) { return perf_index; }
#endif

/// The operations on two values that compilers use, for a realigned stack or a PLT entry.
bool combine(uint8_t operation, uint64_t& left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      left += right;
      return true;
    case DW_OP_minus:
      left -= right;
      return true;
    case DW_OP_mul:
      left *= right;
      return true;
    case DW_OP_and:
      left &= right;
      return true;
    case DW_OP_shl:
      left <<= right % 64;
      return true;
    case DW_OP_ge:
      left = static_cast<int64_t>(left) >= static_cast<int64_t>(right) ? 1 : 0;
      return true;
    default:
      return false;
  }
}

}  // namespace

stack_walker::stack_walker(const char* registers, std::string_view stack) noexcept : stack_(stack) {
  for (uint32_t index = 0; index < register_count; ++index)
    std::memcpy(&registers_[number_of(index)], registers + size_t{8} * index, 8);
  stack_address_ = registers_[stack_pointer];
}

uint64_t stack_walker::address() const noexcept { return registers_[program_counter] - (is_after_call_ ? 1 : 0); }

bool stack_walker::load(uint64_t address, uint64_t& value) const noexcept {
  if (stack_.size() < sizeof value || address - stack_address_ > stack_.size() - sizeof value) return false;
  std::memcpy(&value, stack_.data() + (address - stack_address_), sizeof value);
  return true;
}

/// With a `frame_address`, the operations say where a register was saved; without one, they give that address.
bool stack_walker::evaluate(const unwind_rule::expression& operations, uint64_t frame_address,
                            uint64_t& value) const noexcept {
  std::array<uint64_t, 8> values{};
  size_t top = 0;
  bool is_value = frame_address == 0;
  const auto from_register = [&](uint64_t number, uint64_t offset) {
    values[++top] = number < register_count ? registers_[number] + offset : 0;
  };
  for (const Dwarf_Op& next : operations) {
    if (top + 1 == values.size()) return false;
    if (next.atom == DW_OP_call_frame_cfa) {
      values[++top] = frame_address;
    } else if (next.atom == DW_OP_plus_uconst) {
      values[top] += next.number;
    } else if (next.atom == DW_OP_bregx || next.atom == DW_OP_regx) {
      from_register(next.number, next.number2);
      is_value |= next.atom == DW_OP_regx;
    } else if (next.atom >= DW_OP_breg0 && next.atom <= DW_OP_breg31) {
      from_register(next.atom - DW_OP_breg0, next.number);
    } else if (next.atom >= DW_OP_lit0 && next.atom <= DW_OP_lit31) {
      values[++top] = next.atom - DW_OP_lit0;
    } else if (next.atom >= DW_OP_const1u && next.atom <= DW_OP_consts) {
      values[++top] = next.number;
    } else if (next.atom == DW_OP_stack_value) {
      is_value = true;
    } else if (next.atom == DW_OP_deref) {
      if (!load(values[top], values[top])) return false;
    } else if (top < 2 || !combine(next.atom, values[top - 1], values[top])) {
      return false;
    } else {
      --top;
    }
  }
  if (!is_value) return load(values[top], value);
  value = values[top];
  return true;
}

bool stack_walker::follow_rule(const unwind_rule& rule, register_values& caller) const noexcept {
  uint64_t frame_address = 0;
  if (!evaluate(rule.frame_address, 0, frame_address)) return false;
  caller[stack_pointer] = frame_address;
  // An epilogue has popped registers whose rules still point below the stack pointer. Those are right as they are.
  for (const auto& [number, operations] : rule.restored) {
    if (!evaluate(operations, frame_address, caller[number]) && number == rule.return_register) return false;
  }
  caller[program_counter] = caller[rule.return_register];
  return true;
}

bool stack_walker::step(const unwind_rule& rule) noexcept {
  register_values caller = registers_;
  if (rule.frame_address.empty()) {
    const uint64_t frame = registers_[frame_pointer];
    if (!load(frame, caller[frame_pointer]) || !load(frame + 8, caller[program_counter])) return false;
    caller[stack_pointer] = frame + 16;
  } else if (!follow_rule(rule, caller)) {
    return false;
  }
  caller[program_counter] &= code_address_mask;
  // Only a function that was interrupted can have no frame of its own.
  if (caller[stack_pointer] < registers_[stack_pointer] + (is_after_call_ ? 1 : 0)) return false;
  registers_ = caller;
  is_after_call_ = !rule.is_signal_frame;
  return true;
}

}  // namespace tickline::command
