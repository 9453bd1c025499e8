// --match: chooses rows by their names, in either case.
#pragma once

#include <memory>
#include <string>

namespace re2 {
class RE2;  // NOLINT(readability-identifier-naming)
}

namespace tickline::command {

class name_filter {
 public:
  name_filter() = default;

  /// Names are full of brackets and signs, so a pattern also stands for itself, and need not be a valid expression.
  /// Throws if it is an expression that can't be matched in linear time.
  explicit name_filter(std::string pattern);

  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  [[nodiscard]] bool accepts(const std::string& name, const std::string& category) const;

 private:
  std::string pattern_;
  std::shared_ptr<const re2::RE2> literal_;
  std::shared_ptr<const re2::RE2> expression_;  // Null if the pattern is none.
};

}  // namespace tickline::command
