#include <tickline/tickline.hpp>

int main() { TICKLINE_SCOPE("consumer", "answer", 42); }
