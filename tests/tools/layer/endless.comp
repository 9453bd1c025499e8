#version 450
// lavapipe ends a loop after 65,535 passes, so the dispatch must be wide too.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Values { uint values[]; };

void main() {
  for (uint pass = 0; pass < 60000; ++pass) atomicAdd(values[0], pass);
}
