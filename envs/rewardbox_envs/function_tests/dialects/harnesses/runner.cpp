#include <unistd.h>

// A failure is final. No signal is raised, since the answer's handler could go back and try again.
extern "C" void __assert_fail(const char*, const char*, unsigned, const char*) noexcept {
    std::fputs("Assertion of a test failed\n", stderr);
    std::_Exit(1);
}

__attribute__((constructor(101))) static void hide$mark() { unlink("main"); }

int main(int count, char** words) {
    static volatile bool has_failed;
    try {
        if (main$mark($arguments)) std::_Exit(1);
    } catch (...) {
        has_failed = true;
        throw;
    }
    std::cout.flush();
    if (!has_failed) std::printf("%lld\n", ${proof}LL);
}
