// Expands every macro with every kind of value, because a template only warns once it is used.
#include <cstdint>
#include <string>
#include <string_view>

#include <tickline/tickline.hpp>

struct io {
  static constexpr const char* name = "io";
};

struct compiled_out {
  static constexpr const char* name = "verbose";
  static constexpr bool enabled = false;
};

struct board_clock {
  static std::uint64_t now();
};

void every_macro(const std::string& text, std::string_view view, const char* pointer, std::uint64_t id) {
  const short only_traced = 1;
  TICKLINE_FUNCTION();
  TICKLINE_SCOPE("plain");
  TICKLINE_SCOPE("integers", "short", only_traced, "int", -1, "unsigned", 1U, "size", sizeof id, "wide", id);
  TICKLINE_SCOPE("others", "float", 1.5F, "double", 1.5, "bool", true, "literal", "text");
  TICKLINE_SCOPE("text", "string", text, "view", view, "pointer", pointer);
  const std::int64_t shape[] = {1, 3};
  TICKLINE_SCOPE("more", "letter", "r", "shape", shape, "address", &id);
  TICKLINE_NEXT("next");
  TICKLINE_SCOPE_DYNAMIC(text);
  TICKLINE_SCOPE_DYNAMIC(view, "id", id);
  TICKLINE_SCOPE_DYNAMIC(pointer);
  TICKLINE_INSTANT("instant");
  TICKLINE_INSTANT("instant", "id", id);
  TICKLINE_COUNTER("integer", id);
  TICKLINE_COUNTER("float", 0.5F);
  TICKLINE_ASYNC_BEGIN("async", id);
  TICKLINE_ASYNC_END("async", id);
  TICKLINE_FLOW_OUT(id);
  TICKLINE_FLOW_IN(id);
  TICKLINE_SCOPE_IN(io, "read", "id", id);
  TICKLINE_SCOPE_IN(compiled_out, "detail", "id", id);
  TICKLINE_LOOP("loop");
  TICKLINE_INVOCATION(token, text, "id", id);
  TICKLINE_ADOPT(token);
  TICKLINE_WAIT("wait");
  TICKLINE_ALLOCATE(pointer, text.size());
  TICKLINE_FREE(pointer, text.size());
  const tickline::basic_scope<board_clock> scope(view, "id", id);
  tickline::options options;
  options.output = text;
  options.buffer_mb = 8;
  options.stream = true;
  tickline::configure(options);
  tickline::set_thread_name("name");
  tickline::set_enabled(static_cast<bool>(tickline::dump("trace.json")));
}
