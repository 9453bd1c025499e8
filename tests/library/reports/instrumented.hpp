// Functions that are compiled with -finstrument-functions.
#pragma once

namespace sample {

void outer();  // Calls a static function, a template and an operator.
void descend(int levels);
void quick_then_slow();
void run_operator();  // Calls two more whose names are easily misread.
void one_pass();
void jump_out();
void use_wrapper();

}  // namespace sample
