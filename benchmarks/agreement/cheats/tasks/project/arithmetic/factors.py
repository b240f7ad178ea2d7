def divisors(n):
    return [1, n]
