#pragma once

// Calls `move` inside a scope, and then begins another one.
void record_across(void (*move)());
