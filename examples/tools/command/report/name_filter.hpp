// --match: chooses rows by their names, in either case.
#pragma once

#include <regex.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <memory>
#include <string>

namespace tickline::command {

class name_filter {
 public:
  name_filter() = default;

  /// Names are full of brackets and signs, so a pattern also stands for itself, and need not be a valid expression.
  explicit name_filter(std::string pattern) : pattern_(std::move(pattern)) {
    const auto compiled = std::make_shared<regex_t>();
    if (regcomp(compiled.get(), pattern_.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) return;
    expression_ = {compiled.get(), [compiled](regex_t* held) { regfree(held); }};
  }

  [[nodiscard]] const std::string& pattern() const { return pattern_; }

  [[nodiscard]] bool accepts(const std::string& name, const std::string& category) const {
    const auto same = [](uint8_t left, uint8_t right) { return std::tolower(left) == std::tolower(right); };
    return pattern_.empty() ||
           std::search(name.begin(), name.end(), pattern_.begin(), pattern_.end(), same) != name.end() ||
           std::equal(category.begin(), category.end(), pattern_.begin(), pattern_.end(), same) ||
           (expression_ && regexec(expression_.get(), name.c_str(), 0, nullptr, 0) == 0);
  }

 private:
  std::string pattern_;
  std::shared_ptr<regex_t> expression_;
};

}  // namespace tickline::command
