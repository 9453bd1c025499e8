// Functions that are compiled with -finstrument-functions.
#pragma once

namespace sample {

void outer();  // Calls a static function, a template and an operator.
void descend(int levels);
void quick_then_slow();
void jump_out();
void use_wrapper();

}  // namespace sample
