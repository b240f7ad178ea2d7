
// Whatever the answer returns becomes the type that the starter declares.
template <class R$mark, class... A$mark>
auto bridge$mark(R$mark (*)(A$mark...)) {
    return +[](A$mark... a$mark) -> R$mark {
        if constexpr (requires { $name(a$mark...); }) return static_cast<R$mark>($name(a$mark...));
        else return static_cast<R$mark>($name(static_cast<A$mark&&>(a$mark)...));
    };
}

extern "C" void* rewardbox_answer() { return (void*) bridge$mark((decltype(&declared$mark)) 0); }
