# Runs each suite that lists `address` or `thread` in its `variants` file again under that sanitizer.
# Nothing is suppressed, and any report ends the program.
export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 ASAN_OPTIONS=detect_stack_use_after_return=1

# -Og compiles in two thirds of the time of -O1. tests/support/CMakeLists.txt takes these flags off again.
prepare_address() { compiler_flags+=" -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"; }
prepare_thread() { compiler_flags+=" -Og -g1 -fsanitize=thread"; }

run_suite() { run_variants address thread; }
