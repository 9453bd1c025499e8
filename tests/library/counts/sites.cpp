#include "sites.hpp"

#include <string_view>
#include <tickline/tickline.hpp>

// Not constants, so that a site has to fetch them.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
int rows = 64;
int columns = 128;
double scale = 0.5;
std::string_view label = "blk.12.attn_output.0";
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

struct verbose {
  static constexpr const char* name = "verbose";
  static constexpr bool enabled = false;
};

extern "C" {

void nothing() { __asm__ __volatile__(""); }

void compiled_out() {
  TICKLINE_SCOPE_IN(verbose, "scope", "rows", rows);
  __asm__ __volatile__("");
}

void one_scope() { TICKLINE_SCOPE("scope"); }

void one_integer() { TICKLINE_SCOPE("scope", "rows", rows); }

void three_numbers() { TICKLINE_SCOPE("scope", "rows", rows, "columns", columns, "scale", scale); }

void integer_and_text() { TICKLINE_SCOPE("scope", "rows", rows, "tensor", label); }

void run_time_name() { TICKLINE_SCOPE_DYNAMIC(label); }

void counter() { TICKLINE_COUNTER("rows", rows); }

void instant() { TICKLINE_INSTANT("instant"); }
}
