// --match: chooses rows by their names.
#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace tickline::command {

class name_filter {
 public:
  name_filter() = default;

  /// Names are full of brackets and signs, so a pattern also stands for itself, and need not be a valid expression.
  explicit name_filter(std::string pattern) : pattern_(std::move(pattern)) {
    const auto compiled = std::make_shared<regex_t>();
    if (regcomp(compiled.get(), pattern_.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return;
    expression_ = {compiled.get(), [compiled](regex_t* held) { regfree(held); }};
  }

  [[nodiscard]] const std::string& pattern() const { return pattern_; }

  [[nodiscard]] bool accepts(const std::string& name, const std::string& category) const {
    return name.find(pattern_) != std::string::npos || category == pattern_ ||
           (expression_ && regexec(expression_.get(), name.c_str(), 0, nullptr, 0) == 0);
  }

 private:
  std::string pattern_;
  std::shared_ptr<regex_t> expression_;
};

}  // namespace tickline::command
