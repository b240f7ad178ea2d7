// The usual one puts the text of each test into the program, and raises a signal that can be handled.
#undef assert
#define assert(...) \
    ((__VA_ARGS__) ? void() : (std::fputs("Assertion of a test failed\n", stderr), std::_Exit(1)))
