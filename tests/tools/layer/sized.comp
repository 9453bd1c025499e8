#version 450
// Like ggml's shaders: LocalSize says 1x1x1, and the true size comes from constants.
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const int addend = 0;
layout(constant_id = 3) const float scale = 1;
layout(binding = 0) buffer Values { uint values[]; };

void main() { atomicAdd(values[gl_GlobalInvocationID.x], uint(float(addend) * scale)); }
