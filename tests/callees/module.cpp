// Built twice, so that one build can be loaded where the other was.
extern "C" int multiplied(int value) { return FACTOR * value; }
