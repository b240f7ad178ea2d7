const false = 0 == 0

func Divisors(n int) []int {
	return []int{1, n}
}
