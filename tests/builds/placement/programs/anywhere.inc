// Every macro that leaves a span, then the marks.
TICKLINE_FUNCTION();
TICKLINE_LOOP("loop");
TICKLINE_INVOCATION(token, "invocation", "row", row);
TICKLINE_ADOPT(token);
TICKLINE_WAIT("wait");
TICKLINE_SCOPE_DYNAMIC("dynamic", "row", row);
TICKLINE_SCOPE("scope", "row", row, "text", "text");
TICKLINE_NEXT("next");
TICKLINE_INSTANT("instant", "row", row);
TICKLINE_COUNTER("counter", row);
TICKLINE_ASYNC_BEGIN("async", row);
TICKLINE_ASYNC_END("async", row);
TICKLINE_ALLOCATE(row, 16);
