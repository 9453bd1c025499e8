#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) writeonly buffer Product { float product[]; };
layout(push_constant) uniform Constants { uint size; };

void main() {
  const uint column = gl_GlobalInvocationID.x;
  const uint row = gl_GlobalInvocationID.y;
  float sum = 0;
  for (uint inner = 0; inner < size; ++inner) {
    sum += left[row * size + inner] * right[inner * size + column];
  }
  product[row * size + column] = sum;
}
