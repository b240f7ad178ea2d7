
// Whatever the answer returns becomes the type that the starter declares, but 2.5 does not become 2.
template <class R$mark, class F$mark>
R$mark converted$mark(F$mark call$mark) {
    if constexpr (::std::is_integral_v<R$mark> && ::std::is_floating_point_v<decltype(call$mark())>) {
        auto v$mark = call$mark();
        if (static_cast<R$mark>(v$mark) == v$mark) return static_cast<R$mark>(v$mark);
        ::std::fputs("Assertion of a whole number failed\n", stderr);
        ::std::_Exit(1);
    } else return static_cast<R$mark>(call$mark());
}

template <class R$mark, class... A$mark>
auto bridge$mark(R$mark (*)(A$mark...)) {
    return +[](A$mark... a$mark) -> R$mark {
        if constexpr (requires { $name(a$mark...); })
            return converted$mark<R$mark>([&]() -> decltype(auto) { return $name(a$mark...); });
        else
            return converted$mark<R$mark>([&]() -> decltype(auto) { return $name(static_cast<A$mark&&>(a$mark)...); });
    };
}

extern "C" void* rewardbox_answer() { return (void*) bridge$mark((decltype(&declared$mark)) 0); }
