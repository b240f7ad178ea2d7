#include <dlfcn.h>

$declaration
static auto answer$mark = [] {
    void* library = dlopen("./answer.so", RTLD_NOW | RTLD_LOCAL);
    auto find = library ? (void* (*)()) dlsym(library, "rewardbox_answer") : nullptr;
    if (!find) std::_Exit(1);
    return (decltype(&declared$mark)) find();
}();
