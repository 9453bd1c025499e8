// A small network in plain C, on a thread pool. Try it with TICKLINE_SUMMARY=stderr.
#include <stdio.h>
#include <tickline/tickline.h>

#include "pool.h"

enum { batch = 64, widest = 256, tile_count = 8, layer_count = 3 };

struct layer {
  const char* name;
  int64_t shape[2];  // inputs, outputs
  const float* input;
  float* output;
};

static float weights[widest * widest];
static float activations[layer_count + 1][batch * widest];

static void dense_relu(const void* context, int tile) {
  const struct layer* const layer = context;
  const int64_t inputs = layer->shape[0];
  const int64_t outputs = layer->shape[1];
  for (int row = tile * batch / tile_count; row < (tile + 1) * batch / tile_count; ++row) {
    TICKLINE_LOOP("row");
    for (int64_t column = 0; column < outputs; ++column) {
      float sum = 0;
      for (int64_t index = 0; index < inputs; ++index)
        sum += layer->input[row * inputs + index] * weights[column * inputs + index];
      layer->output[row * outputs + column] = sum > 0 ? sum : 0;
    }
  }
}

static void fill(float* values, int count, int seed) {
  TICKLINE_FUNCTION();
  for (int index = 0; index < count; ++index) values[index] = (float)((index * 37 + seed) % 101 - 49) / 200;
}

static void run_network(int frame) {
  static const struct layer layers[layer_count] = {{"expand", {64, 256}, activations[0], activations[1]},
                                                   {"mix", {256, 256}, activations[1], activations[2]},
                                                   {"project", {256, 16}, activations[2], activations[3]}};
  TICKLINE_INVOCATION(token, "network", "frame", frame);
  fill(activations[0], batch * 64, frame);
  for (const struct layer* layer = layers; layer != layers + layer_count; ++layer) {
    TICKLINE_SCOPE_DYNAMIC(layer->name, "shape", layer->shape);
    pool_run(layer->name, dense_relu, layer, tile_count);
  }
}

int main(void) {
  TICKLINE_BEGIN(setup, "set-up");
  fill(weights, widest * widest, 0);
  const int started = pool_start();
  tickline_end(setup);
  if (!started) {
    fputs("c_kernels: cannot start the threads\n", stderr);
    return 1;
  }
  for (int frame = 0; frame < 4; ++frame) {
    run_network(frame);
    float sum = 0;
    for (int index = 0; index < batch * 16; ++index) sum += activations[layer_count][index];
    printf("frame %d: the outputs add up to %.3f\n", frame, (double)sum);
  }
  pool_stop();
  return 0;
}
