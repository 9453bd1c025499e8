// pipeline_profile [FRAMES]: two image pipelines run at once on one thread pool, and each gets its own bill.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <tickline/metrics.hpp>
#include <tickline/summary.hpp>

#include "thread_pool.hpp"

namespace {

constexpr int width = 960;
constexpr int height = 540;
constexpr int band_rows = 60;

class image {
 public:
  image() { TICKLINE_ALLOCATE(pixels_.data(), pixels_.size() * sizeof(float)); }
  image(image&&) = default;
  ~image() { TICKLINE_FREE(pixels_.data(), pixels_.size() * sizeof(float)); }

  // Beyond the edge, the nearest pixel.
  float operator()(int x, int y) const {
    return pixels_[index_of(std::clamp(x, 0, width - 1), std::clamp(y, 0, height - 1))];
  }
  void set(int x, int y, float value) { pixels_[index_of(x, y)] = value; }
  const std::vector<float>& pixels() const { return pixels_; }

 private:
  static std::size_t index_of(int x, int y) {
    return static_cast<std::size_t>(y) * width + static_cast<std::size_t>(x);
  }

  std::vector<float> pixels_ = std::vector<float>(index_of(0, height));
};

// One stage: a new image whose bands are computed on the pool.
template <class Pixel>
image compute(thread_pool& pool, const char* stage, Pixel pixel) {
  TICKLINE_SCOPE_DYNAMIC(stage);
  image result;
  pool.run(height / band_rows, [&](int band) {
    const tickline::basic_scope<tickline::default_clock, tickline::thread_cpu_time> scope(stage, "band", band);
    for (int y = band * band_rows; y < (band + 1) * band_rows; ++y) {
      for (int x = 0; x < width; ++x) result.set(x, y, pixel(x, y));
    }
  });
  return result;
}

// A zone plate, which holds every spatial frequency.
image render(thread_pool& pool, int frame) {
  return compute(pool, "render", [frame](int x, int y) {
    return 0.5F + 0.5F * std::cos(static_cast<float>(x * x + y * y) / 2000 + static_cast<float>(frame));
  });
}

image blur(thread_pool& pool, const image& source) {
  const auto binomial = [](const image& from, int x, int y, int across, int down) {
    const auto at = [&](int step) { return from(x + step * across, y + step * down); };
    return (at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2)) / 16;
  };
  const image rows = compute(pool, "blur x", [&](int x, int y) { return binomial(source, x, y, 1, 0); });
  return compute(pool, "blur y", [&](int x, int y) { return binomial(rows, x, y, 0, 1); });
}

// The value that this share of the pixels lies below. It runs on one thread, as the report shows.
float quantile(const image& source, double share) {
  TICKLINE_SCOPE("histogram");
  std::array<int, 256> counts{};
  for (int y = 0; y < height; ++y) {
    TICKLINE_LOOP("histogram row");
    for (int x = 0; x < width; ++x) ++counts[static_cast<std::size_t>(std::clamp(source(x, y), 0.0F, 1.0F) * 255)];
  }
  std::size_t level = 0;
  for (int below = counts[0]; below < share * width * height;) below += counts[++level];
  return static_cast<float>(level) / 255;
}

image find_edges(thread_pool& pool, int frame) {
  TICKLINE_INVOCATION(token, "find edges", "frame", frame);
  const image smooth = blur(pool, render(pool, frame));
  const image slope = compute(pool, "sobel", [&](int x, int y) {
    const auto across = [&](int row) { return smooth(x + 1, row) - smooth(x - 1, row); };
    const auto down = [&](int column) { return smooth(column, y + 1) - smooth(column, y - 1); };
    return std::hypot(across(y - 1) + 2 * across(y) + across(y + 1), down(x - 1) + 2 * down(x) + down(x + 1)) / 4;
  });
  const float least = quantile(slope, 0.9);
  return compute(pool, "threshold", [&](int x, int y) { return slope(x, y) > least ? 1.0F : 0.0F; });
}

image sharpen(thread_pool& pool, int frame) {
  TICKLINE_INVOCATION(token, "sharpen", "frame", frame);
  const image source = render(pool, frame);
  const image smooth = blur(pool, source);
  return compute(pool, "unsharp mask",
                 [&](int x, int y) { return std::clamp(2 * source(x, y) - smooth(x, y), 0.0F, 1.0F); });
}

double mean_of(const image& source) {
  double sum = 0;
  for (const float pixel : source.pixels()) sum += pixel;
  return sum / width / height;
}

}  // namespace

int main(int count, char** arguments) {
  char* end = nullptr;
  const long frames = count > 1 ? std::strtol(arguments[1], &end, 10) : 4;
  if (count > 2 || frames < 1 || frames > 100'000 || (end != nullptr && *end != '\0')) {
    std::fputs("usage: pipeline_profile [FRAMES], from 1 to 100000\n", stderr);
    return 2;
  }
  thread_pool pool(3);
  const auto play = [&](image (*pipeline)(thread_pool&, int)) {
    double mean = 0;
    for (int frame = 0; frame < frames; ++frame) mean += mean_of(pipeline(pool, frame)) / static_cast<double>(frames);
    return mean;
  };
  std::future<double> edges = std::async(std::launch::async, play, find_edges);
  const double brightness = play(sharpen);
  std::printf("%ld frames of %d x %d: %.1f%% edges, mean brightness %.3f\n\n", frames, width, height, 100 * edges.get(),
              brightness);
  const tickline::summary summary = tickline::summarize();
  std::fputs(summary.status ? summary.text.c_str() : summary.status.message(), stdout);
  std::fflush(stdout);  // before the line that the exit writes to stderr
  return summary.status ? 0 : 1;
}
