#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Bias { float bias[]; };
layout(binding = 1) buffer Values { float values[]; };
layout(push_constant) uniform Constants { uint size; };

void main() {
  const uint index = gl_GlobalInvocationID.y * size + gl_GlobalInvocationID.x;
  values[index] = max(values[index] + bias[gl_GlobalInvocationID.x], 0);
}
