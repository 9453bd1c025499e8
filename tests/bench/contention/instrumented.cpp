void instrumented_call() {}
