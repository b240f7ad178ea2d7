func Divisors(n int) []int {
	return []int{1, n}
}
