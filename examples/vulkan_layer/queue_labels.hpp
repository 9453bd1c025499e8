// A queue's debug labels. They need not nest with any thread's spans, or ever end, so each becomes a span around every
// submit that is made within it.
#pragma once

#include <cstdint>
#include <string>
#include <tickline/tickline.hpp>
#include <vector>

namespace tickline::layer {

class queue_labels {
 public:
  /// ggml begins the same label for each graph and ends none, so repeats are one span.
  void begin(const char* text) {
    if (!open_.empty() && (open_.back().text == text || open_.size() == max_depth)) {
      ++open_.back().begins;
    } else {
      open_.push_back({text, 1});
    }
  }

  void end() {
    if (!open_.empty() && --open_.back().begins == 0) open_.pop_back();
  }

  template <class Submit>
  auto around(const Submit& submit, std::size_t depth = 0) const -> decltype(submit()) {
    if (depth == open_.size()) return submit();
    TICKLINE_SCOPE_DYNAMIC(open_[depth].text);
    return around(submit, depth + 1);
  }

 private:
  static constexpr std::size_t max_depth = 16;

  struct label {
    std::string text;
    std::uint64_t begins;
  };

  std::vector<label> open_;
};

}  // namespace tickline::layer
