#include "name_filter.hpp"

#include <re2/re2.h>

#include <stdexcept>

namespace tickline::command {
namespace {

/// Why an expression that other matchers take is refused; null for text that is no expression at all.
const char* reason_to_refuse(const RE2& failed) {
  const std::string& part = failed.error_arg();
  switch (failed.error_code()) {
    case RE2::ErrorRepeatSize:
    case RE2::ErrorPatternTooLarge:
      return "it is too large; counts such as {1,50} may multiply to 1000 at most";
    case RE2::ErrorBadPerlOp:
      return "it can't look ahead or behind";
    case RE2::ErrorBadEscape:
      return part.size() == 2 && part[1] >= '1' && part[1] <= '9' ? "it can't have a back-reference" : nullptr;
    default:
      return nullptr;
  }
}

/// POSIX's \< and \> would otherwise match the signs themselves.
std::string with_word_edges(std::string pattern) {
  for (size_t at = pattern.find('\\'); at != std::string::npos && at + 1 < pattern.size();
       at = pattern.find('\\', at + 2)) {
    if (pattern[at + 1] == '<' || pattern[at + 1] == '>') pattern[at + 1] = 'b';
  }
  return pattern;
}

}  // namespace

name_filter::name_filter(std::string pattern) : pattern_(std::move(pattern)) {
  if (pattern_.empty()) return;
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  expression_ = std::make_shared<const RE2>(with_word_edges(pattern_), options);
  if (const char* const reason = reason_to_refuse(*expression_))
    throw std::runtime_error("cannot use --match " + pattern_ + ": " + reason);
  if (!expression_->ok()) expression_.reset();
  options.set_literal(true);
  literal_ = std::make_shared<const RE2>(pattern_, options);
}

bool name_filter::accepts(const std::string& name, const std::string& category) const {
  return !literal_ || name.find(pattern_) != std::string::npos || RE2::PartialMatch(name, *literal_) ||
         RE2::FullMatch(category, *literal_) || (expression_ && RE2::PartialMatch(name, *expression_));
}

}  // namespace tickline::command
