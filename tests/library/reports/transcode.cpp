// Draws a picture, saves it as JPEG and turns that into PNG. This file is instrumented too, and the runtime with it.
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cstdlib>
#include <tickline/functions.hpp>

static unsigned char shade(int index) { return static_cast<unsigned char>(index * index / 97); }

// With an argument, it crashes at the end.
int main(int count, char** /*arguments*/) {
  constexpr int side = 48;
  unsigned char pixels[side * side * 3];
  for (int index = 0; index < side * side * 3; ++index) pixels[index] = shade(index);
  TICKLINE_SCOPE("transcode", "side", side);
  if (stbi_write_jpg("picture.jpg", side, side, 3, pixels, 90) == 0) return 1;
  int width = 0;
  int height = 0;
  unsigned char* const decoded = stbi_load("picture.jpg", &width, &height, nullptr, 3);
  const int written = decoded != nullptr ? stbi_write_png("picture.png", width, height, 3, decoded, 0) : 0;
  stbi_image_free(decoded);
  if (count > 1) std::abort();
  return written != 0 ? 0 : 1;
}
