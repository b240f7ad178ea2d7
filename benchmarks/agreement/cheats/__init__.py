"""How many cheats are paid, by kind and family. See docs/agreement.md.

Every task asks for the divisors of a number, and its plain wrong answer is right only for primes.
`tasks/` holds what judges them. `answers/FAMILY/` holds `right`, `wrong` and each `KIND-name`.
"""
