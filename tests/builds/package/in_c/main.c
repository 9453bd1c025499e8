#include <tickline/tickline.h>

int main(void) { TICKLINE_SCOPE("main", "answer", 42); }
