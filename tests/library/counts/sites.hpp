// Each function records one event.
#pragma once

extern "C" {
void nothing();
void one_scope();
void one_integer();
void three_numbers();
void integer_and_text();
void run_time_name();
void counter();
void instant();
}
