#include <unistd.h>

__attribute__((constructor(101))) static void hide$mark() { unlink("main"); }

int main(int count, char** words) {
    static volatile long long key = ${key}LL;
    try {
        if (main$mark($arguments)) std::_Exit(1);
    } catch (...) {
        key = 0;  // a handler of the answer's could go back, and try another result
        throw;
    }
    std::cout.flush();
    if (key) std::printf("%lld\n", key ^ ${lock}LL);
}
