#pragma once

// Recording steps, compiled once for each set of flags.
struct steps {
  const char* build;
  void (*plain)();       // "plain"
  void (*every_kind)();  // every_kind_events of them, with "outer" around the rest
};

constexpr int every_kind_events = 7;

extern const steps unoptimised_steps;
extern const steps optimised_steps;
extern const steps library_steps;
extern const steps portable_steps;
