// A program or a library: the names of its functions, and how to unwind their frames.
//
// Files are read, never mapped, since a build may truncate one at any time. Only local files are searched for symbols.
#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "system_files.hpp"

namespace tickline::command {

/// How to find the caller's registers from one place in the code.
struct unwind_rule {
  using expression = std::vector<Dwarf_Op>;

  expression frame_address;                               // Empty if the module has no rule for the place.
  std::vector<std::pair<uint32_t, expression>> restored;  // By DWARF's numbers.
  uint32_t return_register = 0;
  bool is_outermost = false;
  bool is_signal_frame = false;
};

/// As C++ spells it, without the parameters and the return type.
std::string demangled(std::string_view symbol);

class elf_module {
 public:
  /// Nothing is read until it is needed. `file` may be missing, or no ELF file.
  elf_module(std::string path, owned_descriptor file);
  ~elf_module();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_readable();

  /// "module+0xOFFSET" where there is no symbol, with the offset of the function's start if the unwind tables have it.
  std::string function_at(uint64_t file_offset);
  unwind_rule rule_at(uint64_t file_offset, uint32_t register_count);

 private:
  class contents;

  contents& loaded();

  std::string path_;
  std::string name_;
  owned_descriptor file_;
  uint64_t modified_ns_;
  std::unique_ptr<contents> contents_;
};

}  // namespace tickline::command
