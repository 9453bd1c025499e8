#include "input.hpp"

#include <filesystem>
#include <stdexcept>

namespace tickline::command {

std::vector<input_problem> read_inputs(const std::vector<std::string>& paths, trace_consumer& consumer,
                                       const input_options& /*options*/) {
  std::vector<input_problem> problems;
  consumer.begin({});
  for (const std::string& path : paths)
    problems.push_back({input_problem::level::unreadable, path, "it has no reader"});
  return problems;
}

void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(input, output, missing))
      throw std::runtime_error("cannot write " + output + ": it is the input " + input);
  }
}

}  // namespace tickline::command
