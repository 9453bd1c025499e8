// A thread pool that splits an operator into tiles, and carries the caller's invocation over to its workers.
#pragma once

typedef void (*tile_function)(const void* context, int tile);

// Returns 0 if the threads could not be started.
int pool_start(void);
// Returns when all the tiles are done. One caller at a time.
void pool_run(const char* name, tile_function run, const void* context, int tile_count);
void pool_stop(void);
