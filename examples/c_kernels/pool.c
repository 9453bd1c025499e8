#include "pool.h"

#include <pthread.h>
#include <stdio.h>
#include <tickline/tickline.h>

enum { worker_count = 3 };

struct job {
  const char* name;
  tile_function run;
  const void* context;
  uint64_t invocation;
  int tile_count;
};

static struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  pthread_t workers[worker_count];
  struct job job;
  int next_tile;
  int tiles_done;
  int stopping;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void run_tile(struct job job, int tile) {
  TICKLINE_ADOPT(job.invocation);
  TICKLINE_SCOPE("tile", "operator", job.name, "tile", tile);
  TICKLINE_FLOW_IN(&pool);
  job.run(job.context, tile);
}

static void* work(void* own_index) {
  char name[32];
  snprintf(name, sizeof name, "worker %d", (int)(intptr_t)own_index);
  tickline_set_thread_name(name);
  pthread_mutex_lock(&pool.mutex);
  while (!pool.stopping) {
    if (pool.next_tile == pool.job.tile_count) {
      pthread_cond_wait(&pool.changed, &pool.mutex);
      continue;
    }
    const struct job job = pool.job;
    const int tile = pool.next_tile++;
    TICKLINE_COUNTER("tiles waiting", job.tile_count - pool.next_tile);
    pthread_mutex_unlock(&pool.mutex);
    run_tile(job, tile);
    pthread_mutex_lock(&pool.mutex);
    if (++pool.tiles_done == job.tile_count) pthread_cond_broadcast(&pool.changed);
  }
  pthread_mutex_unlock(&pool.mutex);
  return NULL;
}

int pool_start(void) {
  for (int index = 0; index < worker_count; ++index) {
    if (pthread_create(&pool.workers[index], NULL, work, (void*)(intptr_t)index) != 0) return 0;
  }
  return 1;
}

void pool_run(const char* name, tile_function run, const void* context, int tile_count) {
  TICKLINE_FLOW_OUT(&pool);
  TICKLINE_WAIT("workers");
  pthread_mutex_lock(&pool.mutex);
  pool.job = (struct job){name, run, context, tickline_current_invocation(), tile_count};
  pool.next_tile = pool.tiles_done = 0;
  pthread_cond_broadcast(&pool.changed);
  while (pool.tiles_done != tile_count) pthread_cond_wait(&pool.changed, &pool.mutex);
  pthread_mutex_unlock(&pool.mutex);
}

void pool_stop(void) {
  pthread_mutex_lock(&pool.mutex);
  pool.stopping = 1;
  pthread_cond_broadcast(&pool.changed);
  pthread_mutex_unlock(&pool.mutex);
  for (int index = 0; index < worker_count; ++index) pthread_join(pool.workers[index], NULL);
}
