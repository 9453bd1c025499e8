// A symbol's name as its source spells it. The C++ runtime's demangler uses the heap, so no signal handler may.
#pragma once

#include <cxxabi.h>
#include <stdlib.h>

#include <tickline/core/text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class demangled_name : immovable {
 public:
  /// A name that is not C++'s stays as it is.
  explicit demangled_name(const char* symbol) noexcept : name_(symbol) {
    if (name_.first(2) == "_Z") owned_ = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    if (owned_ != nullptr) name_ = owned_;
  }
  ~demangled_name() { free(owned_); }

  [[nodiscard]] const char* data() const noexcept { return name_.data; }
  [[nodiscard]] size_t size() const noexcept { return name_.size; }

 private:
  text name_;
  char* owned_ = nullptr;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
