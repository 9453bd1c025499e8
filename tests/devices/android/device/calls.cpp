// Built with -finstrument-functions.
namespace {
void hidden_kernel() {}
}  // namespace

extern "C" void calls() { hidden_kernel(); }
