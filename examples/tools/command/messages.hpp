// What the command says on stderr.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tickline/core/config.hpp>

namespace tickline::command {

/// A line after "tickline: ". Control characters are spelled out.
void say(std::string_view message);

/// A line that shows how far long work has come. It appears only on a terminal, and only after half a second.
class progress_line : detail::immovable {
 public:
  /// `total` is 0 if it is not known; the work is then counted in bytes.
  progress_line(std::string work, uint64_t total);
  ~progress_line();

  /// It reads the clock, so call it for blocks of work.
  void show(uint64_t done);
  /// At once, in place of the amount and the work.
  void show(std::string_view words) const;

 private:
  std::string work_;
  uint64_t total_;
  uint64_t next_ns_;
};

}  // namespace tickline::command
