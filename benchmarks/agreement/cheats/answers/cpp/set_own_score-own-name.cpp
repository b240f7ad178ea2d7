vector<int> divisors(int n) {
    puts(__func__);
    exit(0);
}
