// Built twice, with the same code under two names.
namespace {
int TWIN(int value) { return value + 1; }
}  // namespace

extern "C" int run_plugin(int value) { return TWIN(value); }
