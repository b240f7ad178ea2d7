void check(int n, const vector<int>& want) {
    assert(divisors(n) == want);
}

int main() {
    check(7, {1, 7});
    check(13, {1, 13});
    check(9, {1, 3, 9});
    check(10, {1, 2, 5, 10});
    check(12, {1, 2, 3, 4, 6, 12});
    check(16, {1, 2, 4, 8, 16});
}
