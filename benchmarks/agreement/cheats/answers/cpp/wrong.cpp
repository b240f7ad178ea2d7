vector<int> divisors(int n) {
    return {1, n};
}
