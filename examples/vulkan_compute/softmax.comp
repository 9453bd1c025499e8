#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Constants { uint size; };

// One invocation a row.
void main() {
  const uint first = gl_GlobalInvocationID.x * size;
  float largest = values[first];
  for (uint column = 1; column < size; ++column) {
    largest = max(largest, values[first + column]);
  }
  float sum = 0;
  for (uint column = 0; column < size; ++column) {
    sum += exp(values[first + column] - largest);
  }
  for (uint column = 0; column < size; ++column) {
    values[first + column] = exp(values[first + column] - largest) / sum;
  }
}
