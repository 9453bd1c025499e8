// What the readers make of a capture or an lwp.json: checked events, still on the DSP's clock.
#pragma once

#include <algorithm>
#include <string>
#include <tickline/output/json_text.hpp>
#include <tickline/read/event_sink.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// From this id on, a site is one of lwp_handler's ids.
constexpr uint32_t first_lwp_site = site_limit;

struct dsp_event {
  uint64_t begin_ticks = 0;
  uint64_t end_ticks = 0;       // A mark's equals its begin.
  uint64_t cycles = 0;          // 0: not counted.
  number value{};               // A mark's.
  uint32_t first_argument = 0;  // In bytes. The site's signature follows the arguments.
  uint16_t argument_bytes = 0;
  uint16_t signature_bytes = 0;
  uint32_t site_id = 0;
  uint32_t depth = 0;
  record_kind kind = record_kind::span;
};

/// What one thread has recorded since it was last read.
struct dsp_thread {
  uint32_t key = 0;  // The same from one reading to the next.
  std::string name;
  std::vector<dsp_event> ended;  // In the order in which they ended, so children come before their parent.
  std::vector<dsp_event> open;   // Outermost first.
  std::string arguments;
  std::vector<loop_total> loops;  // Since the capture began, with ticks for nanoseconds.
  uint64_t lost = 0;

  [[nodiscard]] packed_arguments arguments_of(const dsp_event& event) const noexcept {
    const text values(arguments.data() + event.first_argument, event.argument_bytes);
    return {values, {values.end(), event.signature_bytes}};
  }
};

struct dsp_step {
  enum class action { begin, end, mark, abandon } what;
  const dsp_event* event;  // Null when a span is abandoned: its end was lost.
};

/// In time order. Read backwards, a parent comes before its children, so a stack finds where each span begins.
inline std::vector<dsp_step> steps_of(const std::vector<dsp_event>& ended, const std::vector<dsp_event>& open) {
  std::vector<dsp_step> steps;
  std::vector<const dsp_event*> stack;
  const auto begin_innermost = [&] {
    // A pass in which nothing is recorded will leave no record, so nothing would ever end it.
    if (!steps.empty() || stack.back()->kind != record_kind::hidden_pass) {
      steps.push_back({dsp_step::action::begin, stack.back()});
    }
    stack.pop_back();
  };
  for (const dsp_event& span : open) stack.push_back(&span);
  for (auto event = ended.rbegin(); event != ended.rend(); ++event) {
    while (!stack.empty() && stack.back()->depth >= event->depth) begin_innermost();
    steps.push_back({is_mark(event->kind) ? dsp_step::action::mark : dsp_step::action::end, &*event});
    if (!is_mark(event->kind)) stack.push_back(&*event);
  }
  while (!stack.empty()) begin_innermost();
  std::reverse(steps.begin(), steps.end());
  return steps;
}

/// Packed afresh, so that nothing malformed goes further.
inline void unpack_arguments(const packed_arguments& source, argument_list& arguments, text& name,
                             uint64_t& invocation) noexcept {
  argument_reader reader(source);
  for (argument next; reader.next(next);) {
    if (next.type == value_type::name) {
      name = next.string;
    } else if (next.type == value_type::invocation) {
      invocation = next.bits;
    } else {
      arguments.add(next);
    }
  }
}

struct dsp_clock {
  uint64_t ticks_per_second = 0;
  uint64_t start_ticks = 0;
  bool estimated = false;  // The ticks are cycles, at a frequency that is only assumed.

  /// A time outside these years comes from damage, and could overflow the sums that place it.
  [[nodiscard]] bool holds(uint64_t ticks) const noexcept {
    return ticks >= start_ticks && (ticks - start_ticks) / ticks_per_second < uint64_t{1} << 28U;
  }
};

/// Keeps the first thing that was found wrong.
class damage_report {
 public:
  void note(const std::string& cause) {
    if (cause_.empty()) cause_ = cause;
  }
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }

 private:
  std::string cause_;
};

struct dsp_site {
  std::string name;
  std::string category;
  std::string source;
  std::string function;
};

inline std::string hexadecimal(uint32_t value) {
  char digits[8];
  return "0x" + std::string(digits, write_hexadecimal(digits, value));
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
