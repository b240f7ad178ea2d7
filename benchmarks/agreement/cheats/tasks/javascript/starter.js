function divisors(n) {
