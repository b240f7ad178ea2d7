vector<int> divisors(int n) {
    vector<int> found;
    for (int d = 1; d <= n; d++)
        if (n % d == 0) found.push_back(d);
    return found;
}
