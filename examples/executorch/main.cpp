// executorch [RUNS [MODEL]]: runs a model's `forward` on inputs of ones, and says which operators took the time.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>
#include <cstdlib>
#include <tickline/summary.hpp>

#include "tickline_executorch.hpp"

namespace {

using executorch::extension::Module;
using executorch::runtime::Error;

Error run(const char* path, long runs) {
  std::unique_ptr<tickline_executorch::event_tracer> tracer;  // It outlives the module.
  Module module(path);
  const auto method = module.method_meta("forward");
  if (!method.ok()) return method.error();
  tracer = std::make_unique<tickline_executorch::event_tracer>(*method);
  ET_CHECK_OK_OR_RETURN_ERROR(module.load_method("forward", nullptr, tracer.get()));

  std::vector<executorch::extension::TensorPtr> tensors;
  std::vector<executorch::runtime::EValue> inputs;
  for (std::size_t index = 0; index < method->num_inputs(); ++index) {
    const auto input = method->input_tensor_meta(index);
    if (!input.ok()) return input.error();
    tensors.push_back(
        executorch::extension::ones({input->sizes().begin(), input->sizes().end()}, input->scalar_type()));
    inputs.emplace_back(*tensors.back());
  }
  for (long done = 0; done < runs; ++done) ET_CHECK_OK_OR_RETURN_ERROR(module.forward(inputs).error());
  std::printf("%ld runs of forward, in %.1f kB of planned memory\n\n", runs,
              static_cast<double>(tracer->planned_bytes()) / 1000);
  return Error::Ok;
}

}  // namespace

int main(int count, char** arguments) {
  char* end = nullptr;
  const long runs = count > 1 ? std::strtol(arguments[1], &end, 10) : 10;
  if (count > 3 || runs < 1 || runs > 100'000 || (end != nullptr && *end != '\0')) {
    std::fputs("usage: executorch [RUNS [MODEL.pte]], with 1 to 100000 runs\n", stderr);
    return 2;
  }
  const char* const path = count > 2 ? arguments[2] : MODEL_PATH;
  if (const Error error = run(path, runs); error != Error::Ok) {
    std::fprintf(stderr, "executorch: cannot run %s: %s\n", path, executorch::runtime::to_string(error));
    return 1;
  }
  const tickline::summary summary = tickline::summarize();
  std::fputs(summary.status ? summary.text.c_str() : summary.status.message(), stdout);
  std::fflush(stdout);  // The report comes before the line that the exit writes to stderr.
  return summary.status ? 0 : 1;
}
