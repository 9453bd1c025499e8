#version 450
// Like a matrix-vector product, its work depends on a push constant and not on its grid.
layout(local_size_x = 1) in;
layout(push_constant) uniform Constants { uint k; uint position; };
layout(binding = 0) buffer First { uint first[]; };
layout(binding = 1) buffer Again { uint again[]; };
layout(binding = 2) buffer Other { uint other[]; };

void main() {
  for (uint index = 0; index < k; ++index) first[0] += other[position % 256] + again[1] + 1;
}
