#pragma once

// Records `rounds` scopes in a loop, and calls `move` inside the third.
void record_across(int rounds, void (*move)());
